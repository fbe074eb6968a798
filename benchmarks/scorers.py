"""Generated scorers and native code beside calm-additive, MAPIE and onnxruntime, on bike."""

import json
import runpy
import sqlite3
import tempfile
from contextlib import closing
from importlib.util import find_spec
from math import nan
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import datasets, peers
from benchmarks.timing import best_time, duration, print_table, ratio, timed
from calmport_templates import compile_native, export, generate
from calmport_templates.targets.c.compiler import c_compiler
from calmport_templates.targets.sql import servers
from calmport_templates.targets.sql.engines import TABLE, Table
from calmport_templates.toolchains import run as execute

SIZES = [1, 10, 100, 10_000, 1_000_000]
LOOPS = Path(__file__).parent / "loops"


def run(folder):
    from calmport_trainer import CALMRegressor, CVPlusRegressor

    bike = folder.complete_rows("bike")
    fitted = CVPlusRegressor(CALMRegressor(random_state=0), random_state=0).fit(bike.X, bike.y)
    measure(fitted.to_model(), bike)


def measure(model, bike):
    with tempfile.TemporaryDirectory() as scratch:
        with mock.patch.dict("os.environ", CALMPORT_CACHE=scratch):
            native, building = timed(lambda: compile_native(model))
        loads = {"native, first build": building}
        mapie = mapie_per_row(bike)
        batches(native, bike, mapie)
        growth(model, native, bike)
        loads |= single_rows(model, bike, Path(scratch))
        loads |= queries(model, bike, mapie)
    rows = [[name, duration(seconds)] for name, seconds in loads.items()]
    print_table("Compiling and loading (target: under 3 s)", ["scorer", "time"], rows)


def mapie_per_row(bike):
    from mapie.regression import CrossConformalRegressor
    from sklearn.linear_model import LinearRegression

    peer = CrossConformalRegressor(LinearRegression(), method="plus", cv=5, random_state=0)
    peer.fit_conformalize(bike.X.to_numpy(float), bike.y.to_numpy())
    rows = bike.X_test.to_numpy(float)[:1000]
    return best_time(lambda: peer.predict_interval(rows), 3) / len(rows)


def batches(native, bike, mapie):
    peer = peers.calm_additive_on(bike)
    X = datasets.repeated(bike.X_test, 1_000_000)

    def per_row(method):
        return best_time(lambda: method(X), 3) / len(X)

    contests = [
        ("predictions", "calm-additive", per_row(peer.predict), native.predict, 25),
        ("contributions", "calm-additive", per_row(peer.contributions), native.contributions, 25),
        ("intervals", "MAPIE", mapie, native.predict_interval, 500),
    ]
    rows = []
    for work, name, theirs, method, target in contests:
        ours = per_row(method)
        rows.append(
            [work, name, duration(theirs), duration(ours), ratio(theirs, ours), f"{target}×"]
        )
    header = ["work", "peer", "peer's", "native", "ratio", "target"]
    print_table("Native code, per row of a million-row DataFrame", header, rows)


def growth(model, native, bike):
    rows = []
    for size in SIZES:
        X = datasets.repeated(bike.X_test, size)
        methods = [model.predict, native.predict, model.predict_interval, native.predict_interval]
        times = [best_time(lambda method=method, X=X: method(X), 2) for method in methods]
        times.insert(2, duckdb_time(model, X, "sum(prediction)"))
        times.append(duckdb_time(model, X, "sum(upper - lower)"))
        rows.append([f"{size:,}", *map(duration, times)])
    ways = ["numpy", "native", "DuckDB"]
    header = ["rows", *(f"{work}, {way}" for work in ("predict", "intervals") for way in ways)]
    print_table("A whole batch from a DataFrame", header, rows)


def duckdb_time(model, X, columns):
    query = generate(model, "sql", dialect="duckdb")
    with quiet_duckdb() as connection:
        connection.register("data", X)
        return timed(lambda: connection.execute(f"SELECT {columns} FROM ({query})").fetchall())[1]


def onnx_per_row(bike):
    """An EBM without pairs, which is the least work that onnxruntime could be given."""
    if find_spec("onnxruntime") is None:  # it has no build for some Pythons
        return nan
    import ebm2onnx
    import onnxruntime

    X = bike.X.astype(float)
    ebm = peers.fit_ebm(
        datasets.Dataset(bike.name, X, bike.y, X, bike.y, False), interactions=0, max_rounds=200
    )
    graph = ebm2onnx.to_onnx(ebm, ebm2onnx.get_dtype_from_pandas(X))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    feed = {name: X[name].to_numpy()[:1] for name in X}
    return best_time(lambda: session.run(None, feed))


