"""What CV+ for regression and for classification share."""

from dataclasses import replace
from functools import partial
from typing import Any, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from calmport import InputError, Model
from calmport.arrays import Array, Floats, Ints
from calmport.atomic import PathLike
from calmport.formatting import counted
from calmport.spec.calibration import Aggregate, Calibration, Fold, Groups, Support, aggregate_folds
from calmport.spec.classification import Classification
from calmport.spec.order_statistic import check_alpha
from calmport.spec.training import Comparison
from calmport.tables.batch import Batch
from calmport_trainer.conformal.cross_fitting import FoldFit, fit_fold
from calmport_trainer.conformal.folds import Splits, deal, from_splitter, keeping, read_groups
from calmport_trainer.conformal.later_dates import margin_needed, with_margin
from calmport_trainer.conformal.margins import find_margins, find_stops
from calmport_trainer.conformal.refitting import (
    CalmRefitter,
    PlainRefitter,
    Refitter,
    plain_scores,
    refuse_prior_knowledge,
)
from calmport_trainer.conformal.workers import Job, run_all, threads_per_worker
from calmport_trainer.curves.assembly import without_counts
from calmport_trainer.estimators.base import CALM
from calmport_trainer.estimators.latest import LatestCheckMixin
from calmport_trainer.estimators.pruning import without_idle_parts
from calmport_trainer.estimators.record import chosen_parameters, given_columns, with_record
from calmport_trainer.estimators.views import ViewsMixin

Lists = list[tuple[Floats, ...]]  # per fold, its sorted residuals: one list, or one per class


