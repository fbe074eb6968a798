"""Seeded models of every shape, rows that probe them, and a slow scorer of the JSON alone."""

import json
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from calmport import Model
from calmport.spec.additive import Additive, Condition, Curve, Split, Term, map_curves
from calmport.spec.calibration import Calibration, Fold, Growth, Margin, Scale, Stops
from calmport.spec.dates import PARTS
from calmport.spec.features import Feature, inputs_of
from calmport.spec.inputs import Input
from calmport.spec.many_classes import ManyClasses
from calmport.spec.model import output_for
from calmport.spec.offset import Offset
from calmport.spec.training import Training

HOSTILE = [
    "O'B",
    'a"b',
    "a\\b",
    "*/",
    "</script>",
    "{{x}}",
    "$x$",
    "=1+1",
    "a\nb",
    "年齢",
    "select",
]
HOSTILE += ["prediction", "a.b", "a_b", "__proto__", "constructor", "??/", "\\u0041", "😀", "%s"]
POINTS = np.array([-1e9, -2.5, -1, 0, 0.1, 0.30000000000000004, 1, 1.5, 2, 7, 20180131.5])
WHEN = Input("when", span=(-3e8, 1.7e9), familiar=(-4e8, 1.7e9), is_date=True)
OBJECTIVES = {
    "identity": "squared_error",
    "logit": "log_loss",
    "log": "poisson",
    "softmax": "log_loss",
}


def plain_feature(*fields, **named_fields):
    """A feature with an input of its own, made from the fields of `Input`."""
    return Feature.of(Input(*fields, **named_fields))


def with_input(feature, **changes):
    return replace(feature, input=replace(feature.input, **changes))


def with_errors(model, errors=lambda curve: np.abs(curve.scores) / 4):
    """The model with standard errors on every curve."""

    def changed(curve):
        return replace(curve, errors=errors(curve))

    terms = [replace(term, root=map_curves(term.root, changed)) for term in model.full.terms]
    return replace(model, full=replace(model.full, terms=terms))


def with_kinds(model):
    """The model with whole numbers in its numeric inputs, and an order in the others."""
    features = [
        with_input(each, ordered=each.is_categorical, whole=not each.is_categorical)
        for each in model.features
    ]
    return replace(model, features=features)


def with_offset(model, name="tariff"):
    return replace(model, output=replace(model.output, offset=Offset(name, model.link, 0.25)))


def with_limits(model, support=None, seed=0):
    """The model with missing codes, familiar ranges, margins and, if it is adaptive, growth."""
    rng = np.random.default_rng(seed)

    def limited(feature):
        if feature.input.is_date:
            return with_input(feature, missing_values=("n/a", "1900-01-01"))
        if feature.takes_text:
            return with_input(feature, missing_values=("n/a", "A", "99"))
        familiar = None if feature.levels else (-1.0, 7.0)
        return with_input(feature, missing_values=(1.5, 99.0, "n/a"), familiar=familiar)

    def grown(fold):
        growth = Growth(*rng.random(3).tolist())
        return replace(fold, scale=fold.scale and replace(fold.scale, growth=growth))

    model = replace(model, features=list(map(limited, model.features)))
    marks = [(each.name, mark) for each in inputs_of(model.features) for mark in each.marks]
    margins = [Margin(*each, *rng.random(3).tolist()) for each in marks if rng.random() < 0.8]
    stops = Stops(-0.7, 0.9, 1.2) if margins and model.classes is None else None
    folds = list(map(grown, model.calibration.folds))
    calibration = replace(
        model.calibration, folds=folds, margins=margins, stops=stops, support=support
    )
    return replace(model, calibration=calibration)


