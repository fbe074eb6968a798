"""Compiling a C scorer with its driver, and running the two."""

import re
import shutil
from typing import Any

from calmport import InputError
from calmport_templates import toolchains
from calmport_templates.scorers import drivers
from calmport_templates.scorers.trial import Trial
from calmport_templates.targets.c.compiler import c_compiler
from calmport_templates.targets.c.source import render

_END_OF_DECLARATIONS = re.compile(rb"^#ifdef __cplusplus\s+}\s+#endif\s+#endif", re.MULTILINE)


def run(trial: Trial) -> list[Any]:
    if trial.scorer.path.suffix == ".h":
        raise InputError(f"{trial.scorer.path} is a header; verify the .c file")
    source = trial.scorer.content
    # The driver takes the scorer's own declarations, so structs may change between releases.
    end = _END_OF_DECLARATIONS.search(source)
    if end is None:
        raise InputError(f"{trial.scorer.path} lacks the declarations that a C scorer starts with")
    trial.write("scorer.h", source[: end.end()] + b"\n")
    files = [
        trial.write("driver.c", render("driver.c", trial.plan, trial.origin)),
        trial.write("scorer.c", source),
    ]
    flags = trial.settings["c_flags"]
    toolchains.run([*c_compiler(), *flags, *files, "-o", trial.folder / "driver", "-lm"])
    driver = shutil.which("driver", path=trial.folder)
    return drivers.read_answers(toolchains.run([driver], drivers.words(trial)))
