"""A raw date beside calendar columns made by hand, and what a simulated series gives back."""

import numpy as np
import pandas as pd

from benchmarks.datasets import Table
from benchmarks.timing import print_table
from calmport import evaluate
from calmport_trainer import CALMRegressor, CVPlusRegressor

# By file: its target, its date and that one's format, and columns already made from the date.
FILES = {
    "hotel_rates_dated": ("avg_price_per_room", "arrival_date", "%Y-%m-%d", ["arrival_date_num"]),
    "SeoulBikeData": ("Rented Bike Count", "Date", "%d/%m/%Y", []),
}
SEEDS = range(10)


def run(folder):
    header = ["table", "no date", "by hand, as numbers", "by hand, month and weekday as levels"]
    tables = [read(folder, name) for name in FILES]
    for title, split in (("five shuffled folds", Table.all_folds), ("the latest fifth", latest)):
        rows = [
            [name, *(rmse(each, split) for each in ways(table, date))]
            for name, table, date in tables
        ]
        print_table(f"RMSE on {title}", [*header, "raw date"], rows)
    errors = pd.DataFrame(map(recovery, SEEDS))
    rows = [
        [name, *(f"{x:.3f}" for x in each.agg(["mean", "max"]))] for name, each in errors.items()
    ]
    print_table(
        "RMSE of each curve, over four years of days with a noise of 1",
        ["curve", "mean", "worst"],
        rows,
    )
    rows = [
        [f"{slope:g}", *(f"{x:.2f}" for x in np.mean([forecast(slope, x) for x in SEEDS], axis=0))]
        for slope in (0, 1, 3)
    ]
    print_table(
        "90% intervals on the next half year",
        ["rise a year", "coverage with no check", "width", "coverage", "width"],
        rows,
    )


def read(folder, name):
    target, date, spelling, derived = FILES[name]
    frame = pd.read_csv(folder.path / "raw" / f"{name}.csv", encoding="latin-1")
    frame[date] = pd.to_datetime(frame[date], format=spelling)
    frame = frame.sort_values(date, kind="stable", ignore_index=True)
    return name, Table(name, frame.drop(columns=[target, *derived]), frame[target]), date


def ways(table, date):
    days, bare = table.X[date].dt, table.X.drop(columns=date)
    numbers = bare.assign(
        year=days.year,
        month=days.month,
        day=days.day,
        day_of_year=days.day_of_year,
        weekday=days.day_of_week,
    )
    levels = numbers.astype({"month": "category", "weekday": "category"})
    return [Table(table.name, X, table.y) for X in (bare, numbers, levels, table.X)]


def latest(table):
    return [table.holding_out(np.arange(len(table.y)) >= 0.8 * len(table.y))]


def rmse(table, split):
    misses = [
        CALMRegressor(objective="auto").fit(x.X, x.y).predict(x.X_test) - x.y_test
        for x in split(table)
    ]
    return f"{np.sqrt(np.mean(np.concatenate(misses) ** 2)):.2f}"


def series(seed, n_days, trend):
    dates = pd.date_range("2020-01-01", periods=n_days)
    turns = 2 * np.pi * dates.day_of_year.to_numpy() / 365.25
    truth = {
        "day (trend)": trend(np.arange(n_days) / 365.25),
        "day (weekday)": np.array([0, 0.2, 0.1, 0.3, 1, 2, -1.5])[dates.day_of_week],
        "day (day of year)": 2 * np.cos(turns) + 0.7 * np.sin(2 * turns),
    }
    y = sum(truth.values()) + np.random.default_rng(seed).normal(size=n_days)
    return pd.DataFrame({"day": dates}), y, truth


def recovery(seed):
    X, y, truth = series(seed, 1461, lambda years: 3 * np.tanh(years - 2))
    model = CALMRegressor().fit(X, y).to_model()
    found = dict(zip(model.feature_names, model.contributions(X).T, strict=True))
    return {name: np.std(found.get(name, 0) - values) for name, values in truth.items()}


def forecast(slope, seed):
    X, y, _ = series(seed, 1461 + 182, lambda years: slope * years)
    figures = []
    for check in (False, True):
        fitted = CVPlusRegressor(random_state=0, time_check=check).fit(X[:1461], y[:1461])
        found = evaluate(fitted.to_model(), X[1461:], y[1461:]).overall
        figures += [found.coverage, found.width]
    return figures