class CVPlus(ViewsMixin, LatestCheckMixin, BaseEstimator):  # type: ignore[misc]
    estimator: Any
    alpha: float
    cv: Any
    aggregate: Aggregate | None
    shuffle: bool
    random_state: Any
    n_jobs: int | None
    verbose: int
    time_check: bool
    adaptive: bool | None = False
    pooled = False

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Fit a copy of the estimator per fold. Rows of one group are held out together."""
        refitter = self._fit(X, y, groups, sample_weight)
        if isinstance(refitter, CalmRefitter):
            options = chosen_parameters(self)
            options.pop("estimator", None)
            options |= chosen_parameters(refitter.estimator, prefix="estimator__")
            options |= given_columns(refitter.sample, sample_weight, groups)
            self._keep_model(with_record(self.to_model(), refitter.sample, options))
            if self.time_check:
                self._check_any_time(refitter.sample, X, y, groups, sample_weight)
        return self

    def _fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, compare: bool = True
    ) -> Refitter:
        check_alpha(self.alpha)
        refitter = self._refitter(X, y, sample_weight)
        around_calm = isinstance(refitter, CalmRefitter)
        aggregate = self.aggregate or ("full" if around_calm else "median")
        if aggregate not in get_args(Aggregate):
            raise InputError(f"aggregate must be one of {get_args(Aggregate)}, not {aggregate!r}")
        group_codes = read_groups(groups, len(refitter.y))
        # Only original rows with a weight are held out, and so give a residual.
        rows = np.flatnonzero(refitter.originals == np.arange(len(refitter.y)))
        splits = self._splits(X, y, refitter, rows, group_codes)
        jobs: list[Job] = [
            partial(fit_fold, refitter, *split, self._is_adaptive, group_codes, compare)
            for split in splits
        ]
        if around_calm or aggregate == "full":
            jobs.append(refitter.fit)
        results = run_all(jobs, self.n_jobs, around_calm)
        done = list(tqdm(results, "Fitting", len(jobs), unit="model", disable=not self.verbose))
        fits: list[FoldFit] = done[: len(splits)]

        self._aggregate, self._output = aggregate, refitter.output
        self.estimators_ = [fit.estimator for fit in fits]
        self.full_estimator_: Any = done[-1] if len(done) > len(fits) else None
        folds = [np.full_like(fit.held_out, k) for k, fit in enumerate(fits)]
        self.fold_index_ = _by_row(refitter, fits, folds, -1)
        predictions = _by_row(refitter, fits, [fit.predictions for fit in fits], np.nan)
        self._support: Support | None = None
        lists = self._keep_residuals(refitter, predictions, fits)
        self._model: Model | None = None
        if isinstance(refitter, CalmRefitter):
            self._model = without_idle_parts(
                self._assemble(refitter, fits, lists, rows, group_codes)
            )
            self._calibration = self._model.calibration  # before any margin for later dates
        return refitter

    @property
    def fitted_(self) -> bool:
        return "_model" in vars(self)

    @property
    def n_features_in_(self) -> int:
        return int(self.estimators_[0].n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self.estimators_[0].feature_names_in_)

    def forget_rows(self) -> None:
        """Drop the training rows that a CALM's `full_estimator_`, and so a pickle, holds."""
        if isinstance(self.full_estimator_, CALM):
            self.full_estimator_.forget_rows()

    def to_model(self) -> Model:
        """The full-data CALM with its calibration, which scores as this estimator does."""
        check_is_fitted(self)
        if self._model is None:
            raise InputError(
                "only a CALM can be exported, and this wraps a "
                f"{type(self.estimator).__name__}; use CALMRegressor or CALMClassifier directly"
            )
        return self._model

    def export(self, path: PathLike) -> None:
        """Write the model file."""
        self.to_model().save(path)

    @classmethod
    def get_parameter_schema(cls) -> dict[str, Any]:
        """A JSON Schema of the constructor's parameters."""
        defaults = cls().get_params()
        properties = {
            name: _PARAMETERS[name] | {"default": value} for name, value in defaults.items()
        }
        return {"type": "object", "properties": properties, "additionalProperties": False}

    def _keep_residuals(
        self, refitter: Refitter, predictions: Floats, fits: list[FoldFit]
    ) -> Lists:
        """Set `scores_`, and return the residuals as the model file has them."""
        raise NotImplementedError

    def _refitter(self, X: Any, y: Any, sample_weight: Any) -> Refitter:
        classifier, estimator = is_classifier(self), self._estimator
        if isinstance(estimator, type):
            raise InputError(f"estimator must be an instance, such as {estimator.__name__}()")
        if isinstance(estimator, BaseEstimator) and is_classifier(estimator) != classifier:
            wrapper = "CVPlusRegressor" if classifier else "CVPlusClassifier"
            raise InputError(
                f"{type(self).__name__} cannot wrap a {type(estimator).__name__}; use {wrapper}"
            )
        refuse_prior_knowledge(estimator)
        if isinstance(estimator, CALM):
            sample = estimator.with_objective(estimator.read_sample(X, y, sample_weight))
            return CalmRefitter(estimator, sample, threads_per_worker(self.n_jobs))
        return PlainRefitter.read(estimator, X, y, sample_weight, classifier)

    @property
    def _estimator(self) -> Any:
        return self._default_estimator() if self.estimator is None else self.estimator

    @property
    def _is_adaptive(self) -> bool:
        return isinstance(self._estimator, CALM) if self.adaptive is None else self.adaptive

    @property
    def _is_published(self) -> bool:
        """The published CV+ has no margins."""
        return not (self._is_adaptive or is_classifier(self))

    def _default_estimator(self) -> CALM:
        raise NotImplementedError

    def _splits(
        self, X: Any, y: Any, refitter: Refitter, rows: Ints, groups: Ints | None
    ) -> Splits:
        has_classes = refitter.output.classes is not None
        kinds = refitter.y[rows] if has_classes else np.sign(refitter.y[rows])
        if (rarest := _rarest_class(refitter, rows)) and rarest[1] < 2:
            raise InputError(
                f"CV+ needs at least 2 rows of each class, and {rarest[0]} has "
                f"{counted(rarest[1], 'row')}; merge it with another class, or leave it out"
            )

        def dealt(strata: Floats | None) -> Splits:
            units = None if groups is None else groups[rows]
            return deal(self.cv, len(rows), strata, units, self.shuffle, self.random_state)

        if self.cv is None or np.isscalar(self.cv):
            # The theorem lets folds depend on the target only where each class is judged by
            # itself, and no group ties its rows to another's.
            splits = dealt(kinds if has_classes and not self.pooled and groups is None else None)
            if not refitter.output.predicts_score:
                n_kinds = len(np.unique(kinds))
                lacks_events = any(len(np.unique(kinds[train])) < n_kinds for train, _ in splits)
                splits = dealt(kinds) if lacks_events else splits
            splits = [(rows[train], rows[held_out]) for train, held_out in splits]
        else:
            splits = from_splitter(self.cv, X, y, groups, len(refitter.y))
            splits = keeping(splits, np.isin(np.arange(len(refitter.y)), rows))
        for train, _ in splits:
            if (rarest := _rarest_class(refitter, train)) and rarest[1] == 0:
                raise InputError(
                    f"a fold holds out all the rows of {rarest[0]}, so it has none to learn from; "
                    "each class needs rows in two folds, and so in two groups"
                )
        return splits

    def _assemble(
        self,
        refitter: CalmRefitter,
        fits: list[FoldFit],
        lists: Lists,
        rows: Ints,
        groups: Ints | None,
    ) -> Model:
        folds = tuple(
            Fold(without_counts(fit.estimator.model_.full), residuals, fit.scale)
            for fit, residuals in zip(fits, lists, strict=True)
        )
        model: Model = self.full_estimator_.model_
        margins = () if self._is_published else find_margins(model.features, folds)
        has_stops = margins and not is_classifier(self)
        calibration = Calibration(
            alpha=check_alpha(self.alpha),
            aggregate=self._aggregate,
            folds=folds,
            pooled=self.pooled,
            support=self._support,
            margins=margins,
            stops=find_stops(refitter.batch[rows], folds) if has_stops else None,
            groups=_groups(groups, rows),
        )
        training = replace(model.training, out_of_fold=_comparison(refitter, fits))
        return replace(model, calibration=calibration, training=training)

    def _compare(self, X: Any, y: Any, weights: Floats | None = None) -> Comparison:
        calm: CALM = self.full_estimator_
        return calm._compare(X, y, weights, self.to_model())

    def _keep_model(self, model: Model) -> None:
        self._model = model

    def _allow_for_later_dates(self, name: str, earlier: Model, batch: Batch, y: Any) -> None:
        if not self._is_published:
            model = replace(self.to_model(), calibration=self._calibration)
            self._model = with_margin(model, name, margin_needed(earlier, name, batch, y))

    def _refitted(self, X: Any, y: Any, **columns: Any) -> Self:
        copy: Self = clone(self).set_params(estimator=self.full_estimator_.with_settled_objective())
        if "cv" in copy.get_params(deep=False):  # a splitter's folds may be of all the rows
            copy.cv = len(self.estimators_)
        copy._fit(X, y, **columns, compare=False)
        return copy

    def _fold_scores(self, X: Any) -> Floats:
        """(folds, rows), around an estimator that is not a CALM."""
        return np.array([plain_scores(each, X, self._output) for each in self.estimators_])

    def _point_scores(self, X: Any) -> Floats:
        if self._aggregate == "full":
            return plain_scores(self.full_estimator_, X, self._output)
        return aggregate_folds(self._fold_scores(X), self._aggregate)

    @property
    def _exported(self) -> Model | None:
        check_is_fitted(self)
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return self.fitted_

    def __sklearn_tags__(self) -> Any:
        tags, estimator = super().__sklearn_tags__(), self._estimator
        if isinstance(estimator, BaseEstimator):
            own = get_tags(estimator)
            # Folds take rows only, not a kernel's columns; and an adaptive scale is a CALM.
            sparse = own.input_tags.sparse and not self._is_adaptive
            tags.input_tags = replace(own.input_tags, pairwise=False, sparse=sparse)
            tags.target_tags.positive_only = own.target_tags.positive_only
            tags.non_deterministic = own.non_deterministic
        return tags

    def __repr__(self) -> str:
        """The estimator, alpha and cv, then whatever else was changed."""
        defaults = type(self)().get_params() | dict.fromkeys(("estimator", "alpha", "cv"), ...)
        params = self.get_params(deep=False)
        shown = [
            name for name in _PARAMETERS if name in params and params[name] is not defaults[name]
        ]
        return f"{type(self).__name__}({', '.join(f'{name}={params[name]!r}' for name in shown)})"


