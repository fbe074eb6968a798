"""The default curve fitter."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from calmport.spec.training import Direction
from calmport_trainer.curves.smooth.bands import standard_errors
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.curves.smooth.growth import finish_details, plain_fit
from calmport_trainer.curves.smooth.monotone import constrain
from calmport_trainer.curves.smooth.shapes import Detail, Shapes
from calmport_trainer.curves.smooth.tails import limit_tails
from calmport_trainer.curves.smooth.twins import leading_twins
from calmport_trainer.curves.task import Curves, CurveTask
from calmport_trainer.data.binning import BinnedFeature
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample


@dataclass(frozen=True)
class SmoothFitter:
    """`curve_fitter="smooth"`; the whole numbers are its `curve_fitter_params`."""

    max_bins: int = 1024
    rounds: int = 4  # of adding details to the curves and solving again
    _: KW_ONLY
    detail: Mapping[int, Detail] = field(default_factory=dict)

    def start(
        self, sample: Sample, bins: Sequence[BinnedFeature], partitions: Sequence[Partition] = ()
    ) -> CurveFit:
        """Plain curves that a search can go on with. By default they have no regions."""
        twins, shapes = leading_twins(sample, bins), []
        for index, each in enumerate(bins):
            detail = self.detail.get(index, "auto")
            shapes.append(Shapes(each, detail, twins.get(index) if detail == "auto" else None))
        return plain_fit(sample, shapes, partitions or [Partition()] * len(bins))

    def fit_curves(self, task: CurveTask) -> Curves:
        fit = self.start(task.sample, task.bins, task.partitions)
        finish_details(fit, self.rounds)
        return self.finish(fit, task.monotone)

    def finish(self, fit: CurveFit, monotone: Mapping[int, Direction]) -> Curves:
        errors = standard_errors(fit)
        if monotone:
            constrain(fit, monotone, self.rounds)
            later = enumerate(standard_errors(fit))
            errors = [errors[index] if index in fit.frozen else each for index, each in later]
        for term in fit.terms:
            limit_tails(term)
        return fit.intercept, [fit.table(index) for index in range(len(fit.terms))], errors
