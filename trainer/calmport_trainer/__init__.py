"""Train CALMs, and calibrate them with CV+."""

from calmport.errors import require_extra

require_extra("train", "sklearn", "xgboost", "tqdm")

from calmport_trainer.conformal.classifier import CVPlusClassifier  # noqa: E402
from calmport_trainer.conformal.regressors import (  # noqa: E402
    CVPlusRegressor,
    JackknifePlusRegressor,
)
from calmport_trainer.curves.task import CurveFitter, CurveTask  # noqa: E402
from calmport_trainer.estimators.calm import CALMClassifier, CALMRegressor  # noqa: E402

__all__ = [
    "CALMClassifier",
    "CALMRegressor",
    "CVPlusClassifier",
    "CVPlusRegressor",
    "CurveFitter",
    "CurveTask",
    "JackknifePlusRegressor",
]
