"""What released queries get wrong."""

import re

from calmport_templates.scorers.lowering import Plan
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.target import KnownFault

_NUMERAL = re.compile(r"-?\d+(\.\d+)?")
_SLOW_LEVELS = 5_000  # from here, SQLite takes over a tenth of a second to plan the query


def _has_numerals_as_levels(plan: Plan, origin: Origin) -> bool:
    levels = (level for column in plan.inputs for level in column.levels or ())
    return any(isinstance(level, str) and _NUMERAL.fullmatch(level) for level in levels)


def _is_slow_in_sqlite(plan: Plan, origin: Origin) -> bool:
    n_levels = sum(len(column.levels or ()) for column in plan.inputs)
    return origin.options["dialect"] == "sqlite" and n_levels >= _SLOW_LEVELS


FAULTS = [
    KnownFault(
        'A number that the engine spells 7.0 or 7.00 does not match the text level "7", and '
        "scores as unseen.",
        applies=_has_numerals_as_levels,
        remedy="Text and integer columns are not affected. A new export mends this.",
    ),
    KnownFault(
        "The time that SQLite takes to plan it grows with the square of the number of levels.",
        applies=_is_slow_in_sqlite,
        remedy="A new export mends this.",
    ),
]
