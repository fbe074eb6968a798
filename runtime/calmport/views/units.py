"""What a score is measured in, and the scales that views apply."""

from typing import TypeVar

from calmport.additive import Floats
from calmport.features import Display, Feature
from calmport.links import Link
from calmport.model import Model
from calmport.record import Training
from calmport.views.spelling import visible

Numbers = TypeVar("Numbers", float, Floats)

UNSCALED = Display(mean=0.0, std=1.0)


def shown(values: Numbers, display: Display | None) -> Numbers:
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


def level_name(feature: Feature, value: object) -> str:
    """The name of the level that a known value matches."""
    return feature.level_names[feature.level_slot(value)]
