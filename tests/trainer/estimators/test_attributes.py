import inspect
import pydoc

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from calmport import InputError, views
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusRegressor
from calmport_trainer.estimators import stages
from tests.trainer.tables import messy, switching


@pytest.mark.parametrize(
    "estimator", [CALMRegressor(), CALMClassifier(), CVPlusRegressor(cv=2)], ids=repr
)
def test_inspection_trains_nothing(estimator, monkeypatch):
    X, y = switching(400)
    estimator.fit(X, (y > 0.7).astype(int))
    calm = getattr(estimator, "full_estimator_", estimator)
    assert calm.partitions_  # or the GAM would be the model itself
    with monkeypatch.context() as patch:
        for stage in ("fit_teacher", "fit_effect", "assemble_scores"):
            patch.setattr(stages, stage, lambda *_: pytest.fail("inspection trained a model"))
        for each in (estimator, calm, make_pipeline(estimator)):
            for look in (repr, dir, inspect.getmembers, pydoc.render_doc):
                look(each)
            assert type(each).__name__ in each._repr_html_()
            assert each._repr_mimebundle_()
    assert {"model_", "chain_", "predict"} <= set(dir(calm))
    assert calm.gam_.full.n_interactions == 0
    assert calm.teacher_.n_features_in_ == calm.effect_.dim == 3


@pytest.mark.parametrize("wrap", [lambda calm: calm, lambda calm: CVPlusRegressor(calm, cv=2)])
def test_the_exposure_is_among_the_columns_seen_in_fit(wrap):
    X, y = switching(200)
    X.insert(1, "years", 2.0)
    fitted = wrap(CALMRegressor(objective="poisson", exposure="years")).fit(X, np.exp(y))
    assert fitted.n_features_in_ == 4
    assert fitted.feature_names_in_.tolist() == ["x1", "years", "x2", "x3"]
    assert list(fitted.to_model().feature_names) == ["x1", "x2", "x3"]


def test_a_partition_shows_its_regions(capsys):
    calm = CALMRegressor(max_partition_depth=1).fit(*messy())
    calm.partitions_[0].show()
    title, *regions = capsys.readouterr().out.splitlines()
    assert title == "size has 2 regions"
    assert regions == [
        f"  {n}: {rule}" for n, rule in enumerate(calm.interactions_info_["size"]["regions"])
    ]
    assert all("colour" in line for line in regions)


def test_a_masked_fitter_is_told_what_a_curve_fitter_needs():
    class Masked:
        def fit(self, X, y, mask): ...

    with pytest.raises(InputError, match=r"fit_curves\. A MaskedFitter"):
        CALMRegressor(curve_fitter=Masked()).fit(*switching(100))


def test_a_sparse_encoder_gets_advice_that_a_pipeline_can_follow():
    X, _ = messy(200)
    X, y = X[["colour"]], X.colour.eq("red").astype(float)
    with pytest.raises(InputError, match=r"OneHotEncoder\(sparse_output=False\)"):
        make_pipeline(OneHotEncoder(), CALMRegressor()).fit(X, y)
    dense = make_pipeline(OneHotEncoder(sparse_output=False), CALMRegressor())
    assert dense.fit(X, y).score(X, y) > 0.99


def test_rows_of_a_frame_whose_columns_are_numbers():
    X, y = switching(300)
    X = X.set_axis([2, 0, 7], axis=1)
    X[1] = 1 + X[0] ** 2
    calm = CALMRegressor(objective="poisson", exposure="1")
    model = CVPlusRegressor(calm, cv=2).fit(X, np.exp(y)).to_model()
    prediction, interval = model.predict(X)[0], tuple(model.predict_interval(X)[0])
    for row in (X.iloc[0].to_dict(), X.iloc[0], X.iloc[0, ::-1]):
        assert model.predict_one(row) == prediction
        ledger = model.ledger(row)
        assert (ledger.prediction, ledger.interval) == (prediction, interval)
        assert [line.value for line in ledger.lines] == X.iloc[0, :3].tolist()
        assert views.explain(model, row).score == ledger.score
    with pytest.raises(InputError, match="lacks column '7'"):
        model.predict_one(X.iloc[0].drop(7).to_dict())
