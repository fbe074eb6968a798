import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import confusion_matrix, log_loss

import calmport
from calmport import InputError, Model, ModelFileError
from calmport.format.hashing import content_hash
from calmport.scoring.results import ledger_columns, prediction_columns, pushes
from calmport.spec.additive import Additive, Curve, Term
from calmport.spec.many_classes import ManyClasses
from calmport.spec.training import Training
from tests.random_models import (
    POINTS,
    SlowScorer,
    plain_feature,
    random_model,
    random_rows,
    with_errors,
    with_limits,
)

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")

MODELS = {
    "full": with_limits(random_model(1, "softmax", residuals=30, depth=3)),
    "median": random_model(2, "softmax", folds=4, aggregate="median", pooled=True),
    "mean": random_model(3, "softmax", aggregate="mean", classes=tuple(range(20)), rereads=(0,)),
}


def fruit():
    """Colour helps the plum, though it adds more to the cherry's own score than size does."""
    size = Curve(np.array([[0.0, 1.0, 0.0], [2.0, 0.0, 1.0], [0, 0, 0]]), np.array([5, 5, 0]), 0.7)
    colour = Curve(np.array([[0.0, 3.0, 3.5], *[[0, 0, 0]] * 3]), np.array([5, 5, 0, 0]), 1.1)
    terms = Term(np.array([4.0]), size), Term(np.empty(0), colour)
    return Model(
        (plain_feature("size"), plain_feature("colour", ("red", "green"))),
        Additive(np.array([0.5, 0.0, 0.0]), terms),
        ManyClasses(("apple", "cherry", "plum")),
        training=Training("fruit", 10, "log_loss"),
    )


@pytest.mark.parametrize("name", MODELS)
def test_batches_and_single_rows_follow_the_format_page(name):
    model = calmport.loads(MODELS[name].to_json())
    slow, rows = SlowScorer(model), random_rows(model, 40)
    scores = [slow.score(row) for row in rows]
    assert model.content_hash == MODELS[name].content_hash
    assert model.decision_function(rows).tolist() == scores
    assert model.predict_proba(rows) == pytest.approx(softmax(scores, axis=1), rel=1e-14)
    predicted = [model.classes[each.index(max(each))] for each in scores]
    assert model.predict(rows).tolist() == list(map(model.predict_one, rows)) == predicted
    contributions = [list(slow.contributions(slow.file["model"], row)) for row in rows]
    assert model.contributions(rows).tolist() == contributions
    sets = [slow.plausible(row, 0.4) for row in rows]
    assert model.predict_set(rows, 0.4).tolist() == sets
    assert 0 < np.mean(sets) < 1
    assert [
        [c in model.ledger(row, 0.4).prediction_set for c in model.classes] for row in rows
    ] == sets
    assert model.predict_proba([]).shape == model.predict_set([]).shape == (0, len(model.classes))


@pytest.mark.parametrize("for_class", [None, "cod"])
def test_columns_equal_ledgers(for_class):
    model = MODELS["median"]
    rows = random_rows(model, 20)
    batch = model.read(rows)
    columns = prediction_columns(model, batch) | ledger_columns(model, batch, for_class)
    leads, rivals = pushes(model, batch, for_class)
    for index, row in enumerate(rows):
        ledger = model.ledger(row, for_class=for_class)
        assert [values[index] for values in columns.values()] == [
            *(ledger.prediction, *ledger.probabilities, "|".join(ledger.prediction_set)),
            *(for_class or ledger.prediction, ledger.baseline),
            *(*(line.contribution for line in ledger.lines), ledger.adjustment, ledger.score),
        ]
        assert leads[index].tolist() == [line.lead for line in ledger.lines]
        assert rivals[index] == ledger.rival_class


def test_reasons_say_why_this_class_and_not_the_runner_up():
    ledger = fruit().ledger({"size": 2, "colour": "red"})
    assert (ledger.prediction, ledger.rival_class, ledger.score) == ("cherry", "plum", 4)
    assert [(line.feature, line.lead) for line in ledger.reasons()] == [("size", 1)]
    assert [(line.feature, line.lead) for line in ledger.reasons(3, "down")] == [("colour", -0.5)]
    _, cherry, plum = ledger.probabilities
    assert ledger.lead == pytest.approx(np.log(cherry / plum))
    assert str(ledger).splitlines() == [
        "feature   value  score of cherry  lead over plum",
        "baseline                   0.000           0.000",
        "size      2               +1.000          +1.000",
        "colour    red             +3.000          -0.500",
        "------------------------------------------------",
        "sum                        4.000           0.500",
        "",
        "probability of cherry  61.1%",
        "probability of plum    37.1%",
        "probability of apple   1.8%",
        "predicted fruit        cherry",
    ]


