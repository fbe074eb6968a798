"""Reading the file's training record."""

import re
from dataclasses import replace
from typing import get_args

from calmport.format.field import Field
from calmport.format.inputs import read_display
from calmport.format.terms import AdditiveReader
from calmport.spec.limits import MAX_CURVES, MAX_FEATURES
from calmport.spec.output import Output
from calmport.spec.training import (
    Chain,
    Comparison,
    Decision,
    Direction,
    LatestCheck,
    Leak,
    Training,
)


def read_training(field: Field, reader: AdditiveReader, output: Output) -> Training:
    field.only(
        *("target", "rows", "objective", "variance_power", "method"),
        *("display", "monotone", "chain", "out_of_fold", "latest", "leaks"),
        *("release", "options", "fingerprint"),
    )
    objective = field["objective"].choice(output.objectives)
    if objective == "tweedie":
        power = field["variance_power"]
        power.expect(1 < power.number() < 2, "between 1 and 2")
    monotone, leaks, options = (
        field[key].items(0, MAX_FEATURES) if key in field else []
        for key in ("monotone", "leaks", "options")
    )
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
        latest=field.optional("latest", _latest),
        leaks=tuple(_leak(item, reader) for item in leaks),
        release=field.optional("release", Field.text),
        options=tuple(map(_option, options)),
        fingerprint=field.optional("fingerprint", _fingerprint),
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
    return replace(_errors(field, "rmse"), rmse=field.optional("rmse", _errors))


def _errors(field: Field, *more: str) -> Comparison:
    yardsticks = ("gam", "teacher", "constant", "booster")
    field.only("metric", "calm", *yardsticks, *more)
    others = {key: field.optional(key, Field.number) for key in yardsticks}
    return Comparison(field["metric"].text(), field["calm"].number(), rmse=None, **others)


def _latest(field: Field) -> LatestCheck:
    field.only("column", "rows", "errors", "alpha", "coverage")
    rows, alpha, coverage = field["rows"].count(), None, None
    field["rows"].expect(rows, "1 or more")
    if "alpha" in field or "coverage" in field:
        alpha, coverage = field["alpha"].number(), field["coverage"].number()
        field["alpha"].expect(0 < alpha < 1, "between 0 and 1")
        field["coverage"].expect(0 <= coverage <= 1, "from 0 to 1")
    return LatestCheck(field["column"].text(), rows, _comparison(field["errors"]), alpha, coverage)


def _leak(field: Field, reader: AdditiveReader) -> Leak:
    field.only("feature", "reason")
    return Leak(reader.name(field["feature"]), field["reason"].text())


def _option(field: Field) -> tuple[str, str]:
    field.only("name", "value")
    return field["name"].text(), field["value"].text()


def _fingerprint(field: Field) -> str:
    field.expect(re.fullmatch("[0-9a-f]{64}", field.text()), "64 lower-case hexadecimal digits")
    return field.text()
