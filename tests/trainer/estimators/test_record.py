"""The options, the fingerprint and the yardsticks that a fit leaves in its model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold

import calmport
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusClassifier, CVPlusRegressor

N = 200
RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.integers(0, 30, N), "kind": RNG.choice(["a", "b", None], N)})
Y = pd.Series(X.x + RNG.normal(0, 5, N), name="y")
WEIGHTS = pd.Series(RNG.integers(1, 4, N), name="w")


def training(estimator, *arguments, **columns):
    fitted = estimator.fit(*arguments or (X, Y), **columns)
    return calmport.loads(fitted.to_model().to_json()).training


def fingerprint(X=X, y=Y, **columns):
    return training(CALMRegressor(), X, y, **columns).fingerprint


def test_the_options_are_those_that_were_chosen_and_shape_the_model():
    calm = CALMRegressor(monotone={"x": "increasing"}, max_partition_depth=np.int64(1), verbose=1)
    cp = CVPlusRegressor(calm, alpha=0.2, cv=GroupKFold(2), n_jobs=1)
    found = training(cp, sample_weight=WEIGHTS, groups=np.arange(N))
    assert found.release == calmport.__version__
    assert dict(found.options) == {
        "alpha": "0.2",
        "cv": "GroupKFold(n_splits=2)",
        "estimator__max_partition_depth": "1",
        "estimator__monotone": "{'x': 'increasing'}",
        "sample_weight": "'w'",
        "groups": "...",
    }
    assert training(CALMRegressor(), sample_weight=3).options == ()


class Saving(RandomForestRegressor):
    def __init__(self, folder=None, state=None, log_dir=None, max_depth=None, random_state=None):
        super().__init__(3, max_depth=max_depth, random_state=random_state)
        self.folder, self.state, self.log_dir = folder, state, log_dir


def test_no_path_or_address_is_recorded(tmp_path):
    teacher = Saving(tmp_path, np.random.RandomState(), "logs", max_depth=2)
    assert dict(training(CALMRegressor(teacher=teacher)).options) == {
        "teacher": "Saving(folder=..., max_depth=2, state=RandomState())"
    }
    settings = {"folder": str(tmp_path), "log_dir": "logs"}
    assert dict(training(CALMRegressor(teacher=Saving, teacher_params=settings)).options) == {
        "teacher": "Saving",
        "teacher_params": "{'folder': ...}",
    }
    assert training(CALMRegressor(teacher=lambda rows: rows[:, 0])).options == (
        ("teacher", "<lambda>"),
    )


def test_the_fingerprint_is_of_the_values_alone():
    levels = pd.Categorical(X.kind, categories=["b", "unused", "a"])
    same = [X[["kind", "x"]], X.astype({"x": "float32"}), X.assign(kind=levels), pl.from_pandas(X)]
    assert set(map(fingerprint, same)) == {fingerprint()}
    padded = pd.concat([X, X[:3].assign(kind="c")]), np.append(Y, [9, 9, 9])
    assert fingerprint(*padded, sample_weight=np.arange(N + 3) < N) == fingerprint()
    assert training(CVPlusRegressor(cv=2)).fingerprint == fingerprint()


def test_any_change_to_the_rows_changes_the_fingerprint():
    last = np.arange(N) == N - 1
    tables = [X, X.assign(x=X.x + last), X.replace("b", "c"), X.rename(columns={"x": "z"})]
    others = [fingerprint(y=Y + 1e-9 * last), fingerprint(sample_weight=WEIGHTS)]
    assert len({*map(fingerprint, tables), *others}) == 6


@pytest.mark.parametrize(
    ("calm", "y"), [(CALMRegressor(), Y), (CALMClassifier(positive=False), Y > 9)]
)
def test_evaluate_knows_the_training_rows(calm, y):
    model = calm.fit(X, y).to_model()
    assert "trained on, so the figures flatter it" in str(calmport.evaluate(model, X, y))
    assert not calmport.evaluate(model, X.assign(x=X.x + 1), y).on_training_rows


def test_the_yardsticks_are_measured_on_the_same_folds():
    rng = np.random.default_rng(1)
    noise, bad = rng.normal(size=(1500, 8)), rng.random(1500) < 0.06
    cp = CVPlusClassifier(cv=3, random_state=0).fit(noise, bad)
    errors = cp.to_model().training.out_of_fold
    shares = np.array([bad[cp.fold_index_ != fold].mean() for fold in range(3)])
    assert errors.constant == pytest.approx(log_loss(bad, shares[cp.fold_index_]))
    assert errors.booster < 1.05 * errors.constant
    assert errors.teacher is None


def test_a_teacher_that_the_fit_learned_from_is_compared_too():
    errors = training(CVPlusRegressor(CALMRegressor(teacher=Saving()), cv=2)).out_of_fold
    assert max(errors.teacher, errors.booster, errors.gam) < errors.constant


def test_cv_plus_and_its_model_have_the_same_columns_when_the_positive_class_sorts_first():
    y = np.where(Y > 22, "bad", "good")
    cp = CVPlusClassifier(CALMClassifier(positive="bad"), cv=2, random_state=0).fit(X, y)
    model = calmport.loads(cp.to_model().to_json())
    assert (model.classes, model.positive) == (tuple(cp.classes_), "bad")
    assert (model.predict_proba(X) == cp.predict_proba(X)).all()
    assert log_loss(y, model.predict_proba(X)) < 0.4
    sets = model.predict_set(X)
    assert (sets == cp.predict_set(X)).all()
    assert min(sets[y == "bad", 0].mean(), sets[y == "good", 1].mean()) > 0.85
