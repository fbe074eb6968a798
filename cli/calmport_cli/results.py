"""The columns that `score` writes for a batch of rows."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from calmport import Model
from calmport.additive import Floats, Ints
from calmport.batch import Batch
from calmport.ledger import strongest
from calmport.links import probability
from calmport_cli.tables.cells import as_text, plain, spell

Columns = dict[str, pa.Array]


@dataclass(frozen=True)
class Results:
    model: Model
    alpha: float | None = None
    ledger: bool = False
    reasons: int = 0
    direction: str = "up"

    def columns(self, inputs: pa.Table, batch: Batch) -> Columns:
        columns = self._regression(batch) if self.model.classes is None else self._classes(batch)
        if self.ledger or self.reasons:
            contributions = self.model.contributions(batch)
            if self.ledger:
                columns |= self._ledger(batch, contributions)
            if self.reasons:
                columns |= self._reasons(inputs, batch, contributions)
        return columns

    def _regression(self, batch: Batch) -> Columns:
        columns = {"prediction": pa.array(self.model.predict(batch))}
        if self.model.calibration is not None:
            lower, upper = self.model.predict_interval(batch, self.alpha).T
            columns |= {"lower": pa.array(lower), "upper": pa.array(upper)}
        return columns

    def _classes(self, batch: Batch) -> Columns:
        labels = list(self.model.classes or ())
        first, second = (str(spell(label)) for label in labels)
        scores = self.model.decision_function(batch)
        columns = {
            "prediction": pa.array(labels).take((scores > 0).astype(np.int8)),
            f"probability_{second}": pa.array(probability(scores)),
        }
        if self.model.calibration is not None:
            sets = pa.array(["", first, second, f"{first}|{second}"])
            columns["set"] = sets.take(self.model.predict_set(batch, self.alpha) @ np.array([1, 2]))
        return columns

    def _ledger(self, batch: Batch, contributions: Floats) -> Columns:
        model = self.model
        total = np.full(len(batch), model.baseline)
        columns = {"baseline": pa.array(total)}
        for name, values in zip(model.feature_names, contributions.T, strict=True):
            columns[f"contribution_{name}"] = pa.array(values)
            total = total + values
        if model.calibration is not None and model.calibration.aggregate != "full":
            full, total = total, model.decision_function(batch)
            columns["adjustment"] = pa.array(total - full)
        if model.link != "identity":
            columns["score"] = pa.array(total)
        return columns

    def _reasons(self, inputs: pa.Table, batch: Batch, contributions: Floats) -> Columns:
        model, rows = self.model, np.arange(len(batch))
        names = pa.array(model.feature_names)
        values = [plain(inputs[name]) for name in model.feature_names]
        rules = pa.array([rule for rules in model.rules for rule in rules], pa.string())
        first_rules = np.cumsum([0, *map(len, model.rules)])
        regions = model.regions(batch)
        columns: Columns = {}
        for rank, feature in enumerate(strongest(contributions, self.reasons, self.direction).T, 1):
            none = feature < 0
            rule = first_rules[feature] + regions[rows, feature]
            columns |= {
                f"reason_{rank}": names.take(pa.array(feature, mask=none)),
                f"reason_{rank}_value": _one_per_row(values, feature),
                f"reason_{rank}_rule": rules.take(pa.array(rule, mask=none)),
                f"reason_{rank}_contribution": pa.array(contributions[rows, feature], mask=none),
            }
        return columns


def _one_per_row(columns: list[pa.Array], chosen: Ints) -> pa.Array:
    """Each row's cell from its chosen column, as text; null where the choice is -1."""
    order = np.argsort(chosen, kind="stable")
    none, *groups = np.split(order, np.searchsorted(chosen[order], np.arange(len(columns))))
    parts = [as_text(cells.take(rows)) for cells, rows in zip(columns, groups, strict=True)]
    return pa.concat_arrays([pa.nulls(len(none), pa.string()), *parts]).take(np.argsort(order))
