"""Error bands, and the posterior that they come from."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import calmport
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusRegressor
from calmport_trainer.curves.smooth.fitter import SmoothFitter
from calmport_trainer.data.binning import bin_batch
from tests.trainer.tables import QUICK, noise, switching, uniform

TRUTHS = {"x1": lambda x: np.sin(3 * x), "x2": lambda x: np.exp(x), "x3": lambda x: x / 2}


def share_inside(calm, X):
    points, inside = np.linspace(-0.95, 0.95, 100), []
    for name, (region, *_) in calm.curves().items():
        true = TRUTHS[name](points) - TRUTHS[name](X[name]).mean()
        at = np.searchsorted(region["x"], points, side="right") - 1
        inside.append((region["lower"][at] <= true) & (true <= region["upper"][at]))
    return np.mean(inside)


@pytest.mark.parametrize("kind", ["even noise", "uneven noise", "classes", "counts"])
def test_a_band_holds_about_95_percent_of_a_true_curve(kind):
    shares = []
    for seed in range(12):
        X, rng = uniform(1500, 3, seed), np.random.default_rng(seed + 50)
        score = sum(truth(X[name]) for name, truth in TRUTHS.items())
        calm, y = {
            "even noise": (CALMRegressor(), rng.normal(score)),
            "uneven noise": (CALMRegressor(), rng.normal(score, np.exp(X.x1))),
            "classes": (CALMClassifier(), rng.logistic(score) > 1),
            "counts": (CALMRegressor(objective="poisson"), rng.poisson(np.exp(score - 1))),
        }[kind]
        shares.append(share_inside(calm.set_params(max_partitions=0).fit(X, y), X))
    assert 0.9 < np.mean(shares) < 0.998


def test_a_levels_error_is_that_of_its_mean():
    sizes = np.array([4000, 400, 40])
    X = pd.DataFrame({"shop": np.repeat(list("abc"), sizes)})
    calm = CALMRegressor().fit(X, np.repeat([0, 5, 10], sizes) + noise(len(X), 2))
    (curve,) = calm.model_.full.terms[0].curves
    assert curve.errors[:3] == pytest.approx(2 * np.sqrt(1 / sizes - 1 / len(X)), rel=0.1)


def test_a_flat_curve_still_has_a_band_that_narrows_with_rows():
    widths = []
    for n in (500, 8000):
        X = uniform(n, 2, seed=3)
        (curve,) = CALMRegressor().fit(X, X.x1 + noise(n)).model_.full.terms[1].curves
        assert not curve.scores.any()
        widths.append(curve.errors[0])
    assert widths[0] / widths[1] == pytest.approx(4, rel=0.2)


def test_the_file_has_errors_for_the_full_model_alone():
    model = calmport.loads(CVPlusRegressor(cv=2).fit(*switching(300)).to_model().to_json())
    assert all(curve.errors.any() for term in model.full.terms for curve in term.curves)
    ebm = CALMRegressor(curve_fitter="ebm", curve_fitter_params=QUICK["curve_fitter_params"])
    assert np.isnan(ebm.fit(*switching(300)).curves()["x1"][0]["lower"]).all()


def test_the_solution_and_the_evidence_equal_a_gaussian_process():
    X = uniform(200, 1)
    sample = CALMRegressor().read_sample(X, np.sin(3 * X.x1) + noise(200, 0.5))
    (fit,) = SmoothFitter().start(sample, bin_batch(sample.batch, 1024)).fits
    fit.settle(updates=0)
    posterior, components = fit.posterior, fit.design.components
    columns = [each.columns[:, fit.terms[0].cells] for each in components]
    kernels = [each.variance * z.T @ z for each, z in zip(components, columns, strict=True)]
    rest = 1e4 + posterior.noise * np.eye(200)  # a free intercept, and the noise
    means = (sum(kernels) + 1e4) @ np.linalg.solve(sum(kernels) + rest, sample.y)
    assert fit.scores == pytest.approx(means, abs=0.02)
    with_all, without_last = (
        multivariate_normal(cov=sum(each) + rest).logpdf(sample.y)
        for each in (kernels, kernels[:-1])
    )
    posterior.inflations[:] = 1
    for factor, dropped in ((0.98, set()), (1.02, {components[-1]})):
        bars = [*[-np.inf] * (len(components) - 1), factor * 2 * (with_all - without_last)]
        assert posterior.unsupported(fit.design.weights, bars)[0] == dropped
