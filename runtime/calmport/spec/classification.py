"""Outputs that are classes, with cross-conformal sets."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Self

import numpy as np

from calmport.arrays import Array, Bools, Floats, Ints, Score
from calmport.formatting import confidence, percent, visible
from calmport.spec.calibration import Calibration, Doubt
from calmport.spec.inputs import UNSCALED, Display
from calmport.spec.links import class_probabilities
from calmport.spec.offset import Offset
from calmport.spec.order_statistic import Residuals, plausible_classes
from calmport.spec.output import Captioned, Outcome, Output
from calmport.spec.training import Objective, Training
from calmport.spec.values import Label, as_text

_SET_NOTES = {0: " (neither class is plausible)", 2: " (both are plausible)"}


class Classification(Output):
    """Results follow the order of `classes`. Targets and residuals go by a class's *code*."""

    classes: tuple[Label, ...]

    uncertainty_kind = "set"
    uncertainty_dtype = bool
    uncertainty_names = ("set",)

    @property
    def by_code(self) -> tuple[Label, ...]:
        return self.classes

    @property
    def class_names(self) -> tuple[str, ...]:
        """The classes as result columns spell them."""
        return tuple(str(as_text(label, "classes")) for label in self.classes)

    @abstractmethod
    def winners(self, scores: Floats) -> Ints:
        """The code of each row's predicted class."""

    @abstractmethod
    def leads(self, scores: Floats, doubt: Doubt[Any] | None = None) -> Floats:
        """On a last axis by code, each class's log-odds against the most probable other one.

        With a doubt, they are the most that they could be.
        """

    def predict(self, scores: Floats, exposure: Floats | None) -> Array:
        return np.asarray(np.array(self.by_code).take(self.winners(scores)))

    def sets(self, residuals: Sequence[Residuals], alpha: float, leads: Floats) -> Bools:
        return self._by_class(plausible_classes(residuals, alpha, leads))

    def uncertainty(
        self,
        calibration: Calibration,
        alpha: float,
        scores: Floats,
        exposure: Floats | None,
        doubt: Doubt[Any] | None,
        offsets: Floats | None,
    ) -> Bools:
        leads = self.leads(self.with_offset(scores, offsets), doubt)
        return self.sets(calibration.residuals, alpha, leads)

    def uncertainty_one(
        self,
        calibration: Calibration,
        alpha: float,
        scores: list[Score],
        exposure: Floats | None,
        doubt: Doubt[float] | None,
        offsets: Floats | None,
    ) -> tuple[Label, ...]:
        one_row = np.array(scores)[:, None]
        [kept] = self.uncertainty(calibration, alpha, one_row, exposure, doubt, offsets)
        return tuple(compress(self.classes, kept))

    def covers(self, uncertainty: Bools, actual: Floats) -> Bools:
        return uncertainty[np.arange(len(actual)), self.positions(actual)]

    def positions(self, codes: Floats) -> Ints:
        """Each row's place in `classes`."""
        return np.array(list(map(self.classes.index, self.by_code))).take(codes.astype(np.intp))

    def sizes(self, uncertainty: Bools) -> Array:
        return np.asarray(uncertainty.sum(axis=1))

    def error_objective(self, training: Training) -> Objective:
        return "log_loss"

    def uncertainty_columns(self, uncertainty: Array) -> Sequence[Array]:
        """A set is its classes joined by "|"."""
        names, bits = self.class_names, uncertainty @ (1 << np.arange(len(self.classes)))
        _, firsts, places = np.unique(bits, return_index=True, return_inverse=True)
        sets = ["|".join(compress(names, kept)) for kept in uncertainty[firsts]]
        return [np.array(sets or [""], dtype=object).take(places)]

    def target_display(self, training: Training) -> Display:
        return UNSCALED

    def describe_uncertainty(self, calibration: Calibration) -> str:
        how = "pooled over the classes" if calibration.pooled else "calibrated for each class"
        level, folds = confidence(calibration.alpha), len(calibration.folds)
        return f"{level} prediction sets from {folds:,} folds, {how}"

    def _verdict(self, outcome: Outcome, training: Training, notes: dict[int, str]) -> Captioned:
        """The prediction and the set, which has a note according to its size."""
        lines = [(f"predicted {visible(training.target)}", visible(outcome.prediction))]
        if outcome.prediction_set is not None and outcome.alpha is not None:
            members = ", ".join(map(visible, outcome.prediction_set))
            text = f"{{{members}}}{notes.get(len(outcome.prediction_set), '')}"
            lines.append((f"{confidence(outcome.alpha)} prediction set", text))
        return lines

    def _by_class(self, by_code: Array) -> Array:
        if self.by_code == self.classes:
            return by_code
        return by_code.take(list(map(self.by_code.index, self.classes)), axis=1)


@dataclass(frozen=True)
class TwoClasses(Classification):
    """The score is the log-odds of the positive class, whose code is 1."""

    classes: tuple[Label, Label] = field()  # required: it must not inherit None as a default
    positive_first: bool = False
    offset: Offset | None = None

    kind = "two_classes"
    link = "logit"
    objectives = ("log_loss", "squared_error")
    score_name = "log-odds"

    @classmethod
    def in_order(cls, other: Any, positive: Any) -> Self:
        """With sorted classes, as a scikit-learn classifier has them."""
        first, second = sorted([other, positive])
        return cls((first, second), positive_first=bool(positive < other))

    @property
    def positive(self) -> Label:
        return self.by_code[1]

    @property
    def by_code(self) -> tuple[Label, Label]:
        return self.classes[::-1] if self.positive_first else self.classes

    def winners(self, scores: Floats) -> Ints:
        return (scores > 0).astype(np.intp)

    def leads(self, scores: Floats, doubt: Doubt[Any] | None = None) -> Floats:
        lows, highs = (scores, scores) if doubt is None else (scores - doubt[0], scores + doubt[1])
        return np.moveaxis(np.array([-lows, highs]), 0, -1)  # each class stays contiguous

    def predict_one(self, score: float, exposure: Floats | None) -> Label:
        return self.by_code[1] if score > 0 else self.by_code[0]

    def probabilities(self, scores: Floats) -> Floats:
        return self._by_class(class_probabilities(scores))

    @property
    def prediction_names(self) -> tuple[str, ...]:
        return (*super().prediction_names, f"probability_{as_text(self.positive, 'classes')}")

    def prediction_columns(self, scores: Floats, exposure: Floats | None) -> Sequence[Array]:
        return [self.predict(scores, exposure), self.mean(scores)]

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
        chance = (f"probability of {visible(self.positive)}", percent(outcome.probability or 0.0))
        return [chance, *self._verdict(outcome, training, _SET_NOTES)]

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
        negative, positive = map(visible, self.by_code)
        return f"classification, {positive} against {negative}"
