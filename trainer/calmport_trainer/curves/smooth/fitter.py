"""The default curve fitter."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from calmport.spec.training import Direction
from calmport_trainer.curves.smooth.bands import standard_errors
from calmport_trainer.curves.smooth.joint import JointFit
from calmport_trainer.curves.smooth.monotone import constrain
from calmport_trainer.curves.smooth.shapes import Detail, shapes_for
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
    ) -> JointFit:
        """Plain curves that a search can go on with. By default they have no regions."""
        twins, shapes = leading_twins(sample, bins), []
        for index, each in enumerate(bins):
            detail = self.detail.get(index, "auto")
            shapes.append(shapes_for(each, detail, None if detail == "fine" else twins.get(index)))
        return JointFit(sample, shapes, partitions or [Partition()] * len(bins))

    def fit_curves(self, task: CurveTask) -> Curves:
        (curves,) = self.fit_scores(task)
        return curves

    def fit_scores(self, task: CurveTask) -> list[Curves]:
        """The curves of the one score, or of each class's."""
        joint = self.start(task.sample, task.bins, task.partitions)
        joint.finish_details(self.rounds)
        return self.finish(joint, task.monotone)

    def finish(self, joint: JointFit, monotone: Mapping[int, Direction]) -> list[Curves]:
        joint.converge()
        before = list(map(standard_errors, joint.fits))
        if monotone:
            constrain(joint, monotone, self.rounds)
        results: list[Curves] = []
        for fit, errors in zip(joint.fits, before, strict=True):
            if fit.frozen:  # a constrained curve keeps the errors that it had when it was free
                later = enumerate(standard_errors(fit))
                errors = [errors[index] if index in fit.frozen else each for index, each in later]
            for term in fit.terms:
                limit_tails(term)
            results.append((fit.intercept, list(map(fit.table, range(len(errors)))), errors))
        return results
