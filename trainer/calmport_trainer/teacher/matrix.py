"""Rows as one matrix of numbers, as a teacher and effector take them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calmport.arrays import Array, Floats
from calmport.spec.features import Feature
from calmport.tables.batch import Batch
from calmport_trainer.data.sample import Sample

_TRIMMED = 0.002  # of each tail, as one outlier would stretch effector's even grids
_FEW_VALUES = 20  # up to this many, a rare value is a real one and is not trimmed


def matrix_of(batch: Batch) -> Floats:
    """Numbers as they are, and text levels by their place among the levels. NaN if missing."""
    matrix = np.empty((len(batch), len(batch.features)))
    for index, (feature, column) in enumerate(zip(batch.features, batch.columns, strict=True)):
        matrix[:, index] = column if feature.levels is None else level_values(feature).take(column)
    return matrix


def level_values(feature: Feature) -> Floats:
    """What each slot of a categorical feature is in the matrix."""
    levels = feature.levels or ()
    return np.array([*(range(len(levels)) if feature.takes_text else levels), np.nan, np.nan])


@dataclass(frozen=True, eq=False)
class FilledRows:
    """effector takes no NaN. A missing number becomes the median, and a missing level a new one."""

    sample: Sample

    @cached_property
    def stand_ins(self) -> Floats:
        return np.array(
            list(map(_stand_in, self.sample.features, self.sample.batch.columns, strict=True))
        )

    def slot_values(self, index: int) -> Floats:
        """Of a categorical feature: each level, the stand-in for missing, and NaN for unseen."""
        values = level_values(self.sample.features[index])
        values[-2] = self.stand_ins[index]
        return values

    def matrix(self) -> Floats:
        """The training rows, with no NaN and no outlier."""
        data = matrix_of(self.sample.batch)
        for feature, column, stand_in in zip(
            self.sample.features, data.T, self.stand_ins, strict=True
        ):
            column[np.isnan(column)] = stand_in
            finite = np.sort(np.append(column[np.isfinite(column)], stand_in))
            many = not feature.is_categorical and len(np.unique(finite)) > _FEW_VALUES
            trimmed = int(np.ceil(_TRIMMED * len(finite))) if many else 0
            np.clip(column, finite[trimmed], finite[-1 - trimmed], out=column)
        return data

    def batch_of(self, data: Floats) -> Batch:
        """effector's rows, for rules to be tested on."""
        features = self.sample.features
        columns = (
            self.slot_values(index)[:-1].searchsorted(column) if feature.is_categorical else column
            for index, (feature, column) in enumerate(zip(features, data.T, strict=True))
        )
        return Batch(features, tuple(columns))


def _stand_in(feature: Feature, column: Array) -> float:
    if feature.is_categorical:
        return float(np.nanmax(level_values(feature)) + 1)
    finite = np.sort(column[np.isfinite(column)])
    return float(finite[len(finite) // 2]) if len(finite) else 0.0
