import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import calmport
from calmport_trainer import CALMRegressor, CVPlusRegressor
from tests.cli.sample import COMMAND, records, refusal, succeed, write

pytestmark = pytest.mark.usefixtures("model")
TRAIN = ("train", "t.csv", "--target", "y", "-o", "new.json", "--jobs", 1)
BARE = "--no-calibration"


def table(rows=150):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-2, 2, (2, rows)).round(2)
    kind = rng.choice(["007", "Köln", "NA"], rows)
    y = 3 * x + 2 * (kind == "NA") + rng.normal(0, 0.3, rows)
    return pd.DataFrame({"x": x, "z": z, "kind": kind, "y": y.round(3)})


def train(frame, *options):
    """The model, and what was printed."""
    frame.to_csv("t.csv", index=False)
    result = succeed(*TRAIN, *options)
    assert result.stdout == ""
    return calmport.load("new.json"), result.stderr


def test_gives_the_model_that_python_gives_and_says_what_it_did():
    frame = table()
    messy = frame.assign(row=range(len(frame)))
    messy.loc[len(frame)] = [1.0, 1.0, "only here", None, len(frame)]
    model, printed = train(messy, "--folds", 3, "--alpha", 0.2, "--report", "report.html")
    expected = CVPlusRegressor(CALMRegressor(objective="auto"), alpha=0.2, cv=3, random_state=42)
    expected.fit(frame.drop(columns="y"), frame.y)
    assert model.content_hash == expected.to_model().content_hash
    assert model.content_hash in Path("report.html").read_text(encoding="utf-8")
    for pattern in [
        r"Left out 1 row without a value of 'y'",
        r"x +numeric\n",
        r"kind +categorical, 3 levels, among them 'NA'",
        r"row +it counts the rows",
        r"Task: regression",
        r"Objective: squared_error, since the target has negative values",
        rf"Out-of-fold RMSE: {model.training.out_of_fold.calm:.4g}",
        rf"Typical width of a 80% interval: {expected.typical_width_:.4g}0*\.\n",
        r"At least 57% coverage is proven for new rows",
    ]:
        assert re.search(pattern, printed)


def test_intervals_are_adaptive_unless_refused():
    frame = table()
    adaptive, printed = train(pd.concat([frame, frame[:50]]), "--folds", 2)
    assert len(adaptive.calibration.scales) == 2
    assert "Merged 50 copied rows" in printed
    plain = train(frame, "--folds", 2, "--no-adaptive")[0].calibration
    assert plain.scales == plain.margins == ()
    assert "--no-adaptive has no effect" in refusal(*TRAIN, BARE, "--no-adaptive")


@pytest.mark.parametrize("code", ["-999", "-9.5", "n.d."])
def test_score_remembers_the_codes_for_missing_values(code):
    frame = table()
    gappy = frame.mask(np.random.default_rng(0).random(frame.shape) < [0.1, 0, 0.1, 0])
    model, _ = train(gappy.astype(object).fillna(code), BARE, f"--missing={code}")
    scored = succeed("score", "new.json", "t.csv", "-o", "scored.csv")
    predictions = pd.read_csv("scored.csv").prediction
    assert (predictions == model.predict(gappy)).all()
    assert scored.stderr == ""


def test_score_counts_far_out_values():
    frame = table()
    train(frame, BARE)
    frame.assign(x=frame.x.mask(frame.index < 7, 99)).to_csv("t.csv", index=False)
    assert "'x': 7 rows have a value far outside" in succeed("score", "new.json", "t.csv").stderr


def test_wide_characters_keep_the_list_of_features_aligned():
    _, printed = train(table().rename(columns={"x": "面積"}), BARE)
    assert "  面積  numeric\n  z     numeric\n" in printed


