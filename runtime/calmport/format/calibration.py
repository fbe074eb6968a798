"""Reading the fold models, their residuals, and what adjusts the bounds."""

from math import exp
from typing import get_args

from calmport.arrays import Floats
from calmport.format.field import Field
from calmport.format.terms import AdditiveReader
from calmport.spec import limits
from calmport.spec.calibration import (
    Aggregate,
    Calibration,
    Fold,
    Groups,
    Growth,
    Margin,
    Scale,
    Stops,
    Support,
)
from calmport.spec.features import inputs_of
from calmport.spec.output import Output


def read_calibration(field: Field, reader: AdditiveReader, output: Output) -> Calibration:
    has_sets = output.uncertainty_kind == "set"
    has_stops = "margins" in field and not has_sets
    field.only(
        *("alpha", "aggregate", "folds", "margins", "groups", "pooled" if has_sets else "support"),
        *(["stops"] if has_stops else []),
    )
    alpha = field["alpha"].number()
    field["alpha"].expect(0 < alpha < 1, "between 0 and 1")
    items = field["folds"].items(2, limits.MAX_FOLDS)
    calibration = Calibration(
        alpha=alpha,
        folds=tuple(_fold(item, items[0], reader, output) for item in items),
        aggregate=field["aggregate"].choice(get_args(Aggregate)),
        pooled=has_sets and field["pooled"].flag(),
        support=field.optional("support", lambda each: each.choice(get_args(Support))),
        margins=field.optional("margins", lambda each: _margins(each, reader)) or (),
        stops=_stops(field["stops"]) if has_stops else None,
        groups=field.optional("groups", _groups),
    )
    if not has_sets:
        for item, fold in zip(items, calibration.folds, strict=True):
            _check_finite(item, fold, calibration, output)
    return calibration


def _fold(field: Field, first: Field, reader: AdditiveReader, output: Output) -> Fold:
    """It has a scale, and that a growth, just if the first fold does."""
    model = reader.additive(field["model"], output.link)
    if output.uncertainty_kind == "set":
        count = output.uncertainty_width
        by_class = field.only("model", "class_residuals")["class_residuals"].items(count, count)
        return Fold(model, tuple(_residuals(item, 0) for item in by_class))
    field.only("model", "residuals", *(["scale"] if "scale" in first else []))
    residuals = _residuals(field["residuals"], 1)
    field["residuals"].each(residuals >= 0, "must be 0 or more")
    if "scale" not in first:
        return Fold(model, (residuals,))
    return Fold(model, (residuals,), _scale(field["scale"], reader, "growth" in first["scale"]))


def _scale(field: Field, reader: AdditiveReader, grows: bool) -> Scale:
    floor = field.only("floor", "model", *(["growth"] if grows else []))["floor"]
    floor.expect(floor.number() > 0, "above 0")
    growth = None
    if grows:
        names = ("constant", "root", "linear")
        growth = Growth(*(_size(field["growth"].only(*names)[name]) for name in names))
        field["growth"]["constant"].expect(
            growth.constant * floor.number() >= limits.MIN_SCALE,
            f"at least {limits.MIN_SCALE:g} when multiplied by the floor",
        )
    return Scale(reader.additive(field["model"], "identity"), floor.number(), growth)


def _residuals(field: Field, least: int) -> Floats:
    values = field.numbers(least, limits.MAX_VALUES)
    field.each(values[1:] >= values[:-1], "must not be below the residual before it", first=1)
    return values


def _margins(field: Field, reader: AdditiveReader) -> tuple[Margin, ...]:
    inputs = {column.name: column for column in inputs_of(reader.features)}
    # Each margin uses this up as far as its own place, so they must come in order.
    places = ((name, mark) for name, column in inputs.items() for mark in column.marks)
    margins = []
    for item in field.items(1, 3 * len(inputs)):
        name = item.only("input", "mark", "down", "up", "scale")["input"].text()
        item["input"].expect(name in inputs, 'the name of an input with the role "feature"')
        if (name, item["mark"].value) not in places:
            item["mark"].fail("must be a mark that the input can get, in order and not repeated")
        sizes = (_size(item[key]) for key in ("down", "up", "scale"))
        margins.append(Margin(name, item["mark"].value, *sizes))
    return tuple(margins)


def _stops(field: Field) -> Stops:
    names = ("low", "high", "scale")
    return Stops(*(field.only(*names)[name].number() for name in names))


def _groups(field: Field) -> Groups:
    for key in ("count", "largest"):
        field.only("count", "largest")[key].expect(field[key].count() >= 1, "1 or more")
    return Groups(field["count"].count(), field["largest"].count())


def _size(field: Field) -> float:
    field.expect(field.number() >= 0, "0 or more")
    return field.number()


def _check_finite(field: Field, fold: Fold, calibration: Calibration, output: Output) -> None:
    """Margins and growth reach further than the fold's models alone."""
    margins, scale = calibration.margins, fold.scale
    if not margins and (scale is None or scale.growth is None):
        return
    largest: dict[str, float] = {}
    for margin in margins:
        largest[margin.input] = max(largest.get(margin.input, 0.0), margin.down, margin.up)
    centre = fold.model.reach + sum(largest.values())
    if output.link == "log":
        if centre > limits.MAX_LOG_SCORE:
            field.fail(f"with margins, scores must stay within {limits.MAX_LOG_SCORE:g} of 0")
        centre = exp(centre) * limits.MAX_EXPOSURE
    if output.offset is not None:
        centre = (centre + 1) * limits.MAX_OFFSET
    if scale is not None:
        score = scale.model.reach + sum(margin.scale for margin in margins)
        widest = scale.at_one(score, centre) * max(1.0, float(fold.residuals[0][-1]))
        if not widest <= limits.MAX_HALF_WIDTH:
            field.fail(f"its scale times a residual could pass {limits.MAX_HALF_WIDTH:g}")
