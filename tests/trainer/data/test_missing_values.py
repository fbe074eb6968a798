"""Codes for missing values, from the parameter to the file."""

import numpy as np
import pytest

import calmport
from calmport import InputError
from calmport_trainer import CALMClassifier, CALMRegressor
from tests.trainer.tables import messy

X, Y = messy(300)
CODED = X.fillna({"age": -999, "colour": "-999"})
WORDED = X.astype({"age": object}).fillna({"age": "n.d.", "colour": "n.d."})


@pytest.mark.parametrize(
    ("table", "codes"),
    [
        (CODED, -999),
        (CODED, [-999, 0.5, np.nan]),
        (CODED, {"age": [-999], 1: "-999"}),
        (CODED.astype({"colour": "category"}), np.array([-999])),
        (WORDED, "n.d."),
    ],
)
@pytest.mark.parametrize("kind", [CALMRegressor, CALMClassifier])
def test_a_code_is_a_missing_value(kind, table, codes):
    y = Y if kind is CALMRegressor else Y > 2
    expected = kind().fit(X, y).to_model()
    model = calmport.loads(kind(missing_values=codes).fit(table, y).to_model().to_json())
    assert [each.span for each in model.inputs] == [each.span for each in expected.inputs]
    for rows in (table, X):
        assert (model.decision_function(rows) == expected.decision_function(X)).all()
    row = X.age.isna().argmax()
    assert model.ledger(table.iloc[row]).lines == expected.ledger(X.iloc[row]).lines


def test_zero_is_no_code_for_false():
    model = CALMRegressor(missing_values=0).fit(X, Y).to_model()
    assert [each.missing_values for each in model.inputs] == [(0,), ("0",), (0,), ()]


@pytest.mark.parametrize(
    ("codes", "message"),
    [({"agee": [1]}, "names 'agee'"), ([np.inf], "finite"), ([[1]], "finite"), (range(101), "100")],
)
def test_bad_codes_are_refused(codes, message):
    with pytest.raises(InputError, match=message):
        CALMRegressor(missing_values=codes).fit(X, Y)
