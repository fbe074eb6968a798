"""Outputs that are classes, with cross-conformal sets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Self

import numpy as np

from calmport.arrays import Array, Bools, Floats, Ints
from calmport.formatting import confidence, percent, visible
from calmport.spec.calibration import Calibration, Doubt
from calmport.spec.inputs import UNSCALED, Display
from calmport.spec.links import class_probabilities
from calmport.spec.offset import Offset
from calmport.spec.order_statistic import plausible_classes
from calmport.spec.output import Captioned, Outcome, Output
from calmport.spec.training import Objective, Training
from calmport.spec.values import Label, as_text

_SET_NOTES = {0: " (neither class is plausible)", 1: "", 2: " (both are plausible)"}


@dataclass(frozen=True)
class TwoClasses(Output):
    """The score is the log-odds of the positive class. Results follow the order of `classes`."""

    classes: tuple[Label, Label] = field()  # required: it must not inherit None as a default
    positive_first: bool = False
    offset: Offset | None = None

    kind = "two_classes"
    link = "logit"
    objectives = ("log_loss", "squared_error")
    uncertainty_kind = "set"
    uncertainty_dtype = bool
    uncertainty_names = ("set",)
    score_name = "log-odds"

    @classmethod
    def in_order(cls, other: Any, positive: Any) -> Self:
        """With sorted classes, as a scikit-learn classifier has them."""
        first, second = sorted([other, positive])
        return cls((first, second), positive_first=bool(positive < other))

    @property
    def positive(self) -> Label:
        return self.sides[1]

    @property
    def sides(self) -> tuple[Label, Label]:
        """The classes that a negative and a positive score stand for."""
        return self.classes[::-1] if self.positive_first else self.classes

    @property
    def class_names(self) -> tuple[str, ...]:
        """The classes as result columns spell them."""
        return tuple(str(as_text(label, "classes")) for label in self.classes)

    def predict(self, scores: Floats, exposure: Floats | None) -> Array:
        return np.array(self.sides).take(scores > 0)

    def predict_one(self, score: float, exposure: Floats | None) -> Label:
        return self.sides[1] if score > 0 else self.sides[0]

    def probabilities(self, scores: Floats) -> Floats:
        return self._by_class(class_probabilities(scores))

    def uncertainty(
        self,
        calibration: Calibration,
        alpha: float,
        scores: Floats,
        exposure: Floats | None,
        doubt: Doubt[Floats] | None,
        offsets: Floats | None,
    ) -> Bools:
        scores = self.with_offset(scores, offsets)
        lows, highs = (scores, scores) if doubt is None else (scores - doubt[0], scores + doubt[1])
        return self._by_class(plausible_classes(calibration.residuals, alpha, lows, highs))

    def uncertainty_one(
        self,
        calibration: Calibration,
        alpha: float,
        scores: list[float],
        exposure: Floats | None,
        doubt: Doubt[float] | None,
        offsets: Floats | None,
    ) -> tuple[Label, ...]:
        down, up, _ = doubt or (0.0, 0.0, 0.0)
        column = self.with_offset(np.array([scores]).T, offsets)
        by_side = plausible_classes(calibration.residuals, alpha, column - down, column + up)
        return tuple(compress(self.classes, self._by_class(by_side)[0]))

    def covers(self, uncertainty: Bools, actual: Floats) -> Bools:
        return uncertainty[np.arange(len(actual)), self.positions(actual)]

    def positions(self, actual: Floats) -> Ints:
        """Each row's place in `classes`, from 1 for the positive class and 0 for the other."""
        return np.asarray(actual != self.positive_first, dtype=np.intp)

    def sizes(self, uncertainty: Bools) -> Array:
        return np.asarray(uncertainty.sum(axis=1))

    def error_objective(self, training: Training) -> Objective:
        return "log_loss"

    @property
    def prediction_names(self) -> tuple[str, ...]:
        return (*super().prediction_names, f"probability_{as_text(self.positive, 'classes')}")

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
            "positive_class": self.positive,
            "probability": self.mean(np.array([score])).item(),
            "prediction_set": uncertainty,
        }

    def last_lines(self, outcome: Outcome, training: Training, decimals: int) -> Captioned:
        lines = [
            (f"probability of {visible(self.positive)}", percent(outcome.probability or 0.0)),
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
        return f"probability of {self.positive!r}"

    def score_unit(self, target: str) -> str:
        return f"log-odds of {visible(target)} = {visible(self.positive)}"

    def baseline_meaning(self, target: str) -> str:
        return f"the average predicted {self.score_unit(target)}"

    def curve_meaning(self, target: str) -> str:
        return f"What each feature adds to the {self.score_unit(target)}"

    def describe(self, training: Training) -> str:
        negative, positive = map(visible, self.sides)
        return f"classification, {positive} against {negative}"

    def describe_uncertainty(self, calibration: Calibration) -> str:
        how = "pooled over the classes" if calibration.pooled else "calibrated for each class"
        level, folds = confidence(calibration.alpha), len(calibration.folds)
        return f"{level} prediction sets from {folds:,} folds, {how}"

    def _by_class(self, by_side: Array) -> Array:
        return np.ascontiguousarray(by_side[:, ::-1]) if self.positive_first else by_side
