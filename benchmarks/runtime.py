"""The numpy runtime beside calm-additive, interpret, onnxruntime and MAPIE, and on Spark."""

import os
import pickle
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa

import calmport
from benchmarks import datasets, peers
from benchmarks.scorers import SIZES, mapie_per_row, onnx_per_row
from benchmarks.timing import best_time, duration, print_table, ratio, timed
from calmport_templates import generate

BATCH_ROWS = 100_000
CONTAINERS = {
    "pandas": lambda X: X,
    "Polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "2-D array": lambda X: X.to_numpy(),
    "mapping of arrays": lambda X: {name: X[name].to_numpy() for name in X},
    "mapping of lists": lambda X: X.to_dict("list"),
    "list of rows": lambda X: X.to_dict("records"),
}

OUR_START = "import calmport; calmport.load(path).predict_one(row)"
PEER_START = "import pickle, pandas; pickle.load(open(path, 'rb')).predict(pandas.DataFrame([row]))"
# Linux's own count, since ru_maxrss starts from the parent's.
PEAK_KIB = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def run(folder):
    warnings.simplefilter("ignore")
    bike, power = folder.complete_rows("bike"), folder.complete_rows("power")
    model = train(bike)
    batches([(bike, model), (power, train(power))])
    single_rows(model, bike)
    intervals(model, train(bike, adaptive=True), bike)
    start_up(model, bike)
    containers(model, bike)
    checks(model, bike)
    spark(model, bike)


def train(dataset, **options):
    from calmport_trainer import CALMRegressor, CVPlusRegressor

    estimator = CVPlusRegressor(CALMRegressor(random_state=0), random_state=0, **options)
    return estimator.fit(dataset.X, dataset.y).to_model()


def per_row(method, X):
    return best_time(partial(method, X), 3) / len(X)


def contest(work, peer, theirs, ours, target):
    return [work, peer, duration(theirs), duration(ours), ratio(theirs, ours), target]


def print_contests(title, rows):
    print_table(title, ["work", "peer", "peer's", "calmport", "ratio", "target"], rows)


def batches(cases):
    rows = []
    for dataset, model in cases:
        X = datasets.repeated(dataset.X_test, BATCH_ROWS)
        peer = peers.calm_additive_on(dataset)
        # Rounds of boosting change an EBM's scores, but not the work of predicting.
        ebm = peers.fit_ebm(dataset, interactions=0, max_rounds=50)
        for work, name, theirs, ours, target in [
            ("predictions", "calm-additive", peer.predict, model.predict, "5×"),
            ("contributions", "calm-additive", peer.contributions, model.contributions, "5×"),
            ("predictions", "EBM without pairs", ebm.predict, model.predict, "1×"),
            ("contributions", "EBM without pairs", ebm.eval_terms, model.contributions, "1×"),
        ]:
            times = per_row(theirs, X), per_row(ours, X)
            rows.append(contest(f"{dataset.name}, {work}", name, *times, target))
    print_contests(f"numpy, per row of a DataFrame of {BATCH_ROWS:,} rows", rows)


def single_rows(model, bike):
    rows = bike.X_test[:200].to_dict("records")

    def each(method):
        return best_time(lambda: list(map(method, rows)), 3) / len(rows)

    # The peers get their input ready-made.
    theirs = best_time(partial(peers.calm_additive_on(bike).predict, bike.X_test[:1]))
    ours = each(model.predict_one)
    table = [
        contest("prediction", "calm-additive", theirs, ours, "200×"),
        contest("prediction", "ebm2onnx on onnxruntime", onnx_per_row(bike), ours, "8×"),
        ["interval", "", "", duration(each(model.interval_one)), "", ""],
        ["ledger with its interval", "", "", duration(each(model.ledger)), "", ""],
    ]
    print_contests("One row of bike from a mapping", table)