def test_any_class_can_be_explained():
    row = {"size": 2, "colour": "red"}
    ledger = fruit().ledger(row, for_class="apple")
    assert (ledger.prediction, ledger.rival_class, ledger.lead) == ("cherry", "cherry", -3.5)
    assert [line.feature for line in ledger.reasons(3, "down")] == ["colour", "size"]
    with pytest.raises(InputError, match="no class 'pear'; it has 'apple', 'cherry', 'plum'"):
        fruit().ledger(row, for_class="pear")
    two = random_model(1, "logit")
    with pytest.raises(InputError, match="more than two classes"):
        two.ledger(random_rows(two, 1)[0], for_class="no")


def test_the_card_and_curves_name_the_classes(capsys):
    fruit().print_summary()
    card = capsys.readouterr().out
    assert "classification into 3 classes, apple, cherry and plum" in card
    assert "apple 0.500, cherry 0 and plum 0" in card
    curves = with_errors(fruit()).curves()["colour"]
    assert {each["class"]: each["y"].tolist() for each in curves} == {
        "apple": [0, 0],
        "cherry": [3, 0],
        "plum": [3.5, 0],
    }
    assert curves[1]["upper"][0] == pytest.approx(3 + 1.96 * 0.75)


def test_evaluate_agrees_with_scikit_learn():
    model, rng = MODELS["full"], np.random.default_rng(0)
    rows, y, weights = random_rows(model, 200), rng.choice(model.classes, 200), rng.random(200)
    found = calmport.evaluate(model, rows, y, weights=weights, alpha=0.5)
    chances, predicted = model.predict_proba(rows), model.predict(rows)
    assert found.overall.error == pytest.approx(log_loss(y, chances, sample_weight=weights))
    shares = [[weights[y == each].sum() / weights.sum() for each in model.classes]] * 200
    assert found.overall.constant_error == pytest.approx(log_loss(y, shares, sample_weight=weights))
    assert found.overall.accuracy == pytest.approx(np.average(predicted == y, weights=weights))
    counts = [list(row.values()) for row in found.confusion.values()]
    assert counts == confusion_matrix(y, predicted).tolist()
    sets = model.predict_set(rows, 0.5)
    covered = [sets[y == label, place].mean() for place, label in enumerate(model.classes)]
    assert [group.coverage for group in found.by_class] == pytest.approx(covered)
    assert "By fifth of the confidence" in str(found)
    with pytest.raises(InputError, match=r"holds 'eel', .* are 'ant', 'bee', 'cod' and 'doe'"):
        calmport.evaluate(model, rows[:1], ["eel"])


@pytest.mark.parametrize(("seed", "aggregate"), [*enumerate(["full"] * 4 + ["mean", "median"])])
def test_the_audit_agrees_with_trying_every_row(seed, aggregate):
    model = random_model(seed, "softmax", n_features=2, aggregate=aggregate, words=("a", "b"))
    grid = [-2e9, *POINTS]
    rows = [{"f0": x, "f1": level} for level, x in product(["a", "b", "new", None], grid)]
    steps = np.diff(model.predict_proba(rows).reshape(4, len(grid), -1), axis=1)
    found = calmport.audit(model)
    for place, label in enumerate(model.classes):
        finding = found["f0", label]
        assert bool(finding.rise) == (steps[..., place] > 0).any()
        assert bool(finding.fall) == (steps[..., place] < 0).any()
        for evidence in filter(None, [finding.rise, finding.fall]):
            chances = model.predict_proba(list(evidence.rows))[:, place]
            assert evidence.predictions == pytest.approx(chances)


def test_the_audit_is_of_probabilities_and_not_of_scores():
    found = calmport.audit(fruit())
    # The plum's score only rises with size, but the apple's rises faster.
    assert [each.verdict for each in found] == ["never falls", "never rises", "both"]
    assert "never rises  cherry" in str(found)
    assert calmport.audit(fruit(), "plum")["size"] == found["size", "plum"]


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("output/classes", ["a", "b"], "output.classes: must have at least 3 items"),
        ("output/classes", list(range(51)), "output.classes: has 51 items; the limit is 50"),
        ("model/baseline", 0.5, "model.baseline: must be a list"),
        ("model/terms/0/regions/scores/1", [1, 2], r"scores\[1\]: must have 3 items, not 2"),
        ("model/terms/0/regions/scores/1/2", "x", r"scores\[1\]\[2\]: must be a finite number"),
        ("model/terms/1/regions/errors/unseen/2", -1, "errors.unseen: must be 0 or more"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place(path, value, complaint):
    document = parent = json.loads(with_errors(fruit()).to_json())
    *steps, last = [int(step) if step.isdigit() else step for step in path.split("/")]
    for step in steps:
        parent = parent[step]
    parent[last] = value
    with pytest.raises(ModelFileError, match=complaint):
        calmport.loads(json.dumps(document | {"content_hash": content_hash(document)}))


def test_each_class_needs_its_residuals():
    model = MODELS["full"]
    folds = [replace(fold, residuals=fold.residuals[:3]) for fold in model.calibration.folds]
    with pytest.raises(ModelFileError, match="class_residuals: must have 4 items, not 3"):
        replace(model, calibration=replace(model.calibration, folds=folds)).to_json()
