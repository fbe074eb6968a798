"""Reading the file's training record."""

from typing import get_args

from calmport.format.field import Field
from calmport.format.inputs import read_display
from calmport.format.terms import AdditiveReader
from calmport.spec.limits import MAX_CURVES, MAX_FEATURES
from calmport.spec.output import Output
from calmport.spec.training import Chain, Comparison, Decision, Direction, Training


def read_training(field: Field, reader: AdditiveReader, output: Output) -> Training:
    field.only(
        *("target", "rows", "objective", "variance_power", "method"),
        *("display", "monotone", "chain", "out_of_fold"),
    )
    objective = field["objective"].choice(output.objectives)
    if objective == "tweedie":
        power = field["variance_power"]
        power.expect(1 < power.number() < 2, "between 1 and 2")
    monotone = field["monotone"].items(0, MAX_FEATURES) if "monotone" in field else []
    return Training(
        target=field["target"].text(),
        rows=field["rows"].count(),
        objective=objective,
        variance_power=field.optional("variance_power", Field.number),
        method=field["method"].text(),
        display=field.optional("display", read_display),
        monotone=tuple(_constraint(item, reader) for item in monotone),
        chain=field.optional("chain", lambda chain: _chain(chain, reader)),
        out_of_fold=field.optional("out_of_fold", _comparison),
    )


def _constraint(field: Field, reader: AdditiveReader) -> tuple[str, Direction]:
    field.only("feature", "direction")
    return reader.name(field["feature"]), field["direction"].choice(get_args(Direction))


def _chain(field: Field, reader: AdditiveReader) -> Chain:
    field.only("target", "gam_r2", "final_r2", "decisions")
    return Chain(
        target=field["target"].choice(["teacher", "y"]),
        gam_r2=field["gam_r2"].number(),
        final_r2=field["final_r2"].number(),
        decisions=tuple(
            _decision(each, reader) for each in field["decisions"].items(0, MAX_CURVES)
        ),
    )


def _decision(field: Field, reader: AdditiveReader) -> Decision:
    field.only("feature", "conditioning", "regions", "gain", "kept", "reason")
    return Decision(
        feature=reader.name(field["feature"]),
        conditioning=tuple(map(reader.name, field["conditioning"].items(0, MAX_FEATURES))),
        regions=field["regions"].count(),
        gain=field["gain"].number(),
        kept=field["kept"].flag(),
        reason=field["reason"].text(),
    )


def _comparison(field: Field) -> Comparison:
    field.only("metric", "calm", "gam", "teacher")
    others = (field.optional(key, Field.number) for key in ("gam", "teacher"))
    return Comparison(field["metric"].text(), field["calm"].number(), *others)
