"""python -m benchmarks FOLDER [PART ...] prints the tables of docs/benchmarks.md."""

import argparse
import importlib
import warnings
from pathlib import Path

from benchmarks.datasets import Folder

QUALITY = ["accuracy", "truths", "unseen", "motor", "stability", "coverage", "pricing"]
QUALITY += ["classes", "dates"]
SPEED = ["training", "growth", "runtime", "scorers", "command"]
PARTS = QUALITY + SPEED

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("folder", type=Path, help="CSV files, each with its target last")
    parser.add_argument("parts", nargs="*", choices=PARTS, help="by default all")
    parser.add_argument(
        "--tables", nargs="*", default=[], metavar="NAME", help="in place of a part's own list"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    folder = Folder(arguments.folder, arguments.tables)
    for part in arguments.parts or PARTS:
        importlib.import_module(f"benchmarks.{part}").run(folder)
