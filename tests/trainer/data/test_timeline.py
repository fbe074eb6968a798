import numpy as np
import pandas as pd
import pytest

from calmport_trainer.data.timeline import find_time, holds_dates, numbers_the_rows

N = 2000
RNG = np.random.default_rng(0)
STEADY = RNG.normal(size=N)
DRIFTING = STEADY + np.linspace(0, 3, N)
SECONDS = 1.6e9 + RNG.integers(0, 10**8, N)
DAYS = pd.to_datetime(SECONDS, unit="s")
ORDER_NUMBERS = 100_000.0 + np.cumsum(RNG.integers(1, 6, N))

DATES = {
    "seconds": SECONDS,
    "fractions of seconds": SECONDS + RNG.random(N),
    "milliseconds": SECONDS * 1e3,
    "nanoseconds": SECONDS * 1e9,
    "with gaps": np.where(RNG.random(N) < 0.2, np.nan, SECONDS),
    "spreadsheet days": np.sort(SECONDS) // 86400 + 25569,
    **{form: DAYS.strftime(form).astype(float) for form in ("%Y%m", "%Y%m%d", "%Y%m%d%H%M%S")},
}
SERIALS = {
    "small gaps": (ORDER_NUMBERS, True),
    "newest first": (ORDER_NUMBERS[::-1], True),
    "wide gaps": (np.cumsum(RNG.integers(1, 10**5, N)), True),
    "a sample of a sequence": (np.sort(RNG.choice(20 * N, N, replace=False)), True),
    "a few written late": (ORDER_NUMBERS[np.argsort(np.arange(N) + 1.5 * (STEADY > 2))], True),
    "lines of orders with gaps": (ORDER_NUMBERS.repeat(1 + np.arange(N) % 4)[:N], False),
    "even steps": (5000 + 10 * np.arange(N), False),
    "lines of an order": (np.repeat(7000 + np.arange(N), RNG.integers(1, 5, N))[:N], False),
}
QUANTITIES = {
    "age": RNG.integers(18, 90, N),
    "area": RNG.integers(400, 5000, N),
    "year built": RNG.integers(1880, 2020, N),
    "salary": RNG.integers(40_000, 50_000, N) + 0.5,
    "income": RNG.lognormal(10.5, 0.5, N).round(),
    "price in hundreds": RNG.integers(1000, 9000, N) * 100,
    "wide": RNG.integers(0, 10**7, N),
    "six digits": RNG.integers(190_000, 210_000, N),
    "eight digits": RNG.integers(19_500_000, 20_500_000, N),
    "revenue": RNG.lognormal(21, 0.5, N).round(),
    "billions": RNG.uniform(1e9, 2e9, N),
    "measured": RNG.random(N),
    "a grid": np.linspace(0, 10, N),
    "day of the year": np.arange(N) // 6,
    "infinite": np.where(STEADY > 0, np.inf, 1.0),
    "empty": np.full(N, np.nan),
}


def is_time(values, y, others=()):
    return find_time({"c": np.array(values, dtype=float)}, y, list(others)) == "c"


@pytest.mark.parametrize("name", DATES)
def test_dates_are_time_whatever_the_target(name):
    assert holds_dates(np.array(DATES[name]))
    assert is_time(DATES[name], np.sort(STEADY))


@pytest.mark.parametrize("name", SERIALS)
def test_a_serial_number_is_time_unless_the_target_is_sorted_along_it(name):
    values, measures_nothing = SERIALS[name]
    assert numbers_the_rows(values.astype(float)) is measures_nothing
    assert is_time(values, STEADY)
    for target in (np.sort(STEADY), np.sort(STEADY.round())[::-1], np.sort(STEADY > 1) * 1.0):
        assert not is_time(values, target)


@pytest.mark.parametrize("name", QUANTITIES)
def test_a_quantity_is_not_time_even_if_the_table_is_sorted_by_it(name):
    for values in (QUANTITIES[name].astype(float), np.sort(QUANTITIES[name]).astype(float)):
        assert not is_time(values, DRIFTING)
        assert not numbers_the_rows(values)


def test_sorted_draws_are_hardly_ever_taken_for_a_serial_number():
    rng = np.random.default_rng(1)
    sizes = zip(rng.integers(50, 1000, 1000), 10 ** rng.uniform(2, 7, 1000), strict=True)
    draws = (np.sort(rng.integers(2000, 2000 + reach, n)) for n, reach in sizes)
    assert sum(is_time(values, DRIFTING[: len(values)]) for values in draws) <= 1


def test_a_row_counter_is_time_only_if_nothing_else_explains_a_drift():
    counter, towns = np.arange(N), np.array([2.0, 0.0, 1.0]).repeat(N)[::3]
    assert is_time(counter, DRIFTING, [RNG.permutation(towns)])
    assert not is_time(counter, STEADY)
    assert not is_time(counter, DRIFTING, [towns])
    assert find_time({"row": counter * 1.0, "size": np.sort(STEADY)}, DRIFTING, []) is None


def test_a_shuffled_serial_number_is_time_if_the_target_drifts_along_it():
    order = RNG.permutation(N)
    assert is_time(ORDER_NUMBERS[order], DRIFTING[order])
    assert not is_time(ORDER_NUMBERS[order], STEADY[order])


def test_calendar_numbers_that_could_be_amounts_are_time_but_may_stay_features():
    days, order = np.sort(SECONDS) // 86400 + 25569, RNG.permutation(N)
    years = 1970 + np.sort(SECONDS) / 86400 / 365.25
    for values, y in [(days[order], DRIFTING[order]), (days[::20], STEADY[::20]), (years, STEADY)]:
        assert is_time(values, y)
        assert not holds_dates(values)
    assert not is_time(years[order], DRIFTING[order])


def test_dates_come_before_serial_numbers():
    assert find_time({"a": ORDER_NUMBERS, "b": SECONDS}, STEADY, []) == "b"
