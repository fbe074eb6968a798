"""What `audit` finds, as values and as text."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from calmport.formatting import aligned, listed, visible
from calmport.spec.inputs import UNSCALED, Display, Input, shown, shown_text
from calmport.spec.training import Direction
from calmport.spec.values import Label, Level, json_value, spell_number

Verdict = Literal["never falls", "never rises", "both", "flat", "unproven"]

_MOST_VALUES = 20  # printed of a row of evidence


@dataclass(frozen=True)
class Evidence:
    """Two rows that differ in one feature, lower value first, with what the model predicts.

    A classifier's predictions are probabilities of its positive class, or of the audited one.
    """

    rows: tuple[dict[str, Level | None], dict[str, Level | None]]
    predictions: tuple[float, float]

    def to_dict(self) -> dict[str, Any]:
        rows = [{name: json_value(value) for name, value in row.items()} for row in self.rows]
        return {"rows": rows, "predictions": list(self.predictions)}


@dataclass(frozen=True)
class FeatureAudit:
    feature: str  # the name of the input that grows
    verdict: Verdict
    constraint: Direction | None  # what training was asked for
    switches: tuple[str, ...]  # the features whose region this one helps to choose
    jumps: tuple[Level, ...]  # the thresholds, or the first levels, at which it does so
    rise: Evidence | None
    fall: Evidence | None
    for_class: Label | None = None  # of many, the one whose probability this is about

    @property
    def breaks_constraint(self) -> bool:
        against = {"increasing": self.fall, "decreasing": self.rise, None: None}
        return against[self.constraint] is not None

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        if self.for_class is None:
            del fields["for_class"]
        return fields | {
            "switches": list(self.switches),
            "jumps": list(self.jumps),
            "rise": self.rise and self.rise.to_dict(),
            "fall": self.fall and self.fall.to_dict(),
            "breaks_constraint": self.breaks_constraint,
        }


@dataclass(frozen=True)
class Audit:
    """One finding per numeric or ordered input. `audit["age"]` looks one up.

    Of many classes there is one for each class too, as in `audit["age", "gold"]`.
    """

    subject: str  # what rises or falls, in words
    findings: tuple[FeatureAudit, ...]
    inputs: tuple[Input, ...] = field(repr=False)  # to word the evidence
    display: Display = field(default=UNSCALED, repr=False)  # of the predictions, in the text

    def __getitem__(self, key: str | tuple[str, Label]) -> FeatureAudit:
        found: dict[Any, FeatureAudit] = {(each.feature, each.for_class): each for each in self}
        if not self.has_several_classes:
            found |= {each.feature: each for each in self}
        return found[key]

    @property
    def has_several_classes(self) -> bool:
        return len({each.for_class for each in self}) > 1

    def __iter__(self) -> Iterator[FeatureAudit]:
        return iter(self.findings)

    def to_dict(self) -> dict[str, Any]:
        return {"subject": self.subject, "findings": [each.to_dict() for each in self.findings]}

    def __str__(self) -> str:
        return _text(self)


def classes_by_verdict(
    findings: Iterable[FeatureAudit],
) -> dict[str, dict[Verdict, list[Label | None]]]:
    """For each feature of a model of many classes."""
    grouped: dict[str, dict[Verdict, list[Label | None]]] = {}
    for each in findings:
        grouped.setdefault(each.feature, {}).setdefault(each.verdict, []).append(each.for_class)
    return grouped


def _text(audit: Audit) -> str:
    dates = listed(visible(each.name) for each in audit.inputs if each.is_date)
    left_out = [f"Dates get no verdict, since their calendar parts come round again: {dates}."]
    left_out = left_out if dates else []
    if not audit.findings:
        return "\n".join(
            ["The model has no numeric feature to audit, and no ordered one.", *left_out]
        )
    table = [["feature", "verdict", "constraint", "jumps in other features' regions"]]
    table += [[each.feature, each.verdict, _constraint(each), _jumps(each)] for each in audit]
    if audit.has_several_classes:
        table = [["feature", "verdict", "for the classes"]]
        for feature, verdicts in classes_by_verdict(audit).items():
            for number, (verdict, labels) in enumerate(verdicts.items()):
                names = "all" if len(verdicts) == 1 else listed(map(str, labels), most=_MOST_VALUES)
                table.append(["" if number else feature, verdict, names])
    kinds = "numeric or ordered" if any(each.ordered for each in audit.inputs) else "numeric"
    heading = f"The {audit.subject} as each {kinds} feature grows, over all possible rows"
    lines = [
        visible(heading),
        "",
        *aligned([list(map(visible, row)) for row in table], "<" * len(table[0])),
    ]
    if left_out:
        lines += ["", *left_out]
    if any(finding.verdict == "unproven" for finding in audit):
        lines += ["", "unproven: the search found neither a proof nor a pair of rows against it."]
    if audit.has_several_classes:
        return "\n".join([*lines, "", "Audit one class to see rows in which it rises and falls."])
    for finding in audit:
        if finding.verdict == "both" or finding.breaks_constraint:
            lines += ["", visible(finding.feature)]
            for verb, evidence in (("rises", finding.rise), ("falls", finding.fall)):
                lines += _evidence(finding.feature, verb, evidence, audit) if evidence else []
    return "\n".join(lines)


def _constraint(finding: FeatureAudit) -> str:
    return f"{finding.constraint or '-'}{' (BROKEN)' if finding.breaks_constraint else ''}"


def _jumps(finding: FeatureAudit) -> str:
    return f"{len(finding.jumps)} ({listed(finding.switches)})" if finding.jumps else "0"


def _evidence(feature: str, verb: str, evidence: Evidence, audit: Audit) -> list[str]:
    inputs, before = {column.name: column for column in audit.inputs}, evidence.rows[0]
    old, new = (shown(prediction, audit.display) for prediction in evidence.predictions)
    digits = next((n for n in range(6, 17) if f"{old:.{n}g}" != f"{new:.{n}g}"), 17)
    start, end = (_value(row[feature], inputs[feature]) for row in evidence.rows)
    step = f"{feature} goes from {start} to {end}"
    values = {name: _value(value, inputs.get(name)) for name, value in before.items()}
    others = [f"{name} = {value}" for name, value in values.items() if name != feature]
    lines = [f"  {verb} from {old:.{digits}g} to {new:.{digits}g} as {step}"]
    if others:
        lines.append(f"    with {listed(others, most=_MOST_VALUES)}")
    return list(map(visible, lines))


def _value(value: Level | None, column: Input | None = None) -> str:
    if column is not None and value is not None and value in column.exact_slots:
        return column.level_names[column.exact_slots[value]]
    if column is not None and column.display and isinstance(value, int | float):
        return shown_text(value, column.display)
    return "missing" if value is None else value if isinstance(value, str) else spell_number(value)
