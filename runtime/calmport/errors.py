"""What calmport raises and warns."""

from collections.abc import Sequence


class ModelFileError(ValueError):
    """A model file cannot be used. The message gives the path of the faulty field."""


class InputError(ValueError):
    """Rows, labels or an argument cannot be used. The message names the cause."""


class UnfamiliarValueWarning(UserWarning):
    """Rows hold an unseen level, a far-out number, or a gap in a column that had none."""


class MissingExtraError(ImportError):
    """An optional part of calmport is not installed."""


def quoted(values: Sequence[object], most: int = 10) -> str:
    """The user's names or values for a message. A long list ends in a count."""
    shown = ", ".join(f"{value!r:.80}" for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def lacks_columns(source: str, names: Sequence[str]) -> str:
    return f"{source} lacks column{'s' if len(names) > 1 else ''} {quoted(names)}"


def require_extra(extra: str, *modules: str) -> None:
    """Say which extra to install if one of `modules` is absent, without importing any."""
    from importlib.util import find_spec  # slow to import, and scoring does not need it

    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f"{module} is not installed; in the calmport folder, run: pip install '.[{extra}]'"
            )
