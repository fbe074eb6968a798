"""What the CALM regressor and classifier share."""

import inspect
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from calmport import InputError, Model
from calmport.arrays import Array, Floats
from calmport.atomic import PathLike
from calmport.spec.training import Comparison
from calmport.tables.batch import Batch
from calmport_trainer.data.sample import Sample
from calmport_trainer.data.schema import Schema
from calmport_trainer.estimators.latest import LatestCheckMixin
from calmport_trainer.estimators.parameters import FitPlan, plan_fit
from calmport_trainer.estimators.pruning import places_kept, renumbered, without_idle_parts
from calmport_trainer.estimators.record import chosen_parameters, given_columns, with_record
from calmport_trainer.estimators.stages import Stages, one_blas_thread
from calmport_trainer.estimators.views import FittedPartition, ViewsMixin
from calmport_trainer.teacher.yardsticks import yardstick_means

# The published method's choice for each parameter whose default differs here.
REFERENCE: dict[str, Any] = {
    "effect": "pdp",
    "partitioner": "best",
    "partition_features": "heterogeneous",
    "curve_fitter": "ebm",
    "min_heterogeneity_drop": 0.05,
    "min_r2_gain": 0.01,
}
_TRAINED_ON_USE = ("teacher_", "effect_", "gam_")


