"""The command group: it loads a command when asked for it, and turns faults into one line."""

import errno
from importlib import import_module
from typing import Any

import click

from calmport import InputError, MissingExtraError, ModelFileError, __version__

COMMANDS = ["train", "score", "explain", "show", "export", "report", "verify", "evaluate", "audit"]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"calmport_cli.commands.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, ModelFileError, MissingExtraError) as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def calmport() -> None:
    """Train a tabular model that explains itself, then score, inspect and export it."""
