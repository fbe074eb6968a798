"""What is proven of intervals and sets. Every view quotes this; docs/uncertainty.md derives it."""

from math import floor

from calmport.formatting import counted
from calmport.spec.calibration import Calibration
from calmport.spec.model import ModelSpec
from calmport.spec.order_statistic import Residuals

_AUTOMATIC = ("estimator__objective", "'auto'")  # among the options of training


def guaranteed_coverage(calibration: Calibration) -> float:
    """The least share of new rows that is covered; for sets by class, in the class with fewest."""
    return max(0.0, 1 - max(_most_missed(calibration, each) for each in calibration.residuals))


def guarantee(model: ModelSpec) -> str | None:
    """The theorem for this model, in words. None without intervals or sets."""
    if (calibration := model.calibration) is None:
        return None
    percent, groups = floor(100 * guaranteed_coverage(calibration) + 1e-9), calibration.groups
    if percent == 0:
        basis = "this many rows and folds"
        if groups is not None:
            basis = f"{counted(groups.count, 'group')} in {len(calibration.folds):,} folds"
        return f"No coverage is proven for {basis}."
    new = "rows like the training rows"
    if groups is not None:
        new = f"groups like the {groups.count:,} in training"
    if model.classes is not None and not calibration.pooled:
        new += ", in each class"
    if _AUTOMATIC in model.training.options and model.exposure is None:
        new += ", leaving aside the automatic choice of objective"
    return f"At least {percent}% coverage is proven for new {new}."


def _most_missed(calibration: Calibration, residuals: Residuals) -> float:
    alpha, n, groups = calibration.alpha, residuals.n, calibration.groups
    if groups is None:
        count, largest, n_folds = n, 1, sum(len(values) > 0 for values in residuals.lists)
    else:
        count, largest, n_folds = groups.count, groups.largest, len(calibration.folds)
    if n_folds == n and largest == 1:  # jackknife+
        missed = 2 * alpha
    else:
        missed = 2 * (alpha + (n_folds * largest - 1) / (n + 1)) * (count + 1) / (count + n_folds)
    # A new target may be the first to be negative, or a fraction.
    return missed + (0.0 if calibration.support is None else largest / (n + largest))
