"""What a model shows of itself, as plain values. Text, plots and the report only format them.

Views are in display units: a schema's scales are applied here and nowhere after.
"""

from calmport.views.effects import (
    Effect,
    Region,
    by_importance,
    curves,
    effects_of,
    with_effect,
    without_effect,
)
from calmport.views.errors import ErrorComparison, compare_errors
from calmport.views.prediction import Breakdown, Entry, breakdown, explain, one_row
from calmport.views.summary import Card, card

__all__ = [
    "Breakdown",
    "Card",
    "Effect",
    "Entry",
    "ErrorComparison",
    "Region",
    "breakdown",
    "by_importance",
    "card",
    "compare_errors",
    "curves",
    "effects_of",
    "explain",
    "one_row",
    "with_effect",
    "without_effect",
]
