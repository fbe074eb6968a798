import re
from pathlib import Path

import click
import pytest

from calmport_cli.group import COMMANDS, calmport

MANUAL = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", COMMANDS)
def test_manual_has_every_option(name):
    introduction, *sections = MANUAL.split("\n## ")
    [section] = [text for text in sections if text.startswith(f"{name}\n")]
    described = set(re.findall(r"`(--?[a-z-]+)", introduction + section))
    command = calmport.get_command(None, name)
    parameters = command.get_params(click.Context(command, help_option_names=[]))
    assert {flag for each in parameters for flag in each.opts if flag[0] == "-"} <= described
