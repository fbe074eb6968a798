"""A fitted teacher as a function from rows to scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from calmport.arrays import Floats
from calmport.errors import InputError
from calmport.spec.features import Feature
from calmport_trainer.teacher.black_box import flat, gives_log_odds, log_odds
from calmport_trainer.teacher.boosters import Booster
from calmport_trainer.teacher.matrix import level_values

_FLOAT32_LIMIT = 1e38
_LEAST_CHANCE = 1e-7  # a teacher's certainty would otherwise rule every effect


@dataclass(frozen=True, eq=False)
class Teacher:
    """Called on a matrix, gives scores on the scale of the link."""

    model: Any
    features: tuple[Feature, ...]
    link: str
    least_mean: float  # under a log link, which a model might predict at or below zero
    positive_column: int = 1  # of predict_proba

    def __call__(self, matrix: Floats) -> Floats:
        scores = self._scores(matrix)
        if not np.isfinite(scores).all():
            raise InputError("the teacher gives scores that are not finite")
        return scores

    def _scores(self, matrix: Floats) -> Floats:
        model, X = self._booster or self.model, self.input_for(matrix)
        if self.link == "logit" and gives_log_odds(model):
            return log_odds(model, X, _LEAST_CHANCE, self.positive_column)
        if not hasattr(model, "predict"):
            return flat(self.model(X))
        if self.link == "logit":
            raise InputError("a classifier's teacher needs predict_proba or decision_function")
        mean = flat(model.predict(X))
        return mean if self.link == "identity" else np.log(np.maximum(mean, self.least_mean))

    def input_for(self, matrix: Floats) -> Any:
        if not self._takes_frame:
            return np.clip(matrix, -_FLOAT32_LIMIT, _FLOAT32_LIMIT)
        import pandas as pd

        columns = dict(zip((each.name for each in self.features), matrix.T, strict=True))
        for feature in self.features:
            if feature.levels is not None and feature.labels is None:
                codes = pd.Index(level_values(feature)[:-2]).get_indexer(columns[feature.name])
                levels = [x if isinstance(x, str) or x % 1 else int(x) for x in feature.levels]
                columns[feature.name] = pd.Categorical.from_codes(codes, levels)
        return pd.DataFrame(columns)

    @property
    def _takes_frame(self) -> bool:
        if self._booster:
            return self._booster.has_categories
        return isinstance(self.model, Pipeline) or hasattr(self.model, "feature_names_in_")

    @cached_property
    def _booster(self) -> Booster | None:
        if booster := Booster.of(self.model):
            booster.check_columns([feature.name for feature in self.features])
        return booster