def test_same_bytes_from_any_form_of_the_table():
    frame = table()
    train(frame, BARE)
    frame.to_parquet("t.parquet")
    frame.to_excel("t.xlsx", index=False, startrow=2)
    frame.to_json("t.jsonl", orient="records", lines=True)
    write("eu.csv", ("Title\n\n" + frame.to_csv(sep=";", decimal=",")).encode("cp1252"))
    for name in ["t.parquet", "t.xlsx", "t.jsonl", "eu.csv"]:
        succeed("train", name, "--target", "Y", "-o", "other.json", BARE)
        assert Path("other.json").read_bytes() == Path("new.json").read_bytes(), name


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["bad", "good"], ["--positive", "BAD", "--pooled", "--folds", 2], ("good", "bad")),
        ([0, 1], [BARE], (0, 1)),
        ([2, 5], [BARE, "--positive", "2"], (5, 2)),
        ([False, True], [BARE], (False, True)),
    ],
)
def test_two_values_give_a_classifier(labels, options, classes):
    frame = table()
    frame["y"] = np.array(labels).take(frame.y > 0)
    model, printed = train(frame, *options)
    assert repr((model.classes, model.positive)) == repr((tuple(labels), classes[1]))
    assert "Task: classification" in printed
    assert f"Probabilities are for class {classes[1]!r}" in printed
    assert BARE in options or model.calibration.pooled
    scored = pd.DataFrame(records(succeed("score", "new.json", "t.csv")))
    assert (scored.prediction == frame.y.astype(str).str.lower()).mean() > 0.9
    assert scored.columns[1] == f"probability_{classes[1]}".lower()


def test_task_overrides_the_guess():
    frame = table()
    assert train(frame.assign(y=(frame.y > 0) * 1), BARE, "--task", "regression")[0].classes is None


def test_the_objective_follows_how_the_effects_combine():
    frame = table(600)
    noise = np.random.default_rng(1).normal(0, 0.2, len(frame))
    added, printed = train(frame.assign(y=7 + 2 * frame.x + frame.z + noise), BARE)
    assert added.link == "identity"
    assert "Objective: squared_error, since a log link predicted" in printed
    frame["y"] = np.exp(2 + 0.8 * frame.x + 0.6 * frame.z) + noise**2
    frame["day"] = pd.date_range("2024-01-01", periods=len(frame))
    multiplied, printed = train(frame, BARE)
    assert multiplied.link == "log"
    assert "Objective: poisson, with a log link, since it predicted" in printed
    assert "fit on the rest: Poisson deviance" in printed
    asked, printed = train(frame, BARE, "--objective", "squared_error")
    assert (asked.link, "Objective" in printed) == ("identity", False)


def test_an_exposure_makes_counts_of_0_and_1_a_rate():
    frame = table().assign(years=[0.5, 1.0] * 75)
    model, printed = train(frame.assign(y=(frame.y > 3) * 1), BARE, "--exposure", "years")
    assert (model.training.objective, model.exposure) == ("poisson", "years")
    assert "since there is an exposure" in printed


def test_pricing_options_reach_the_model():
    frame = table(400).assign(years=[0.5, 2.0] * 200, w=[1, 1, 1, 0] * 100)
    claims = np.random.default_rng(1).poisson(np.exp(frame.x / 2) * frame.years)
    frame["y"] = np.where(frame.w == 0, 1000, claims)
    options = "--objective poisson --exposure YEARS --weight w --increasing X --decreasing z"
    model, _ = train(frame, BARE, *options.split())
    assert (model.link, model.exposure, model.feature_names) == ("log", "years", ["x", "z", "kind"])
    assert dict(model.training.monotone) == {"x": "increasing", "z": "decreasing"}
    counted = frame[frame.w > 0]
    assert model.predict(counted).sum() == pytest.approx(counted.y.sum(), rel=0.02)


def test_groups_stay_together_in_adaptive_folds():
    frame = table().assign(shop=np.repeat(list("abcdefgh"), [20] * 7 + [10]))
    model, _ = train(frame, "--group", "shop", "--folds", 2, "--adaptive", "--aggregate", "mean")
    folds = model.calibration.folds
    whole_shops = set(range(10, 150, 10))
    assert {len(fold.residuals[0]) for fold in folds} <= whole_shops
    assert (len(model.calibration.scales), model.calibration.aggregate) == (2, "mean")


def test_jackknife_and_the_interaction_budget():
    model, _ = train(table(12), "--jackknife", "--max-interactions", 0)
    assert len(model.calibration.folds) == 12
    assert all(len(rules) == 1 for rules in model.rules)


def test_reference_route():
    assert "ebm" in train(table(), BARE, "--reference")[0].training.method.lower()