class CALM(ViewsMixin, LatestCheckMixin, BaseEstimator):  # type: ignore[misc]
    schema: Any
    effect: Any
    verbose: int
    partitions_: dict[int, FittedPartition]

    @classmethod
    def reference(cls, **params: Any) -> Self:
        """The published method: XGBoost, effector's PDP and Best, R² selection, an EBM."""
        choices = dict(REFERENCE)
        if params.get("selection") == "all":
            del choices["min_r2_gain"]
        if not isinstance(params.get("partitioner", ""), str):
            del choices["min_heterogeneity_drop"]
        if params.get("partitioner") == "histogram":
            del choices["effect"]
        return cls(**choices | params)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table. Text and categorical columns and missing values need no preparing."""
        sample = self.read_sample(X, y, sample_weight)
        options = chosen_parameters(self) | given_columns(sample, sample_weight)
        model = with_record(self.fit_sample(sample).model_, sample, options)
        self._keep_model(without_idle_parts(model))
        places = places_kept(model)
        self.partitions_ = {
            places[index]: replace(
                each,
                leaves=tuple(
                    tuple((renumbered(test, places), right) for test, right in leaf)
                    for leaf in each.leaves
                ),
            )
            for index, each in self.partitions_.items()
            if index in places
        }
        return self

    def read_sample(self, X: Any, y: Any, sample_weight: Any = None) -> Sample:
        """Check and encode training rows once, so that parts of them can go to `fit_sample`."""
        raise NotImplementedError

    def with_objective(self, sample: Sample) -> Sample:
        """The rows with the objective that a fit would choose, for all their parts to share."""
        if not sample.may_multiply:
            return sample
        stages = Stages(sample.informative(), self._plan(sample))
        with one_blas_thread():
            stages.choose_objective()
        return next(each for each in sample.rivals() if each.loss == stages.sample.loss)

    def fit_sample(self, sample: Sample, n_threads: int | None = None) -> Self:
        stages = Stages(sample.informative(), self._plan(sample), n_threads)
        self.model_ = stages.run(bool(self.verbose))
        self._kept_stages: Stages | None = stages
        names, partitions = self.model_.feature_names, stages.regions.partitions
        self.feature_names_in_ = np.array(sample.column_names or names, dtype=object)
        self.n_features_in_ = len(self.feature_names_in_)
        self.objective_ = self.model_.training.objective
        self.baseline_ = self.model_.baseline
        self.chain_ = stages.regions.chain
        self.partitions_ = {
            index: FittedPartition(each.leaves, names[index], self.model_.rules[index])
            for index, each in enumerate(partitions)
            if len(each) > 1
        }
        self.n_conditional_interactions_ = self.model_.full.n_interactions
        self.interactions_info_ = {
            names[index]: {
                "regions": self.model_.rules[index],
                "conditioning_features": [names[other] for other in partition.conditioning],
            }
            for index, partition in self.partitions_.items()
        }
        return self

    @property
    def teacher_(self) -> Any:
        """The fitted teacher. If the search did not need it, it is fitted now."""
        return self._stages.teacher.model

    @property
    def effect_(self) -> Any:
        """effector's reading of the teacher, built on first use."""
        return self._stages.effect

    @property
    def gam_(self) -> Model:
        """The same curve fitter with no partitions, fitted on first use."""
        return self._stages.gam

    def predict(self, X: Any) -> Array:
        """(rows,) predictions, or a classifier's labels."""
        return self.to_model().predict(self._read(X))

    def contributions(self, X: Any) -> Floats:
        """(rows, features); each row's sum plus `baseline_` is its score.

        With many classes, (rows, features, classes).
        """
        return self.to_model().contributions(self._read(X))

    def importances(self) -> Floats:
        """(features,) mean |contribution| over the training rows."""
        return self.to_model().importances()

    def to_model(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def export(self, path: PathLike) -> None:
        """Write the model file."""
        self.to_model().save(path)

    def rival_means(self, batch: Batch) -> dict[str, Floats]:
        """The predictions of the GAM, and of the teacher if the fit had one."""
        means = {"gam": mean_of(self.gam_, batch)}
        if self._stages.plan.reads_teacher:
            means["teacher"] = self._stages.teacher_means(batch)
        return means

    def with_settled_objective(self) -> Self:
        """An unfitted copy whose errors have this one's unit, whichever rows it is fitted on."""
        chose = getattr(self, "objective", None) == "auto"
        copy: Self = clone(self)
        return copy.set_params(objective=self.model_.training.objective) if chose else copy

    def forget_rows(self) -> None:
        """Drop the training rows, which a pickle holds for `teacher_`, `effect_` and `gam_`."""
        self._kept_stages = None

    @property
    def _stages(self) -> Stages:
        check_is_fitted(self)
        if self._kept_stages is None:
            raise AttributeError("this estimator has dropped its training rows; fit it again")
        return self._kept_stages

    @property
    def _schema(self) -> Schema:
        if self.schema is None and hasattr(self.effect, "feature_types"):
            return Schema(feature_types=self.effect.feature_types)  # its rules must stay valid
        return Schema.of(self.schema)

    def _plan(self, sample: Sample) -> FitPlan:
        params = self.get_params(deep=False)
        plan = plan_fit(params, self._untouched(params), sample.features)
        if sample.loss.n_classes > 2:
            plan.check_many_classes()
        return plan

    def _untouched(self, params: dict[str, Any]) -> set[str]:
        """The parameters that have their default value."""
        signature = inspect.signature(type(self)).parameters
        plain = [name for name, value in params.items() if np.isscalar(value) or value is None]
        return {name for name in plain if params[name] == signature[name].default}

    def _read(self, X: Any) -> Batch:
        model = self.to_model()
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] != len(model.input_names):
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(model.input_names)} features as input"
            )
        return model.read(X, warn=True)

    def _compare(
        self, X: Any, y: Any, weights: Floats | None = None, model: Model | None = None
    ) -> Comparison:
        sample = self._stages.sample
        batch = self._read(X).seen_by(sample.features)
        means = {"calm": mean_of(model or self.model_, batch)} | self.rival_means(batch)
        means |= yardstick_means(sample, batch)
        return sample.loss.compare(self._read_truth(y, len(batch)), means, weights)

    def _keep_model(self, model: Model) -> None:
        self.model_ = model

    def _refitted(self, X: Any, y: Any, **columns: Any) -> Self:
        return self.with_settled_objective().fit(X, y, columns.get("sample_weight"))

    def _read_truth(self, y: Any, n_rows: int) -> Array:
        raise NotImplementedError

    def __dir__(self) -> list[str]:
        """Notebooks, debuggers and scikit-learn's own `__dir__` read every name that is listed."""
        names = object.__dir__(self)
        return [name for name in names if name not in _TRAINED_ON_USE and hasattr(self, name)]

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def mean_of(model: Model, batch: Batch) -> Floats:
    """A regressor's prediction, or a classifier's probability."""
    return model.predict_mean(batch)
