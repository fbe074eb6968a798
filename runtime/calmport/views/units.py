"""What a score is measured in, and the scales that views apply."""

from calmport.arrays import Floats
from calmport.formatting import (
    MOST_DECIMALS,
    decimals_for,
    fixed,
    level_text,
    reading,
    rounded_reading,
    visible,
)
from calmport.model import Model
from calmport.spec.features import Display, Feature
from calmport.spec.links import Link
from calmport.spec.training import Training
from calmport.spec.values import Level

UNSCALED = Display(mean=0.0, std=1.0)


def shown[Numbers: (float, Floats)](values: Numbers, display: Display | None) -> Numbers:
    return values if display is None else values * display.std + display.mean


def target_display(link: Link, training: Training) -> Display:
    """The scale of predictions and bounds. A probability has none."""
    return UNSCALED if link == "logit" else training.display or UNSCALED


def score_display(link: Link, training: Training) -> Display:
    """The scale of the baseline and the contributions, which are logarithms under other links."""
    return target_display(link, training) if link == "identity" else UNSCALED


def score_unit(link: Link, target: str, positive_class: object) -> str:
    if link == "logit":
        return f"log-odds of {visible(target)} = {visible(positive_class)}"
    return f"log of {visible(target)}" if link == "log" else visible(target)


def unit_of(model: Model) -> str:
    return score_unit(model.link, model.training.target, model.classes and model.classes[1])


def contribution_words(model: Model) -> str:
    """What a curve's height means."""
    if model.link == "log":
        return f"How each feature multiplies {visible(model.training.target)}"
    return f"What each feature adds to {'the ' if model.classes else ''}{unit_of(model)}"


def number_text(feature: Feature, value: float) -> str:
    """A numeric feature's value, which a display scale leaves with no short exact form."""
    if feature.display is None:
        return reading(value)
    return rounded_reading(shown(value, feature.display))


def cell_text(value: Level | None, feature: Feature | None = None) -> str:
    """A value of a row that was made up from the model. `feature` is None for an exposure."""
    if value is None:
        return "(missing)"
    if feature is None or not feature.is_categorical:
        return number_text(feature or Feature(""), float(value))
    known = feature.level_slot(value) < len(feature.level_names)
    return level_name(feature, value) if known else "(an unseen level)"


def told_apart(model: Model, predictions: tuple[float, float]) -> tuple[str, str]:
    """Two predictions, or probabilities, with enough digits to differ."""
    display = Display(0.0, 100.0) if model.classes else target_display(model.link, model.training)
    first, second = (shown(prediction, display) for prediction in predictions)
    decimals = max(decimals_for([first, second]), decimals_for([first - second], 1))
    unit = "%" if model.classes else ""
    if decimals > MOST_DECIMALS:
        return f"{first!r}{unit}", f"{second!r}{unit}"
    return fixed(first, decimals) + unit, fixed(second, decimals) + unit


def level_name(feature: Feature, value: object) -> str:
    """The name of the level that a known value matches."""
    return level_text(feature.level_names[feature.level_slot(value)])
