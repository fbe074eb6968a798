import json
from dataclasses import replace
from math import inf

import pytest

from calmport import InputError
from calmport.spec.classification import TwoClasses
from calmport_templates import generate, verify
from calmport_templates.toolchains import ToolchainError
from tests.random_models import plain_feature, random_model, with_offset
from tests.shop import GUEST, hotel
from tests.templates.parity.cases import (
    EDGES,
    ORDINARY,
    SHAPES,
    by_hand,
    curve,
    edge_model,
    term,
    trained,
)
from tests.templates.parity.tools import (
    ENGINES,
    LANGUAGES,
    SCORERS,
    STRICT,
    answers,
    edited,
    exported,
    needing_tools,
    prove,
)


def bounds(answer):
    return [float(each) for each in answer.get("interval") or (answer["lower"], answer["upper"])]


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_model(shape, scorer, tmp_path):
    model = SHAPES[shape]()
    options = {"alpha": 0.3} if scorer in ENGINES and model.calibration else {}
    prove(model, scorer, tmp_path, **options)


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize("kind", ["regressor", "classifier"])
def test_trained_models(kind, scorer, tmp_path):
    estimator, X = trained(kind)
    # The GNU dialect lets the compiler fuse a multiplication and an addition, where it can.
    fusing = [*STRICT, "-std=gnu99", "-O2", "-march=native", "-ffp-contract=fast"]
    prove(estimator.to_model(), scorer, tmp_path, X[:100].to_dict("records"), c_flags=fusing)


@pytest.mark.parametrize("scorer", [*LANGUAGES, "sqlite"])
def test_text_can_be_the_code_of_a_missing_number(scorer):
    feature = plain_feature("x", had_missing=True, missing_values=("n.d.", -999.0))
    model = by_hand([feature], [term([0.0], curve(1, 2, 3))])
    rows = [{"x": cell} for cell in ("n.d.", -999, -998, None, 1)]
    assert [each["prediction"] for each in answers(model, scorer, rows)] == [3, 3, 1, 3, 2]
    assert model.predict(rows).tolist() == list(map(model.predict_one, rows)) == [3, 3, 1, 3, 2]


@pytest.mark.parametrize("scorer", SCORERS)
def test_rules_in_whole_numbers_and_exact_ones(scorer, tmp_path):
    changes = [{}, {"hr": 6.7}, {"hr": 7.000000000000001}, {"holiday": 5}, {"adults": None}]
    prove(hotel(), scorer, tmp_path, [GUEST | change for change in changes])


@pytest.mark.parametrize("scorer", ["python", "sqlite"])
@pytest.mark.parametrize("rule", ["7 <= hr <= 9", "6.5 <= hr < 9.5"])
def test_verify_tries_both_wordings(scorer, rule, tmp_path):
    path = edited(exported(hotel(), scorer, tmp_path), lambda text: text.replace(rule, "wrong"))
    with needing_tools():
        assert {each.expected for each in verify(hotel(), path).differences} == {rule}


@pytest.mark.parametrize("scorer", SCORERS)
def test_edges_of_cuts_rules_and_levels(scorer):
    results = answers(edge_model(), scorer, [{**ORDINARY, **change} for change, _ in EDGES])
    assert [each["prediction"] for each in results] == [expected for _, expected in EDGES]
    unseen = {index: each["unseen"] for index, each in enumerate(results) if each["unseen"]}
    expected = {19: "letter", 23: "flag"}
    assert unseen == ({i: [x] for i, x in expected.items()} if scorer in LANGUAGES else expected)


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize(("n", "expected"), [(8, [-inf, inf]), (19, [-18, 18])])
def test_bounds_from_few_residuals(scorer, n, expected):
    model = by_hand([plain_feature("x")], [term([], curve(0, 0))], residuals=range(1, n + 1))
    [answer] = answers(model, scorer, [{"x": 0.0}])
    assert bounds(answer) == expected
    json.dumps(answer, allow_nan=False)


