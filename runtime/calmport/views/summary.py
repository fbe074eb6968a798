"""The model card: what a model is, how it was trained, and where it stands."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from calmport.arrays import Score
from calmport.formatting import figure, listed, visible
from calmport.spec.additive import Curve, Node, Path, walk
from calmport.spec.guarantee import guarantee
from calmport.spec.inputs import shown
from calmport.spec.many_classes import ManyClasses
from calmport.spec.model import ModelSpec
from calmport.spec.rules import clauses, in_symbols
from calmport.spec.training import Comparison, Leak
from calmport.views.effects import by_importance
from calmport.views.errors import ErrorComparison, LatestRows, compare_errors, latest_rows

_MOST_BASELINES = 8  # of classes, in a line of text


@dataclass(frozen=True)
class TreeLine:
    """One line of a partition's tree."""

    depth: int
    condition: str
    rows: int
    is_region: bool
    path: Path  # what `condition` describes


@dataclass(frozen=True)
class Listing:
    name: str
    kind: str
    importance: float
    has_effect: bool
    curves: int
    depends_on: tuple[str, ...]
    monotone: str | None
    partition: tuple[TreeLine, ...]


@dataclass(frozen=True)
class Card:
    target: str
    task: str
    unit: str  # of the baseline and the importances
    rows: int
    method: str
    baseline: Score  # with many classes, a mapping from each one's name
    base_rate: float | None  # under a log link
    offset: str | None  # the column's name
    curves: int
    partitions: int
    conditional_interactions: int
    uncertainty: str
    guarantee: str | None
    features: tuple[Listing, ...]  # most important first
    errors: ErrorComparison | None
    latest: LatestRows | None
    leaks: tuple[Leak, ...]
    release: str | None
    options: dict[str, str]
    fingerprint: str | None

    @property
    def baseline_text(self) -> str:
        if not isinstance(self.baseline, dict):
            return figure(self.baseline)
        scores = (f"{visible(name, 30)} {figure(each, 3)}" for name, each in self.baseline.items())
        return listed(scores, most=_MOST_BASELINES)

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self, dict_factory=_without_paths)
        fields["standing"] = fields.pop("errors")  # the key that `show --json` prints
        return fields


def _without_paths(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in fields if key != "path"}


def card(model: ModelSpec, comparison: Comparison | None = None) -> Card:
    """`comparison` is one on the user's data; the default is the stored out-of-fold one."""
    listings = tuple(_listing(model, index) for index in by_importance(model))
    base_rate = model.output.factor(model.baseline)
    return Card(
        target=model.training.target,
        task=model.output.describe(model.training),
        unit=model.score_unit,
        rows=model.training.rows,
        method=model.training.method,
        baseline=_baseline(model),
        base_rate=None if base_rate is None else base_rate * model.target_display.std,
        offset=model.offset,
        curves=sum(listing.curves for listing in listings),
        partitions=sum(listing.curves > 1 for listing in listings),
        conditional_interactions=model.full.n_interactions,
        uncertainty=_uncertainty(model),
        guarantee=guarantee(model),
        features=listings,
        errors=compare_errors(model, comparison),
        latest=latest_rows(model),
        leaks=model.training.leaks,
        release=model.training.release,
        options=dict(model.training.options),
        fingerprint=model.training.fingerprint,
    )


def _baseline(model: ModelSpec) -> Score:
    if isinstance(model.output, ManyClasses):
        return dict(zip(model.output.class_names, model.baseline.tolist(), strict=True))
    return shown(model.baseline, model.score_display)


def _uncertainty(model: ModelSpec) -> str:
    calibration = model.calibration
    if calibration is None:
        return "none (not calibrated)"
    text = model.output.describe_uncertainty(calibration)
    if calibration.aggregate == "full":
        return text
    return f"{text}; the prediction is the folds' {calibration.aggregate}"


def _listing(model: ModelSpec, index: int) -> Listing:
    feature, term = model.features[index], model.full.terms[index]
    return Listing(
        name=feature.name,
        kind="categorical" if feature.is_categorical else "numeric",
        importance=term.importance * model.score_display.std,
        has_effect=model.has_effect[index],
        curves=len(term.curves),
        depends_on=tuple(model.features[other].name for other in term.conditioning_features),
        monotone=dict(model.training.monotone).get(feature.name),
        partition=tuple(_branches(model, term.root, ())),
    )


def _branches(model: ModelSpec, node: Node, path: Path) -> Iterator[TreeLine]:
    if isinstance(node, Curve):
        return
    for right, child in ((False, node.left), (True, node.right)):
        steps = (*path, (node.condition, right))
        # Earlier tests of the same feature narrow this one: "7 <= hr < 20".
        own = tuple(step for step in steps if step[0].feature == node.condition.feature)
        rows = sum(int(curve.rows.sum()) for _, curve in walk(child) if curve.rows is not None)
        condition = in_symbols(clauses(model.features, own))
        yield TreeLine(len(path), condition, rows, isinstance(child, Curve), own)
        yield from _branches(model, child, steps)