def test_latest_fifth_shows_a_shift_that_shuffled_folds_hide():
    frame = table().assign(day=pd.date_range("2024-01-01", periods=150).strftime("%d/%m/%Y"))
    frame.loc[120:, "y"] += 10
    _, printed = train(frame.sample(frac=1, random_state=0), "--folds", 2)
    found = re.search(r"latest fifth by 'day' \(30 rows\).*RMSE (.*), coverage 0\.0%", printed)
    assert float(found[1]) == pytest.approx(10, abs=0.5)
    assert "latest" not in train(frame, BARE, "--no-date-check")[1]
    doubtful = frame.assign(day=["1/2/2024", "2/1/2024"] * 75)
    assert "--day-first" in train(doubtful, BARE, "--drop", "day")[1]


ODD = {
    "ten rows": lambda: table(10),
    "one feature": lambda: table()[["x", "y"]],
    "more columns than rows": lambda: table(20).join(
        pd.DataFrame(np.random.default_rng(1).normal(size=(20, 40))).add_prefix("n")
    ),
    "empty and constant columns": lambda: table().assign(
        e=None, c=1, t="same", b=[True, None] * 75
    ),
    "5,000 levels": lambda: table(10_000).assign(kind=[f"k{i}" for i in range(5000)] * 2),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_tables_give_a_sound_model(name):
    frame = ODD[name]()
    train(frame, "--folds", 2)
    scored = pd.DataFrame(records(succeed("score", "new.json", "t.csv"))).astype(float)
    assert np.sqrt(np.mean((scored.prediction - frame.y) ** 2)) <= frame.y.std()
    assert (scored.lower < scored.upper).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": 1}, [], "is always 1"),
        ({"y": [f"c{n % 75}" for n in range(150)]}, [], "at most 50 classes, but 'y' has 75"),
        (
            {"y": ["a", "b"] * 74 + ["a", "c"]},
            [],
            "2 rows of each class, and class 'c' of 'y' has 1",
        ),
        ({"y": ["a", "b", "c"] * 50}, ["--positive", "a"], "only a target of two classes has a"),
        ({"y": ["a"] * 149 + ["b"]}, [], "class"),
        ({"y": ["a", "b"] * 75}, ["--task", "regression"], "regression needs numbers"),
        ({"y": ["a", "b"] * 75}, ["--positive", "c"], "the classes are 'a', 'b'"),
        ({"y": ["a", "b"] * 75}, ["--adaptive"], "--adaptive is for regression"),
        ({}, ["--pooled"], "--pooled is for classification"),
        ({}, ["--objective", "gamma"], "gamma"),
        ({}, ["--exposure", "z", "--objective", "squared_error"], "--exposure needs --objective"),
        ({}, ["--exposure", "z", "--task", "classification"], "--exposure is for regression"),
        ({"y": ["a", "b"] * 75, "z": 1}, ["--exposure", "z"], "regression needs numbers"),
        ({}, ["--variance-power", 1.2], "needs --objective tweedie"),
        ({}, [BARE, "--alpha", 0.2], "--alpha has no effect"),
        ({}, ["--jackknife", "--folds", 3], "takes no --folds"),
        ({}, ["--increasing", "x", "--decreasing", "x"], "both increasing and decreasing"),
        ({}, ["--increasing", "x", "--drop", "x"], "which is no feature"),
        ({}, ["--increasing", "kind"], "'kind', whose levels have no order; give one with --order"),
        ({}, ["--folds", 200], "200"),
        ({}, ["--group", "kind"], "group"),
        ({}, ["-o", "t.csv"], "is also an input"),
        ({}, ["--report", "./new.json"], "the same file"),
        ({}, ["--report", "absent/r.html"], "its folder does not exist"),
    ],
)
def test_refusals_leave_the_earlier_model(change, options, message):
    table().assign(**change).to_csv("t.csv", index=False)
    write("new.json", "earlier")
    assert message in refusal(*TRAIN, *options)
    assert Path("new.json").read_text() == "earlier"


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_ctrl_c_stops_the_workers_without_a_traceback():
    table(4000).to_csv("t.csv", index=False)
    arguments = [*COMMAND, *TRAIN[:-1], "2", "--jackknife"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, start_new_session=True) as process:
        assert b"Training...\n" in iter(process.stderr.readline, b"")
        time.sleep(1.5)
        os.killpg(process.pid, signal.SIGINT)
        # The pipe closes only when the workers, which share it, have ended too.
        assert process.communicate(timeout=30)[1].strip() == b"Interrupted."
    assert process.returncode == 130
    assert not Path("new.json").exists()


