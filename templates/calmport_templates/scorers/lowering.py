"""A model as the plain tables and rules that every target emits.

A scorer first encodes each input of a row, once: a number stays a number, a level becomes its slot,
and a date its seconds. The calendar parts of dates follow, as further values. Terms and splits then
read those by position. Every curve keeps its own cuts, so a scorer is never larger than the file.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from enum import StrEnum
from functools import cached_property
from itertools import count, groupby
from math import prod
from operator import attrgetter

import numpy as np

from calmport import Model
from calmport.arrays import Score
from calmport.spec import additive
from calmport.spec.calibration import Scale, Stops, Support
from calmport.spec.dates import Part, iso_text
from calmport.spec.features import Feature, inputs_of
from calmport.spec.inputs import Input, Mark
from calmport.spec.links import Link
from calmport.spec.offset import Offset
from calmport.spec.output import Output
from calmport.spec.values import Label


class Capability(StrEnum):
    """What a model may have beyond numeric features and a sum, and so a target must handle."""

    LEVELS = "categorical inputs"
    DATES = "dates"
    SHARED_INPUTS = "inputs that several features read"
    LOG_LINK = "a log link"
    EXPOSURE = "an exposure"
    OFFSET = "an offset"
    CLASSES = "classes"
    MANY_CLASSES = "more than two classes"
    INTERVALS = "intervals"
    SETS = "prediction sets"
    MISSING_VALUES = "codes for missing values"
    MARGINS = "margins for unfamiliar values"
    GROWTH = "a scale that grows with the prediction"
    SUPPORT = "bounds that stop at zero or are whole"


@dataclass(frozen=True)
class RegionSplit:
    """Moves a row from region `left` to region `right` if its value of `input` goes right.

    A row starts in region 0 and meets a term's splits in order, which walks the term's tree.
    """

    left: int
    right: int
    input: int
    threshold: float | None  # None for a categorical input
    missing_right: bool
    sides: list[bool]  # whether each slot of a categorical input goes right

    @property
    def right_slots(self) -> list[int]:
        return [slot for slot, right in enumerate(self.sides) if right]


@dataclass(frozen=True)
class TermTable:
    feature: Feature
    input: int  # the one that the feature reads
    cuts: list[float]
    splits: list[RegionSplit]
    curves: list[list[float]]  # per region, the scores of each slot in turn
    rules: list[str]  # per region; only the full-data model has them
    n_scores: int = 1  # in a slot: one, or one for each of many classes

    @property
    def n_slots(self) -> int:
        return len(self.curves[0]) // self.n_scores

    @property
    def flat_curves(self) -> list[float]:
        return [score for curve in self.curves for score in curve]


@dataclass(frozen=True)
class PartTable:
    """A value that a scorer derives from the seconds of the input `date`, by the part's steps."""

    name: str
    date: int
    part: Part


@dataclass(frozen=True)
class ExactWording:
    """A feature's rules for a row in which one of some inputs is a fraction or outside its span."""

    rules: list[str]  # per region
    spans: list[tuple[int, float, float]]  # each input, with its smallest and largest value


@dataclass(frozen=True)
class Member:
    """One additive model: the full-data one, a fold's, or a fold's scale."""

    name: str
    baseline: Score  # with many classes, a list
    terms: list[TermTable]
    floor: float | None = None  # of a scale
    growth: list[float] | None = None  # of a scale: the constant, root and linear coefficients


@dataclass(frozen=True)
class MarginEntry:
    """What a row adds to its doubt if its value of `input` has the mark."""

    input: int
    mark: Mark
    sizes: list[float]  # down, up and scale


