"""What the command does to the process that it owns, and must not do when called in another."""

import os
import signal
import sys
from typing import Any


class _HidePandas:
    """Arrow imports pandas wherever it finds it, which doubles the time that a short job takes."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("pandas is not needed here", name=name)


def run() -> None:
    # Leaving by an exception, and not on the spot, removes a half-written output file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if sys.argv[1:2] in (["score"], ["explain"], ["evaluate"], ["report"]):
        sys.meta_path.insert(0, _HidePandas())
        # Each BLAS thread reserves memory that a cap counts and that these commands never use.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from calmport.errors import MissingExtraError, require_extra

    try:
        require_extra("cli", "click", "pyarrow", "chardet", "clevercsv", "python_calamine")
    except MissingExtraError as error:
        sys.exit(f"Error: {error}")

    from calmport_cli.group import calmport

    calmport(prog_name="calmport")
