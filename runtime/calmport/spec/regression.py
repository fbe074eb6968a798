"""Outputs that are numbers, with CV+ intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, inf, isinf
from typing import Any, ClassVar, Self

import numpy as np

from calmport.arrays import Array, Bools, Floats
from calmport.formatting import confidence, decimals_for, fixed, rounded_reading, visible
from calmport.spec.calibration import Calibration, Doubt, Scale, within, within_one
from calmport.spec.inputs import Input, shown
from calmport.spec.offset import Offset
from calmport.spec.order_statistic import bounds, bounds_one
from calmport.spec.output import Captioned, Outcome, Output
from calmport.spec.training import Training


class Regression(Output):
    uncertainty_kind = "interval"
    uncertainty_dtype = float
    uncertainty_names = ("lower", "upper")
    lower_stop: ClassVar[float] = -inf  # no bound is below it

    def predict(self, scores: Floats, exposure: Floats | None) -> Floats:
        return self.mean(scores, exposure)

    def uncertainty(
        self,
        calibration: Calibration,
        alpha: float,
        scores: Floats,
        exposure: Floats | None,
        doubt: Doubt[Floats] | None,
        offsets: Floats | None,
    ) -> Floats:
        centres, errors = scores[: len(calibration.folds)], scores[len(calibration.folds) :]
        if doubt is None or (stops := calibration.stops) is None:
            lows = highs = self.mean(self.with_offset(centres, offsets), exposure)
        else:
            down, up, stretch = doubt
            lows = np.minimum(centres, np.maximum(centres - down, stops.low))
            highs = np.maximum(centres, np.minimum(centres + up, stops.high))
            lows, highs = (self.mean(self.with_offset(x, offsets), exposure) for x in (lows, highs))
            errors = np.maximum(errors, np.minimum(errors + stretch, stops.scale))
        scales = np.array(list(map(Scale.at, calibration.scales, errors, highs, strict=False)))
        limits = bounds(
            calibration.residuals[0], alpha, lows, highs, scales if len(scales) else None
        )
        return within(calibration.support, np.maximum(limits, self.lower_stop, out=limits))

    def uncertainty_one(
        self,
        calibration: Calibration,
        alpha: float,
        scores: list[float],
        exposure: Floats | None,
        doubt: Doubt[float] | None,
        offsets: Floats | None,
    ) -> tuple[float, float]:
        centres, errors = scores[: len(calibration.folds)], scores[len(calibration.folds) :]
        if doubt is None or (stops := calibration.stops) is None:
            lows = highs = self._means(centres, exposure, offsets)
        else:
            down, up, stretch = doubt
            lows = self._means(
                [min(x, max(x - down, stops.low)) for x in centres], exposure, offsets
            )
            highs = self._means(
                [max(x, min(x + up, stops.high)) for x in centres], exposure, offsets
            )
            errors = [max(x, min(x + stretch, stops.scale)) for x in errors]
        scales = list(map(Scale.at_one, calibration.scales, errors, highs, strict=False))
        lower, upper = bounds_one(calibration.residuals[0], alpha, lows, highs, scales)
        return within_one(calibration.support, max(self.lower_stop, lower), upper)

    def _means(
        self, scores: list[float], exposure: Floats | None, offsets: Floats | None
    ) -> list[float]:
        if self.predicts_score and offsets is None:
            return scores
        return list(self.mean(self.with_offset(np.array(scores), offsets), exposure).tolist())

    def covers(self, uncertainty: Floats, actual: Floats) -> Bools:
        return (uncertainty[:, 0] <= actual) & (actual <= uncertainty[:, 1])

    def sizes(self, uncertainty: Floats) -> Floats:
        return uncertainty[:, 1] - uncertainty[:, 0]

    def uncertainty_columns(self, uncertainty: Array) -> Sequence[Array]:
        return list(uncertainty.T)

    def outcome(
        self, score: float, exposure: Floats | None, uncertainty: tuple[Any, ...] | None
    ) -> dict[str, Any]:
        return {
            "prediction": self.predict_one(score, exposure),
            "exposure": None if exposure is None else exposure.item(),
            "interval": uncertainty,
        }

    def last_lines(self, outcome: Outcome, training: Training, decimals: int) -> Captioned:
        display = self.target_display(training)
        prediction = fixed(shown(float(outcome.prediction), display), decimals)
        lines = [(f"predicted {visible(training.target)}", prediction)]
        if outcome.interval is not None and outcome.alpha is not None:
            lower, upper = (shown(bound, display) for bound in outcome.interval)
            places = 0 if lower.is_integer() and upper.is_integer() else decimals
            why = " (too few training rows for this level)" if isinf(upper) else ""
            caption = f"{confidence(outcome.alpha)} interval"
            lines.append((caption, f"{fixed(lower, places)} to {fixed(upper, places)}{why}"))
        return lines

    def describe_uncertainty(self, calibration: Calibration) -> str:
        method = "adaptive CV+" if calibration.scales else "CV+"
        level, folds = confidence(calibration.alpha), len(calibration.folds)
        return f"{level} {method} intervals from {folds:,} folds"


@dataclass(frozen=True)
class Amount(Regression):
    """The score is the prediction."""

    offset: Offset | None = None

    kind = "amount"
    link = "identity"
    objectives = ("squared_error",)
    score_name = "contribution"

    def predict_one(self, score: float, exposure: Floats | None) -> float:
        return score

    def score_unit(self, target: str) -> str:
        return visible(target)

    def baseline_meaning(self, target: str) -> str:
        return "the average prediction"

    def curve_meaning(self, target: str) -> str:
        return f"What each feature adds to {visible(target)}"

    def describe(self, training: Training) -> str:
        return "regression"


@dataclass(frozen=True)
class Rate(Regression):
    """The prediction is exp(score), times the exposure if there is one."""

    exposure: Input | None = None
    offset: Offset | None = None

    kind = "rate"
    link = "log"
    objectives = ("poisson", "gamma", "tweedie", "squared_error")
    score_name = "log"
    lower_stop = 0.0

    @classmethod
    def per(cls, exposure: str | None, offset: Offset | None = None) -> Self:
        """From the name of the exposure's column."""
        return cls(None if exposure is None else Input(exposure, role="exposure"), offset)

    def predict_one(self, score: float, exposure: Floats | None) -> float:
        # Through numpy, whose exp may differ from Python's in the last bit.
        return self.mean(np.array([score]), exposure).item()

    def factor(self, contribution: float) -> float:
        return exp(contribution)

    def last_lines(self, outcome: Outcome, training: Training, decimals: int) -> Captioned:
        display = self.target_display(training)
        prediction = shown(float(outcome.prediction), display)
        limits = [shown(bound, display) for bound in outcome.interval or ()]
        decimals = decimals_for([prediction or max(limits, default=0.0)])  # the sum is a logarithm
        lines = []
        if outcome.exposure is not None:
            lines.append(("exposure", f"x {rounded_reading(outcome.exposure)}"))
        if display.mean:
            lines.append(("display offset", fixed(display.mean, decimals, "+")))
        return lines + super().last_lines(outcome, training, decimals)

    def score_interval(self, outcome: Outcome) -> tuple[float, float] | None:
        if outcome.interval is None or outcome.exposure == 0:
            return None
        with np.errstate(divide="ignore"):
            lower, upper = np.log(np.array(outcome.interval) / (outcome.exposure or 1.0))
        return float(lower), float(upper)

    def score_unit(self, target: str) -> str:
        return f"log of {visible(target)}"

    def baseline_meaning(self, target: str) -> str:
        return f"the average log of the predicted {visible(target)}{self._per_unit}"

    def curve_meaning(self, target: str) -> str:
        return f"How each feature multiplies {visible(target)}"

    def describe(self, training: Training) -> str:
        return f"{training.objective} regression with a log link{self._per_unit}"

    @property
    def _per_unit(self) -> str:
        return "" if self.exposure is None else f", per unit of {visible(self.exposure.name)}"
