"""Scoring a Spark DataFrame. Executors need this package and Spark's Arrow support alone."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from calmport.arrays import Array
from calmport.errors import InputError
from calmport.scoring.predictor import Predictor
from calmport.scoring.results import ledger_columns, prediction_columns
from calmport.spec.values import Label
from calmport.tables.batch import Batch, positions_of

if TYPE_CHECKING:
    import pyspark.sql

# Spark evaluates the annotations of the functions that it is given, but an alias stays lazy.
type DataFrame = pyspark.sql.DataFrame
type SharedModel = pyspark.Broadcast[Predictor]

_SPARK_TYPES = {"f": "double", "i": "long", "b": "boolean", "U": "string", "O": "string"}


def score_spark(
    model: Predictor,
    frame: DataFrame,
    *,
    alpha: float | None = None,
    ledger: bool = False,
    for_class: Label | None = None,
    prefix: str = "",
) -> DataFrame:
    """The frame with the columns of `calmport score` added, each name after `prefix`.

    A last column, `unfamiliar`, counts the row's unseen levels, its far-out numbers and its missing
    values in columns that had none in training. Absent and clashing columns are reported here;
    faulty cells only when Spark runs the job.
    """
    from pyspark.sql.types import StructType

    if for_class is not None and not ledger:
        raise InputError("for_class chooses the class of a ledger, so it needs ledger=True")
    inputs, outputs = frame.columns, partial(_outputs, alpha, ledger, for_class)
    positions = positions_of(model.input_names, inputs)
    no_rows = outputs(model, model.read([]))
    added = {prefix + name: _SPARK_TYPES[values.dtype.kind] for name, values in no_rows.items()}
    taken = {name.lower() for name in inputs}  # Spark ignores case in names
    if clash := next((name for name in added if name.lower() in taken), None):
        raise InputError(f"the frame has a column {clash!r} already; pass a prefix")
    # Names go by position in between, since Spark would parse dots and backticks in them.
    plain = frame.toDF(*(f"_{index}" for index in range(len(inputs))))
    schema = StructType(list(plain.schema.fields))
    for kind in added.values():
        schema.add(f"_{len(schema)}", kind)
    # As a plain Predictor, since executors may lack the package of a model's own class.
    shared = frame.sparkSession.sparkContext.broadcast(Predictor.of(model))
    score = partial(_score_partition, shared, positions, outputs)
    return plain.mapInArrow(score, schema).toDF(*inputs, *added)


def _score_partition(
    shared: SharedModel,
    positions: list[int],
    outputs: Callable[[Predictor, Batch], dict[str, Array]],
    tables: Iterator[Any],
) -> Iterator[Any]:
    model = shared.value
    for table in tables:
        batch = model.read(dict(zip(model.input_names, map(table.column, positions), strict=True)))
        columns = [*table.columns, *outputs(model, batch).values()]
        yield table.from_arrays(columns, names=[f"_{index}" for index in range(len(columns))])


def _outputs(
    alpha: float | None, ledger: bool, for_class: Label | None, model: Predictor, batch: Batch
) -> dict[str, Array]:
    columns = prediction_columns(model, batch, alpha)
    if ledger:
        columns |= ledger_columns(model, batch, for_class)
    return columns | {"unfamiliar": batch.unfamiliar_per_row()}
