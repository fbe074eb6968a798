"""The output of a classifier with more than two classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport.errors import InputError, quoted
from calmport.formatting import listed, percent, visible
from calmport.spec.calibration import Doubt
from calmport.spec.classification import Classification, TwoClasses
from calmport.spec.output import Captioned, Outcome
from calmport.spec.training import Training
from calmport.spec.values import Label, as_text

_MOST_LISTED = 8  # classes whose probabilities a printed ledger gives


def classes_output(classes: Sequence[Label]) -> Classification:
    """From the labels by code. Two classes have a single score."""
    return TwoClasses.in_order(*classes) if len(classes) == 2 else ManyClasses(tuple(classes))


@dataclass(frozen=True)
class ManyClasses(Classification):
    """Each class has a score, on the last axis. Only the differences between them matter."""

    classes: tuple[Label, ...] = field()  # required: it must not inherit None as a default

    kind = "many_classes"
    link = "softmax"
    objectives = ("log_loss",)
    score_name = "score"

    @property
    def score_shape(self) -> tuple[int]:
        return (len(self.classes),)

    def winners(self, scores: Floats) -> Ints:
        return np.asarray(scores.argmax(axis=-1))

    def leads(self, scores: Floats, doubt: Doubt[Any] | None = None) -> Floats:
        top = np.partition(scores, -2, axis=-1)
        second, first = top[..., -2:-1], top[..., -1:]
        leads = scores - np.where(scores == first, second, first)
        return leads if doubt is None else leads + np.asarray(doubt[1])[..., None]

    def headline(self, scores: Floats) -> Floats:
        """The *confidence*: the probability of the predicted class."""
        return np.asarray(self.mean(scores).max(axis=-1))

    def predict_one(self, score: Floats, exposure: Floats | None) -> Label:
        return self.classes[score.argmax()]

    def probabilities(self, scores: Floats) -> Floats:
        return self.mean(scores)

    @property
    def prediction_names(self) -> tuple[str, ...]:
        return (*super().prediction_names, *(f"probability_{name}" for name in self.class_names))

    def prediction_columns(self, scores: Floats, exposure: Floats | None) -> Sequence[Array]:
        return [self.predict(scores, exposure), *np.ascontiguousarray(self.mean(scores).T)]

    def contest(self, scores: Floats, for_class: Label | None) -> tuple[Ints, Ints]:
        asked = self.find_class(for_class)
        explained = self.winners(scores) if asked is None else np.full(scores.shape[:-1], asked)
        is_explained = np.arange(len(self.classes)) == explained[..., None]
        return explained, self.winners(np.where(is_explained, -np.inf, scores))

    def find_class(self, for_class: Label | None) -> int | None:
        if for_class is None:
            return None
        if (name := as_text(for_class, "for_class")) not in self.class_names:
            raise InputError(
                f"the model has no class {for_class!r:.80}; it has {quoted(self.classes)}"
            )
        return self.class_names.index(name)

    def outcome(
        self, score: Floats, exposure: Floats | None, uncertainty: tuple[Any, ...] | None
    ) -> dict[str, Any]:
        return {
            "prediction": self.predict_one(score, exposure),
            "probabilities": tuple(self.mean(score[None])[0].tolist()),
            "prediction_set": uncertainty,
        }

    def last_lines(self, outcome: Outcome, training: Training, decimals: int) -> Captioned:
        chances = zip(self.classes, outcome.probabilities or (), strict=True)
        lines = [
            (f"probability of {visible(label)}", percent(chance))
            for place, (label, chance) in enumerate(sorted(chances, key=lambda pair: -pair[1]))
            if place < _MOST_LISTED or label == outcome.explained_class
        ]
        return lines + self._verdict(outcome, training, {0: " (no class is plausible)"})

    @property
    def mean_name(self) -> str:
        return "probability of each class"

    def score_unit(self, target: str) -> str:
        return f"the score of a class of {visible(target)}"

    def baseline_meaning(self, target: str) -> str:
        return "each class's average score"

    def curve_meaning(self, target: str) -> str:
        return f"What each feature adds to the score of each class of {visible(target)}"

    def describe(self, training: Training) -> str:
        names = listed((visible(label, 30) for label in self.classes), most=_MOST_LISTED)
        return f"classification into {len(self.classes)} classes, {names}"
