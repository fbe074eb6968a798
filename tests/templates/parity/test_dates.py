"""One rule for dates in every scorer, whatever the zone of the machine or the session."""

import runpy
import sqlite3
from contextlib import closing
from datetime import datetime

import duckdb
import pytest

from calmport_templates import compile_native, generate
from calmport_templates.targets.sql import servers
from calmport_templates.toolchains import find, run
from tests.calendars import IMPOSSIBLE, MOMENTS, ZONED, calendar_model, digits
from tests.templates.parity.tools import LANGUAGES, SCORERS, answers, exported, needing_tools

MODEL = calendar_model()
DAYS = [text[:10] for text in MOMENTS]
NATIVE = [*DAYS, *MOMENTS, *ZONED]


@pytest.fixture(autouse=True)
def far_from_greenwich(monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")


@pytest.mark.parametrize("scorer", SCORERS)
def test_iso_text(scorer):
    texts = [*NATIVE, "1969-07-20 20:17Z", "2024-02-29T23:30-0130", "2024-02-29 01:00:00.5+02"]
    results = answers(MODEL, scorer, [{"when": text} for text in [*texts, None]])
    assert [each["prediction"] for each in results] == [*map(digits, texts), -5]


@pytest.mark.parametrize("scorer", LANGUAGES)
def test_impossible_dates_are_refused(scorer):
    cells = [*IMPOSSIBLE, 1e12, -float("inf")]
    assert answers(MODEL, scorer, [{"when": cell} for cell in cells]) == ["refused"] * len(cells)


@pytest.mark.filterwarnings("ignore:'when' has a value")
def test_python_types(tmp_path):
    scorer = runpy.run_path(exported(MODEL, "python", tmp_path))
    cells = [
        datetime.fromisoformat(x).date() if x in DAYS else datetime.fromisoformat(x) for x in NATIVE
    ]
    assert [scorer["predict"]({"when": cell}) for cell in cells] == list(map(digits, NATIVE))


def test_javascript_types(tmp_path):
    instants = [text if text in ZONED else f"{text}Z" for text in [*MOMENTS, *ZONED]]
    program = f"""import {{ predict }} from "{exported(MODEL, "javascript", tmp_path).as_uri()}";
    const show = (when) => console.log(predict({{ when }}));
    {instants}.forEach((text) => show(new Date(text)));
    {instants}.forEach((text) => show(globalThis.Temporal?.Instant.from(text) ?? text));
    {DAYS}.forEach((text) => show(globalThis.Temporal?.PlainDate.from(text) ?? text));"""
    with needing_tools():
        printed = run([find("it needs Node.js", "node"), "--input-type=module", "-e", program])
    assert list(map(float, printed.split())) == list(map(digits, [*instants, *instants, *DAYS]))


def test_java_types(tmp_path):
    kinds = {"LocalDate": DAYS, "LocalDateTime": MOMENTS, "OffsetDateTime": ZONED}
    cells = [f'java.time.{kind}.parse("{text}")' for kind, texts in kinds.items() for text in texts]
    cells += [
        f'java.util.Date.from(java.time.OffsetDateTime.parse("{x}").toInstant())' for x in ZONED
    ]
    (tmp_path / "Main.java").write_text(
        "class Main { public static void main(String[] arguments) {"
        f"for (Object cell : new Object[] {{{', '.join(cells)}}})"
        'System.out.println(Model.predict(java.util.Map.of("when", cell))); } }'
    )
    with needing_tools():
        sources = [exported(MODEL, "java", tmp_path), tmp_path / "Main.java"]
        run([find("it needs a JDK", "javac"), *sources])
        printed = run([find("it needs a JDK", "java"), "-cp", tmp_path, "Main"])
    assert list(map(float, printed.split())) == list(map(digits, [*NATIVE, *ZONED]))


@pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")
def test_a_native_model(tmp_path, monkeypatch):
    monkeypatch.setenv("CALMPORT_CACHE", str(tmp_path))
    with needing_tools():
        found = compile_native(MODEL).predict({"when": [*NATIVE, None]})
    assert found.tolist() == [*map(digits, NATIVE), -5]


@pytest.fixture(params=["duckdb", "postgres", "sqlite"])
def predict(request):
    """From SQL expressions to their predictions, in a session with awkward settings."""
    connect = {"duckdb": duckdb.connect, "sqlite": lambda: sqlite3.connect(":memory:")}
    with needing_tools(), closing(connect.get(request.param, servers.postgres)()) as connection:
        if request.param != "sqlite":
            connection.execute("SET TimeZone = 'Europe/Amsterdam'")
        if request.param == "postgres":
            connection.commit()
            connection.autocommit = True
            connection.execute("SET DateStyle = 'German'")
        query = generate(MODEL, "sql", dialect=request.param, keep=["n"])

        def predictions(cells):
            rows = " UNION ALL ".join(
                f'SELECT {n} AS n, {x} AS "when"' for n, x in enumerate(cells)
            )
            connection.execute(f"CREATE TEMP TABLE data AS {rows}")
            try:
                return [row[1] for row in sorted(connection.execute(query).fetchall())]
            finally:
                connection.execute("DROP TABLE data")

        predictions.engine = request.param
        yield predictions


def test_sql_types(predict):
    kinds = {"DATE": DAYS, "TIMESTAMP": MOMENTS, "TIMESTAMPTZ": [*ZONED, "1890-01-01T23:59:50Z"]}
    for kind, texts in kinds.items() if predict.engine != "sqlite" else ():
        assert predict([f"{kind} '{x}'" for x in texts] + ["NULL"]) == [*map(digits, texts), -5]
    assert predict([-1, 951868799]) == [digits("1969-12-31T23:59"), digits("2000-02-29T23:59")]


def test_a_query_refuses_an_impossible_date(predict):
    for cell in [*(f"'{text}'" for text in IMPOSSIBLE), 1e12]:
        with pytest.raises(Exception, match="when must be a date of the years"):
            predict([cell])
