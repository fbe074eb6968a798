"""The languages. Each is a folder here whose `TARGET` declares it; nothing else lists them."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from calmport import InputError
from calmport_templates.scorers.target import ExportTarget


@cache
def target_names() -> tuple[str, ...]:
    return tuple(sorted(module.name for module in iter_modules(__path__) if module.ispkg))


def find_target(name: str) -> ExportTarget:
    if name not in target_names():
        raise InputError(f"the target must be one of {', '.join(target_names())}, not {name!r}")
    target: ExportTarget = import_module(f"{__name__}.{name}").TARGET
    return target


def all_targets() -> dict[str, ExportTarget]:
    return {name: find_target(name) for name in target_names()}
