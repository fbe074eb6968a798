"""The `score` command from file to file, beside pandas moving the same files with no scoring."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.datasets import repeated
from benchmarks.timing import duration, print_table, timed

MEMORY_CAP = 10**9

# Both sides are timed as whole processes. pandas gets the scores ready-made, in a pickle.
PANDAS = """
import sys, pandas as pd
data, scores, output = sys.argv[1:]
read, write = {
    "csv": (pd.read_csv, lambda table: table.to_csv(output, index=False)),
    "parquet": (pd.read_parquet, lambda table: table.to_parquet(output, index=False)),
    "jsonl": (
        lambda path: pd.read_json(path, lines=True),
        lambda table: table.to_json(output, orient="records", lines=True, double_precision=15),
    ),
}[data.rpartition(".")[2]]
read(data)
write(pd.read_pickle(scores))
"""

CAPPED = f"""
import atexit, resource
resource.setrlimit(resource.RLIMIT_AS, ({MEMORY_CAP}, {MEMORY_CAP}))
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
from calmport_cli import main
main()
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def calmport(*arguments):
    return python("-m", "calmport_cli", *arguments)


def best_seconds(call, repeats):
    return min(timed(call)[1] for _ in range(repeats))


def write(table, path):
    if path.suffix == ".parquet":
        table.to_parquet(path, index=False)
    elif path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_csv(path, index=False)


def side_by_side(model, table, data, options=()):
    """A table row for one file format and size."""
    output, scores = data.with_stem("scores"), data.with_name("scores.pickle")
    if not data.exists():
        write(table, data)
    calmport("score", model, data, "-o", exact := data.with_name("exact.parquet"), *options)
    pd.read_parquet(exact).to_pickle(scores)
    repeats = 2 if len(table) > 100_000 else 3
    ours = best_seconds(lambda: calmport("score", model, data, "-o", output, *options), repeats)
    theirs = best_seconds(lambda: python("-c", PANDAS, data, scores, output), repeats)
    what = " ".join([data.suffix[1:], *options])
    return f"{len(table):,}", what, duration(ours), duration(theirs), f"{theirs / ours:.1f}×"


def under_the_cap(model, million):
    """A table row for ten million rows, with the process's address space limited."""
    data = million.with_stem("large")
    header, _, body = million.read_bytes().partition(b"\n")
    with open(data, "wb") as file:
        file.writelines([header, b"\n", *[body] * 10])
    output = million.with_stem("scores")
    peak, seconds = timed(lambda: python("-c", CAPPED, "score", model, data, "-o", output))
    with open(output, "rb") as file:
        rows = sum(1 for _ in file) - 1
    return f"{rows:,}", duration(seconds), f"{int(peak) / 1024:.0f} MB"


def run(folder):
    source = folder.file("bike")
    bike = pd.read_csv(source)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        model = scratch / "model.json"
        choices = ["--target", bike.columns[-1], "--objective", "squared_error"]  # as in `runtime`
        calmport("train", source, *choices, "-o", model)
        million = repeated(bike, 10**6)
        cases = [
            *((million[:size], f"{size}.csv", ()) for size in (1, 100, 10_000)),
            (million, "million.csv", ()),
            (million, "million.csv", ("--native",)),
            (million, "million.parquet", ()),
            (million[:200_000], "part.jsonl", ()),
        ]
        print_table(
            "`calmport score` with intervals, as a new process",
            ["rows", "files", "calmport", "pandas, reading and writing only", "ratio"],
            [side_by_side(model, table, scratch / file, options) for table, file, options in cases],
        )
        if sys.platform == "linux":
            print_table(
                "`calmport score` with intervals, under a 1 GB memory cap",
                ["rows", "time", "peak memory"],
                [under_the_cap(model, scratch / "million.csv")],
            )
