"""What released C scorers get wrong."""

from dataclasses import replace

from calmport_templates.scorers.lowering import Plan
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.target import KnownFault
from calmport_templates.scorers.trial import Trial
from calmport_templates.targets.c.compiler import c_compiler
from calmport_templates.targets.c.tables import indexed

_UNSAFE_MATH = ("unsafe-math-optimizations", "associative-math", "reciprocal-math")


def _with_safe_math(trial: Trial) -> Trial | None:
    flags = trial.settings["c_flags"]
    undoing = [f"-fno-{name}" for name in _UNSAFE_MATH if f"-f{name}" in [*c_compiler(), *flags]]
    return replace(trial, settings={"c_flags": [*flags, *undoing]}) if undoing else None


def _pads_cuts(plan: Plan, origin: Origin) -> bool:
    indexes = (indexed(term)[1] for member in plan.members for term in member.terms)
    return any(index and index.cuts for index in indexes)


FAULTS = [
    KnownFault(
        "It compiles under -funsafe-math-optimizations, and may then give other numbers.",
        applies=lambda plan, origin: True,
        remedy="Build without that flag. A new export makes GCC refuse it.",
        avoid=_with_safe_math,
    ),
    KnownFault(
        "Its tables hold NAN, so it does not compile where NAN is not a constant, as with some "
        "C libraries for Windows.",
        applies=_pads_cuts,
        remedy="A new export avoids NAN there for Microsoft's compiler, but is not tested on it.",
    ),
]