def orders(rows=400):
    """Rows in order of time, whose target climbs."""
    rng = np.random.default_rng(1)
    frame = table(rows)
    times = {
        "seconds": 1_700_000_000 + np.cumsum(rng.integers(1, 9000, rows)),
        "serial": 50_000 + np.cumsum(rng.integers(1, 9, rows)),
        "counter": np.arange(rows),
    }
    return frame.assign(y=frame.y + np.arange(rows) / 10), times


@pytest.mark.parametrize("kind", ["seconds", "serial", "counter"])
def test_numbers_that_are_time_get_the_check_in_every_view(kind):
    frame, times = orders()
    model, printed = train(frame.assign(c=times[kind]), "--folds", 2, "--report", "report.html")
    assert ("c" in model.input_names) == (kind == "seconds")
    latest = model.training.latest
    assert (latest.column, latest.rows) == ("c", 80)
    assert latest.coverage < 0.7
    for view in (
        printed,
        succeed("show", "new.json").stdout,
        Path("report.html").read_text("utf-8"),
    ):
        assert f"{latest.coverage:.1%}" in view
    assert re.search(r"latest fifth by 'c'.*\n.*: constant .*; booster", printed)


@pytest.mark.parametrize("option", ["--drop", "--numeric"])
def test_time_is_checked_whether_or_not_it_is_a_feature(option):
    frame, times = orders()
    model, _ = train(frame.assign(c=times["serial"]), BARE, option, "c")
    assert ("c" in model.input_names, model.training.latest.column) == (option == "--numeric", "c")


@pytest.mark.parametrize("by", ["y", "kind", "date"])
def test_neither_a_name_nor_a_sorted_table_makes_time(by):
    frame = table(400).assign(date=np.random.default_rng(1).integers(20_000, 90_000, 400))
    model, _ = train(frame.sort_values(by).assign(row=range(400)), BARE)
    assert (model.input_names, model.training.latest) == (["x", "z", "kind", "date"], None)


def test_a_leak_is_named_and_the_error_has_its_yardsticks():
    frame = table()
    model, printed = train(frame.assign(gross=2 * frame.y), "--folds", 2)
    assert "Likely leak of the target: 'gross'" in printed
    errors = model.training.out_of_fold
    assert f"(constant {errors.constant:.4g}; GAM" in printed
    assert "booster" in printed
    assert "leak" not in train(frame, BARE)[1]


def test_the_file_records_the_options_but_not_how_the_table_came():
    frame, times = orders(100)
    frame = frame.assign(c=times["seconds"], w=np.arange(100) % 3 + 1, shop=np.arange(100) % 10)
    options = ["--folds", 2, "--weight", "w", "--group", "shop", "--increasing", "x"]
    train(frame, *options)
    frame.to_parquet("t.parquet")
    succeed(
        "train", Path("t.parquet").resolve(), "--target", "y", "-o", "b.json", "--jobs", 1, *options
    )
    assert Path("b.json").read_bytes() == Path("new.json").read_bytes()
    card = succeed("show", "b.json").stdout
    for option in ["cv=2", "sample_weight='w'", "groups='shop'", "monotone={'x': 'increasing'}"]:
        assert option in card


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_rows_own_date_is_preferred_to_a_birthday_or_a_rare_event(shuffled):
    frame, rng = table(), np.random.default_rng(1)
    signed = pd.Series(pd.date_range("2024-01-01", periods=len(frame)))
    frame = frame.assign(
        born=signed - pd.to_timedelta(rng.integers(7000, 30_000, len(frame)), "D"),
        left=signed.where(frame.x > 1),
        signed=signed,
    )
    model, printed = train(frame.sample(frac=1, random_state=0) if shuffled else frame, BARE)
    assert model.training.latest.column == "signed"
    assert "--date picks another" in printed


def test_rows_that_share_an_identifier_are_held_out_together():
    frame = table().assign(customer_id=[f"c{row // 3}" if row > 2 else None for row in range(150)])
    model, printed = train(frame, "--folds", 2)
    groups = model.calibration.groups
    assert (groups.count, groups.largest) == (52, 3)
    assert "Rows that share a value of 'customer_id' are held out together" in printed
    assert train(frame, "--folds", 2, "--drop", "customer_id")[0].calibration.groups is None
    few = frame.assign(customer_id=list("abc") * 50)
    assert "For new ones, name it with --group" in train(few, "--folds", 2)[1]
