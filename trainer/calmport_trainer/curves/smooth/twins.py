"""Features that say nearly the same, as a stone's length and its width do.

If both could bend, they would get huge opposite curves for a tiny gain, which nobody could read
and which a single mistyped value would throw far off. So one bends, and the others are lines.
"""

from collections.abc import Sequence

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.growth import fit_lines
from calmport_trainer.curves.smooth.residuals import Residuals
from calmport_trainer.curves.smooth.shapes import shapes_for
from calmport_trainer.curves.smooth.terms import TermDesign
from calmport_trainer.data.binning import BinnedFeature
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample


def leading_twins(sample: Sample, bins: Sequence[BinnedFeature]) -> dict[int, int]:
    """For each twin but one of a family, that one: its bends explain the most that lines leave."""
    families = _families(bins)
    if not families:
        return {}
    terms = [TermDesign.of(shapes_for(each), Partition(), sample.batch) for each in bins]
    fits = [fit_lines(each, terms) for each in sample.by_score()]
    twins: dict[int, int] = {}
    for family in families:
        leader = max(family, key=lambda j: sum(_explained(fit.residuals, bins[j]) for fit in fits))
        twins |= {index: leader for index in family if index != leader}
    return twins


def _families(bins: Sequence[BinnedFeature]) -> list[list[int]]:
    numeric = [j for j, each in enumerate(bins) if each.ordered and each.n_bins > tuning.FEW_VALUES]
    if not 2 <= len(numeric) <= tuning.MOST_COLUMNS:
        return []
    rows = slice(None, None, -(-len(bins[0].slots) // tuning.INFORMATION_ROWS))
    ranks = np.array([_ranks(bins[j]).take(bins[j].slots[rows]) for j in numeric], np.float32)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-9
    alike = abs(ranks @ ranks.T) > tuning.TWIN_CORRELATION
    families = []
    # Each forms around the feature with the most twins, so that a long chain is not one family.
    while (sizes := alike.sum(axis=1)).max() > 1:
        family = np.flatnonzero(alike[sizes.argmax()])
        families.append([numeric[place] for place in family.tolist()])
        alike[family] = alike[:, family] = False
    return families


def _ranks(bins: BinnedFeature) -> Floats:
    """Per slot. A mass counts as a few rows, or two features that are zero together would match."""
    counts = np.minimum(bins.counts, len(bins.slots) / tuning.FEW_VALUES)
    return np.asarray(counts.cumsum() - counts / 2)


def _explained(residuals: Residuals, bins: BinnedFeature) -> float:
    """The deviance that a coarse curve of this feature would remove."""
    groups = np.pad(bins.groups(tuning.NEIGHBOURHOODS) + 1, (0, 2)).take(bins.slots)
    sums, masses = (np.bincount(groups, x) for x in (residuals.values, residuals.curvatures))
    return float(sums @ (sums / masses.clip(1e-300)))
