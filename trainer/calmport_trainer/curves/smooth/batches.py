"""Rows that come in batches, such as days, which one feature's exact value gives away."""

import numpy as np

from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.data.binning import BinnedFeature


def allow_for_batches(fit: CurveFit) -> None:
    """Find how many times each feature's rows overstate their evidence by sharing a batch.

    That is so for any feature that changes little within a batch, as the air pressure does in a
    day. The feature that marks the batches has allowed for them already.
    """
    excesses = np.zeros(len(fit.terms))
    for index, term in enumerate(fit.terms):
        if term.shapes.batched:
            masses, spreads = fit.residuals.spreads(term)
            excesses[index] = spreads.sum() / (fit.noise * masses.sum()) - 1
    marker = int(excesses.argmax())
    if excesses[marker] < tuning.LEAST_BATCH_EFFECT:
        return
    batches = fit.terms[marker].shapes.bins
    shares = np.array([_shared_within(batches, term.shapes.bins) for term in fit.terms])
    shares[marker] = 0
    for term, share in zip(fit.terms, shares, strict=True):
        fit.design_effects[term.shapes] = 1 + excesses[marker] * share
    fit.settle()


def _shared_within(batches: BinnedFeature, bins: BinnedFeature) -> float:
    """The correlation of a feature's slots between two rows of one batch."""
    centred = bins.slots - bins.slots.mean()
    sums, squares = (np.bincount(batches.slots, x, batches.n_slots) for x in (centred, centred**2))
    products = ((sums**2 - squares) / np.maximum(batches.counts - 1, 1)).sum()
    return float(np.clip(products / (squares[batches.counts > 1].sum() or 1), 0, 1))
