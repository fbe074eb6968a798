"""Where a scorer's answers differ from the runtime's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from calmport_templates.scorers.trial import Case
from calmport_templates.toolchains import ToolchainError
from calmport_templates.verification.verdict import Difference

_ABSENT = "(nothing)"


@dataclass(frozen=True)
class Near:
    """A value that went through exp."""

    value: float
    slack: float

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class AnyWording:
    """The rule of a region, however another release worded it."""

    feature: str
    region: int
    exact: bool = False  # whether the row gets exact thresholds in place of whole numbers

    def __repr__(self) -> str:
        return f"the one text of region {self.region}"


class RuleTexts:
    """Holds a scorer to one text for each region, and one region for each text."""

    def __init__(self) -> None:
        self._texts: dict[AnyWording, str] = {}
        self._regions: dict[tuple[str, str], int] = {}

    def agree(self, rule: AnyWording, text: str) -> bool:
        return (
            self._texts.setdefault(rule, text) == text
            and self._regions.setdefault((rule.feature, text), rule.region) == rule.region
        )


def compare(
    cases: Sequence[Case],
    expected: Sequence[Any],
    actual: Sequence[Any],
    rule_texts: RuleTexts | None = None,
) -> list[Difference]:
    """The first difference in each case that has any."""
    if len(actual) != len(cases):
        raise ToolchainError(f"the scorer gave {len(actual):,} answers for {len(cases):,} rows")
    rule_texts = rule_texts or RuleTexts()
    differences = []
    for case, ours, theirs in zip(cases, expected, actual, strict=True):
        for place, wanted, got in mismatches(ours, theirs):
            is_rule = isinstance(wanted, AnyWording) and isinstance(got, str) and got != _ABSENT
            if not (is_rule and rule_texts.agree(wanted, got)):
                differences.append(Difference(*case, place, wanted, got))
                break
    return differences


def mismatches(expected: Any, actual: Any, place: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each place where two JSON values differ, with both sides."""
    if expected == actual:
        return
    if isinstance(expected, Near) and isinstance(actual, int | float):
        if not abs(actual - expected.value) <= expected.slack:
            yield place, expected.value, actual
    elif isinstance(expected, dict) and isinstance(actual, dict):
        for key in {**expected, **actual}:
            ours, theirs = (side.get(key, _ABSENT) for side in (expected, actual))
            yield from mismatches(ours, theirs, f"{place}.{key}" if place else key)
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, (ours, theirs) in enumerate(zip(expected, actual, strict=True)):
            yield from mismatches(ours, theirs, f"{place}[{index}]")
    else:
        yield place, expected, actual
