"""The `calmport` command."""

import sys

from calmport.errors import MissingExtraError, require_extra


def main() -> None:
    try:
        require_extra("cli", "click")
    except MissingExtraError as error:
        sys.exit(f"Error: {error}")
    from calmport_cli.group import calmport

    calmport(prog_name="calmport")
