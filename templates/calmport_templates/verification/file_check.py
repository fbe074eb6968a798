"""Comparing a model, row by row, with itself as saved, read again and scored in a batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import calmport
from calmport import Ledger, Model
from calmport_templates.scorers.trial import Case, Row
from calmport_templates.verification.comparison import compare
from calmport_templates.verification.verdict import Difference


@dataclass(frozen=True)
class FileCheck:
    model: Model
    subject = "the model file"

    def differences(self, rows: list[Row]) -> list[Difference]:
        expected = [self._from_ledger(self.model.ledger(row)) for row in rows]
        return compare([Case(row, None) for row in rows], expected, self._from_batch(rows))

    def notes(self) -> list[str]:
        return []

    def _from_ledger(self, ledger: Ledger) -> dict[str, Any]:
        lines = [line.contribution for line in ledger.lines]
        total = float(np.cumsum([ledger.baseline, *lines, ledger.offset_contribution or 0.0])[-1])
        answer = {"score": total if ledger.adjustment is None else ledger.score, "lines": lines}
        if ledger.interval is not None:
            answer["interval"] = list(ledger.interval)
        if ledger.prediction_set is not None:
            answer["set"] = [label in ledger.prediction_set for label in self.model.classes or ()]
        return answer

    def _from_batch(self, rows: list[Row]) -> list[dict[str, Any]]:
        model = calmport.loads(self.model.to_json())
        batch = model.read(rows)
        columns: dict[str, Any] = {"score": model.decision_function(batch)}
        columns["lines"] = model.contributions(batch)
        if (contest := model.output.contest(columns["score"], None)) is not None:
            own = np.arange(len(batch)), ..., contest[0]
            columns = {name: values[own] for name, values in columns.items()}
        if model.calibration is not None:
            columns[model.output.uncertainty_kind] = model.predict_uncertainty(batch)
        return [
            dict(zip(columns, values, strict=True))
            for values in zip(*(column.tolist() for column in columns.values()), strict=True)
        ]
