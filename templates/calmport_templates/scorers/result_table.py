"""Scorers that answer in columns: those that the model names, then the rules and unseen levels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from calmport_templates.scorers.lowering import Plan

UNSEEN_COLUMN = "unseen"
UNFAMILIAR_COLUMN = "unfamiliar"  # part of the ledger


@dataclass(frozen=True)
class ResultTable:
    """How such a scorer was set up at export."""

    alpha: float | None = None  # by default the trained one
    has_ledger: bool = False
    column_name: Callable[[str], str] = str  # what the scorer's host makes of a column's name
    for_class: str | None = None  # that a ledger is about; by default the predicted one


def column_names(plan: Plan, has_ledger: bool) -> list[str]:
    if not has_ledger:
        return [*plan.result_names, UNSEEN_COLUMN]
    terms = plan.full.terms
    rules = rule_columns([term.feature.name for term in terms], [term.rules for term in terms])
    return [*plan.result_names, *plan.ledger_names, *rules, UNSEEN_COLUMN, UNFAMILIAR_COLUMN]


def rule_columns(features: Sequence[str], rules: Sequence[Sequence[str]]) -> dict[str, int]:
    """A column for each feature that has regions, with the feature's position."""
    return {f"rule_{name}": index for index, name in enumerate(features) if len(rules[index]) > 1}
