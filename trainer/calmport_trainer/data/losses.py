"""The objectives, each as a link and the derivatives that fitting needs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from calmport.analysis.metrics import METRIC_NAMES, deviances, error, log_odds_shift
from calmport.arrays import Floats
from calmport.errors import InputError
from calmport.spec.links import Link, expected_value
from calmport.spec.training import Comparison, Objective

_LINKS: dict[Objective, Link] = {"squared_error": "identity", "log_loss": "logit"}
_POWERS = {"poisson": 1.0, "gamma": 2.0}
_LARGEST_TARGET = 1e60


@dataclass(frozen=True)
class Loss:
    objective: Objective = "squared_error"
    variance_power: float | None = None  # of the tweedie objective
    n_classes: int = 2  # under log loss; with more, each has a score and the methods don't apply

    @property
    def link(self) -> Link:
        return _LINKS.get(self.objective, "log")

    def mean(self, scores: Floats) -> Floats:
        return expected_value(self.link, scores)

    def derivatives(self, y: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Per row, minus the gradient of half the deviance, and its expected curvature."""
        mean = self.mean(scores)
        if self.link == "identity":
            return y - mean, np.ones_like(mean)
        if self.link == "logit":
            return y - mean, np.maximum(mean * (1 - mean), 1e-9)
        factor = mean ** (1 - self._power)
        return (y - mean) * factor, mean * factor

    def deviance(self, y: Floats, scores: Floats, weights: Floats) -> float:
        with np.errstate(all="ignore"):  # a step that overshoots gets an infinite deviance
            each = deviances(self.objective, self.variance_power, y, self.mean(scores))
            return float(np.sum(weights * each))

    def best_shift(self, y: Floats, scores: Floats, weights: Floats) -> float:
        """The constant to add to the scores that leaves the least deviance."""
        if self.link == "identity":
            return float(np.average(y - scores, weights=weights))
        mean = self.mean(scores)
        if self.link == "logit":
            if np.ptp(scores):
                return log_odds_shift(y, scores, weights)
            observed, expected = np.average([y, mean], axis=1, weights=weights)
            observed = observed or 1e-9  # a fold may lack one class of many
            return float(np.log(observed / (1 - observed) * (1 - expected) / expected))
        weights = weights * mean ** (1 - self._power)
        return float(np.log(np.sum(weights * y) / np.sum(weights * mean)))

    def compare(
        self, y: Floats, means: Mapping[str, Floats], weights: Floats | None = None
    ) -> Comparison:
        """The errors of several models' predictions, each under its name in a comparison."""
        errors = {
            name: error(self.objective, self.variance_power, y, each, weights)
            for name, each in means.items()
        }
        rmse = Loss().compare(y, means, weights) if self.link == "log" else None
        return Comparison(METRIC_NAMES[self.objective], rmse=rmse, **errors)

    def per_unit_exposure(
        self, y: Floats, weights: Floats, exposure: Floats | None
    ) -> tuple[Floats, Floats]:
        """A target and weights that give the same fit, for models that take no exposure."""
        if exposure is None:
            return y, weights
        weights = weights * exposure ** (2 - self._power)
        return y / exposure, weights / weights.mean()

    def check(self, y: Floats, name: str) -> None:
        """Refuse a target that this objective cannot take."""
        unusable = ~(abs(y) <= _LARGEST_TARGET)
        faults = {f"finite numbers of size at most {_LARGEST_TARGET:g}": unusable}
        if self.objective == "gamma":
            faults["numbers above 0 for the gamma objective (tweedie takes zeros)"] = y <= 0
        elif self.link == "log":
            faults[f"numbers of 0 or more for the {self.objective} objective"] = y < 0
        for needed, bad in faults.items():
            if bad.any():
                row = int(bad.argmax())
                found = "NaN" if np.isnan(y[row]) else y[row]
                raise InputError(f"target {name!r} must hold {needed}, but row {row} has {found}")

    @property
    def _power(self) -> float:
        return self.variance_power or _POWERS[self.objective]
