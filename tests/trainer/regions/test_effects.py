import numpy as np
import pandas as pd
import pytest

from calmport_trainer import CALMRegressor
from tests.trainer.tables import noise, pairs


def few_valued(n=400):
    """Ten columns. The slope of `size` depends on `flag`."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.uniform(-1, 1, n),
            "flag": rng.integers(0, 2, n),
            "grade": rng.integers(0, 3, n) * 2.5,
            "rare": np.arange(n) // (n - 3),
            "stray": np.append(5, rng.integers(0, 2, n - 1)),
            "gappy": rng.choice([0, 1, np.nan], n),
            "member": rng.random(n) < 0.5,
            "constant": 1.0,
            "word": "same",
            "other": rng.integers(0, 2, n),
        }
    )
    return X, 4 * X["size"] * (2 * X.flag - 1) + X.grade / 5 + noise(n, 0.1)


@pytest.mark.parametrize("effect", ["pdp", "ale", "rhale", "shap"])
def test_every_effect_takes_columns_of_few_values(effect):
    X, y = few_valued()
    calm = CALMRegressor(
        effect=effect,
        min_r2_gain=0.01,
        teacher_params={"n_estimators": 20},
        effect_params={"nof_instances": 100},
    ).fit(X, y)
    assert pairs(calm) & {("size", "flag"), ("flag", "size")}


def test_rhale_fits_the_bike_table(request):
    bike = pd.read_csv(request.config.rootpath / "examples" / "bike.csv")[::5]
    X, y = bike.drop(columns="bikers"), bike["bikers"]
    small = {"teacher_params": {"n_estimators": 20}, "effect_params": {"nof_instances": 300}}
    assert CALMRegressor(effect="rhale", **small).fit(X, y).score(X, y) > 0.8
