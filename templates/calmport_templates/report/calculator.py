"""The calculator's inputs, and the values that the page's scripts read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import floor, log10
from typing import Any

import numpy as np

from calmport import Model
from calmport.analysis.example_rows import typical_row
from calmport.arrays import Floats
from calmport.formatting import decimals_around, reading, visible
from calmport.spec.dates import DAY, PARTS, moment
from calmport.spec.features import Feature
from calmport.spec.inputs import UNSCALED, shown
from calmport.spec.values import Level, loosen
from calmport.views import Effect
from calmport.views.axis import MOST_LEVELS_IN_ORDER
from calmport_templates.charts.ticks import shows_factors
from calmport_templates.report.charts import PagePanel


@dataclass(frozen=True)
class Control:
    index: int
    feature: Feature
    start: str  # a number as it is typed, or the position of a level
    step: str = ""  # of the arrow keys, for a number
    slots: Sequence[int] = ()  # the levels, in the order of the list
    has_effect: bool = True
    has_time: bool = False  # whether a date's field has the time of day


def controls(model: Model, effects: Mapping[int, Effect]) -> list[Control]:
    row = typical_row(model)
    ranks = dict.fromkeys(effect.feature.input.name for effect in effects.values())
    places = {name: place for place, name in enumerate(ranks)}
    moving = {x.input.name for x, has in zip(model.features, model.has_effect, strict=True) if has}
    found = []
    # A date is followed by its parts, and is shown if any of them has an effect.
    for index in sorted(effects, key=lambda each: (places[model.features[each].input.name], each)):
        feature = model.features[index]
        control = _control(index, effects[index], row[feature.input.name])
        is_shown = feature.input.name in moving if feature.is_trend else model.has_effect[index]
        found.append(replace(control, has_effect=is_shown, has_time=_has_time(model, feature)))
    return found


def _has_time(model: Model, feature: Feature) -> bool:
    """Whether the time of day can matter to a date."""
    if not feature.is_trend:
        return False
    own = [index for index, each in enumerate(model.features) if each.input == feature.input]
    cuts = model.full.terms[own[0]].cuts
    return any(model.features[i].part is PARTS["hour"] for i in own) or bool((cuts % DAY).any())


def calculator_data(
    model: Model, effects: Mapping[int, Effect], panels: Sequence[PagePanel]
) -> dict[str, Any]:
    """Strict JSON values. Those of curves serve the read-outs; only the scorer predicts."""
    score = model.score_display
    baseline = shown(model.baseline, score)
    reach = [0.0, *(bound for panel in panels for bound in panel.effect.extent)]
    charts = {panel.index: _chart(panel) for panel in panels}
    return {
        "factors": shows_factors(model.output),
        "classes": model.classes,
        "classNames": [visible(label) for label in model.classes or ()],
        "manyClasses": bool(model.output.score_shape),
        "exposure": model.exposure,
        "offset": model.offset,
        "scoreDisplay": vars(score),
        "targetDisplay": vars(model.target_display),
        "decimals": decimals_around(baseline, reach) if model.output.predicts_score else 3,
        "features": [_feature(effects[index]) | charts.get(index, {}) for index in sorted(effects)],
        "negligible": model.negligible,
    }


def _control(index: int, effect: Effect, value: Level) -> Control:
    feature = effect.feature
    if feature.input.is_date:
        return Control(index, feature, moment(feature.input.number(value)).isoformat())
    if feature.is_categorical:
        slots = effect.slots.tolist()
        listed = slots if len(slots) <= MOST_LEVELS_IN_ORDER else sorted(slots)
        return Control(index, feature, str(feature.level_slot(value)), slots=listed)
    start = shown(float(value), feature.display)
    return Control(index, feature, reading(start), f"{_step(effect):g}")


def _step(effect: Effect) -> float:
    """A power of ten about as wide as a bin, and not far below a hundredth of the axis."""
    usual = max(float(np.median(np.diff(effect.edges))) * 2.01, np.ptp(effect.window) / 100)
    step = float(10.0 ** floor(log10(usual or 1)))
    return max(step, 1.0) if effect.whole_span else step


def _feature(effect: Effect) -> dict[str, Any]:
    feature = effect.feature
    fields = {
        "name": feature.name,
        "input": feature.input.name,
        "display": vars(feature.display or UNSCALED),
        "calendar": feature.part.name if feature.part else "trend" if feature.is_trend else None,
    }
    if feature.levels is None:
        return fields
    slots, unseen = effect.slots.tolist(), _unseen_level(feature)
    return fields | {"levels": feature.levels, "slots": slots, "unseen": unseen}


def _chart(panel: PagePanel) -> dict[str, Any]:
    effect = panel.effect
    regions = [
        {
            "scores": _short(np.where(region.drawn, region.scores, np.nan), 5),
            "margins": _short(region.margins, 4) if effect.has_bands else None,
            "rule": region.rule,
            "rows": region.rows.tolist(),
            "dodge": series.dodge,
        }
        for region, series in zip(effect.regions, panel.chart.series, strict=True)
    ]
    return {
        "edges": _short(effect.edges, 17 if effect.whole_span else 12),
        "valuePerStep": effect.step_values is not None,
        "whole": effect.whole_span is not None,
        "xLimits": panel.frame.x_limits,
        "yLimits": panel.frame.y_limits,
        "regions": regions,
    }


def _short(values: Floats, digits: int) -> list[float | None]:
    return [float(f"{value:.{digits}g}") if value == value else None for value in values.tolist()]


def _unseen_level(feature: Feature) -> Level:
    levels = feature.levels or ()
    taken = {loosen(level) if isinstance(level, str) else level for level in levels}
    spare = (f"unseen {n}" if feature.takes_text else float(n) for n in range(len(levels) + 1))
    return next(level for level in spare if level not in taken)
