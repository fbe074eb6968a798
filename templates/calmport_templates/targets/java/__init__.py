"""Java: one class with no dependencies."""

from calmport_templates.scorers.lowering import Capability
from calmport_templates.scorers.target import ExportTarget, Option, Runner
from calmport_templates.targets.java import faults, runner, source

TARGET = ExportTarget(
    title="Java",
    suffixes=(".java",),
    emit=source.emit,
    runner=Runner(runner.run),
    can=set(Capability),
    faults=faults.FAULTS,
    options=[
        Option(
            "name",
            "the class, by default the file's name.",
            default="Model",
            from_file_name=source.class_in,
        ),
        Option("package", "the package."),
    ],
)
