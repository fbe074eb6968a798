"""The command group: it loads a command when asked for it, and turns faults into one line."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from calmport import InputError, MissingExtraError, ModelFileError, __version__
from calmport_cli import INTERRUPTED
from calmport_cli.messages import note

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
            result = super().invoke(ctx)
            sys.stdout.flush()
        except (InputError, ModelFileError, MissingExtraError) as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("there is not enough memory for this job") from None
        except KeyboardInterrupt:
            note("\nInterrupted.")
            ctx.exit(INTERRUPTED)
        except OSError as error:
            _drop_unwritten_output()
            if isinstance(error, BrokenPipeError):
                ctx.exit(0)  # the reader has all that it wants
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None
        return result


def _drop_unwritten_output() -> None:
    """Python would try to write it again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def calmport() -> None:
    """Train a tabular model that explains itself, then score, inspect and export it."""