@pytest.mark.parametrize("scorer", SCORERS)
def test_labels_and_probabilities(scorer):
    model = by_hand([plain_feature("x")], [term([], curve(2, 0))], output=TwoClasses(("no", "yes")))
    [answer] = answers(model, scorer, [{"x": 0.0}])
    assert answer["prediction"] == "yes"
    if scorer not in LANGUAGES:
        assert answer["probability_yes"] == pytest.approx(0.8808, abs=5e-5)
    else:
        assert answer["probabilities"] == pytest.approx([0.1192, 0.8808], abs=5e-5)


@pytest.mark.parametrize("scorer", ENGINES)
def test_a_query_explains_the_class_that_is_asked_for(scorer, tmp_path):
    prove(SHAPES["many, pooled"](), scorer, tmp_path, for_class=7)
    with pytest.raises(InputError, match="no class '8'"):
        exported(SHAPES["many, pooled"](), scorer, tmp_path, for_class=8)


@pytest.mark.parametrize("scorer", LANGUAGES)
def test_bad_rows_and_alphas_are_refused(scorer):
    model = random_model(1, "log", n_features=2, exposure="years")
    good = {"f0": 1.0, "f1": "a", "years": 1.0}
    rows = [{**good, "f0": "1"}, {"f0": 1.0, "years": 1.0}, {"f0": 1.0, "f1": "a"}]
    rows += [{**good, "years": each} for each in (-1.0, None, inf)]
    *bad, last = answers(model, scorer, rows + [good] * 4, [0.1] * 6 + [0.0, 1.0, -1.0, 0.5])
    assert bad == ["refused"] * 9
    assert last["prediction"] == pytest.approx(model.predict_one(good))


@pytest.mark.parametrize("scorer", ENGINES)
@pytest.mark.parametrize("years", [-1.0, None, inf])
def test_a_query_refuses_a_bad_exposure(scorer, years):
    model = random_model(1, "log", n_features=1, exposure="years")
    with pytest.raises(ToolchainError, match="the exposure must be from 0"):
        answers(model, scorer, [{"f0": 1.0, "years": years}])


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize(("link", "bad"), [("identity", None), ("log", 0.0), ("logit", 1.0)])
def test_an_offset_outside_its_range_is_refused(scorer, link, bad):
    model = with_offset(random_model(1, link, folds=0, n_features=1))
    rows = [{"f0": 1.0, "tariff": bad}]
    if scorer in LANGUAGES:
        assert answers(model, scorer, rows) == ["refused"]
    else:
        with pytest.raises(ToolchainError, match="the offset tariff must be"):
            answers(model, scorer, rows)


@pytest.mark.parametrize("scorer", SCORERS)
def test_1100_features(scorer):
    features = [plain_feature(f"x{index}") for index in range(1100)]
    model = by_hand(features, [term([index], curve(0, 1, 0)) for index in range(1100)])
    row = dict.fromkeys(model.feature_names, 999.0)
    if scorer in ENGINES:
        with pytest.raises(InputError, match=r"limits the depth .* at most 400 features"):
            generate(model, "sql", dialect=scorer)
        model = by_hand(features[:400], model.full.terms[:400])
    assert answers(model, scorer, [row])[0]["prediction"] == min(1000, len(model.features))


@pytest.mark.parametrize("scorer", SCORERS)
def test_100000_residuals(scorer):
    residuals = [index / 7 for index in range(1, 100_001)]
    model = by_hand([plain_feature("x")], [term([], curve(0, 0))], residuals=residuals)
    assert bounds(answers(model, scorer, [{"x": 0.0}])[0]) == [-90_001 / 7, 90_001 / 7]


@pytest.mark.parametrize("scorer", LANGUAGES)
def test_text_longer_than_a_string_constant(scorer, tmp_path):
    long = "😀" * 9999
    model = random_model(0, folds=0, n_features=2, words=[long, "b"])
    model = replace(model, training=replace(model.training, target=long))
    prove(model, scorer, tmp_path)
