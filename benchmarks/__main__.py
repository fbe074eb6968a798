"""python -m benchmarks FOLDER [PART ...] prints the tables of docs/benchmarks.md."""

import argparse
import importlib
import warnings

PARTS = ["training", "coverage", "pricing", "growth", "runtime", "scorers", "command"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("folder", help="CSV files, each with its target last")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts or PARTS:
        importlib.import_module(f"benchmarks.{part}").run(arguments.folder)
