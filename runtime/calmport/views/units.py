"""Single values of inputs and predictions, as text in display units."""

from calmport.formatting import (
    MOST_DECIMALS,
    decimals_for,
    fixed,
    level_text,
    reading,
)
from calmport.spec.features import Feature
from calmport.spec.inputs import Display, shown, shown_text
from calmport.spec.model import ModelSpec
from calmport.spec.values import Level

_PERCENT = Display(mean=0.0, std=100.0)


def number_text(feature: Feature, value: float) -> str:
    return feature.calendar_text(value) or shown_text(value, feature.display)


def cell_text(value: Level | None, feature: Feature | None = None) -> str:
    """A value of a row that was made up from the model. `feature` is None for an exposure."""
    if value is None:
        return "(missing)"
    if feature is None:
        return reading(float(value))
    if not feature.is_categorical:
        return number_text(feature, feature.column.number(value))
    known = feature.level_slot(value) < len(feature.level_names)
    return level_name(feature, value) if known else "(an unseen level)"


def told_apart(model: ModelSpec, predictions: tuple[float, float]) -> tuple[str, str]:
    """Two predictions, or probabilities, with enough digits to differ."""
    display, unit = (_PERCENT, "%") if model.classes else (model.target_display, "")
    first, second = (shown(prediction, display) for prediction in predictions)
    decimals = max(decimals_for([first, second]), decimals_for([first - second], 1))
    if decimals > MOST_DECIMALS:
        return f"{first!r}{unit}", f"{second!r}{unit}"
    return fixed(first, decimals) + unit, fixed(second, decimals) + unit


def level_name(feature: Feature, value: object) -> str:
    """The name of the level that a known value matches."""
    return level_text(feature.level_names[feature.level_slot(value)])
