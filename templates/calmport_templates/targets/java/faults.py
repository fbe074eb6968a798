"""What released Java scorers get wrong."""

from calmport_templates.scorers.target import KnownFault

FAULTS = [
    KnownFault(
        "A bound far below the prediction can be 16 or more units in its own last place from the "
        "runtime's, because it inherits the prediction's rounding of exp.",
        applies=lambda plan, origin: plan.link == "log" and plan.has_intervals,
        remedy="This is within the tolerance of verify, and a new export does the same.",
    )
]
