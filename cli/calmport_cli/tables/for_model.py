"""A data file's cells as the kinds that a model takes."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from calmport import InputError, Model
from calmport_cli.tables import Layout


@dataclass(frozen=True)
class Rows:
    X: pl.DataFrame  # the features and the exposure, under the model's names
    y: Any = None  # (rows,) numbers, or the model's class labels


def read_rows(path: str, model: Model, layout: Layout, *, labelled: bool = False) -> Rows:
    """All rows. With `labelled`, the target is read too, and rows without one are left out."""
    table = pl.read_csv(path, infer_schema_length=None)
    X = table.select(model.feature_names + ([model.exposure] if model.exposure else []))
    return Rows(X, table[model.training.target].to_numpy() if labelled else None)


def read_row(path: str, model: Model, layout: Layout, number: int) -> dict[str, Any]:
    """One row as a mapping. The first row under the header is number 1."""
    X = read_rows(path, model, layout).X
    if not 1 <= number <= len(X):
        raise InputError(f"there is no row {number}: {path} has {len(X)} rows")
    return X.row(number - 1, named=True)
