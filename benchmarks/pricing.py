"""The Poisson objective beside interpret's, and what a monotone constraint costs."""

import numpy as np

from benchmarks import datasets, peers
from benchmarks.measures import held_out_error
from benchmarks.timing import best_time, print_table
from calmport.analysis.metrics import error
from calmport_trainer import CALMRegressor, CVPlusRegressor


def run(folder):
    bike = folder.complete_rows("bike")
    ours = CVPlusRegressor(CALMRegressor(objective="poisson"), random_state=0).fit(bike.X, bike.y)
    ebm = peers.fit_ebm(bike, interactions=0, objective="poisson_deviance")
    truth, rows = bike.y_test.to_numpy(), []
    for name, model in {"calmport": ours, "EBM without pairs": ebm}.items():
        rows.append([name, f"{error('poisson', None, truth, model.predict(bike.X_test)):.2f}"])
    print_table("Poisson deviance on bike", ["model", "held out"], rows)
    print(f"\nThe lowest bound is {ours.predict_interval(bike.X_test).min():g}.")
    header = ["training rows", "error, to unconstrained", "time, to unconstrained"]
    print_table(
        "Two monotone constraints that the truth obeys", header, map(constrained, (1000, 20_000))
    )


def constrained(n_rows):
    dataset = datasets.synthetic(n_rows, 8)
    estimators = CALMRegressor(), CALMRegressor(monotone={"x0": "increasing", "x2": "decreasing"})
    times = [best_time(lambda each=each: each.fit(dataset.X, dataset.y), 2) for each in estimators]
    errors = [held_out_error([each], [dataset]) for each in estimators]
    return [f"{n_rows:,}", *(f"{np.divide(*pair[::-1]):.3f}" for pair in (errors, times))]
