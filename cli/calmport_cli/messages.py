"""Lines for the user. They go to standard error, so that standard output holds only results."""

import click


def note(text: str) -> None:
    click.echo(text, err=True)
