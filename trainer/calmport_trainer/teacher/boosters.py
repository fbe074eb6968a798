"""XGBoost's and LightGBM's own `Booster` objects, which don't follow scikit-learn."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calmport.arrays import Floats
from calmport.errors import InputError


@dataclass(frozen=True, eq=False)
class Booster:
    """Gives one the methods of a fitted estimator."""

    native: Any
    names: Sequence[str] | None
    n_features: int
    has_categories: bool  # then it reads levels from a frame

    @classmethod
    def of(cls, model: Any) -> Booster | None:
        if _is_booster(model, "xgboost"):
            kinds = model.feature_types or ()
            return cls(model, model.feature_names, model.num_features(), "c" in kinds)
        if _is_booster(model, "lightgbm"):
            return cls(
                model, model.feature_name(), model.num_feature(), bool(model.pandas_categorical)
            )
        return None

    def check_columns(self, names: Sequence[str]) -> None:
        if self.n_features != len(names):
            raise InputError(f"the teacher has {self.n_features} features, but X has {len(names)}")
        # LightGBM writes the spaces in names as underscores.
        theirs, ours = (
            [name.replace(" ", "_") for name in each] for each in (self.names or (), names)
        )
        if theirs != ours and set(theirs) == set(ours):
            raise InputError(
                f"the teacher has its features in the order {theirs}, but X has {ours}"
            )

    def predict(self, X: Any) -> Floats:
        if _is_booster(self.native, "xgboost"):
            values = self.native.inplace_predict(X, validate_features=False)
        else:
            values = self.native.predict(X)
        if np.ndim(values) != 1:
            raise InputError("a Booster as teacher must give one value per row, not one per class")
        return np.asarray(values, dtype=np.float64)

    def predict_proba(self, X: Any) -> Floats:
        chances = self.predict(X)
        if ((chances < 0) | (chances > 1)).any():
            raise InputError(
                "a Booster that teaches a classifier must predict probabilities; "
                "train it with a logistic objective, or pass a callable that gives log-odds"
            )
        return np.column_stack([1 - chances, chances])


def _is_booster(model: Any, library: str) -> bool:
    """Without importing the library, which need not be installed."""
    return isinstance(model, getattr(sys.modules.get(library), "Booster", ()))
