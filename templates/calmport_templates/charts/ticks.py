"""Where an axis is marked, and with what text. Plots and the report share these."""

import re
from math import ceil, exp, floor, log, log10

import numpy as np

from calmport.formatting import columns, fixed
from calmport.spec.dates import MONTHS, PARTS, moment
from calmport.spec.output import Output
from calmport.views import Effect
from calmport.views.axis import MOST_WHOLE_NUMBERS

Ticks = list[tuple[float, str]]
Limits = tuple[float, float]

_CALENDAR_STEPS = (
    ("m", (1, 5, 15, 30), "{time:%H:%M}"),
    ("h", (1, 3, 6, 12), "{time:%H:%M}\n{time.day} {month}"),
    ("D", (1, 2, 7, 14), "{time.day} {month}\n{time.year}"),
    ("M", (1, 2, 3, 6), "{month}\n{time.year}"),
    ("Y", (1, 2, 5, 10, 20, 50, 100, 500, 2000), "{time.year}"),
)


def padded(low: float, high: float, share: float = 0.08) -> Limits:
    margin = (high - low) * share or abs(high) * share or 1.0
    return low - margin, high + margin


def number_ticks(limits: Limits, most: int = 6) -> Ticks:
    """Round numbers; fewer of them when they are long."""
    low, high = limits
    if not high > low:
        return []
    power = floor(log10((high - low) / most))
    multiple = next(each for each in (1, 2, 5, 10) if (high - low) / 10.0**power <= most * each)
    step, power = multiple * 10.0**power, power + (multiple == 10)
    places = [count * step for count in range(ceil(low / step), floor(high / step) + 1)]
    ticks = [(place, _tick_text(place, power, limits)) for place in places]
    return ticks[::2] if len(ticks) > 4 and max(len(text) for _, text in ticks) > 7 else ticks


def exponent_ticks(limits: Limits, prefix: str = "", most: int = 7) -> Ticks:
    """For an axis of logarithms: round values of their exponential."""
    low, high = max(limits[0], -600.0), min(limits[1], 600.0)
    if high - low < log(2.5):
        rounded = number_ticks((exp(low), exp(high)), most - 1)
        return [(log(value), prefix + text) for value, text in rounded if value > 0]
    powers = range(floor(low / log(10)), ceil(high / log(10)) + 1)
    for multiples in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        values = [multiple * 10.0**power for power in powers for multiple in multiples]
        values = [value for value in values if low <= log(value) <= high]
        if len(values) <= most:
            break
    return [(log(value), f"{prefix}{value:,g}") for value in values[:: ceil(len(values) / most)]]


def shows_factors(output: Output) -> bool:
    """Whether contributions are read as what they multiply the prediction by."""
    return output.factor(0.0) is not None


def score_ticks(output: Output, limits: Limits) -> Ticks:
    """A contribution's axis."""
    return exponent_ticks(limits, "×") if shows_factors(output) else number_ticks(limits, 8)


def value_ticks(effect: Effect, limits: Limits, most: int = 6) -> Ticks:
    """A numeric feature's axis."""
    if effect.feature.is_trend:
        return date_ticks(limits, most)
    if effect.feature.part is PARTS["day_of_year"]:
        return _month_ticks(most)
    if effect.step_values is not None:
        return [(value + 0.5, typeset(str(value))) for value in effect.step_values]
    if effect.whole_span is None:
        return number_ticks(limits, most)
    first, last = ceil(limits[0]), floor(limits[1])
    if last - first < (MOST_WHOLE_NUMBERS if max(-first, last) < 100 else most):
        return [(value, typeset(str(value))) for value in range(first, last + 1)]
    return number_ticks(limits, most)


def date_ticks(limits: Limits, most: int) -> Ticks:
    """The starts of years, months, days, hours or minutes: the shortest of which few enough fit."""
    low, high = (np.datetime64(moment(each), "s") for each in limits)
    for unit, counts, spelling in _CALENDAR_STEPS:
        first, last = (int(each.astype(f"M8[{unit}]").astype(np.int64)) for each in (low, high))
        if count := next((n for n in counts if last - first <= n * (most - 1)), None):
            starts = np.arange(first - first % count, last + 1, count).astype(f"M8[{unit}]")
            seconds = starts.astype("M8[s]").astype(np.int64).tolist()
            return [(x, _date_tick(x, spelling)) for x in seconds if limits[0] <= x <= limits[1]]
    return []


def _date_tick(seconds: int, spelling: str) -> str:
    time = moment(seconds)
    return spelling.format(time=time, month=MONTHS[time.month - 1][:3])


def _month_ticks(most: int) -> Ticks:
    starts = np.arange("2000-01", "2001-01", dtype="M8[M]").astype("M8[s]").astype(np.int64)
    days = PARTS["day_of_year"].of(starts).tolist()
    return [(day, month[:3]) for day, month in zip(days, MONTHS, strict=True)][:: ceil(12 / most)]


def folded(ticks: Ticks, width: int) -> Ticks | None:
    """Each name on one or two lines of `width` characters; None if one won't go."""
    fitting = [(place, text) for place, name in ticks if (text := _fold(name, width)) is not None]
    return fitting if len(fitting) == len(ticks) else None


def _fold(name: str, width: int) -> str | None:
    breaks = [match.end() for match in re.finditer(r"[ /_-]", name)]
    halves = [(name, ""), *((name[:at].rstrip(), name[at:]) for at in reversed(breaks))]
    fitting = (pair for pair in halves if max(map(columns, pair)) <= width)
    return next(("\n".join(pair).rstrip() for pair in fitting), None)


def _tick_text(place: float, power: int, limits: Limits) -> str:
    """`power` is that of the last digit in which ticks differ."""
    reach = max(map(abs, limits))
    if not place:
        return "0"
    for zeros, suffix in ((9, "bn"), (6, "M"), (3, "k")):
        if power >= max(3, zeros - 1) and max(10**zeros, 10_000) <= reach < 1e13:
            return typeset(fixed(place / 10**zeros, max(0, zeros - power))) + suffix
    text = fixed(place, max(0, -power))
    return typeset(text.replace(",", "") if reach < 10_000 else text)  # it may be a year


def typeset(number: str) -> str:
    """With a real minus sign, which is as wide as a plus."""
    return number.replace("-", "−")
