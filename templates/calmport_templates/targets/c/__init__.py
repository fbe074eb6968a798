"""C: C99 source and its header. `native.py` builds the same source into a library."""

from calmport_templates.scorers.lowering import Capability
from calmport_templates.scorers.target import ExportTarget, Option, Runner
from calmport_templates.targets.c import faults, runner, source

TARGET = ExportTarget(
    title="C",
    suffixes=(".c",),
    emit=source.emit,
    runner=Runner(runner.run, settings={"c_flags": ("-O2",)}),
    can=set(Capability),
    faults=faults.FAULTS,
    options=[
        Option(
            "name",
            "the prefix, by default the file's name.",
            default="model",
            from_file_name=source.prefix_for,
        )
    ],
)