def single_rows(model, bike, scratch):
    """Each loop scores the held-out rows in turn, by name, and reports seconds per row."""
    table = bike.X_test.astype(float)
    table.to_csv(scratch / "rows.txt", sep=" ", index=False)
    results = {
        "Python": python_loop(model, json.loads(bike.X_test.to_json(orient="records")), scratch),
        "JavaScript": javascript_loop(model, scratch),
        "C": c_loop(model, scratch),
        "Java": java_loop(model, scratch),
    }
    onnx = onnx_per_row(bike)
    rows = [
        [name, duration(predict), ratio(onnx, predict), duration(interval)]
        for name, (_, predict, interval) in results.items()
    ]
    title = f"One row (onnxruntime with ebm2onnx predicts in {duration(onnx)}; target: 5×)"
    print_table(title, ["scorer", "prediction", "ratio", "interval"], rows)
    return {name: result[0] for name, result in results.items()}


def python_loop(model, rows, scratch):
    [path] = export(model, "python", scratch / "model.py")
    scorer, loading = timed(lambda: runpy.run_path(str(path)))
    methods = scorer["predict"], scorer["predict_interval"]
    return loading, *(best_time(lambda f=f: list(map(f, rows)), 3) / len(rows) for f in methods)


def javascript_loop(model, scratch):
    path = export(model, "javascript", scratch / "model.mjs")[0]
    loading = timed(lambda: execute(["node", path]))[1]
    return loading, *numbers(["node", LOOPS / "loop.mjs", path.as_uri()], scratch)


def c_loop(model, scratch):
    export(model, "c", scratch / "model.c")
    compiler = [*c_compiler(), "-O2"]
    loading = timed(lambda: execute([*compiler, "-c", "model.c"], cwd=scratch))[1]
    execute([*compiler, "-I.", LOOPS / "loop.c", "model.o", "-o", "loop", "-lm"], cwd=scratch)
    return loading, *numbers([scratch / "loop"], scratch)


def java_loop(model, scratch):
    export(model, "java", scratch / "Model.java")
    compiling = timed(lambda: execute(["javac", "Model.java"], cwd=scratch))[1]
    execute(["javac", "-cp", ".", "-d", ".", LOOPS / "Loop.java"], cwd=scratch)
    loading, *times = numbers(["java", "-cp", ".", "Loop"], scratch)
    return compiling + loading, *times


def numbers(command, scratch):
    return [float(word) for word in execute(command, cwd=scratch).split()]


def quiet_duckdb():
    import duckdb

    return duckdb.connect().execute("SET enable_progress_bar = false")


def queries(model, bike, mapie):
    engines = {
        "duckdb": (quiet_duckdb, 100_000),
        "postgres": (servers.postgres, 10_000),
        "sqlite": (lambda: sqlite3.connect(":memory:"), 5_000),
    }
    rows, loads = [], {}
    for dialect, (connect, size) in engines.items():
        with closing(connect()) as connection:
            loads[dialect], predict, interval = query_times(model, bike, dialect, connection, size)
        rows.append([dialect, duration(predict), duration(interval), ratio(mapie, interval)])
    title = f"SQL, per row (MAPIE's intervals take {duration(mapie)}; target for DuckDB: 10×)"
    print_table(title, ["engine", "prediction", "interval", "ratio"], rows)
    return loads


def query_times(model, bike, dialect, connection, size):
    """Seconds to the first row, and then per row, with planning counted."""
    values = datasets.repeated(bike.X_test, size).to_numpy(float)
    table = Table(dict.fromkeys(model.feature_names, False), [])
    connection.execute(table.definition(dialect))
    query = generate(model, "sql", dialect=dialect, table=TABLE)

    def insert(part):
        tuples = ", ".join(f"({', '.join(map(repr, row))})" for row in part.tolist())
        connection.execute(f"INSERT INTO {TABLE} VALUES {tuples}")

    def seconds(columns):
        statement = f"SELECT {columns} FROM ({query}) AS scored"
        return min(timed(lambda: connection.execute(statement).fetchall())[1] for _ in range(2))

    insert(values[:1])
    loading = timed(lambda: connection.execute(query).fetchall())[1]
    for part in np.array_split(values[1:], 10):
        insert(part)
    return loading, seconds("sum(prediction)") / size, seconds("sum(upper - lower)") / size
