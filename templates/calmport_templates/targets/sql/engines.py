"""Running a query in its real engine, on a scratch table. No existing database is touched."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from calmport.spec.inputs import Input
from calmport.spec.values import json_value
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.result_table import ResultTable
from calmport_templates.scorers.trial import Row, Trial
from calmport_templates.targets.sql import servers
from calmport_templates.targets.sql.dialects import DIALECTS
from calmport_templates.toolchains import ToolchainError, library

TABLE, VIEW = "calmport_probes", "calmport_answers"


@dataclass(frozen=True)
class Table:
    takes_text: dict[str, bool]  # by column
    rows: list[tuple[Any, ...]]

    def definition(self, dialect: str) -> str:
        columns = (
            f"{DIALECTS[dialect].identifier(name)} {'TEXT' if is_text else 'DOUBLE PRECISION'}"
            for name, is_text in self.takes_text.items()
        )
        return f"CREATE TABLE {TABLE} ({', '.join(columns)})"

    def arrow(self) -> Any:
        pa = library("loading rows needs pyarrow", "pyarrow")
        kinds = [pa.string() if is_text else pa.float64() for is_text in self.takes_text.values()]
        columns = map(pa.array, zip(*self.rows, strict=True), kinds, strict=True)
        return pa.table({f"c{index}": column for index, column in enumerate(columns)})


type Result = tuple[list[str], list[Sequence[Any]]]


def result_table(origin: Origin) -> ResultTable:
    options = origin.options
    return ResultTable(
        options["alpha"],
        options["ledger"],
        DIALECTS[options["dialect"]].column_name,
        options["for_class"],
    )


def run(trial: Trial) -> list[Row]:
    """The result columns for each row; kept columns are left out."""
    plan, options, source = trial.plan, trial.origin.options, trial.scorer.text
    takes_text = {column.name: _holds_text(column, trial) for column in plan.inputs}
    keep = list(takes_text) if options["keep"] is None else options["keep"]
    takes_text = dict.fromkeys(keep, True) | takes_text
    table = Table(
        takes_text, [tuple(row.get(name) for name in takes_text) for row, _ in trial.cases]
    )

    # The query runs as it is, but for the names of the user's table and view.
    source = re.sub(r"(?m)^  FROM .+ AS source\b", f"  FROM {TABLE} AS source", source)
    source, is_view = re.subn(r"(?m)^CREATE VIEW .+ AS\b", f"CREATE VIEW {VIEW} AS", source)
    statements = [source, f"SELECT * FROM {VIEW}"] if is_view else [source]
    names, results = ENGINES[options["dialect"]](table, statements)
    return [
        dict(zip(names[len(keep) :], map(json_value, result[len(keep) :]), strict=True))
        for result in results
    ]


def _holds_text(column: Input, trial: Trial) -> bool:
    if not column.is_date:
        return column.takes_text
    return any(isinstance(row.get(column.name), str) for row, _ in trial.cases)


def _fetch(cursor: Any, statements: Sequence[str]) -> Result:
    for statement in statements:
        cursor.execute(statement)
    return [column[0] for column in cursor.description], cursor.fetchall()


@contextmanager
def _reporting(engine: str, errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise ToolchainError(f"{engine} failed: {error!s:.500}") from None


def _duckdb(table: Table, statements: Sequence[str]) -> Result:
    duckdb = library("a DuckDB query needs DuckDB", "duckdb")
    with _reporting("DuckDB", duckdb.Error), duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(table.definition("duckdb"))
        connection.from_arrow(table.arrow()).insert_into(TABLE)
        return _fetch(connection, statements)


def _sqlite(table: Table, statements: Sequence[str]) -> Result:
    import sqlite3  # a Python may be built without it

    with _reporting("SQLite", sqlite3.Error), closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(table.definition("sqlite"))
        marks = ", ".join("?" * len(table.takes_text))
        connection.executemany(f"INSERT INTO {TABLE} VALUES ({marks})", table.rows)
        return _fetch(connection.cursor(), statements)


def _postgres(table: Table, statements: Sequence[str]) -> Result:
    psycopg = library("a PostgreSQL query needs a driver", "psycopg", "'psycopg[binary]'")
    # Closed without a commit, so each run starts from an empty database.
    with _reporting("PostgreSQL", psycopg.Error), closing(servers.postgres()) as connection:
        cursor = connection.execute(table.definition("postgres"))
        with cursor.copy(f"COPY {TABLE} FROM STDIN") as copy:
            for row in table.rows:
                copy.write_row(row)
        return _fetch(cursor, statements)


def _spark(table: Table, statements: Sequence[str]) -> Result:
    session = servers.spark()
    errors = library("a Spark query needs PySpark", "pyspark.errors").PySparkException
    with _reporting("Spark", errors), TemporaryDirectory(prefix="calmport-") as folder:
        path = Path(folder, "rows.parquet")
        library("loading rows needs pyarrow", "pyarrow.parquet").write_table(table.arrow(), path)
        session.read.parquet(str(path)).toDF(*table.takes_text).createOrReplaceTempView(TABLE)
        for statement in statements:
            # A lasting view may not rest on a temporary table.
            temporary = f"CREATE OR REPLACE TEMPORARY VIEW {VIEW}"
            frame = session.sql(statement.replace(f"CREATE VIEW {VIEW}", temporary))
        return frame.columns, frame.collect()


ENGINES: dict[str, Callable[[Table, Sequence[str]], Result]] = {
    "duckdb": _duckdb,
    "postgres": _postgres,
    "spark": _spark,
    "sqlite": _sqlite,
}
