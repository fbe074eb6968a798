"""The model that the benchmarks judge, its held-out error, and how often its curves turn."""

import numpy as np

from calmport.analysis.metrics import error
from calmport_trainer import CALMClassifier, CALMRegressor

LEAST_SWING = 0.02  # of the widest range among a feature's curves
FEW_VALUES = 30  # a feature with no more is read value by value, and not as a curve


def default_calm(dataset):
    """As `calmport train` sets it up."""
    return CALMClassifier() if dataset.is_classification else CALMRegressor(objective="auto")


def held_out_error(models, folds):
    """The RMSE or log loss over the test rows of all folds, each with its own fitted model."""
    truth = np.concatenate([fold.y_test for fold in folds])
    pairs = zip(models, folds, strict=True)
    if folds[0].is_classification:
        means = [model.predict_proba(fold.X_test) for model, fold in pairs]
        codes = np.searchsorted(models[0].classes_, truth)
        return error("log_loss", None, codes, np.concatenate(means))
    means = [model.predict(fold.X_test) for model, fold in pairs]
    return error("squared_error", None, truth, np.concatenate(means))


def mean_turns(models, folds):
    """Over each region's curve of the numeric features with many values; NaN if there is none."""
    counts = []
    for model, fold in zip(models, folds, strict=True):
        curves = model.curves()
        for name, values in fold.X.select_dtypes("number").items():
            if values.nunique() > FEW_VALUES:
                counts += turns_by_region(curves[name])
    return np.mean(counts) if counts else np.nan


def turns_by_region(regions):
    """Empty for a feature that the model does not use, which would flatter a mean."""
    drawn = [region["y"][~np.isnan(region["y"])] for region in regions]
    curves = [curve for curve in drawn if len(curve)]
    least = LEAST_SWING * max(map(np.ptp, curves), default=0)
    return [turns(curve, least) for curve in curves] if least else []


def turns(curve, least_swing):
    """Peaks and troughs that the curve both reaches and leaves by more than `least_swing`."""
    swings, direction = 0, 0
    low = high = curve[0]  # since the last turn
    for value in curve:
        low, high = min(low, value), max(high, value)
        if direction != 1 and value - low > least_swing:
            swings, direction, high = swings + 1, 1, value
        elif direction != -1 and high - value > least_swing:
            swings, direction, low = swings + 1, -1, value
    return max(swings - 1, 0)
