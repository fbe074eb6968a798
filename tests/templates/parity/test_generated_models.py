"""Models that nobody designed: drawn by Hypothesis, or edited at random in their files."""

import random
import sys

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import calmport
from calmport import Model
from calmport.spec.additive import Additive, Condition, Curve, Split, Term
from calmport.spec.calibration import Calibration, Fold, Scale
from calmport.spec.model import output_for
from calmport.spec.training import Training
from tests.random_models import OBJECTIVES, plain_feature
from tests.runtime.format.mutants import ORIGINALS, mutant
from tests.templates.parity.tools import SCORERS, prove

# Any double may be a cut or a level. Small whole numbers take a shorter way in C.
EXTREMES = st.sampled_from([5e-324, sys.float_info.min, sys.float_info.max, -sys.float_info.max])
POINTS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-2, 9).map(float) | EXTREMES
POINTS = POINTS.map(lambda value: value + 0.0)
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)


@st.composite
def models(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    link = draw(st.sampled_from(["identity", "logit", "log"]))
    levels = st.one_of(
        st.none(), *(st.lists(each, min_size=1, max_size=4, unique=True) for each in (TEXT, POINTS))
    )
    features = tuple(
        plain_feature(f"{index}{draw(TEXT)}", kind and tuple(kind), draw(st.booleans()))
        for index, kind in enumerate(draw(st.lists(levels, min_size=2, max_size=4)))
    )
    points = draw(st.lists(POINTS, min_size=3, max_size=12, unique=True))

    def node(index, n_slots, depth):
        if depth == 0 or rng.random() < 0.4:
            return Curve(rng.normal(size=n_slots), np.ones(n_slots, np.intp))
        other = (index + int(rng.integers(1, len(features)))) % len(features)
        missing, unseen, *sides = (rng.random(2 + len(features[other].levels or ())) < 0.5).tolist()
        slots = frozenset(np.flatnonzero(sides).tolist())
        threshold = None if sides else float(rng.choice(points))
        test = Condition(other, threshold, slots, missing, unseen)
        return Split(test, node(index, n_slots, depth - 1), node(index, n_slots, depth - 1))

    def term(index, feature):
        cuts = np.sort([] if feature.levels else [x for x in points if rng.random() < 0.5])
        return Term(cuts, node(index, len(feature.levels or cuts) + 2, 3))

    def additive():
        return Additive(rng.normal(), tuple(map(term, range(len(features)), features, strict=True)))

    def residuals():
        values = rng.normal(size=rng.integers(link != "logit", 30)).round(rng.integers(0, 17)) + 0.0
        return np.sort(values if link == "logit" else np.abs(values))

    adaptive = link != "logit" and draw(st.booleans())
    folds = tuple(
        Fold(
            additive(),
            tuple(residuals() for _ in range(2 if link == "logit" else 1)),
            Scale(additive(), 0.1) if adaptive else None,
        )
        for _ in range(draw(st.integers(2, 4)))
    )
    aggregate = draw(st.sampled_from(["full", "median", "mean"]))
    pooled = link == "logit" and draw(st.booleans())
    classes = tuple(draw(st.lists(TEXT, min_size=2, max_size=2, unique=True)))
    exposure = "exposure" if link == "log" and draw(st.booleans()) else None
    return Model(
        features,
        additive(),
        output_for(link, classes if link == "logit" else None, exposure),
        Calibration(draw(st.floats(0.05, 0.95)), aggregate, folds, pooled),
        Training(objective=OBJECTIVES[link]),
    )


@pytest.mark.parametrize("scorer", SCORERS)
def test_drawn_models(scorer, tmp_path):
    # Shrinking would compile hundreds of scorers.
    @settings(max_examples={"java": 4, "c": 8}.get(scorer, 12), phases=[Phase.generate])
    @given(models())
    def check(model):
        prove(model, scorer, tmp_path)

    check()


def test_an_edited_file_is_refused_or_scores_the_same_in_sanitized_c(tmp_path):
    known, refused = {calmport.loads(text).content_hash for text in ORIGINALS}, 0
    for seed in range(1000, 1800):
        try:
            model = calmport.loads(mutant(random.Random(seed).randrange))
        except calmport.ModelFileError:
            refused += 1
            continue
        if model.content_hash not in known:
            known.add(model.content_hash)
            prove(model, "c", tmp_path)
    assert refused > 100
    assert len(known) - len(ORIGINALS) > 15
