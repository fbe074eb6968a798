"""Claim frequency on French motor policies, the actuaries' standard benchmark."""

import pandas as pd

from benchmarks.datasets import with_categories
from benchmarks.timing import duration, print_table, timed
from calmport.analysis.metrics import error
from calmport_trainer import CALMRegressor


def run(folder):
    policies = with_categories(pd.read_csv(folder.path / "raw" / "french_motor.csv.gz"))
    test, y = policies.pop("test") == 1, policies.pop("ClaimNb").astype(float)
    calm = CALMRegressor(objective="auto", exposure="Exposure")
    _, seconds = timed(lambda: calm.fit(policies[~test], y[~test]))
    rate = y[~test].sum() / policies.Exposure[~test].sum()

    def deviance(claims):
        return f"{100 * error('poisson', None, y[test].to_numpy(), claims):.3f}"

    ours = deviance(calm.predict(policies[test]))
    rows = [
        ["a constant rate", deviance(rate * policies.Exposure[test].to_numpy()), "", ""],
        ["calmport", ours, calm.n_conditional_interactions_, duration(seconds)],
    ]
    header = ["model", "Poisson deviance × 100", "interactions", "one fit"]
    print_table("French motor", header, rows)
