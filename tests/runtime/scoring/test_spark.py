"""score_spark on local PySpark, against the scorer that reads the file literally."""

import sys
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from calmport import InputError, score_spark
from calmport.spec.classification import TwoClasses
from calmport_templates.targets.sql import servers
from tests.calendars import MOMENTS, ZONED, calendar_model, digits
from tests.random_models import HOSTILE, SlowScorer, random_model, random_rows
from tests.templates.parity.tools import needing_tools

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

NAMES = ["a.b", "a`b", "年齢", "select", "O'B"]


@pytest.fixture(scope="module")
def spark():
    with needing_tools():
        session = servers.spark()
    session.sparkContext.pythonExec = sys.executable
    session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 600)
    return session


def frame_of(spark, model, rows):
    """Three partitions, with the columns reversed and two that the model does not read."""
    from pyspark.sql.types import StructType

    text = {feature.name for feature in model.features if feature.takes_text}
    names = model.input_names[::-1]
    schema = StructType().add("id", "long", False).add("price", "decimal(9,2)")
    for name in names:
        schema.add(name, "string" if name in text else "double")
    cells = [(index, Decimal("1.10"), *map(row.get, names)) for index, row in enumerate(rows)]
    return spark.createDataFrame(spark.sparkContext.parallelize(cells, 3), schema)


def test_intervals_and_ledger(spark):
    model = random_model(1, adaptive=True, aggregate="median", names=NAMES, words=HOSTILE)
    slow, rows = SlowScorer(model), random_rows(model, 100)
    frame = frame_of(spark, model, rows * 20)
    scored = score_spark(model, frame, alpha=0.2, ledger=True)
    assert scored.columns == [
        *frame.columns,
        *("prediction", "lower", "upper", "baseline"),
        *(f"contribution_{name}" for name in NAMES),
        *("adjustment", "unfamiliar"),
    ]

    def expected(row):
        score, full = slow.score(row), slow.file["model"]
        statuses = [(slow.match(each.name, row)[0], each) for each in model.features]
        return (
            Decimal("1.10"),
            *map(row.get, NAMES[::-1]),
            *(score, *slow.interval(row, 0.2), model.baseline, *slow.contributions(full, row)),
            score - slow.total(full, row),
            sum(s == "unseen" or (s == "missing" and not f.had_missing) for s, f in statuses),
        )

    collected = scored.collect()
    assert [row.id for row in collected] == list(range(2000))
    assert [row[1:] for row in collected] == list(map(expected, rows)) * 20
    assert model.predict(model.read(collected[:9])).tolist() == list(map(slow.score, rows[:9]))


@pytest.mark.parametrize(("classes", "second"), [(("no", "yes"), "yes"), ((False, True), "true")])
def test_sets(spark, classes, second):
    model = replace(random_model(2, "logit", residuals=40), output=TwoClasses(classes))
    rows = random_rows(model, 30)
    scored = score_spark(model, frame_of(spark, model, rows), prefix="my_")
    assert scored.columns[-4:-1] == ["my_prediction", f"my_probability_{second}", "my_set"]
    assert [row[-4:-1] for row in scored.collect()] == [
        (each.prediction, each.probability, "|".join(map(str, each.prediction_set)).lower())
        for each in map(model.ledger, rows)
    ]


def test_many_classes(spark):
    model = random_model(4, "softmax", residuals=40)
    rows = random_rows(model, 30)
    scored = score_spark(model, frame_of(spark, model, rows), ledger=True, for_class="bee")
    names = ["prediction", "probability_cod", "set", "explained_class", "score"]
    assert list(map(tuple, scored.select(names).collect())) == [
        (each.prediction, each.probabilities[2], "|".join(each.prediction_set), "bee", each.score)
        for each in (model.ledger(row, for_class="bee") for row in rows)
    ]


def test_exposure_and_empty_partitions(spark):
    model = random_model(3, "log", folds=0, exposure="years")
    rows = random_rows(model, 2)
    scored = score_spark(model, frame_of(spark, model, rows)).collect()
    slow = SlowScorer(model)
    assert [row.prediction for row in scored] == [np.exp(slow.score(r)) * r["years"] for r in rows]


def test_faults_are_named_before_any_job_runs(spark):
    model = random_model(1)
    frame = frame_of(spark, model, [])
    with pytest.raises(InputError, match="lacks column 'f2'"):
        score_spark(model, frame.drop("f2"))
    with pytest.raises(InputError, match="'f2' appears 2 times"):
        score_spark(model, frame.select("*", "f2"))
    with pytest.raises(InputError, match="has a column 'lower' already"):
        score_spark(model, frame.withColumnRenamed("price", "Lower"))
    with pytest.raises(InputError, match="alpha must be"):
        score_spark(model, frame, alpha=2)


@pytest.mark.parametrize(("kind", "texts"), [("TIMESTAMP_NTZ", MOMENTS), ("TIMESTAMP", ZONED)])
def test_dates(spark, kind, texts):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    cells = ", ".join(f"({kind} '{text}')" for text in texts)
    scored = score_spark(calendar_model(), spark.sql(f"SELECT * FROM VALUES {cells} AS t(`when`)"))
    assert [row[0] for row in scored.select("prediction").collect()] == list(map(digits, texts))
