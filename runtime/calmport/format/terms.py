"""Reading one additive model of the file: its terms, rules and curves."""

import numpy as np

from calmport.arrays import Floats, Score
from calmport.format.field import ANY_FINITE, Field
from calmport.spec import limits
from calmport.spec.additive import Additive, Condition, Curve, Node, Split, Term
from calmport.spec.features import Feature
from calmport.spec.links import Link


class AdditiveReader:
    def __init__(self, features: tuple[Feature, ...], shape: tuple[int, ...]) -> None:
        """`shape` is that of one score."""
        self.features, self._shape = features, shape
        self.positions = {feature.name: index for index, feature in enumerate(features)}

    def position(self, field: Field) -> int:
        field.expect(field.text() in self.positions, "the name of a feature")
        return self.positions[field.value]

    def name(self, field: Field) -> str:
        return self.features[self.position(field)].name

    def additive(self, field: Field, link: Link, with_rows: bool = False) -> Additive:
        field.only("baseline", "terms")
        items = field["terms"].items(len(self.features), len(self.features))
        terms = tuple(self._term(item, index, with_rows) for index, item in enumerate(items))
        model = Additive(self._score(field["baseline"]), terms)
        most = limits.MAX_LOG_SCORE
        if link == "log" and model.reach > most:
            field.fail(f"under a log link, scores must stay within {most:g} of 0")
        return model

    def _term(self, field: Field, index: int, with_rows: bool) -> Term:
        feature = self.features[index]
        field["feature"].expect(field["feature"].value == feature.name, f"{feature.name!r:.60}")
        if feature.levels is not None:
            field.only("feature", "regions")
            cuts, n_bins = np.empty(0), len(feature.levels)
        else:
            field.only("feature", "cuts", "regions")
            cuts = field["cuts"].numbers(0, limits.MAX_CUTS, ANY_FINITE)
            field["cuts"].each(cuts[1:] > cuts[:-1], "must be above the cut before it", first=1)
            n_bins = len(cuts) + 1
        return Term(cuts, self._node(field["regions"], index, n_bins, with_rows, 0))

    def _node(self, field: Field, index: int, n_bins: int, with_rows: bool, depth: int) -> Node:
        if "if" not in field:
            return self._curve(field, self.features[index], n_bins, with_rows)
        if depth == limits.MAX_RULE_DEPTH:
            field.fail(f"rules are nested too deeply; the limit is {limits.MAX_RULE_DEPTH}")
        condition = self._condition(field.only("if", "then", "else")["if"])
        if condition.feature == index:
            field["if"]["feature"].fail("a feature cannot choose its own region")
        left, right = (
            self._node(field[side], index, n_bins, with_rows, depth + 1)
            for side in ("else", "then")
        )
        return Split(condition, left, right)

    def _condition(self, field: Field) -> Condition:
        index, missing = self.position(field["feature"]), field["missing"].flag()
        feature = self.features[index]
        if feature.levels is None:
            threshold = field.only("feature", "at_least", "missing")["at_least"].number(ANY_FINITE)
            return Condition(index, threshold, missing_right=missing)
        field.only("feature", "one_of", "missing", "unseen")
        slots = set()
        for item in field["one_of"].items(0, len(feature.levels)):
            level = item.level(feature.takes_text)
            item.expect(level in feature.exact_slots, f"a level of {feature.name!r:.60}")
            slots.add(feature.exact_slots[level])
        return Condition(index, None, frozenset(slots), missing, field["unseen"].flag())

    def _curve(self, field: Field, feature: Feature, n_bins: int, with_rows: bool) -> Curve:
        extras = ("missing", "unseen") if feature.is_categorical else ("missing",)
        field.only("scores", *extras, *(("errors", "rows", "importance") if with_rows else ()))
        scores = self._by_slot(field, n_bins, extras)
        if not with_rows:
            return Curve(scores)
        rows = field["rows"].only("counts", *extras)
        counts = np.concatenate(
            [rows["counts"].counts(n_bins), [rows[key].count() for key in extras]]
        )
        field["importance"].expect(field["importance"].number() >= 0, "0 or more")
        errors = field.optional("errors", lambda each: self._errors(each, n_bins, extras))
        return Curve(scores, counts, field["importance"].number(), errors)

    def _score(self, field: Field) -> Score:
        return field.numbers(self._shape[0], self._shape[0]) if self._shape else field.number()

    def _by_slot(self, field: Field, n_bins: int, extras: tuple[str, ...]) -> Floats:
        listed = field["scores"]
        scores = (
            listed.table(n_bins, *self._shape) if self._shape else listed.numbers(n_bins, n_bins)
        )
        return np.concatenate([scores, [self._score(field[key]) for key in extras]])

    def _errors(self, field: Field, n_bins: int, extras: tuple[str, ...]) -> Floats:
        errors = self._by_slot(field.only("scores", *extras), n_bins, extras)
        sound = (errors >= 0).reshape(len(errors), -1).all(axis=1)
        field["scores"].each(sound[:n_bins], "must be 0 or more")
        for key, holds in zip(extras, sound[n_bins:], strict=True):
            field[key].expect(holds, "0 or more")
        return errors
