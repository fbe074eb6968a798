"""What a model predicts. An output turns scores into all that a user sees of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from calmport.arrays import Array, Bools, Floats, Ints, Score
from calmport.errors import InputError
from calmport.spec.calibration import Calibration, Doubt
from calmport.spec.immutable import Immutable
from calmport.spec.inputs import UNSCALED, Display, Input
from calmport.spec.links import Link, expected_value
from calmport.spec.offset import Offset
from calmport.spec.training import Objective, Training
from calmport.spec.values import Label

type Captioned = list[tuple[str, str]]  # lines of text, each after its caption


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What follows from one row's score. A field that does not apply to the output is None."""

    prediction: Label
    base_rate: float | None = None  # exp(baseline), under a log link
    exposure: float | None = None
    positive_class: Label | None = None
    explained_class: Label | None = None  # of many, the one whose score this is
    rival_class: Label | None = None  # the most probable of the others
    lead: float | None = None  # the score less the rival's: the log-odds of one against the other
    probability: float | None = None  # of the positive or the explained class
    probabilities: tuple[float, ...] | None = None  # of each of many classes
    alpha: float | None = None
    interval: tuple[float, float] | None = None
    prediction_set: tuple[Label, ...] | None = None


class Output(Immutable, ABC):
    """`Amount`, `Rate`, `TwoClasses` or `ManyClasses`.

    A row's *uncertainty* is its interval or its set. In a batch it is a row of `len(classes)`
    booleans for a set, and of the lower and the upper bound for an interval.
    """

    kind: ClassVar[str]  # its name in the file
    link: ClassVar[Link]
    objectives: ClassVar[tuple[Objective, ...]]  # that it can be trained for
    uncertainty_kind: ClassVar[Literal["interval", "set"]]
    uncertainty_dtype: ClassVar[type]
    uncertainty_names: ClassVar[tuple[str, ...]]  # of its result columns
    score_name: ClassVar[str]  # what heads a ledger's contributions

    classes: tuple[Label, ...] | None = None
    exposure: Input | None = None
    offset: Offset | None = None

    # From scores to results.

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The columns that the output reads itself."""
        columns = (None if self.offset is None else self.offset.input, self.exposure)
        return tuple(column for column in columns if column is not None)

    @property
    def typical_cells(self) -> dict[str, float]:
        """A value for each of those."""
        cells = dict.fromkeys((column.name for column in self.inputs), 1.0)
        return cells if self.offset is None else cells | {self.offset.name: self.offset.median}

    def with_offset(self, scores: Floats, offsets: Floats | None) -> Floats:
        """Scores whose last axis is the rows, with the link of each row's offset added."""
        if self.offset is None or offsets is None:
            return scores
        return scores + self.offset.scores(offsets)

    @property
    def score_shape(self) -> tuple[int, ...]:
        """Of one row's score: empty for a single number."""
        return ()

    @property
    def uncertainty_width(self) -> int:
        return 2 if self.classes is None else len(self.classes)

    @property
    def positive(self) -> Label | None:
        """The class whose log-odds the score is."""
        return None

    @property
    def predicts_score(self) -> bool:
        """Whether the score is the prediction, so that contributions are in the target's units."""
        return self.link == "identity"

    def mean(self, scores: Floats, exposure: Floats | None = None) -> Floats:
        """The inverse link: the target's mean, or the probability of the positive class."""
        return expected_value(self.link, scores, exposure)

    def headline(self, scores: Floats) -> Floats:
        """The one number a row by which views rank predictions: a mean, or a rate."""
        return self.mean(scores)

    @abstractmethod
    def predict(self, scores: Floats, exposure: Floats | None) -> Array: ...

    @abstractmethod
    def predict_one(self, score: Score, exposure: Floats | None) -> Label: ...

    def probabilities(self, scores: Floats) -> Floats:
        raise InputError("predict_proba needs a classifier; this model is a regressor")

    @abstractmethod
    def uncertainty(
        self,
        calibration: Calibration,
        alpha: float,
        scores: Floats,
        exposure: Floats | None,
        doubt: Doubt[Floats] | None,
        offsets: Floats | None,
    ) -> Array:
        """From the (members, rows) scores of `calibration.members`, and the rows' margins."""

    @abstractmethod
    def uncertainty_one(
        self,
        calibration: Calibration,
        alpha: float,
        scores: list[Score],
        exposure: Floats | None,
        doubt: Doubt[float] | None,
        offsets: Floats | None,
    ) -> tuple[Any, ...]:
        """The same for one row: its bounds, or the classes in its set."""

    @abstractmethod
    def covers(self, uncertainty: Array, actual: Floats) -> Bools:
        """Whether each row's interval or set holds its target. A class goes by its code."""

    @abstractmethod
    def sizes(self, uncertainty: Array) -> Array:
        """Each interval's width, or each set's number of classes."""

    def error_objective(self, training: Training) -> Objective:
        """The objective whose error judges the model."""
        return training.objective

    # Result columns.

    @property
    def prediction_names(self) -> tuple[str, ...]:
        return ("prediction",)

    def prediction_columns(self, scores: Floats, exposure: Floats | None) -> Sequence[Array]:
        """One for each of `prediction_names`."""
        return [self.predict(scores, exposure)]

    @abstractmethod
    def uncertainty_columns(self, uncertainty: Array) -> Sequence[Array]:
        """One for each of `uncertainty_names`."""

    # Ledgers.

    def contest(self, scores: Floats, for_class: Label | None) -> tuple[Ints, Ints] | None:
        """With many classes, each row's class to explain and its rival, as places in `classes`."""
        self.find_class(for_class)
        return None

    def find_class(self, for_class: Label | None) -> int | None:
        """The place in `classes` of one that a user asks about."""
        if for_class is not None:
            raise InputError("only a model of more than two classes has a score for each class")
        return None

    def factor(self, contribution: float) -> float | None:
        """What a baseline or a contribution multiplies the prediction by, if it does."""
        return None

    @abstractmethod
    def outcome(
        self, score: Score, exposure: Floats | None, uncertainty: tuple[Any, ...] | None
    ) -> dict[str, Any]:
        """The fields of `Outcome` that follow from one row's score."""

    @abstractmethod
    def last_lines(self, outcome: Outcome, training: Training, decimals: int) -> Captioned:
        """A printed ledger's lines below its sum, which has `decimals`."""

    def score_interval(self, outcome: Outcome) -> tuple[float, float] | None:
        """The link of an interval's bounds, which puts them on the scale of the score."""
        return outcome.interval

    # Units and words, for the views.

    def target_display(self, training: Training) -> Display:
        """The scale on which predictions and bounds are shown."""
        return training.display or UNSCALED

    def score_display(self, training: Training) -> Display:
        """The same for the baseline and the contributions. Logarithms are never scaled."""
        return self.target_display(training) if self.predicts_score else UNSCALED

    @property
    def mean_name(self) -> str:
        """What `mean` gives."""
        return "prediction"

    @abstractmethod
    def score_unit(self, target: str) -> str: ...

    @abstractmethod
    def baseline_meaning(self, target: str) -> str: ...

    @abstractmethod
    def curve_meaning(self, target: str) -> str: ...

    @abstractmethod
    def describe(self, training: Training) -> str:
        """The task, for the model card."""

    @abstractmethod
    def describe_uncertainty(self, calibration: Calibration) -> str: ...
