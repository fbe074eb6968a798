"""The columns that `score` writes for a batch of rows."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from calmport import Model
from calmport.arrays import Array, Ints
from calmport.scoring.ledger import strongest
from calmport.scoring.results import ledger_columns, prediction_columns, pushes, rule_numbers
from calmport.spec.features import Feature
from calmport.tables.batch import Batch
from calmport.views.units import number_text
from calmport_cli.tables.cells import as_text, plain

Columns = dict[str, pa.Array]


@dataclass(frozen=True)
class Results:
    model: Model
    alpha: float | None = None
    ledger: bool = False
    reasons: int = 0
    direction: str = "up"
    for_class: str | None = None

    def columns(self, inputs: pa.Table, batch: Batch) -> Columns:
        arrays = prediction_columns(self.model, batch, self.alpha)
        if self.ledger:
            arrays |= ledger_columns(self.model, batch, self.for_class)
        columns = {name: pa.array(values) for name, values in arrays.items()}
        return columns | self._reasons(inputs, batch) if self.reasons else columns

    def _reasons(self, inputs: pa.Table, batch: Batch) -> Columns:
        model, rows = self.model, np.arange(len(batch))
        names = pa.array(model.feature_names)
        pairs = zip(model.features, batch.columns, strict=True)
        values = [
            _calendar_cells(*each) if each[0].input.is_date else plain(inputs[each[0].input.name])
            for each in pairs
        ]
        texts, numbers = rule_numbers(model, batch)
        rules = pa.array(texts, pa.string())
        contributions, rivals = pushes(model, batch, self.for_class)
        chosen = strongest(contributions, self.reasons, self.direction, model.negligible)
        columns: Columns = {} if rivals is None else {"rival_class": pa.array(rivals)}
        size = "contribution" if rivals is None else "lead"
        for rank, feature in enumerate(chosen.T, 1):
            none, rule = feature < 0, numbers[rows, feature]
            columns |= {
                f"reason_{rank}": names.take(pa.array(feature, mask=none)),
                f"reason_{rank}_value": _one_per_row(values, feature),
                f"reason_{rank}_rule": rules.take(pa.array(rule, mask=none)),
                f"reason_{rank}_{size}": pa.array(contributions[rows, feature], mask=none),
            }
        return columns


def _calendar_cells(feature: Feature, column: Array) -> pa.Array:
    """What a date's feature sees, in words."""
    if feature.levels is not None:
        return pa.array([*feature.levels, None]).take(column)
    numbers, codes = np.unique(column, return_inverse=True)
    texts = [None if x != x else number_text(feature, x) for x in numbers.tolist()]
    return pa.array(texts, pa.string()).take(codes)


def _one_per_row(columns: list[pa.Array], chosen: Ints) -> pa.Array:
    """Each row's cell from its chosen column, as text; null where the choice is -1."""
    order = np.argsort(chosen, kind="stable")
    none, *groups = np.split(order, np.searchsorted(chosen[order], np.arange(len(columns))))
    parts = [as_text(cells.take(rows)) for cells, rows in zip(columns, groups, strict=True)]
    return pa.concat_arrays([pa.nulls(len(none), pa.string()), *parts]).take(np.argsort(order))
