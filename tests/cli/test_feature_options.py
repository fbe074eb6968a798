"""The options of `train` that shape particular features' curves."""

import numpy as np
import pandas as pd
import pytest

import calmport
from calmport_trainer import CALMRegressor
from tests.cli.sample import invoke, records, refusal, succeed

pytestmark = pytest.mark.usefixtures("model")
TRAIN = ("train", "t.csv", "--target", "y", "-o", "new.json", "--no-calibration")
SIZES = ["S", "M", "L", "XL"]


def table(rows=400, sizes=SIZES):
    rng = np.random.default_rng(0)
    age, power = rng.uniform(18, 80, (2, rows)).round(1)
    rank, owner = rng.integers(4, size=rows), rng.random(rows) < 0.5
    y = np.sin(age / 8) + power / 30 + np.take([0, 2, 1, 3], rank) - owner - 3
    columns = {"age": age, "power": power, "size": np.take(sizes, rank), "owner": owner}
    return pd.DataFrame(columns).assign(y=(y + rng.normal(0, 0.3, rows)).round(3))


def train(frame, *options):
    frame.to_csv("t.csv", index=False)
    succeed(*TRAIN, *options)
    return calmport.load("new.json")


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ("--detail fine", {"detail": "fine"}),
        ("--detail AGE=fine", {"detail": {"age": "fine"}}),
        ("--detail age=smooth --detail fine", {"detail": {"age": "smooth", "power": "fine"}}),
        ("--cuts age,power=25,35.5", {"cuts": {"age": [25, 35.5], "power": [25, 35.5]}}),
        ("--max-steps 3", {"max_steps": 3}),
        ("--interaction Power,age", {"interactions": [("power", "age")]}),
    ],
)
def test_options_reach_the_estimator(options, parameters, monkeypatch):
    fit, seen = CALMRegressor.fit, []

    def watched(calm, X, y):
        seen.append(calm.get_params())
        return fit(calm, X, y)

    monkeypatch.setattr(CALMRegressor, "fit", watched)
    train(table(), *options.split())
    assert seen == [CALMRegressor(objective="auto", **parameters).get_params()]


def test_names_may_hold_commas_and_equals_signs():
    frame = table().rename(columns={"age": "age, in years", "power": "p=f,v", "size": "a=b"})
    options = ["--interaction", "age, in years,p=f,v", "--cuts", "p=f,v=30,60"]
    model = train(frame, *options, "--order", "a=b=S,M,L,XL", "--detail", "age, in years=smooth")
    assert all("p=f,v" in rule for rule in model.rules[0])
    assert list(model.full.terms[1].cuts) == [30, 60]
    assert model.inputs[2].ordered


@pytest.mark.parametrize(
    ("sizes", "typed"),
    [
        (SIZES, "S,M,L,XL"),
        (SIZES, "xs, s, m, l, xl"),
        ([10, 2.5, 0, 7], "10.0,2.5,0,7"),
        (["<=1,000", "1,000", "1", "2, or more"], "<=1,000,1,000,1,2, or more"),
    ],
)
def test_order_reaches_the_model(sizes, typed):
    frame = table(sizes=sizes)
    frame.loc[0, "size"] = None
    frame.loc[1, ["size", "y"]] = [sizes[0] * 9, None]
    size = train(frame, "--order", f"size={typed}").inputs[2]
    assert (size.ordered, list(size.levels)) == (True, ["xs", *sizes] if "xs" in typed else sizes)


