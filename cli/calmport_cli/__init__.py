"""The `calmport` command."""

import sys

INTERRUPTED = 130  # what shells expect after Ctrl-C


def main() -> None:
    try:
        from calmport_cli.process import run

        run()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