def random_model(
    seed,
    link="identity",
    folds=3,
    adaptive=False,
    aggregate="full",
    n_features=5,
    residuals=12,
    names=None,
    words=("a", "b", "B", "spring", "007", "NA"),
    exposure=None,
    pooled=False,
    depth=2,
    rereads=(),
    classes=("ant", "bee", "cod", "doe"),
    date=None,
):
    """`folds=0` gives a bare model; `residuals` is the most that one fold has.

    `rereads` has, for each further feature, the position of the feature whose input it shares.
    `classes` are those of the softmax link.
    `date` is a date input, which gets a feature for its trend and for each of its parts.
    """
    shape = (len(classes),) if link == "softmax" else ()
    n_lists = {"logit": 2, "softmax": len(classes)}.get(link)
    rng = np.random.default_rng(seed)
    names = names or [f"f{index}" for index in range(n_features)]
    kinds = [None, words and tuple(words), None, (0.0, 1.0, 2.5), None]
    features = tuple(
        plain_feature(name, levels, bool(rng.integers(2)), None if levels else (-3.0, 8.0))
        for name, levels in zip(names, kinds * len(names), strict=False)
    )
    features += tuple(
        Feature(f"{names[index]} & {count}", features[index].input)
        for count, index in enumerate(rereads)
    )

    if date is not None:
        features += tuple(Feature.of(date, part) for part in [None, *PARTS.values()])

    def points(feature):
        if feature.is_trend:
            return np.linspace(*feature.span, 9).round()
        return POINTS if feature.part is None else np.linspace(*feature.span, 12)[1:-1].round(1)

    def condition(index):
        missing, unseen = rng.integers(2, size=2).astype(bool).tolist()
        if features[index].levels is None:
            return Condition(
                index, float(rng.choice(points(features[index]))), missing_right=missing
            )
        slots = np.flatnonzero(rng.integers(2, size=len(features[index].levels)))
        return Condition(index, None, frozenset(slots.tolist()), missing, unseen)

    def node(index, n_slots, depth, with_rows):
        if depth == 0 or len(features) == 1 or rng.random() < 0.5:
            scores = rng.normal(size=(n_slots, *shape)) / math.sqrt(len(features))
            if shape:
                scores[:, rng.random(shape) < 0.3] = 0.0
            if not with_rows:
                return Curve(scores)
            return Curve(scores, rng.integers(20, size=n_slots), float(np.abs(scores).mean()))
        other = int(index + rng.integers(1, len(features))) % len(features)
        return Split(condition(other), *(node(index, n_slots, depth - 1, with_rows) for _ in "lr"))

    def additive(with_rows=False):
        terms = []
        for index, feature in enumerate(features):
            cuts = np.empty(0) if feature.levels else points(feature)
            cuts = cuts[rng.random(len(cuts)) < 0.5]
            terms.append(Term(cuts, node(index, len(feature.levels or cuts) + 2, depth, with_rows)))
        return Additive(np.float64(rng.normal(size=shape or None)), tuple(terms))

    def errors(least):
        values = rng.normal(size=rng.integers(least, residuals + 1)).round(rng.integers(1, 17))
        return np.sort(values if n_lists else np.abs(values))

    def fold():
        lists = tuple(errors(0) for _ in range(n_lists)) if n_lists else (errors(1),)
        return Fold(additive(), lists, Scale(additive(), 0.25) if adaptive else None)

    parts = tuple(fold() for _ in range(folds))
    return Model(
        features,
        additive(with_rows=True),
        ManyClasses(classes)
        if shape
        else output_for(link, ("no", "yes") if link == "logit" else None, exposure),
        Calibration(0.1, aggregate, parts, pooled) if folds else None,
        Training(rows=100, objective=OBJECTIVES[link]),
    )


def random_rows(model, n, seed=0):
    """Row mappings on and beside cuts, with missing values, unseen levels and loose spellings."""
    rng = np.random.default_rng(seed)
    near = [*POINTS, *np.nextafter(POINTS, np.inf), *np.nextafter(POINTS, -np.inf)]
    numbers = [*map(float, near), math.inf, -math.inf, None]

    def choices(feature):
        if feature.levels is None:
            return numbers
        if feature.takes_text:
            return [
                *feature.levels,
                *(f" {level.upper()} " for level in feature.levels),
                *feature.input.missing_texts,
                "new",
                None,
            ]
        return [*feature.levels, 99.0, None]

    pools = {feature.input.name: choices(feature) for feature in model.features}
    if model.exposure:
        pools[model.exposure] = [0.0, 0.5, 1.0, 3.0]
    if model.offset:
        pools[model.offset] = [1e-9, 0.3, 0.5, 0.99]
    return [{name: pool[rng.integers(len(pool))] for name, pool in pools.items()} for _ in range(n)]


