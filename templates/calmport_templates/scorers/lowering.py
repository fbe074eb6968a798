"""A model as the plain tables and rules that every target emits.

A scorer first encodes a row: a number stays a number, and a level becomes its slot. Every curve
keeps its own cuts, so a scorer is never larger than the model file.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import count

import numpy as np

from calmport import Model
from calmport.spec import additive
from calmport.spec.features import Feature
from calmport.spec.values import Label


class Capability(StrEnum):
    """What a model may have beyond numeric features and a sum, and so a target must handle."""

    LEVELS = "categorical inputs"
    LOG_LINK = "a log link"
    EXPOSURE = "an exposure"
    CLASSES = "classes"
    INTERVALS = "intervals"
    SETS = "prediction sets"


@dataclass(frozen=True)
class RegionSplit:
    """Moves a row from region `left` to region `right` if its value of `feature` goes right.

    A row starts in region 0 and meets a term's splits in order, which walks the term's tree.
    """

    left: int
    right: int
    feature: int
    threshold: float | None  # None for a categorical feature
    missing_right: bool
    sides: list[bool]  # whether each slot of a categorical feature goes right

    @property
    def right_slots(self) -> list[int]:
        return [slot for slot, right in enumerate(self.sides) if right]


@dataclass(frozen=True)
class TermTable:
    feature: Feature
    cuts: list[float]
    splits: list[RegionSplit]
    curves: list[list[float]]  # per region, a score per slot
    rules: list[str]  # per region; only the full-data model has them

    @property
    def n_slots(self) -> int:
        return len(self.curves[0])

    @property
    def flat_curves(self) -> list[float]:
        return [score for curve in self.curves for score in curve]


@dataclass(frozen=True)
class Member:
    """One additive model: the full-data one, a fold's, or a fold's scale."""

    name: str
    baseline: float
    terms: list[TermTable]
    floor: float | None = None  # of a scale


@dataclass(frozen=True)
class Plan:
    content_hash: str
    target: str
    link: str
    classes: tuple[Label, Label] | None
    exposure: str | None
    features: tuple[Feature, ...]
    full: Member
    folds: list[Member]  # empty for a bare model
    scales: list[Member]  # one per fold if the intervals are adaptive
    aggregate: str
    alpha: float | None
    # Per fold, largest first. A regressor has one table; a classifier has one per class, or just
    # one if it pools them.
    residuals: list[list[list[float]]]

    @property
    def needs(self) -> list[Capability]:
        has = {
            Capability.LEVELS: any(feature.levels for feature in self.features),
            Capability.LOG_LINK: self.link == "log",
            Capability.EXPOSURE: self.exposure is not None,
            Capability.CLASSES: self.classes is not None,
            Capability.INTERVALS: self.has_intervals,
            Capability.SETS: self.has_sets,
        }
        return [capability for capability in Capability if has[capability]]

    @property
    def members(self) -> list[Member]:
        return [self.full, *self.folds, *self.scales]

    @property
    def inputs(self) -> list[str]:
        names = [feature.name for feature in self.features]
        return names if self.exposure is None else [*names, self.exposure]

    @property
    def has_intervals(self) -> bool:
        return bool(self.folds) and self.classes is None

    @property
    def has_sets(self) -> bool:
        return bool(self.folds) and self.classes is not None

    @property
    def is_jackknife(self) -> bool:
        """With one residual a fold, sorting beats a selection from sorted lists."""
        return self.has_intervals and all(len(values) == 1 for values in self.residuals[0])

    @property
    def example(self) -> dict[str, str | float]:
        """A plausible row, for the usage example."""
        row = {feature.name: _typical(feature) for feature in self.features}
        return row if self.exposure is None else {**row, self.exposure: 1.0}


def lower(model: Model) -> Plan:
    def member(name: str, source: additive.Additive, floor: float | None = None) -> Member:
        rules = model.rules if source is model.full else [[]] * len(model.features)
        terms = [
            _term(model.features, *each)
            for each in zip(model.features, source.terms, rules, strict=True)
        ]
        return Member(name, float(source.baseline), terms, floor)

    calibration = model.calibration
    folds = list(enumerate(calibration.folds if calibration else (), 1))
    tables = calibration.residuals[: 1 if calibration.pooled else 2] if calibration else []
    return Plan(
        content_hash=model.content_hash,
        target=model.training.target,
        link=model.link,
        classes=model.classes,
        exposure=model.exposure,
        features=model.features,
        full=member("full", model.full),
        folds=[member(f"fold_{number}", fold.model) for number, fold in folds],
        scales=[
            member(f"scale_{number}", fold.scale.model, float(fold.scale.floor))
            for number, fold in folds
            if fold.scale is not None
        ],
        aggregate=calibration.aggregate if calibration else "full",
        alpha=float(calibration.alpha) if calibration else None,
        residuals=[[values[::-1].tolist() for values in table.lists] for table in tables],
    )


def _term(
    features: Sequence[Feature], feature: Feature, term: additive.Term, rules: Sequence[str]
) -> TermTable:
    splits = _splits(features, term.root, count())[1]
    curves = [curve.scores.tolist() for curve in term.curves]
    return TermTable(feature, term.cuts.tolist(), splits, curves, list(rules))


def _splits(
    features: Sequence[Feature], node: additive.Node, regions: Iterator[int]
) -> tuple[int, list[RegionSplit]]:
    """A subtree's first region, and its splits with each parent before its children."""
    if isinstance(node, additive.Curve):
        return next(regions), []
    left, left_splits = _splits(features, node.left, regions)
    right, right_splits = _splits(features, node.right, regions)
    test = node.condition
    levels = features[test.feature].levels
    sides = test.sides(np.empty(0), len(levels)).tolist() if levels else []
    threshold = None if test.threshold is None else float(test.threshold)
    split = RegionSplit(left, right, int(test.feature), threshold, bool(test.missing_right), sides)
    return left, [split, *left_splits, *right_splits]


def _typical(feature: Feature) -> str | float:
    if feature.levels is not None:
        return feature.levels[0]
    low, high = feature.span or (0.0, 0.0)
    return float(f"{low / 2 + high / 2:.3g}")
