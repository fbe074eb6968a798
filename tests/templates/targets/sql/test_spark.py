import pytest

from calmport import InputError
from calmport_templates import generate
from calmport_templates.targets.sql import engines
from calmport_templates.toolchains import ToolchainError
from tests.calendars import MOMENTS, ZONED, calendar_model, digits
from tests.random_models import random_model
from tests.templates.parity.cases import (
    EDGES,
    NUMBERS,
    NUMERALS,
    ORDINARY,
    SHAPES,
    edge_model,
    trained,
)
from tests.templates.parity.tools import answers, needing_tools, prove

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


@pytest.mark.parametrize(
    "shape",
    [
        "dates",
        "offset of a class",
        "adaptive median",
        "shared inputs",
        "pooled sets",
        "awkward text",
        "limits of counts",
    ],
)
def test_every_shape_of_model(shape, tmp_path):
    prove(SHAPES[shape](), "spark", tmp_path, alpha=0.3)


def test_many_classes(tmp_path):
    prove(SHAPES["many, pooled"](), "spark", tmp_path, alpha=0.3)


def test_a_trained_model_as_a_view(tmp_path):
    prove(trained("regressor")[0].to_model(), "spark", tmp_path, name="scored", keep=["id"])


def test_edges_of_cuts_rules_and_levels():
    results = answers(edge_model(), "spark", [{**ORDINARY, **change} for change, _ in EDGES])
    assert [each["prediction"] for each in results] == [expected for _, expected in EDGES]


def test_text_in_a_numeric_column_is_an_error():
    query = generate(random_model(0, n_features=1), "sql", dialect="spark", table=engines.TABLE)
    table = engines.Table({"f0": True}, [("many",)])
    with pytest.raises(ToolchainError, match="f0 is numeric"), needing_tools():
        engines.ENGINES["spark"](table, [query])


def test_a_name_cannot_become_a_variable():
    with pytest.raises(InputError, match="would expand the variable"):
        generate(random_model(0, names=["${env:HOME}"]), "sql", dialect="spark")


@pytest.mark.parametrize("kind", ["DOUBLE", "DECIMAL(12, 2)"])
def test_numbers_match_text_levels_as_in_the_runtime(kind):
    view = f"CREATE TEMPORARY VIEW data AS SELECT CAST(x AS {kind}) AS code FROM {engines.TABLE}"
    query = generate(NUMERALS, "sql", dialect="spark", keep=[])
    table = engines.Table({"x": False}, [(number,) for number in NUMBERS])
    with needing_tools():
        rows = engines.ENGINES["spark"](table, [view, query])[1]
    assert [row[0] for row in rows] == [0, 1, 2, 3, 4, 6, 7]


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP_NTZ", "TIMESTAMP"])
def test_dates_do_not_depend_on_the_sessions_zone(kind):
    texts = {"DATE": [x[:10] for x in MOMENTS], "TIMESTAMP_NTZ": MOMENTS}.get(kind, ZONED)
    cells = ", ".join(f"({kind} '{text}')" for text in texts)
    view = f"CREATE TEMPORARY VIEW data AS SELECT * FROM VALUES {cells}, (NULL) AS t(`when`)"
    query = generate(calendar_model(), "sql", dialect="spark", keep=[])
    statements = ["SET TIME ZONE 'America/New_York'", view, query]
    with needing_tools():
        rows = engines.ENGINES["spark"](engines.Table({"x": False}, [(0.0,)]), statements)[1]
    assert [row[0] for row in rows] == [*map(digits, texts), -5]


def test_an_impossible_date_is_an_error():
    with pytest.raises(ToolchainError, match="when must be a date"):
        answers(calendar_model(), "spark", [{"when": "1900-02-29"}])
