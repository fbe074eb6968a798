from contextlib import closing
from dataclasses import replace

import pytest

from calmport import InputError
from calmport.spec.regression import Rate
from calmport_templates import generate
from calmport_templates.targets.sql import engines, servers
from calmport_templates.toolchains import ToolchainError, library
from tests.random_models import plain_feature, random_model
from tests.templates.parity.cases import NUMBERS, NUMERALS, by_hand, curve, term
from tests.templates.parity.tools import ENGINES, needing_tools, prove

MODEL = by_hand(
    [plain_feature("x"), plain_feature("flag", (0.0, 1.0)), plain_feature("code", ("7", "b", "B"))],
    [
        term([1], curve(1, 2, 3)),
        term([], curve(10, 20, 30, 40)),
        term([], curve(0, 100, 200, 3, 4)),
    ],
)


def scored(dialect, columns, values, model=MODEL, **options):
    """The query's names and rows, on a table of the user's own types."""
    statements = [f"CREATE TABLE data ({columns})", f"INSERT INTO data VALUES {values}"]
    statements.append(generate(model, "sql", dialect=dialect, **options))
    with needing_tools():
        return engines.ENGINES[dialect](engines.Table({"a": False}, [(0.0,)]), statements)


@pytest.mark.parametrize("dialect", ENGINES)
@pytest.mark.parametrize(
    ("columns", "values"),
    [
        ("x INTEGER, flag BOOLEAN, code INTEGER", "(1, TRUE, 7)"),
        ("x DECIMAL(9, 2), flag SMALLINT, code VARCHAR(3)", "(1.00, 1, ' 7')"),
        ("code TEXT, other TEXT, flag DECIMAL(3, 1), x TEXT", "('7', 'extra', 1.0, '1.0')"),
    ],
)
def test_columns_of_any_type_and_order(dialect, columns, values):
    assert scored(dialect, columns, values, keep=[]) == (["prediction", "unseen"], [(22, None)])


@pytest.mark.parametrize("dialect", ENGINES)
@pytest.mark.parametrize("kind", ["DOUBLE PRECISION", "REAL", "DECIMAL(12, 2)"])
def test_numbers_match_text_levels_as_in_the_runtime(dialect, kind):
    values = ", ".join(f"({'NULL' if number is None else number})" for number in NUMBERS)
    rows = scored(dialect, f"code {kind}", values, NUMERALS, keep=[])[1]
    assert [row[0] for row in rows] == [0, 1, 2, 3, 4, 6, 7]


@pytest.mark.parametrize("dialect", ENGINES)
def test_text_that_spells_a_number_stays_text(dialect):
    rows = scored(dialect, "code TEXT", "('7.0'), ('7.00'), ('NaN')", NUMERALS, keep=[])[1]
    assert [row[0] for row in rows] == [5, 7, 7]


@pytest.mark.parametrize("levels", [[f"Town {n}" for n in range(300)], [n / 7 for n in range(300)]])
def test_many_levels_in_sqlite(levels, tmp_path):
    model = by_hand([plain_feature("town", tuple(levels))], [term([], curve(*range(302)))])
    prove(model, "sqlite", tmp_path, name="scored")


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_a_columns_collation_does_not_merge_levels(dialect):
    columns = "x REAL, flag REAL, code TEXT COLLATE NOCASE"
    rows = scored(dialect, columns, "(0, 0, 'b'), (0, 0, 'B')", keep=[])[1]
    assert rows == [(111, None), (211, None)]


@pytest.mark.parametrize("dialect", ENGINES)
@pytest.mark.parametrize(
    ("columns", "values", "message"),
    [
        ("flag REAL, code TEXT", "(1, '7')", r'source\.x|"x"'),
        ("x TEXT, flag REAL, code TEXT", "('1 or 2', 1, '7')", "1 or 2|x is numeric"),
        ("x TEXT, flag REAL, code TEXT", "('', 1, '7')", "''|\"\"|x is numeric"),
    ],
)
def test_an_absent_column_or_text_for_a_number_is_an_error(dialect, columns, values, message):
    with pytest.raises(ToolchainError, match=message):
        scored(dialect, columns, values)


@pytest.mark.parametrize("dialect", ENGINES)
def test_no_name_of_the_users_is_confused_with_the_querys(dialect):
    names = ["prediction", "x2", "score", "term1"]
    model = by_hand(map(plain_feature, names), [term([1], curve(0, 10**i, 0)) for i in range(4)])
    result = scored(dialect, ", ".join(f"{x} INTEGER" for x in names), "(1, 0, 1, 1)", model)
    assert result == (
        ["input_prediction", *names[1:], "prediction", "unseen"],
        [(1, 0, 1, 1, 1101, None)],
    )


@pytest.mark.parametrize("dialect", ENGINES)
def test_a_view_with_kept_columns(dialect, tmp_path):
    options = {"name": "shop.scored", "table": 'shop.o"rders', "keep": ["id", "f0"]}
    prove(random_model(1, n_features=23, folds=2, depth=1), dialect, tmp_path, **options)


def test_a_filter_on_a_view_reaches_the_index_in_postgres():
    query = generate(
        random_model(1, n_features=1), "sql", dialect="postgres", keep=["id"], name="v"
    )
    with needing_tools(), closing(servers.postgres()) as connection:
        connection.execute("CREATE TABLE data (id integer PRIMARY KEY, f0 float8)")
        connection.execute(query)
        assert "data_pkey" in str(
            connection.execute("EXPLAIN SELECT * FROM v WHERE id = 5").fetchall()
        )


def test_duckdb_across_its_vectors_and_threads():
    model = random_model(3, n_features=1, residuals=300, adaptive=True)
    with needing_tools(), library("this needs DuckDB", "duckdb").connect() as connection:
        connection.execute("CREATE TABLE data AS SELECT 8 * sin(range) AS f0 FROM range(130000)")
        result = connection.execute(generate(model, "sql", dialect="duckdb")).fetchnumpy()
    lower, upper = model.predict_interval({"f0": result["f0"]}).T
    assert (result["lower"] == lower).all()
    assert (result["upper"] == upper).all()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (MODEL, {"dialect": "oracle"}, "needs a dialect"),
        (MODEL, {"alpha": 0.1}, "this one has none"),
        (MODEL, {"table": "a..b"}, "not the name of a table"),
        (MODEL, {"keep": [f"c{index}" for index in range(2000)]}, "allows 2,000 columns"),
        (random_model(0), {"alpha": 1.5}, "between 0 and 1"),
        (random_model(0, folds=21, n_features=1), {}, "at most 20 folds"),
        (random_model(0, names=["age", "Age"]), {}, "cannot tell the columns 'age' and 'Age'"),
        (random_model(0, names=[""]), {}, "cannot have a column called ''"),
        (random_model(0, names=["x" * 63 + end for end in "ab"]), {"dialect": "postgres"}, "apart"),
        (replace(MODEL, output=Rate.per("X")), {}, "apart"),
    ],
)
def test_what_an_engine_cannot_do_is_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        generate(model, "sql", **{"dialect": "sqlite", **options})
