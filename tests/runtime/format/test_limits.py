"""A file just past each limit is refused quickly, by a process that has 1 GB of memory."""

import json
import os
import subprocess
import sys

import pytest

from calmport.spec import limits
from tests.runtime.format.mutants import ORIGINALS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

# Processor time, which other work on the machine does not inflate.
LOADER = """
import resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
import calmport
try:
    calmport.load(sys.argv[1])
except calmport.ModelFileError as error:
    print(time.process_time(), error)
"""
FLAT = {"scores": [0], "missing": 0}


def numeric(name):
    return {"name": name, "type": "number", "role": "feature", "had_missing": False}


def additive(cuts=(), depth=0, rows=False):
    curve = {"scores": [0] * (len(cuts) + 1), "missing": 0}
    extras = {"rows": {"counts": curve["scores"], "missing": 0}, "importance": 0} if rows else {}
    regions = FLAT | {"rows": {"counts": [0], "missing": 0}, "importance": 0} if rows else FLAT
    for _ in range(depth):
        condition = {"feature": "a", "at_least": 0, "missing": True}
        regions = {"if": condition, "then": regions, "else": regions}
    first = {"feature": "a", "cuts": list(cuts), "regions": curve | extras}
    return {"baseline": 0, "terms": [first, {"feature": "b", "cuts": [], "regions": regions}]}


def document(folds=(), **changes):
    features = [{"name": name, "input": name} for name in "ab"]
    fields = {"inputs": [numeric("a"), numeric("b")], "features": features}
    fields["model"] = additive(rows=True)
    if folds:
        folds = [{"model": model, "residuals": [1]} for model in folds]
        fields["calibration"] = {"alpha": 0.1, "aggregate": "full", "folds": folds}
    return json.dumps(json.loads(ORIGINALS[0]) | fields | changes)


def levels(count):
    return [numeric("a") | {"type": "level", "levels": list(map(str, range(count)))}]


FILES = {
    "too many values; the limit is 16,000,000": lambda: f"[{'0,' * limits.MAX_VALUES}0,0]",
    "too many lists and objects": lambda: f"[{'[],' * limits.MAX_BRACKETS}0]",
    "nested too deeply to be a model": lambda: "[" * 1_000_000,
    "features: has 10,001 items": lambda: document(
        features=[{"name": str(index), "input": "a"} for index in range(limits.MAX_FEATURES + 1)]
    ),
    "levels: has 100,001 items": lambda: document(inputs=levels(limits.MAX_LEVELS + 1)),
    "name: has 10,001 characters": lambda: document(
        inputs=[numeric("a" * (limits.MAX_TEXT_LENGTH + 1))]
    ),
    "cuts: has 10,001 items": lambda: document(
        model=additive(range(limits.MAX_CUTS + 1), rows=True)
    ),
    "rules are nested too deeply; the limit is 8": lambda: document(
        model=additive(depth=limits.MAX_RULE_DEPTH + 1, rows=True)
    ),
    "folds: has 5,001 items": lambda: document([additive()] * (limits.MAX_FOLDS + 1)),
    "too many curves; the limit is 250,000": lambda: document([additive(depth=8)] * 973),
    "table cells; the limit is 50,000,000": lambda: document(
        [additive(range(10 * fold, 10 * fold + 10)) for fold in range(2300)]
    ),
}


def check_refusal(path, message):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [sys.executable, "-c", LOADER, path], env=environment, text=True
    )
    assert message in output
    assert float(output.split()[0]) < 2


@pytest.mark.parametrize("message", FILES)
def test_limit(message, tmp_path):
    (tmp_path / "model.json").write_text(FILES[message]())
    check_refusal(tmp_path / "model.json", message)
    (tmp_path / "model.json").unlink()


def test_size(tmp_path):
    with open(tmp_path / "model.json", "wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    check_refusal(tmp_path / "model.json", "the limit is 256 MiB")


def test_a_stream_with_no_end():
    check_refusal("/dev/zero", "the limit is 256 MiB")