@dataclass(frozen=True)
class Plan:
    content_hash: str
    target: str
    output: Output
    # What templates ask of the output most often.
    link: Link
    classes: tuple[Label, ...] | None
    exposure: str | None
    offset: Offset | None
    inputs: tuple[Input, ...]  # those that features read, then the output's
    parts: list[PartTable]  # their values follow those of `feature_inputs`
    features: tuple[Feature, ...]
    result_names: list[str]
    ledger_names: list[str]
    full: Member
    exact: dict[int, ExactWording]  # for the features whose rules speak in whole numbers
    folds: list[Member]  # empty for a bare model
    scales: list[Member]  # one per fold if the intervals are adaptive
    aggregate: str
    alpha: float | None
    # Per fold, largest first. A regressor has one table; a classifier has one per class, or just
    # one if it pools them.
    residuals: list[list[list[float]]]
    margins: list[MarginEntry]  # in the order of the inputs
    stops: Stops | None  # of intervals with margins
    support: Support | None

    @property
    def needs(self) -> list[Capability]:
        has = {
            Capability.LEVELS: any(feature.levels for feature in self.features),
            Capability.DATES: self.has_dates,
            Capability.SHARED_INPUTS: len(self.feature_inputs) < len(self.features),
            Capability.LOG_LINK: self.link == "log",
            Capability.EXPOSURE: self.exposure is not None,
            Capability.OFFSET: self.offset is not None,
            Capability.CLASSES: self.classes is not None,
            Capability.MANY_CLASSES: self.has_many_classes,
            Capability.INTERVALS: self.has_intervals,
            Capability.SETS: self.has_sets,
            Capability.MISSING_VALUES: self.has_missing_values,
            Capability.MARGINS: bool(self.margins),
            Capability.GROWTH: self.has_growth,
            Capability.SUPPORT: self.support is not None,
        }
        return [capability for capability in Capability if has[capability]]

    @property
    def members(self) -> list[Member]:
        return [self.full, *self.folds, *self.scales]

    @property
    def feature_inputs(self) -> list[Input]:
        return [column for column in self.inputs if column.role == "feature"]

    @property
    def input_names(self) -> list[str]:
        return [column.name for column in self.inputs]

    @property
    def has_many_classes(self) -> bool:
        return bool(self.output.score_shape)

    @property
    def n_scores(self) -> int:
        """That an additive model gives a row."""
        return prod(self.output.score_shape)

    @property
    def positive(self) -> int:
        """The place in `classes` of the one whose log-odds the score is."""
        return int(self.classes is None or self.classes[1] == self.output.positive)

    @property
    def picks_second(self) -> str:
        """The comparison that follows a score, and holds if the second class is predicted."""
        return "> 0" if self.positive else "<= 0"

    @property
    def signs(self) -> tuple[str, str]:
        """What precedes the score to make it the log-odds of each class."""
        return ("-", "") if self.positive else ("", "-")

    @property
    def has_intervals(self) -> bool:
        return bool(self.folds) and self.output.uncertainty_kind == "interval"

    @property
    def has_sets(self) -> bool:
        return bool(self.folds) and self.output.uncertainty_kind == "set"

    @property
    def has_missing_values(self) -> bool:
        return any(column.missing_values for column in self.inputs)

    @property
    def has_dates(self) -> bool:
        return any(column.is_date for column in self.inputs)

    @property
    def has_growth(self) -> bool:
        return any(scale.growth for scale in self.scales)

    def margins_of(self, input_position: int) -> list[MarginEntry]:
        return self._margins_by_input.get(input_position, [])

    @cached_property
    def _margins_by_input(self) -> dict[int, list[MarginEntry]]:
        return {key: list(each) for key, each in groupby(self.margins, attrgetter("input"))}

    @property
    def is_jackknife(self) -> bool:
        """With one residual a fold, sorting beats a selection from sorted lists."""
        return self.has_intervals and all(len(values) == 1 for values in self.residuals[0])

    @property
    def example(self) -> dict[str, str | float]:
        """A plausible row, for the usage example."""
        return {each.name: _typical(each) for each in self.inputs} | self.output.typical_cells


