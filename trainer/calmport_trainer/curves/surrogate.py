"""No refit on the labels: the teacher's regional curves, frozen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.task import Curves, CurveTask
from calmport_trainer.teacher.matrix import FilledRows, matrix_of
from calmport_trainer.teacher.model import Teacher

_MAX_ROWS = 20_000  # ample for one height per region


@dataclass(frozen=True, eq=False)
class SurrogateFitter:
    """`curve_fitter="surrogate"`."""

    effect: Any
    teacher: Teacher
    filled: FilledRows
    max_bins: int = 256

    def fit_curves(self, task: CurveTask) -> Curves:
        rows = self.filled.batch_of(self.effect.data)
        tables = []
        for index, partition in enumerate(task.partitions):
            regions = partition.regions(rows)
            curves = [self._curve(task, index, regions == each) for each in range(len(partition))]
            tables.append(np.array(curves))
        return self._levelled(task, tables)

    def _curve(self, task: CurveTask, index: int, inside: Any) -> Floats:
        bins, values = task.bins[index], self.effect.data[:, index]
        if bins.feature.is_categorical:
            points = self.filled.slot_values(index)
        else:
            points = np.append(bins.centres, self.filled.stand_ins[index])
        if len(np.unique(values[inside])) < 2:
            inside = np.ones(len(values), dtype=bool)  # too few rows for a curve of its own
        if np.ptp(values) == 0:
            return np.zeros(len(points))
        continuous = self.effect.feature_types[index] == "continuous"
        grid = self.effect.grid(index) if continuous else np.unique(values[inside])
        heights = self.effect.eval(index, grid, centering=False, mask=inside)
        curve: Floats = np.interp(points, grid, heights)
        return (
            np.where(np.isin(points, grid), curve, heights.mean())
            if bins.feature.is_categorical
            else curve
        )

    def _levelled(self, task: CurveTask, tables: list[Floats]) -> Curves:
        """An effect gives each curve's shape but not its height; those best match the teacher."""
        rows = np.arange(0, len(task.sample), -(-len(task.sample) // _MAX_ROWS))
        gaps = self.teacher(matrix_of(task.sample.batch[rows])) - task.scores((0.0, tables))[rows]
        curves = [
            (index, region)
            for index, (count, _) in enumerate(task.shapes)
            for region in range(1, count)
        ]
        inside = [
            np.ones(len(rows)),
            *(task.regions[index][rows] == region for index, region in curves),
        ]
        root_weights = np.sqrt(task.sample.weights[rows])
        design = np.transpose(inside) * root_weights[:, None]
        intercept, *heights = np.linalg.lstsq(design, gaps * root_weights, rcond=None)[0]
        for (index, region), height in zip(curves, heights, strict=True):
            tables[index][region] += height
        return float(intercept), tables
