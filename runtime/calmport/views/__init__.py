"""What a model shows of itself, as plain values. Text, plots and the report only format them.

Views are in display units: a schema's scales are applied here and nowhere after.
"""

from calmport.views.effects import Effect, Region, by_importance, curves, effects_of
from calmport.views.prediction import Account, Entry, account, explain, one_row
from calmport.views.summary import Card, Standing, card, standing

__all__ = [
    "Account",
    "Card",
    "Effect",
    "Entry",
    "Region",
    "Standing",
    "account",
    "by_importance",
    "card",
    "curves",
    "effects_of",
    "explain",
    "one_row",
    "standing",
]