def intervals(model, adaptive, bike):
    X = datasets.repeated(bike.X_test, BATCH_ROWS)
    plain, scaled = per_row(model.predict_interval, X), per_row(adaptive.predict_interval, X)
    mapie = mapie_per_row(bike)
    rows = [
        contest("plain", "MAPIE", mapie, plain, "100×"),
        contest("adaptive", "calmport, plain", plain, scaled, "0.5×"),
    ]
    print_contests(f"numpy intervals on bike, per row, with {len(bike.X):,} residuals", rows)
    X = datasets.repeated(bike.X_test, 1_000_000)
    tracemalloc.start()
    bounds = adaptive.predict_interval(X)
    extra = tracemalloc.get_traced_memory()[1] - bounds.nbytes
    tracemalloc.stop()
    print(f"\nA million adaptive intervals take {extra / 1e6:.0f} MB beyond input and output.")


def start_up(model, bike):
    (row,) = bike.X_test[:1].to_dict("records")
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "model.json"), Path(scratch, "peer.pickle")
        model.save(ours)
        theirs.write_bytes(pickle.dumps(peers.calm_additive_on(bike)))
        # Both sides run from cached bytecode, as installed packages do.
        settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": scratch}

        def measure(program, path, repeats):
            source = f"path, row = {str(path)!r}, {row!r}\n{program}\n{PEAK_KIB}"
            command = [sys.executable, "-W", "ignore", "-c", source]
            launch = partial(subprocess.check_output, command, env=settings)
            peaks, seconds = zip(*(timed(launch) for _ in range(repeats)), strict=True)
            return min(seconds), int(peaks[-1]) * 1024 / 1e6

        our_time, our_peak = measure(OUR_START, ours, 8)
        their_time, their_peak = measure(PEER_START, theirs, 3)
    peer = "calm-additive's pickle"
    memory = [f"{their_peak:.0f} MB", f"{our_peak:.0f} MB", ratio(their_peak, our_peak)]
    rows = [contest("time", peer, their_time, our_time, "15×"), ["memory", peer, *memory, "7×"]]
    print_contests("A new process to its first prediction, on bike", rows)


def containers(model, bike):
    frames = [datasets.repeated(bike.X_test, size) for size in SIZES]

    def fastest(method, X, size):
        return duration(
            min(timed(partial(method, X))[1] for _ in range(2 + 200_000 // (size + 999)))
        )

    rows = [
        [name, *(fastest(model.predict, convert(X), len(X)) for X in frames)]
        for name, convert in CONTAINERS.items()
    ]
    rows.append(
        ["pandas, intervals", *(fastest(model.predict_interval, X, len(X)) for X in frames)]
    )
    print_table("Predicting a whole batch of bike", ["rows", *(f"{n:,}" for n in SIZES)], rows)


def checks(model, bike):
    X, y = (datasets.repeated(each, BATCH_ROWS) for each in (bike.X_test, bike.y_test))
    calls = {
        "load": partial(calmport.loads, model.to_json()),
        "audit": partial(calmport.audit, model),
        f"evaluate {BATCH_ROWS:,} rows by hour": partial(calmport.evaluate, model, X, y, by="hr"),
    }
    rows = [[name, duration(best_time(call, 2))] for name, call in calls.items()]
    print_table("Loading and checking the bike model", ["work", "time"], rows)


def spark(model, bike):
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    frame = session.createDataFrame(pa.Table.from_pandas(datasets.repeated(bike.X_test, 20_000)))
    frame = frame.repartition(2).cache()
    frame.createOrReplaceTempView("bike")
    query = generate(model, "sql", dialect="spark", table="bike")
    routes = {
        "score_spark": lambda: calmport.score_spark(model, frame),
        "the Spark SQL export": lambda: session.sql(query),
    }
    n_rows, rows = frame.count(), []
    for name, scored in routes.items():

        def job(scored=scored):
            return scored().selectExpr("sum(prediction)", "sum(upper - lower)").collect()

        rows.append([name, *(duration(timed(job)[1]) for _ in range(2))])
    title = f"Predictions and intervals for {n_rows:,} rows on local Spark"
    print_table(title, ["route", "first job", "second job"], rows)
    session.stop()