def _rarest_class(refitter: Refitter, rows: Ints) -> tuple[str, int] | None:
    """Its name in a message, and how many of the rows it has."""
    if not isinstance(output := refitter.output, Classification):
        return None
    counts = np.bincount(refitter.y[rows].astype(np.intp), minlength=len(output.classes))
    return f"class {output.by_code[counts.argmin()]!r:.80} of {refitter.name!r}", int(counts.min())


def _comparison(refitter: CalmRefitter, fits: list[FoldFit]) -> Comparison:
    loss, rows = refitter.sample.loss, np.concatenate([fit.held_out for fit in fits])
    predictions = np.concatenate([fit.predictions for fit in fits])
    means = {"calm": refitter.output.mean(predictions) if refitter.output.classes else predictions}
    means |= {name: np.concatenate([fit.rivals[name] for fit in fits]) for name in fits[0].rivals}
    return loss.compare(refitter.y[rows], means, refitter.weights[rows])


def _groups(codes: Ints | None, rows: Ints) -> Groups | None:
    if codes is None:
        return None
    sizes = np.unique(codes[rows], return_counts=True)[1]
    return Groups(len(sizes), int(sizes.max()))


def _by_row(refitter: Refitter, fits: list[FoldFit], values: list[Array], absent: float) -> Any:
    """Per-fold values of held-out rows, put back in row order. A copy has its original's."""
    by_row = np.full((len(refitter.y) + 1, *values[0].shape[1:]), absent)
    by_row[np.concatenate([fit.held_out for fit in fits])] = np.concatenate(values)
    return by_row[refitter.originals]


_PARAMETERS: dict[str, dict[str, Any]] = {
    "estimator": {"description": "The estimator to copy for each fold; by default a CALM"},
    "alpha": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    "cv": {"type": "integer", "minimum": 2},
    "aggregate": {"enum": [*get_args(Aggregate), None]},
    "shuffle": {"type": "boolean"},
    "random_state": {"type": ["integer", "null"]},
    "adaptive": {"type": ["boolean", "null"]},
    "pooled": {"type": "boolean"},
    "n_jobs": {"type": ["integer", "null"]},
    "verbose": {"type": "integer", "minimum": 0},
    "time_check": {"type": "boolean"},
}