def lower(model: Model) -> Plan:
    reads, parts = _values_read(model)

    def member(name: str, source: additive.Additive, scale: Scale | None = None) -> Member:
        rules = model.rules if source is model.full else [[]] * len(model.features)
        terms = [
            TermTable(
                feature,
                reads[index],
                term.cuts.tolist(),
                _splits(model.features, reads, term.root, count())[1],
                [curve.scores.ravel().tolist() for curve in term.curves],
                list(rules[index]),
                prod(source.shape),
            )
            for index, (feature, term) in enumerate(zip(model.features, source.terms, strict=True))
        ]
        if scale is None:
            return Member(name, np.asarray(source.baseline, dtype=float).tolist(), terms)
        growth = None if scale.growth is None else list(map(float, astuple(scale.growth)))
        return Member(name, float(source.baseline), terms, float(scale.floor), growth)

    calibration = model.calibration
    folds = list(enumerate(calibration.folds if calibration else (), 1))
    tables = calibration.residuals[: 1 if calibration.pooled else None] if calibration else []
    if model.classes is not None and model.classes[0] == model.positive:
        tables = tables[::-1]  # a calibration has the positive class's last
    return Plan(
        content_hash=model.content_hash,
        target=model.training.target,
        output=model.output,
        link=model.link,
        classes=model.classes,
        exposure=model.exposure,
        offset=model.output.offset,
        inputs=model.inputs,
        parts=parts,
        features=model.features,
        result_names=model.result_names,
        ledger_names=model.ledger_names,
        full=member("full", model.full),
        exact=_exact_wordings(model, reads),
        folds=[member(f"fold_{number}", fold.model) for number, fold in folds],
        scales=[
            member(f"scale_{number}", fold.scale.model, fold.scale)
            for number, fold in folds
            if fold.scale is not None
        ],
        aggregate=model.aggregate,
        alpha=float(calibration.alpha) if calibration else None,
        residuals=[[values[::-1].tolist() for values in table.lists] for table in tables],
        margins=_margins(model),
        stops=calibration.stops if calibration else None,
        support=calibration.support if calibration else None,
    )


def inputs_read(model: Model) -> list[int]:
    """For each feature, the position of its input."""
    positions = {name: index for index, name in enumerate(model.input_names)}
    return [positions[feature.input.name] for feature in model.features]


def _values_read(model: Model) -> tuple[list[int], list[PartTable]]:
    """For each feature, the position of its value; and the parts among those values."""
    reads, n_inputs = inputs_read(model), len(inputs_of(model.features))
    parts: dict[tuple[int, Part], PartTable] = {}
    for index, feature in enumerate(model.features):
        if feature.part is not None:
            key = reads[index], feature.part
            parts.setdefault(key, PartTable(feature.name, *key))
            reads[index] = n_inputs + list(parts).index(key)
    return reads, list(parts.values())


def _margins(model: Model) -> list[MarginEntry]:
    positions = {name: index for index, name in enumerate(model.input_names)}
    return [
        MarginEntry(positions[each.input], each.mark, list(map(float, astuple(each)[2:])))
        for each in (model.calibration.margins if model.calibration else ())
    ]


def _exact_wordings(model: Model, reads: list[int]) -> dict[int, ExactWording]:
    def span(feature: int) -> tuple[int, float, float]:
        low, high = model.features[feature].span or (0.0, 0.0)
        return reads[feature], float(low), float(high)

    return {
        index: ExactWording(list(each.rules), list(map(span, each.tested)))
        for index, each in enumerate(model.exact_rules)
        if each.tested
    }


def _splits(
    features: Sequence[Feature], reads: list[int], node: additive.Node, regions: Iterator[int]
) -> tuple[int, list[RegionSplit]]:
    """A subtree's first region, and its splits with each parent before its children."""
    if isinstance(node, additive.Curve):
        return next(regions), []
    left, left_splits = _splits(features, reads, node.left, regions)
    right, right_splits = _splits(features, reads, node.right, regions)
    test = node.condition
    levels = features[test.feature].levels
    sides = test.sides(np.empty(0), len(levels)).tolist() if levels else []
    threshold = None if test.threshold is None else float(test.threshold)
    split = RegionSplit(
        left, right, reads[test.feature], threshold, bool(test.missing_right), sides
    )
    return left, [split, *left_splits, *right_splits]


def _typical(column: Input) -> str | float:
    if column.levels is not None:
        return column.levels[0]
    low, high = column.span or (1.0, 1.0)
    if column.is_date:
        return iso_text(high)
    middle = float(f"{low / 2 + high / 2:.3g}")
    return middle // 1 if column.whole else middle