class SlowScorer:
    """docs/format.md followed literally. It shares no code with the runtime."""

    def __init__(self, model, document=None):
        self.file = document or json.loads(model.to_json())
        inputs = {each["name"]: each for each in self.file["inputs"]}
        self.inputs = {each["name"]: inputs[each["input"]] for each in self.file["features"]}
        self.is_rate = self.file["output"]["kind"] == "rate"
        self.exposures = [name for name, each in inputs.items() if each["role"] == "exposure"]

    def match(self, feature, row):
        """The feature's value, a level, "missing" or "unseen", as a tagged pair."""
        value = row[self.inputs[feature]["name"]]
        if (
            value is None
            or value != value
            or value in self.inputs[feature].get("missing_values", [])
        ):
            return "missing", None
        levels = self.inputs[feature].get("levels")
        if levels is None or value in levels:
            return "ok", value
        if isinstance(value, str):
            loose = [
                v
                for v in levels
                if v.encode().strip(b" ").lower() == value.encode().strip(b" ").lower()
            ]
            if len(loose) == 1:
                return "ok", loose[0]
        return "unseen", None

    def contributions(self, model, row):
        for term in model["terms"]:
            node = term["regions"]
            while "if" in node:
                test = node["if"]
                status, value = self.match(test["feature"], row)
                if status != "ok":
                    holds = test[status]
                else:
                    holds = (
                        value in test["one_of"] if "one_of" in test else value >= test["at_least"]
                    )
                node = node["then" if holds else "else"]
            status, value = self.match(term["feature"], row)
            if status != "ok":
                yield node[status]
            elif "cuts" in term:
                yield node["scores"][sum(cut <= value for cut in term["cuts"])]
            else:
                yield node["scores"][self.inputs[term["feature"]]["levels"].index(value)]

    def total(self, model, row):
        """A number, or a list of one for each of many classes."""
        return np.cumsum([model["baseline"], *self.contributions(model, row)], axis=0)[-1].tolist()

    def score(self, row):
        calibration = self.file.get("calibration", {"aggregate": "full"})
        if calibration["aggregate"] == "full":
            return self.total(self.file["model"], row)
        scores = [self.total(fold["model"], row) for fold in calibration["folds"]]
        if calibration["aggregate"] == "median":
            return np.median(scores, axis=0).tolist()
        return (np.cumsum(scores, axis=0)[-1] / len(scores)).tolist()

    def mark(self, feature, row):
        (status, value), column = self.match(feature, row), self.inputs[feature]
        if status != "ok":
            return None if status == "missing" and column["had_missing"] else status
        if "familiar" in column and not column["familiar"][0] <= value <= column["familiar"][1]:
            return "below" if value < column["familiar"][0] else "above"
        return None

    def doubt(self, row):
        marks = {column["name"]: self.mark(name, row) for name, column in self.inputs.items()}
        down = up = stretch = 0.0
        for margin in self.file["calibration"].get("margins", []):
            if marks[margin["input"]] == margin["mark"]:
                down, up = down + margin["down"], up + margin["up"]
                stretch += margin["scale"]
        return down, up, stretch

    def interval(self, row, alpha):
        lows, highs, (down, up, stretch) = [], [], self.doubt(row)
        stops = self.file["calibration"].get("stops", {"low": 0, "high": 0, "scale": 0})
        for fold in self.file["calibration"]["folds"]:
            score, scale = self.total(fold["model"], row), 1.0
            low = min(score, max(score - down, stops["low"]))
            high = max(score, min(score + up, stops["high"]))
            if self.is_rate:
                exposure = math.prod(row[name] for name in self.exposures)
                low, high = (float(np.exp(each)) * exposure for each in (low, high))
            if "scale" in fold:
                expected = self.total(fold["scale"]["model"], row)
                expected = max(expected, min(expected + stretch, stops["scale"]))
                scale = max(fold["scale"]["floor"], expected)
                if by := fold["scale"].get("growth"):
                    size = max(high, 0.0)
                    scale *= by["constant"] + by["root"] * math.sqrt(size) + by["linear"] * size
            lows += [low - scale * residual for residual in fold["residuals"]]
            highs += [high + scale * residual for residual in fold["residuals"]]
        k = math.floor(Fraction(str(alpha)) * (len(lows) + 1))
        lower, upper = (sorted(lows)[k - 1], sorted(highs)[-k]) if k else (-math.inf, math.inf)
        support = self.file["calibration"].get("support")
        lower = max(lower, 0.0) if self.is_rate or support else lower
        bounds = [lower, max(lower, upper) if support else upper]
        return [float(np.floor(each + 0.5)) for each in bounds] if support == "counts" else bounds

    def plausible(self, row, alpha):
        calibration, kept = self.file["calibration"], []
        down, up, _ = self.doubt(row)

        def own(score, label):
            if isinstance(score, list):
                return -(score[label] - max(score[:label] + score[label + 1 :]) + up)
            return -(score + up) if label else score - down

        scores = [self.total(fold["model"], row) for fold in calibration["folds"]]
        for label in range(len(self.file["output"]["classes"])):
            at_least_as_strange = [
                residual >= own(score, label)
                for fold, score in zip(calibration["folds"], scores, strict=True)
                for other, residuals in enumerate(fold["class_residuals"])
                if calibration["pooled"] or other == label
                for residual in residuals
            ]
            p_value = Fraction(1 + sum(at_least_as_strange), 1 + len(at_least_as_strange))
            kept.append(p_value > Fraction(str(alpha)))
        return kept
