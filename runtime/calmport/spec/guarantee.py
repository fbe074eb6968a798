"""What is proven of intervals and sets. Every view quotes this; docs/uncertainty.md derives it."""

from math import floor

from calmport.formatting import counted
from calmport.spec.calibration import Calibration
from calmport.spec.order_statistic import Residuals


def guaranteed_coverage(calibration: Calibration) -> float:
    """The least chance that a new row is covered; for sets by class, in the class with fewest."""
    return max(0.0, 1 - max(_most_missed(calibration, each) for each in calibration.residuals))


def guarantee(calibration: Calibration) -> str:
    """The theorem for this model, in words."""
    percent, groups = floor(100 * guaranteed_coverage(calibration) + 1e-9), calibration.groups
    if percent == 0:
        basis = "this many rows and folds"
        if groups is not None:
            basis = f"{counted(groups.count, 'group')} in {len(calibration.folds):,} folds"
        return f"No coverage is proven for {basis}."
    new = (
        "rows like the training rows"
        if groups is None
        else f"groups like the {groups.count:,} in training"
    )
    return f"At least {percent}% is proven for new {new}, given the objective."


def _most_missed(calibration: Calibration, residuals: Residuals) -> float:
    alpha, n = calibration.alpha, residuals.n
    n_folds = sum(len(values) > 0 for values in residuals.lists)
    largest = 1 if calibration.groups is None else calibration.groups.largest
    if n_folds == n and largest == 1:  # jackknife+
        missed = 2 * alpha
    else:
        missed = 2 * (alpha * (n + 1) + n_folds * largest - 1) / max(1, n + n_folds * largest)
    # A new target may be the first to be negative, or a fraction.
    return missed + (0.0 if calibration.support is None else largest / (n + largest))
