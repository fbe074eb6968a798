"""An estimator's parameters, checked and resolved into the parts of one fit."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from calmport.arrays import Floats
from calmport.errors import InputError
from calmport.spec.features import Feature
from calmport.spec.limits import MAX_RULE_DEPTH
from calmport.spec.training import Direction
from calmport_trainer.curves.smooth.fitter import SmoothFitter
from calmport_trainer.curves.smooth.shapes import Detail
from calmport_trainer.curves.surrogate import SurrogateFitter
from calmport_trainer.curves.task import CurveFitter
from calmport_trainer.estimators.constraints import (
    choose,
    position,
    read_cuts,
    read_detail,
    read_interactions,
    read_max_steps,
    read_monotone,
)
from calmport_trainer.regions.effector.search import FINDERS, EffectSearch
from calmport_trainer.regions.histogram.search import HistogramSearch
from calmport_trainer.regions.limits import Limits
from calmport_trainer.teacher.effects import METHODS
from calmport_trainer.teacher.fitting import XGB_FOR_EFFECTS, check_teacher

Params = Mapping[str, Any]

_SELECTION_PARAMS = (
    "max_conditional_interactions",
    "max_partitions",
    "min_r2_gain",
    "min_relative_r2_gain",
)


@dataclass(frozen=True)
class FitPlan:
    teacher: Any
    teacher_params: Params
    effect: Any  # a name, or a fitted effector effect
    effect_params: Params
    search: HistogramSearch | EffectSearch
    limits: Limits
    selection_target: str
    fitter: str | CurveFitter
    fitter_params: Params
    monotone: Mapping[int, Direction]
    detail: Mapping[int, Detail]
    cuts: Mapping[int, Floats]
    max_steps: int | None
    seed: int

    @property
    def reads_effect(self) -> bool:
        return isinstance(self.search, EffectSearch) or self.fitter == "surrogate"

    @property
    def reads_teacher(self) -> bool:
        return self.reads_effect or self.selection_target == "teacher"

    def check_many_classes(self) -> None:
        for part, used in {
            "monotone": self.monotone,
            "a curve_fitter other than 'smooth'": self.fitter != "smooth",
            "an effect or effector's partitioner": isinstance(self.search, EffectSearch),
            "a teacher": self.selection_target == "teacher",
        }.items():
            if used:
                raise InputError(f"{part} needs a single score, so it takes two classes at most")

    @property
    def method(self) -> str:
        """The stages, in words."""
        source = "the labels" if self.selection_target == "y" else "the teacher's scores"
        regions = f"histogram search on {source}"
        if isinstance(self.search, EffectSearch):
            parts = f"{_name(self.effect)} and {_name(self.search.finder)}"
            regions = f"effector's {parts}, selected on {source}"
        teacher = f"; teacher: {_name(self.teacher)}" if self.reads_teacher else ""
        return f"regions: {regions}; curves: {_name(self.fitter)}{teacher}"


def plan_fit(params: Params, untouched: Collection[str], features: Sequence[Feature]) -> FitPlan:
    """`untouched` names the parameters that have their default value."""
    for name in ("teacher_params", "effect_params", "partitioner_params", "curve_fitter_params"):
        if not isinstance(params[name], Mapping | None):
            raise InputError(f"{name} must be a dict, not {params[name]!r}")
    teacher, effect = params["teacher"], params["effect"]
    check_teacher(teacher, params["teacher_params"])
    if isinstance(effect, str):
        choose("effect", effect, METHODS)
    elif effect is not None:
        _refuse(["offset"], untouched, "a fitted effect, whose model knows nothing of it")
        _check_fitted_effect(effect, untouched, features)
        teacher = effect.model
    search, monotone = _search(params, untouched), read_monotone(params["monotone"], features)
    target = choose("selection_target", params["selection_target"], ("auto", "teacher", "y"))
    if target == "auto":
        chose_teacher = "teacher" not in untouched or "teacher_params" not in untouched
        target = "teacher" if chose_teacher or isinstance(search, EffectSearch) else "y"
    if isinstance(search, EffectSearch) and params["interactions"]:
        raise InputError("interactions needs the histogram search; effector's finders take none")
    if params["curve_fitter"] != "smooth":
        _refuse(["detail"], untouched, "a curve_fitter other than 'smooth'")
    seed, cuts = params["random_state"], read_cuts(params["cuts"], features)
    larger = (
        XGB_FOR_EFFECTS if isinstance(teacher, str) and isinstance(search, EffectSearch) else {}
    )
    return FitPlan(
        teacher=teacher,
        teacher_params={**larger, **(params["teacher_params"] or {})},
        effect="pdp" if effect is None else effect,
        effect_params=params["effect_params"] or {},
        search=search,
        limits=_limits(params, untouched, features, monotone),
        selection_target=target,
        fitter=_fitter(params["curve_fitter"], params["curve_fitter_params"] or {}),
        fitter_params=params["curve_fitter_params"] or {},
        monotone=monotone,
        detail=read_detail(params["detail"], features),
        cuts=cuts,
        max_steps=read_max_steps(params["max_steps"], cuts, features),
        seed=int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)),
    )


def _search(params: Params, untouched: Collection[str]) -> HistogramSearch | EffectSearch:
    partitioner, settings = params["partitioner"], params["partitioner_params"] or {}
    if not isinstance(partitioner, str):
        if not hasattr(partitioner, "find_regions"):
            raise InputError("partitioner must be a name or an effector finder")
        own = ("partitioner_params", "max_partition_depth", "min_heterogeneity_drop")
        _refuse(own, untouched, "a finder object, which has its own settings")
        return EffectSearch(partitioner)
    if choose("partitioner", partitioner, ("auto", "histogram", *FINDERS)) == "auto":
        partitioner = "histogram" if params["effect"] is None else "best"
    if partitioner != "histogram":
        return EffectSearch(partitioner, settings)
    if params["effect"] is not None and params["curve_fitter"] != "surrogate":
        raise InputError(
            "the histogram search reads no effect; leave effect out, or use partitioner='best'"
        )
    _check_settings("partitioner_params", settings, HistogramSearch)
    return HistogramSearch(**settings)


def _fitter(fitter: Any, settings: Params) -> str | CurveFitter:
    if not isinstance(fitter, str):
        if not isinstance(fitter, CurveFitter):
            raise InputError(
                "curve_fitter must be a name, or an object with max_bins and fit_curves. "
                "A MaskedFitter's fit and predict give no tables for the model file to hold"
            )
        if settings:
            raise InputError("curve_fitter_params needs a curve_fitter given by name")
        return fitter
    if choose("curve_fitter", fitter, ("smooth", "ebm", "surrogate")) != "ebm":
        _check_settings(
            "curve_fitter_params", settings, SmoothFitter if fitter == "smooth" else SurrogateFitter
        )
    return fitter


def _limits(
    params: Params,
    untouched: Collection[str],
    features: Sequence[Feature],
    monotone: Collection[int],
) -> Limits:
    def count(name: str, most: float = inf) -> Any:
        if not (isinstance(params[name], Integral) and 0 <= params[name] <= most):
            limit = f"to {most}" if most < inf else "up"
            raise InputError(f"{name} must be a whole number from 0 {limit}, not {params[name]!r}")
        return int(params[name])

    def share(name: str) -> float:
        if not (isinstance(params[name], Real) and 0 <= params[name] <= 1):
            raise InputError(f"{name} must be a number from 0 to 1, not {params[name]!r}")
        return float(params[name])

    def optional(name: str, read: Callable[[str], Any], otherwise: Any) -> Any:
        return otherwise if params[name] is None or keep_all else read(name)

    keep_all = choose("selection", params["selection"], ("r2_gain", "all")) == "all"
    if keep_all:
        given = [name for name in _SELECTION_PARAMS if params[name] is not None]
        _refuse(given, untouched, "selection='all', which keeps every partition")
    everything = list(range(len(features)))
    numeric = [index for index in everything if not features[index].is_categorical]
    partitioned = _positions(
        "partition_features", params, features, all=everything, heterogeneous=everything
    )
    conditioning = _positions(
        "conditioning_features", params, features, all=everything, numeric=numeric
    )
    if not isinstance(params["conditioning_features"], str) and (
        both := set(conditioning) & set(monotone)
    ):
        raise InputError(
            f"{features[min(both)].name!r} is monotone, so it cannot be in conditioning_features"
        )
    limits = Limits(
        partitioned=partitioned,
        heterogeneous_only=str(params["partition_features"]) == "heterogeneous",
        # If a monotone feature switched another's region, the prediction could jump either way.
        conditioning=[index for index in conditioning if index not in monotone],
        max_depth=count("max_partition_depth", MAX_RULE_DEPTH),
        min_heterogeneity_drop=share("min_heterogeneity_drop"),
        keep_all=keep_all,
        max_interactions=optional("max_conditional_interactions", count, inf),
        max_partitions=optional("max_partitions", count, inf),
        min_r2_gain=share("min_r2_gain"),
        min_relative_r2_gain=optional("min_relative_r2_gain", share, None),
    )
    demanded = read_interactions(params["interactions"], features, limits, monotone)
    return replace(limits, demanded=demanded)


def _positions(
    name: str, params: Params, features: Sequence[Feature], **named: list[int]
) -> list[int]:
    if np.isscalar(params[name]) or params[name] is None:
        return named[choose(name, params[name], named, " or a list of features")]
    keys = list(params[name])
    inputs = set(map(str, keys))  # naming a date names all its parts
    parts = {i for i, each in enumerate(features) if each.part and each.input.name in inputs}
    return sorted({position(name, key, features) for key in keys} | parts)


def _check_fitted_effect(
    effect: Any, untouched: Collection[str], features: Sequence[Feature]
) -> None:
    if not hasattr(effect, "find_regions"):
        raise InputError("effect must be a name or an effector effect")
    _refuse(
        ("teacher", "teacher_params", "effect_params"),
        untouched,
        "a fitted effect, which has its own",
    )
    if effect.dim != len(features):
        raise InputError(f"the effect has {effect.dim} features, but X has {len(features)}")
    theirs, ours = list(effect.feature_names), [feature.name for feature in features]
    if theirs != ours and set(theirs) == set(ours):
        raise InputError(f"the effect has its features in the order {theirs}, but X has {ours}")


def _check_settings(parameter: str, settings: Params, kind: type) -> None:
    known = [
        name
        for name, each in inspect.signature(kind).parameters.items()
        if each.default is not each.empty and each.kind != each.KEYWORD_ONLY
    ]
    for key, value in settings.items():
        choose(f"each key of {parameter}", key, known)
        if not isinstance(value, Integral) or int(value) < (2 if key.startswith("max_") else 1):
            raise InputError(f"{parameter}: {key} is too small or not a whole number: {value!r}")


def _refuse(names: Sequence[str], untouched: Collection[str], reason: str) -> None:
    for name in names:
        if name not in untouched:
            raise InputError(f"{name} cannot be used with {reason}")


def _name(part: Any) -> str:
    return part if isinstance(part, str) else getattr(part, "__name__", type(part).__name__)
