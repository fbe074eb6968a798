"""Whole numbers that float64 cannot tell apart."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import calmport
from calmport import InputError
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusClassifier, CVPlusRegressor

STEPS = np.arange(400) % 4
CODES = 10**17 + STEPS
NOMINAL = {"feature_types": ["nominal"]}


@pytest.mark.parametrize(
    ("X", "schema"),
    [
        (pd.DataFrame({"code": pd.Categorical(CODES)}), None),
        (pd.DataFrame({"code": pd.Categorical(-CODES)}), None),
        (pa.table({"code": pa.array(CODES).dictionary_encode()}), None),
        (pd.DataFrame({"code": CODES}), {"cat_limit": 10}),
        (pd.DataFrame({"code": pd.array(CODES, "Int64")}), NOMINAL),
        (pl.DataFrame({"code": CODES}), NOMINAL),
        ({"code": [10**30 + step for step in STEPS.tolist()]}, NOMINAL),
        (CODES[:, None], NOMINAL),
    ],
)
def test_each_is_a_level_of_its_own(X, schema):
    fitted = CALMRegressor(schema=schema).fit(X, STEPS)
    assert calmport.loads(fitted.model_.to_json()).predict(X) == pytest.approx(STEPS, abs=0.01)


@pytest.mark.parametrize("n_categories", [4, 300])
@pytest.mark.parametrize("n_rows", [5, 250])
def test_they_stay_apart_beside_a_missing_value(n_categories, n_rows):
    codes = np.append(STEPS[: n_rows - 1], -1)
    X = pd.DataFrame({"code": pd.Categorical.from_codes(codes, 10**17 + np.arange(n_categories))})
    model = CALMRegressor().fit(X, codes).model_
    assert model.inputs[0].levels == tuple(str(10**17 + step) for step in range(4))
    assert not model.read(X).unfamiliar()
    assert model.predict_one({"code": 10**17 + 2}) == model.predict(X)[2]


def test_levels_that_cannot_be_kept_apart_are_refused():
    X = {"code": [Decimal(code) for code in CODES.tolist()]}
    with pytest.raises(InputError, match="'code' has levels that float64 cannot tell apart"):
        CALMRegressor(schema=NOMINAL).fit(X, STEPS)


@pytest.mark.parametrize("estimator", [CALMClassifier(), CVPlusClassifier()], ids=repr)
@pytest.mark.parametrize("labels", [(10**17, 10**17 + 1), (-1, 2**63 + 1)])
def test_class_labels_are_refused_rather_than_rounded(estimator, labels):
    with pytest.raises(InputError, match=f"target 'y' has the class {labels[1]}"):
        estimator.fit({"step": STEPS}, [labels[step % 2] for step in STEPS])


def test_groups_stay_apart():
    fitted = CVPlusRegressor(cv=4).fit({"step": STEPS}, STEPS, groups=pd.Categorical(CODES))
    assert (
        len(set(zip(STEPS, fitted.fold_index_, strict=True))) == len(set(fitted.fold_index_)) == 4
    )
