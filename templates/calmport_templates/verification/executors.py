"""Running a scorer with its real toolchain, under a driver that prints one JSON answer a row."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any

from calmport import Model
from calmport_templates.scorers import render
from calmport_templates.toolchains import ToolchainError, c_compiler, find, run
from calmport_templates.verification.answers import Case


@dataclass(frozen=True)
class Job:
    model: Model
    source: str
    target: str
    options: dict[str, Any]
    cases: Sequence[Case]
    folder: Path
    c_flags: Sequence[str]

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_bytes(text.encode())
        return self.folder / name

    def driver(self, template: str) -> str:
        return render(self.model, self.target, f"drivers/{template}.jinja", self.options)


def execute(
    model: Model,
    source: str,
    target: str,
    options: dict[str, Any],
    cases: Sequence[Case],
    c_flags: Sequence[str],
) -> list[Any]:
    with tempfile.TemporaryDirectory(prefix="calmport-") as folder:
        job = Job(model, source, target, options, cases, Path(folder), c_flags)
        output = _EXECUTORS[target](job)
    try:
        # JavaScript and C print some doubles as whole numbers that are close, not equal, to them.
        return [
            json.loads(line, parse_int=float, parse_constant=str) for line in output.splitlines()
        ]
    except ValueError as error:
        raise ToolchainError(f"the scorer printed something of its own: {error}") from None


def _python(job: Job) -> bytes:
    files = job.write("driver.py", job.driver("driver.py")), job.write("scorer.py", job.source)
    lines = "".join(json.dumps(case) + "\n" for case in job.cases)
    return run([sys.executable, "-I", "-S", *files], lines.encode())  # no installed packages


def _javascript(job: Job) -> bytes:
    def spelled(cell: Any) -> Any:
        return [json.dumps(cell)] if isinstance(cell, float) and not isfinite(cell) else cell

    node = find("a JavaScript scorer needs Node.js", "node")
    job.write("scorer.mjs", job.source)
    cases = (({key: spelled(cell) for key, cell in row.items()}, alpha) for row, alpha in job.cases)
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    return run([node, job.write("driver.mjs", job.driver("driver.mjs"))], lines.encode())


def _c(job: Job) -> bytes:
    files = job.write("driver.c", job.driver("driver.c")), job.write("scorer.c", job.source)
    run([*c_compiler(), *job.c_flags, *files, "-o", job.folder / "driver", "-lm"])
    return run([shutil.which("driver", path=job.folder)], _words(job))


def _java(job: Job) -> bytes:
    javac, java = (find("a Java scorer needs a JDK", program) for program in ("javac", "java"))
    scorer = job.write(f"{job.options.get('name', 'Model')}.java", job.source)
    driver = job.write("Calmport$Driver.java", job.driver("driver.java"))
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    run([javac, *(f"-J{flag}" for flag in quick_start), "-d", job.folder, driver, scorer])
    return run([java, *quick_start, "-cp", job.folder, driver.stem], _words(job))


def _words(job: Job) -> bytes:
    """For languages with no JSON reader: the length, the names, then each alpha and row.

    A word is n and a number, t and text in hexadecimal, m for missing, or a for absent.
    """

    def word(cell: Any) -> str:
        if isinstance(cell, str):
            return f"t{cell.encode().hex()} "
        return "m " if cell is None else f"n{json.dumps(cell)} "

    names = job.model.input_names
    words = [word(name) for name in names]
    for row, alpha in job.cases:
        words += [word(alpha or 0.0), *(word(row[name]) if name in row else "a " for name in names)]
    text = "".join(words)
    return f"{len(text)} {text}".encode()


_EXECUTORS: dict[str, Callable[[Job], bytes]] = {
    "python": _python,
    "javascript": _javascript,
    "c": _c,
    "java": _java,
}
