"""Lines for the user. They go to standard error, so that standard output holds only results."""

from collections.abc import Sequence

import click


def note(text: str) -> None:
    click.echo(text, err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Sequence[object], most: int = 10) -> str:
    shown = ", ".join(f"{value!r:.80}" for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
