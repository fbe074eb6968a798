"""The evidence for splits, from histograms of residuals.

Cumulative sums along the conditioning feature give, for every threshold, the difference between
its two sides in each of the curve's bins. The evidence is twice the log Bayes factor of that
difference being a random curve rather than zero.
"""

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport_trainer.curves.smooth.smoother import Smoother
from calmport_trainer.curves.smooth.tuning import LEVEL_VARIANCE
from calmport_trainer.regions.histogram import tuning


def row_moments(fit: Smoother, robust: bool = False) -> Array:
    """Each row's residual and information as one complex number, so that one pass sums both.

    With `robust`, a row is taken to be as noisy as its own residual.
    """
    moments = np.empty(len(fit.sample), dtype=complex)
    moments.real = fit.residuals / np.sqrt(fit.noise)
    moments.imag = fit.free_share * fit.curvatures
    if robust:
        moments.imag = np.maximum(moments.real**2, moments.imag / 4)
    return moments


def split_evidence(sums: list[Array], unordered: Ints, n_bins: Ints, level_known: Ints) -> Floats:
    """Per threshold, from (thresholds, bins) cumulative moments, and three facts about each.

    A Kalman filter runs along the bins, for all thresholds and prior variances together.
    """
    left = np.concatenate(sums, dtype=np.complex64).T
    whole = np.array([each[-1] for each in sums], dtype=np.complex64).T
    whole = whole.repeat([len(each) for each in sums], axis=1)
    share = left.imag / (whole.imag + np.float32(1e-12))
    contrasts = np.ascontiguousarray(left.real - share * whole.real)
    precisions = np.ascontiguousarray(share * np.maximum(whole.imag - left.imag, 0))
    memory = (1 - unordered).astype(np.float32)
    drift = tuning.PRIOR_VARIANCES * np.where(unordered, LEVEL_VARIANCE, 1 / n_bins).astype(
        np.float32
    )
    variance = tuning.PRIOR_VARIANCES * memory
    mean, total = np.zeros((2, *drift.shape), dtype=np.float32)
    for contrast, precision in zip(contrasts[: n_bins.max()], precisions, strict=False):
        mean *= memory
        variance *= memory
        variance += drift
        surprise, spread = contrast - precision * mean, 1 + precision * variance
        variance /= spread
        update = variance * surprise
        total += mean * (contrast + surprise) + update * surprise - np.log(spread)
        mean += update
    # A difference in level alone is no interaction where the conditioner's curve could hold it.
    level_variance = np.where(unordered, drift / n_bins, tuning.PRIOR_VARIANCES + drift)
    spread = 1 + level_variance * precisions.sum(axis=0)
    total -= level_known * (level_variance * contrasts.sum(axis=0) ** 2 / spread - np.log(spread))
    return np.asarray(total.max(axis=0), dtype=np.float64)
