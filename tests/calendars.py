"""A model whose prediction spells out a date's parts, and dates on which calendars go wrong."""

from datetime import UTC, datetime

import numpy as np

from calmport import Model
from calmport.spec.additive import Additive, Curve, Term
from calmport.spec.dates import PARTS
from calmport.spec.features import Feature
from tests.random_models import WHEN

MOMENTS = [
    "0001-01-01T00:00:00",
    "1582-10-10T12:00:00",
    "1900-02-28T23:59:59",
    "1900-03-01T00:00:00",
    "1968-02-29T05:00:00",
    "1969-12-31T23:59:59.750",
    "1970-01-01T00:00:00",
    "2000-02-29T23:00:00",
    "2023-03-01T00:00:00",
    "2024-03-10T02:30:00",  # clocks in New York skipped it
    "2100-12-31T18:30:00",
    "9999-12-31T23:59:59",
]
ZONED = ["1970-01-01T00:30:00+01:00", "1968-02-28T20:00:00-08:00", "2024-03-01T05:29:59+05:30"]
IMPOSSIBLE = ["2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01", "2024-00-10", "0000-06-01"]
IMPOSSIBLE += ["2024-01-01T24:00", "2024-01-01T10:60", "2024-01-01T10:00:00.", "31/01/2024", ""]
IMPOSSIBLE += ["2024-01-01Z", "2024-01-01T10:00+24:00", "2024-01-01\n", "0001-01-01T00:00+01"]


def calendar_model():
    """It predicts the digits MMDDDWHH, and half more from 1970 on. A missing date gives -5."""

    def term(cuts, scores, extras=(-1,)):
        table = np.array([*scores, *extras], float)
        return Term(np.array(cuts, float), Curve(table, np.ones(len(table), np.intp)))

    terms = [
        term([0], [0, 0.5]),
        term([], np.arange(1, 13) * 1e6, (-1, 0)),
        term(np.arange(2, 367), np.arange(1, 367) * 1e3),
        term([], np.arange(1, 8) * 100, (-1, 0)),
        term(np.arange(1, 24), np.arange(24)),
    ]
    features = tuple(Feature.of(WHEN, part) for part in [None, *PARTS.values()])
    return Model(features, Additive(0.0, tuple(terms)))


def digits(text):
    """What that model must predict, by Python's own calendar."""
    time = datetime.fromisoformat(text)
    time = time.astimezone(UTC) if time.tzinfo else time
    day = time.replace(year=2000).timetuple().tm_yday
    return (
        time.month * 1e6 + day * 1e3 + time.isoweekday() * 100 + time.hour + (time.year >= 1970) / 2
    )
