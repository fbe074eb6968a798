"""The teacher as effector reads it."""

import importlib.util
import inspect
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from calmport.arrays import Floats
from calmport.errors import InputError, MissingExtraError
from calmport.spec.features import Feature
from calmport_trainer.teacher.matrix import FilledRows
from calmport_trainer.teacher.model import Teacher

METHODS = {"pdp": "PDP", "ale": "ALE", "rhale": "RHALE", "shap": "ShapDP"}
_DEFAULT_ROWS = 2000  # every point of every grid costs a prediction of them all
_ROWS = {"shap": 300}  # which costs many predictions per row
_MOST_EXACT_SHAP = 10  # shap tries all subsets of so many features, more than effector's budget
_DRAW = ("nof_instances", "random_state")  # the settings that decide which rows effector draws
_SLOPE_STEP = 0.05  # of a feature's range: wide enough to cross several of a tree's cuts


def fit_effect(
    method: str, params: Mapping[str, Any], teacher: Teacher, filled: FilledRows, seed: int
) -> Any:
    import effector

    kind = getattr(effector, METHODS[method])
    for_constructor = set(inspect.signature(kind).parameters)
    for_fit = set(inspect.signature(kind.fit).parameters)
    if unknown := sorted(set(params) - for_constructor - for_fit):
        raise InputError(f"effect_params: effector's {kind.__name__} has no setting {unknown[0]!r}")
    if method == "shap":
        _require_shap()
    settings = {"nof_instances": _ROWS.get(method, _DEFAULT_ROWS), "random_state": seed}
    if method == "shap" and len(filled.sample.features) == _MOST_EXACT_SHAP:
        settings["budget"] = 2**_MOST_EXACT_SHAP
    settings |= {key: value for key, value in params.items() if key in for_constructor}
    data, fillers = filled.matrix(), filled.stand_ins
    # effector refuses a column that is constant in the rows it draws. One row is given another
    # value there, which the teacher never sees.
    draw = {key: settings[key] for key in _DRAW}
    drawn = effector.PDP(data, teacher, schema=_schema(filled, data, method), **draw).indices
    constants = np.where(np.ptp(data[drawn], axis=0) == 0, data[drawn[0]], np.nan)
    for index in np.flatnonzero(~np.isnan(constants)):
        value = constants[index]
        data[drawn[0], index] = fillers[index] if fillers[index] != value else 2 * abs(value) + 1
    reader = _Reader(teacher, fillers, constants, np.ptp(data, axis=0))
    own = {"schema": _schema(filled, data, method)} | (
        {"model_jac": reader.slopes} if method == "rhale" else {}
    )
    effect = kind(data, reader.scores, **own | settings)
    if for_later := {key: value for key, value in params.items() if key not in for_constructor}:
        effect.fit(**for_later)
    return effect


@dataclass(frozen=True, eq=False)
class _Reader:
    teacher: Teacher
    stand_ins: Floats
    constants: Floats  # NaN for a column that varies
    ranges: Floats

    def scores(self, data: Floats) -> Floats:
        features = self.teacher.features
        has_gaps = np.array([each.is_categorical and each.had_missing for each in features])
        if not np.isnan(self.constants).all():
            data = np.where(np.isnan(self.constants), data, self.constants)
        if has_gaps.any():
            data = np.where(has_gaps & (data == self.stand_ins), np.nan, data)
        return self.teacher(data)

    def slopes(self, data: Floats) -> Floats:
        """Differences over wide steps: a tree's true derivative is zero almost everywhere."""
        slopes = np.zeros(data.shape)
        for index, step in enumerate(np.diag(self.ranges * _SLOPE_STEP)):
            if step.any() and not self.teacher.features[index].is_categorical:
                rise = self.scores(data + step) - self.scores(data - step)
                slopes[:, index] = rise / (2 * step[index])
        return slopes


def _schema(filled: FilledRows, data: Floats, method: str) -> dict[str, Any]:
    def kind(feature: Feature, column: Floats) -> str:
        if feature.is_categorical:
            return "nominal"
        if len(np.unique(column)) > 2:
            return "continuous"
        # RHALE bins an ordinal feature's steps, and fails when there is only one.
        return "nominal" if method == "rhale" else "ordinal"

    def names(index: int, feature: Feature) -> dict[float, str] | None:
        if not feature.is_categorical:
            return None
        values = filled.slot_values(index)[:-1].tolist()
        return dict(zip(values, [*feature.level_names, "missing"], strict=True))

    features, target = filled.sample.features, filled.sample.target
    return {
        "feature_names": [feature.name for feature in features],
        "feature_types": list(map(kind, features, data.T, strict=True)),
        "category_names": [names(*each) for each in enumerate(features)],
        "scale_x_list": [each.display and asdict(each.display) for each in features],
        "scale_y": target.display and asdict(target.display),
        "target_name": target.name,
    }


def _require_shap() -> None:
    if importlib.util.find_spec("shap") is None:
        raise MissingExtraError("effect='shap' needs the shap package; run: pip install shap")
