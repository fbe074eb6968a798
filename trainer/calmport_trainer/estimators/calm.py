"""The CALM estimators. docs/estimators.md describes every parameter and attribute."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from calmport import InputError
from calmport.arrays import Array, Floats
from calmport.spec.classification import Classification, TwoClasses
from calmport.spec.many_classes import classes_output
from calmport.spec.model import output_for
from calmport.spec.training import Objective
from calmport.spec.values import as_number, is_number
from calmport_trainer.curves.smooth.shapes import Detail
from calmport_trainer.data.calendar import with_calendar_parts
from calmport_trainer.data.losses import Loss
from calmport_trainer.data.missing_values import MissingValues
from calmport_trainer.data.sample import Sample, TargetColumn
from calmport_trainer.data.schema import display_of
from calmport_trainer.data.table import (
    column_names,
    described_by,
    one_per_row,
    read_labels,
    read_numbers,
    read_offset,
    read_table,
    read_weights,
    target_name,
)
from calmport_trainer.estimators.base import CALM
from calmport_trainer.teacher.fitting import is_ready

Features = str | Sequence[str | int]
Settings = Mapping[str, Any] | None

_DEFAULT_VARIANCE_POWER = 1.5


class CALMRegressor(RegressorMixin, CALM):  # type: ignore[misc]
    """A baseline plus one curve per feature, the curve chosen by a small rule on other features.

    With a poisson, gamma or tweedie `objective` the sum is the log of the prediction, per unit
    of the column named by `exposure`. "auto" chooses between squared error and poisson.
    """

    def __init__(
        self,
        *,
        max_conditional_interactions: int | None = 10,
        max_partitions: int | None = None,
        max_partition_depth: int = 2,
        min_heterogeneity_drop: float = 0.0,
        min_r2_gain: float = 0.0001,
        teacher: Any = "xgb",
        effect: Any = None,
        partitioner: Any = "auto",
        partition_features: Features = "all",
        conditioning_features: Features = "all",
        selection: str = "r2_gain",
        curve_fitter: Any = "smooth",
        selection_target: str = "auto",
        min_relative_r2_gain: float | None = None,
        teacher_params: Settings = None,
        effect_params: Settings = None,
        partitioner_params: Settings = None,
        curve_fitter_params: Settings = None,
        monotone: Mapping[Any, str] | None = None,
        detail: Detail | Mapping[Any, Detail] = "auto",
        interactions: Sequence[tuple[Any, Any]] | None = None,
        cuts: Mapping[Any, Sequence[float]] | None = None,
        max_steps: int | None = None,
        missing_values: MissingValues = None,
        offset: str | None = None,
        schema: Any = None,
        random_state: int | None = 42,
        verbose: int = 0,
        objective: Objective | Literal["auto"] = "squared_error",
        variance_power: float = _DEFAULT_VARIANCE_POWER,
        exposure: str | None = None,
    ) -> None:
        self.max_conditional_interactions = max_conditional_interactions
        self.max_partitions = max_partitions
        self.max_partition_depth = max_partition_depth
        self.min_heterogeneity_drop = min_heterogeneity_drop
        self.min_r2_gain = min_r2_gain
        self.teacher = teacher
        self.effect = effect
        self.partitioner = partitioner
        self.partition_features = partition_features
        self.conditioning_features = conditioning_features
        self.selection = selection
        self.curve_fitter = curve_fitter
        self.selection_target = selection_target
        self.min_relative_r2_gain = min_relative_r2_gain
        self.teacher_params = teacher_params
        self.effect_params = effect_params
        self.partitioner_params = partitioner_params
        self.curve_fitter_params = curve_fitter_params
        self.monotone = monotone
        self.detail = detail
        self.interactions = interactions
        self.cuts = cuts
        self.max_steps = max_steps
        self.missing_values = missing_values
        self.offset = offset
        self.schema = schema
        self.random_state = random_state
        self.verbose = verbose
        self.objective = objective
        self.variance_power = variance_power
        self.exposure = exposure

    def read_sample(self, X: Any, y: Any, sample_weight: Any = None) -> Sample:
        loss, schema = self._loss(), self._schema
        if self.offset is not None and self.offset == self.exposure:
            raise InputError(f"{self.offset!r} cannot be both the offset and the exposure")
        offset = read_offset(X, self.offset, loss.link, sample_weight)
        batch = read_table(X, schema, self.exposure, self.missing_values, offset)
        name, weights = target_name(y, schema), read_weights(sample_weight, len(batch))
        batch, values = (
            with_calendar_parts(described_by(batch, weights > 0)),
            read_numbers(y, len(batch), name),
        )
        Loss().check(values, name)
        loss.check(np.where(weights > 0, values, 1.0), name)
        if (
            batch.exposure is not None
            and (odd := (batch.exposure == 0) & (values * weights > 0)).any()
        ):
            raise InputError(f"row {odd.argmax()} has no exposure, but its {name!r} is above 0")
        output = output_for(loss.link, None, self.exposure, offset)
        target = TargetColumn(name, output, display_of(schema.scale_y))
        sample = Sample(batch, values, weights, loss, target, column_names=column_names(X, schema))
        return replace(sample, may_multiply=self._may_multiply(sample))

    def _may_multiply(self, sample: Sample) -> bool:
        """A log link takes no negative target, and a ready teacher or a scale has its own link."""
        if self.objective != "auto" or self.exposure is not None or sample.target.display:
            return False
        offset, offsets = sample.target.output.offset, sample.batch.offsets
        if offset and offsets is not None and not replace(offset, link="log").takes(offsets).all():
            return False
        ready = is_ready(self.teacher) or not isinstance(self.effect, str | None)
        return not ready and bool(
            sample.y.min(initial=0, where=sample.weights > 0) == 0 < sample.y @ sample.weights
        )

    def _loss(self) -> Loss:
        objectives = ["auto", *(each for each in get_args(Objective) if each != "log_loss")]
        if self.objective not in objectives:
            raise InputError(f"objective must be one of {objectives}, not {self.objective!r}")
        if self.exposure is not None and self.objective == "squared_error":
            raise InputError("an exposure needs the poisson, gamma or tweedie objective")
        if self.objective != "tweedie":
            if self.variance_power != _DEFAULT_VARIANCE_POWER:
                raise InputError("variance_power needs the tweedie objective")
            if self.objective == "auto":
                return Loss() if self.exposure is None else Loss("poisson")
            return Loss(self.objective)
        if not (is_number(self.variance_power) and 1 < self.variance_power < 2):
            raise InputError(f"variance_power must be between 1 and 2, not {self.variance_power}")
        return Loss(self.objective, float(self.variance_power))

    def _read_truth(self, y: Any, n_rows: int) -> Array:
        values, training = read_numbers(y, n_rows, "y"), self.model_.training
        Loss(training.objective, training.variance_power).check(values, training.target)
        return values


class CALMClassifier(ClassifierMixin, CALM):  # type: ignore[misc]
    """A CALM of the log-odds of one of two classes, or of a score for each of up to 50.

    Of two, contributions, views and the model's scores are about the `positive` class, by default
    the one that sorts last. As scikit-learn requires, `classes_` is sorted, and
    `decision_function` is about the last of them.
    """

    def __init__(
        self,
        *,
        max_conditional_interactions: int | None = 10,
        max_partitions: int | None = None,
        max_partition_depth: int = 2,
        min_heterogeneity_drop: float = 0.0,
        min_r2_gain: float = 0.0001,
        teacher: Any = "xgb",
        effect: Any = None,
        partitioner: Any = "auto",
        partition_features: Features = "all",
        conditioning_features: Features = "all",
        selection: str = "r2_gain",
        curve_fitter: Any = "smooth",
        selection_target: str = "auto",
        min_relative_r2_gain: float | None = None,
        teacher_params: Settings = None,
        effect_params: Settings = None,
        partitioner_params: Settings = None,
        curve_fitter_params: Settings = None,
        monotone: Mapping[Any, str] | None = None,
        detail: Detail | Mapping[Any, Detail] = "auto",
        interactions: Sequence[tuple[Any, Any]] | None = None,
        cuts: Mapping[Any, Sequence[float]] | None = None,
        max_steps: int | None = None,
        missing_values: MissingValues = None,
        offset: str | None = None,
        schema: Any = None,
        random_state: int | None = 42,
        verbose: int = 0,
        positive: Any = None,
    ) -> None:
        self.max_conditional_interactions = max_conditional_interactions
        self.max_partitions = max_partitions
        self.max_partition_depth = max_partition_depth
        self.min_heterogeneity_drop = min_heterogeneity_drop
        self.min_r2_gain = min_r2_gain
        self.teacher = teacher
        self.effect = effect
        self.partitioner = partitioner
        self.partition_features = partition_features
        self.conditioning_features = conditioning_features
        self.selection = selection
        self.curve_fitter = curve_fitter
        self.selection_target = selection_target
        self.min_relative_r2_gain = min_relative_r2_gain
        self.teacher_params = teacher_params
        self.effect_params = effect_params
        self.partitioner_params = partitioner_params
        self.curve_fitter_params = curve_fitter_params
        self.monotone = monotone
        self.detail = detail
        self.interactions = interactions
        self.cuts = cuts
        self.max_steps = max_steps
        self.missing_values = missing_values
        self.offset = offset
        self.schema = schema
        self.random_state = random_state
        self.verbose = verbose
        self.positive = positive

    @property
    def classes_(self) -> Array:
        return np.array(self.to_model().classes)

    def decision_function(self, X: Any) -> Floats:
        """(rows,) log-odds of `classes_[1]`; or with many classes, (rows, classes) scores."""
        model = self.to_model()
        scores = model.decision_function(self._read(X))
        return -scores if model.positive == self.classes_[0] else scores

    def predict_proba(self, X: Any) -> Floats:
        return self.to_model().predict_proba(self._read(X))

    def read_sample(self, X: Any, y: Any, sample_weight: Any = None) -> Sample:
        schema = self._schema
        if schema.scale_y is not None:
            raise InputError("schema's scale_y cannot apply to a classifier's log-odds")
        offset, name = read_offset(X, self.offset, "logit", sample_weight), target_name(y, schema)
        batch = read_table(X, schema, None, self.missing_values, offset)
        values, classes = read_labels(y, len(batch), name, self.positive)
        for label in classes:
            if not isinstance(label, str) and as_number(label, name) != label:
                raise InputError(
                    f"target {name!r} has the class {label}, which a scorer's float64 cannot hold; "
                    "convert it to text, as with astype(str)"
                )
        weights = read_weights(sample_weight, len(batch))
        batch = with_calendar_parts(described_by(batch, weights > 0))
        output = classes_output(classes)
        if isinstance(output, TwoClasses):
            output = replace(output, offset=offset)
        elif offset is not None:
            raise InputError(
                f"an offset needs a single score, but {name!r} has {len(classes)} classes"
            )
        target, loss = TargetColumn(name, output), Loss("log_loss", n_classes=len(classes))
        return Sample(batch, values, weights, loss, target, column_names=column_names(X, schema))

    def _read_truth(self, y: Any, n_rows: int) -> Array:
        labels = one_per_row(y, n_rows, "y")
        output = self.model_.output
        assert isinstance(output, Classification)
        matches = np.array([labels == each for each in output.by_code])
        if (unknown := ~matches.any(axis=0)).any():
            raise InputError(f"y holds {labels[unknown][0]!r}, which is not a class of this model")
        return np.asarray(matches.argmax(axis=0), dtype=np.float64)
