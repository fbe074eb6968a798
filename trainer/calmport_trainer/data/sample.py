"""Training rows: features, target and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from calmport.analysis.metrics import multipliers
from calmport.arrays import Array, Floats, Ints
from calmport.errors import InputError
from calmport.spec.features import Feature
from calmport.spec.inputs import Display
from calmport.spec.model import output_for
from calmport.spec.output import Output
from calmport.spec.regression import Amount
from calmport.tables.batch import Batch
from calmport_trainer.data.copies import find_originals
from calmport_trainer.data.losses import Loss


@dataclass(frozen=True)
class TargetColumn:
    name: str = "y"
    output: Output = field(default_factory=Amount)
    display: Display | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    batch: Batch
    y: Floats  # for a classifier, 1 for the positive class and 0 for the other; or class numbers
    weights: Floats
    loss: Loss
    target: TargetColumn = field(default_factory=TargetColumn)
    labels: Floats | None = None  # the true values, when `y` holds a teacher's predictions
    column_names: Sequence[str] = ()  # of X, in its order: features, offset and exposure
    may_multiply: bool = False  # a log link is to be tried too
    has_no_copies: bool = False  # known, so that none are looked for
    loss_chosen: bool = False  # from between the two

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> Sample:
        labels = None if self.labels is None else self.labels[rows]
        y, weights = self.y[rows], self.weights[rows]
        return replace(self, batch=self.batch[rows], y=y, weights=weights, labels=labels)

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.batch.features

    @cached_property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights[self.weights > 0]))

    def by_score(self) -> list[Sample]:
        """Itself, or with many classes, for each a sample of that class against the others."""
        if self.loss.n_classes == 2:
            return [self]
        classes = range(self.loss.n_classes)
        return [replace(self, y=1.0 * (self.y == each), loss=Loss("log_loss")) for each in classes]

    def rivals(self) -> tuple[Sample, Sample]:
        """These rows under squared error, and under a log link."""
        adding = replace(self, may_multiply=False, loss_chosen=True)
        offset = self.target.output.offset
        output = output_for("log", offset=offset and replace(offset, link="log"))
        target = replace(self.target, output=output)
        return adding, replace(adding, loss=Loss("poisson"), target=target)

    @cached_property
    def offset(self) -> Floats:
        """What each row's score is added to: the log of its exposure, and its offset's link."""
        exposure = self.batch.exposure
        logs = np.zeros(len(self)) if exposure is None else np.log(exposure)
        return self.target.output.with_offset(logs, self.batch.offsets)

    def beyond_offset(self) -> tuple[Floats, Floats]:
        """A regressor's target and weights, for models that take no exposure and no offset."""
        if self.loss.link == "log":
            return self.loss.per_unit_exposure(self.y, self.weights, multipliers(self.batch))
        return self.y - self.offset if self.loss.link == "identity" else self.y, self.weights

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The loss's weighted residual and curvature, per row."""
        residual, curvature = self.loss.derivatives(self.y, scores + self.offset)
        return residual * self.weights, curvature * self.weights

    def deviance(self, scores: Floats) -> float:
        return self.loss.deviance(self.y, scores + self.offset, self.weights)

    def best_shift(self, scores: Floats) -> float:
        return self.loss.best_shift(self.y, scores + self.offset, self.weights)

    @cached_property
    def originals(self) -> Ints:
        """Per row, the row that it is a copy of, or itself; -1 if it has no weight."""
        extras = (each for each in (self.batch.exposure, self.batch.offsets) if each is not None)
        return find_originals((*self.batch.columns, *extras), self.y, self.weights > 0)

    def merged(self) -> Sample:
        """Each copy has given its weight to its original, so it is no longer extra evidence."""
        if self.has_no_copies:
            return self
        weights = np.bincount(self.originals.clip(0), self.weights, len(self))
        return replace(self, weights=weights, has_no_copies=True)

    def informative(self) -> Sample:
        """The original rows with a weight and an exposure, checked to be enough to learn from."""
        merged, exposure = self.merged(), self.batch.exposure
        keep = (merged.weights > 0) & (True if exposure is None else exposure > 0)
        sample, name = merged if keep.all() else merged[keep], self.target.name
        if len(sample) < 2:
            raise InputError(f"training needs at least 2 rows, and got {len(sample)} sample(s)")
        if self.loss.link == "logit" and np.ptp(sample.y) == 0:
            raise InputError(
                f"the rows to train on hold only one class of {name!r}; two are needed"
            )
        if self.loss.link == "log" and not sample.y.any():
            raise InputError(f"target {name!r} is 0 in all rows to train on, so it has no rate")
        return replace(sample, weights=sample.weights / sample.weights.mean())

    def at_most(self, n_rows: int | None, seed: int) -> Sample:
        """A random n_rows; or all, if there are no more or those would miss every rare event."""
        if n_rows is None or len(self) <= n_rows:
            return self
        rows = np.sort(np.random.default_rng(seed).choice(len(self), n_rows, replace=False))
        return self[rows] if np.ptp(self.y[rows]) else self
