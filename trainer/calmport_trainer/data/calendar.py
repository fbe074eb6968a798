"""Which calendar parts of a date the rows could tell anything about."""

import numpy as np

from calmport.arrays import Floats
from calmport.errors import InputError
from calmport.spec.dates import DAY, PARTS, Part, PartName
from calmport.spec.features import Feature
from calmport.tables.batch import Batch
from calmport_trainer.data.binning import usual_range

A_YEAR = 270 * DAY  # near enough: the seasons that it lacks lie between those at its two ends


def with_calendar_parts(batch: Batch) -> Batch:
    """They come last, so that each column of X keeps its position among the features."""
    parts = [
        Feature.of(feature.input, part)
        for feature, seconds in zip(batch.features, batch.columns, strict=True)
        if feature.is_trend
        for part in _worth_trying(np.unique(seconds[~np.isnan(seconds)]))
    ]
    names = [feature.name for feature in (*batch.features, *parts)]
    if len(set(names)) < len(names):
        taken = next(name for name in names if names.count(name) > 1)
        raise InputError(f"column {taken!r} has the name of a part of a date; rename it")
    return batch.seen_by((*batch.features, *parts)) if parts else batch


def _worth_trying(times: Floats) -> list[Part]:
    """A week and a day must come round twice, or the trend says as much.

    A single year is taken for the seasons, which is the better guess about the next one.
    """
    low, high = usual_range(times)
    days = np.unique(times // DAY).astype(np.int64).astype("datetime64[D]")
    is_monthly = len(np.unique(days.astype("datetime64[M]"))) == len(days)
    spans: dict[PartName, float] = {"month": A_YEAR}
    if not is_monthly:
        spans = {"day_of_year": A_YEAR, "weekday": 13 * DAY, "hour": 2 * DAY}
    parts = (PARTS[name] for name, least in spans.items() if high - low >= least)
    return [part for part in parts if np.ptp(part.encode(times))]