def test_ordered_levels_and_booleans_can_be_monotone():
    frame = table()
    row = frame.iloc[0].to_dict()

    def steps(model, name, values):
        return np.diff([model.predict_one(row | {name: value}) for value in values])

    free = train(frame, "--order", "size=S,M,L,XL")
    assert steps(free, "size", SIZES).min() < 0
    assert steps(free, "owner", [False, True]) < 0
    held = train(frame, "--order", "size=S,M,L,XL", "--increasing", "size,owner")
    assert steps(held, "size", SIZES).min() >= 0
    assert steps(held, "size", SIZES).sum() > 2
    assert steps(held, "owner", [False, True]) >= 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--order size=S,M,XXL", "every level of 'size', but omits 'L', 'XL'"),
        ("--order size=S,M,L,s,XL", "the level 'S' of 'size' twice"),
        ("--order size=S,M,L,XL --order size=XL,L,M,S", "names 'size' twice"),
        ("--order colour=red", "lacks column 'colour'"),
        ("--order owner=true,false", "false comes before true"),
        ("--order y=1,2", "cannot be the target"),
        ("--order size=S,M,L,XL --drop size", "both dropped and used"),
        ("--cuts size=1", "--cuts is for numeric features, but 'size' has levels"),
        ("--cuts age=30 --cuts age=40", "names 'age' twice"),
        ("--cuts age=30 --drop age", "no feature: --drop names it"),
        ("--detail size=fine", "--detail is for numeric features"),
        ("--detail fine --reference", "--detail is not part of the published method"),
        ("--interaction age,power --reference", "--interaction is not part of"),
        ("--interaction age", "is not two columns"),
        ("--interaction age,power,size", "is not two columns"),
        ("--interaction age,colour", "lacks column 'colour'"),
        ("--interaction age,age", "two different features"),
        ("--interaction age,y", "it is the target"),
        ("--interaction age,power --max-interactions 0", "1 pair, but --max-interactions is 0"),
    ],
)
def test_refusals(options, message):
    table(40).to_csv("t.csv", index=False)
    assert message in refusal(*TRAIN, *options.split())


def test_a_pair_that_can_be_read_in_two_ways_is_refused():
    frame = table(40).set_axis(["a", "a,b", "b,c", "c", "y"], axis=1)
    frame.to_csv("t.csv", index=False)
    assert "several ways" in refusal(*TRAIN, "--interaction", "a,b,c")


@pytest.mark.parametrize(
    "options",
    [
        "--detail rough",
        "--detail =fine",
        "--detail fine --detail smooth",
        "--cuts 25,35",
        "--cuts age=",
        "--cuts age=25,nan",
        "--cuts age=1,000,2,000",
        "--max-steps 1",
        "--order size",
        "--order size=",
    ],
)
def test_malformed_values_are_usage_errors(options):
    table(40).to_csv("t.csv", index=False)
    result = invoke(*TRAIN, *options.split())
    assert result.exit_code == 2
    assert f"Invalid value for '{options.split()[0]}'" in result.stderr


def test_an_offset_is_read_in_training_and_in_scoring():
    frame = table().assign(tariff=np.random.default_rng(1).normal(0, 50, 400).round(2))
    model = train(frame.assign(y=frame["y"] + frame["tariff"]), "--offset", "Tariff")
    assert (model.offset, "tariff" in model.feature_names) == ("tariff", False)
    scored = pd.DataFrame(records(succeed("score", "new.json", "t.csv", "--ledger"))).astype(float)
    assert scored["offset_contribution"].tolist() == frame["tariff"].tolist()
    assert np.std(scored["prediction"] - frame["tariff"] - frame["y"]) < 0.35
    message = refusal(*TRAIN[:3], "owner", *TRAIN[4:], "--offset", "tariff")
    assert "row 1, column 'tariff'" in message
    assert "cannot be the offset, which is a probability" in message


@pytest.mark.parametrize("option", ["--offset", "--increasing", "--decreasing"])
def test_many_classes_refuse_an_option_of_one_score_by_its_name(option):
    table(40).to_csv("t.csv", index=False)
    message = refusal(*TRAIN[:3], "size", *TRAIN[4:], option, "age")
    assert f"{option} needs a single score, but 'size' has 4 classes" in message


@pytest.mark.parametrize("role", ["offset", "weight"])
def test_a_missing_code_in_a_required_column_is_named_as_the_cause(role):
    table(40).assign(extra=[1, 999] * 20).to_csv("t.csv", index=False)
    message = refusal(*TRAIN, f"--{role}", "extra", "--missing", "999")
    assert f"row 2, column 'extra': '999' cannot be the {role}, as --missing names it" in message


def test_train_names_a_class_that_is_in_every_set():
    frame = table(90)[["age", "size"]]
    frame.loc[:3, "size"] = "XS"
    frame.to_csv("t.csv", index=False)
    said = succeed(*TRAIN[:3], "size", *TRAIN[4:6], "--folds", 2, "--jobs", 1).stderr
    assert "Every set holds 'XS', with too few rows" in said
    model = calmport.load("new.json")
    assert model.predict_set(frame)[:, model.classes.index("XS")].all()
