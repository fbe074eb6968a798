"""Compiling a Java scorer with its driver, and running the two."""

from typing import Any

from calmport_templates import toolchains
from calmport_templates.scorers import drivers
from calmport_templates.scorers.trial import Trial
from calmport_templates.targets.java.source import render

_QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def run(trial: Trial) -> list[Any]:
    javac, java = (toolchains.find("a Java scorer needs a JDK", each) for each in ("javac", "java"))
    driver = trial.write("Calmport$Driver.java", render("driver.java", trial.plan, trial.origin))
    scorer = trial.write(f"{trial.origin.options['name']}.java", trial.scorer.content)
    flags = [f"-J{flag}" for flag in _QUICK_START]
    toolchains.run([javac, *flags, "-d", trial.folder, driver, scorer])
    command = [java, *_QUICK_START, "-cp", trial.folder, driver.stem]
    return drivers.read_answers(toolchains.run(command, drivers.words(trial)))
