"""Outputs that are classes, with cross-conformal sets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from calmport.arrays import Array, Bools, Floats
from calmport.formatting import confidence, percent, visible
from calmport.spec.calibration import Calibration
from calmport.spec.inputs import UNSCALED, Display
from calmport.spec.links import class_probabilities
from calmport.spec.order_statistic import plausible_classes
from calmport.spec.output import Captioned, Outcome, Output
from calmport.spec.training import Objective, Training
from calmport.spec.values import Label, as_text

_SET_NOTES = {0: " (neither class is plausible)", 1: "", 2: " (both are plausible)"}


@dataclass(frozen=True)
class TwoClasses(Output):
    """The score is the log-odds of the second class, which is called positive."""

    classes: tuple[Label, Label] = field()  # required: it must not inherit None as a default

    kind = "two_classes"
    link = "logit"
    objectives = ("log_loss", "squared_error")
    uncertainty_kind = "set"
    uncertainty_dtype = bool
    uncertainty_names = ("set",)
    score_name = "log-odds"

    @property
    def class_names(self) -> tuple[str, ...]:
        """The classes as result columns spell them."""
        return tuple(str(as_text(label, "classes")) for label in self.classes)

    def predict(self, scores: Floats, exposure: Floats | None) -> Array:
        return np.array(self.classes).take(scores > 0)

    def predict_one(self, score: float, exposure: Floats | None) -> Label:
        return self.classes[1] if score > 0 else self.classes[0]

    def probabilities(self, scores: Floats) -> Floats:
        return class_probabilities(scores)

    def uncertainty(
        self, calibration: Calibration, alpha: float, scores: Floats, exposure: Floats | None
    ) -> Bools:
        return plausible_classes(calibration.residuals, alpha, scores)

    def uncertainty_one(
        self, calibration: Calibration, alpha: float, scores: list[float], exposure: Floats | None
    ) -> tuple[Label, ...]:
        (plausible,) = self.uncertainty(calibration, alpha, np.array([scores]).T, exposure)
        return tuple(compress(self.classes, plausible))

    def covers(self, uncertainty: Bools, actual: Floats) -> Bools:
        return uncertainty[np.arange(len(actual)), actual.astype(np.intp)]

    def sizes(self, uncertainty: Bools) -> Array:
        return np.asarray(uncertainty.sum(axis=1))

    def error_objective(self, training: Training) -> Objective:
        return "log_loss"

    @property
    def prediction_names(self) -> tuple[str, ...]:
        return (*super().prediction_names, f"probability_{self.class_names[1]}")

    def prediction_columns(self, scores: Floats, exposure: Floats | None) -> Sequence[Array]:
        return [self.predict(scores, exposure), self.mean(scores)]

    def uncertainty_columns(self, uncertainty: Array) -> Sequence[Array]:
        """A set is its classes joined by "|"."""
        sets = np.array(["", *self.class_names, "|".join(self.class_names)], dtype=object)
        return [sets.take(uncertainty @ np.array([1, 2]))]

    def outcome(
        self, score: float, exposure: Floats | None, uncertainty: tuple[Any, ...] | None
    ) -> dict[str, Any]:
        return {
            "prediction": self.predict_one(score, exposure),
            "positive_class": self.classes[1],
            "probability": self.mean(np.array([score])).item(),
            "prediction_set": uncertainty,
        }

    def last_lines(self, outcome: Outcome, training: Training, decimals: int) -> Captioned:
        lines = [
            (f"probability of {visible(self.classes[1])}", percent(outcome.probability or 0.0)),
            (f"predicted {visible(training.target)}", visible(outcome.prediction)),
        ]
        if outcome.prediction_set is not None and outcome.alpha is not None:
            members = ", ".join(map(visible, outcome.prediction_set))
            text = f"{{{members}}}{_SET_NOTES[len(outcome.prediction_set)]}"
            lines.append((f"{confidence(outcome.alpha)} prediction set", text))
        return lines

    def target_display(self, training: Training) -> Display:
        return UNSCALED

    @property
    def mean_name(self) -> str:
        return f"probability of {self.classes[1]!r}"

    def score_unit(self, target: str) -> str:
        return f"log-odds of {visible(target)} = {visible(self.classes[1])}"

    def curve_meaning(self, target: str) -> str:
        return f"What each feature adds to the {self.score_unit(target)}"

    def describe(self, training: Training) -> str:
        negative, positive = map(visible, self.classes)
        return f"classification, {positive} against {negative}"

    def describe_uncertainty(self, calibration: Calibration) -> str:
        how = "pooled over the classes" if calibration.pooled else "calibrated for each class"
        level, folds = confidence(calibration.alpha), len(calibration.folds)
        return f"{level} prediction sets from {folds:,} folds, {how}"
