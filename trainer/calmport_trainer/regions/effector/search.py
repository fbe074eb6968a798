"""The published search: effector proposes a partition per feature, then selects among them."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np

from calmport.arrays import Floats
from calmport.errors import InputError
from calmport.spec.training import Chain, Decision
from calmport_trainer.data.binning import quantile_cuts
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample
from calmport_trainer.regions import limits as reasons
from calmport_trainer.regions.effector.rules import RuleReader
from calmport_trainer.regions.limits import Limits, Selection
from calmport_trainer.teacher.matrix import FilledRows

FINDERS = {"best": "Best", "best_level_wise": "BestLevelWise"}
# Of the spread of the teacher's scores. effector's absolute limit would depend on the unit.
_HOMOGENEOUS = 0.03
_REASONS = {
    "redundant": reasons.REDUNDANT,
    "below_threshold": reasons.TOO_LITTLE,
    "max_conditional_interactions": reasons.TOO_MANY_INTERACTIONS,
    "max_partitions": reasons.TOO_MANY_PARTITIONS,
}


@dataclass(frozen=True)
class EffectSearch:
    finder: Any  # a name in FINDERS, or an effector finder
    params: Mapping[str, Any] = field(default_factory=dict)

    def select(self, filled: FilledRows, limits: Limits, target: str, effect: Any) -> Selection:
        sample = filled.sample
        scores = np.asarray(effect.model(effect.data), dtype=np.float64)
        partitions = [Partition()] * len(sample.features)
        if np.ptp(scores) == 0:  # effector refuses to explain a constant
            return Selection(partitions, None if limits.keep_all else Chain(target, 1.0, 1.0, ()))
        proposals, reader = self._propose(effect, limits, float(scores.std())), RuleReader(filled)
        proposed = {index: reader.partition(each) for index, each in proposals.items()}
        kept, chain = list(proposed), None
        if not limits.keep_all:
            labels = _labels_as_scores(filled, effect, scores) if target == "y" else None
            log = _select(effect, proposals, limits, labels)
            kept = [stage["feature"] for stage in log["stages"]]
            chain = _chain(log, target, proposed, sample)
        for index in kept:
            partitions[index] = proposed[index]
        return Selection(partitions, chain)

    def _propose(self, effect: Any, limits: Limits, spread: float) -> dict[int, Any]:
        varying = (effect.data != np.median(effect.data, axis=0)).sum(axis=0) > 1
        features = [index for index in limits.partitioned if varying[index]]
        if limits.heterogeneous_only and features:
            scores = np.array([effect.heter_score(index) for index in features])
            features = np.array(features)[scores >= np.median(scores)].tolist()
        finder, proposals = self._finder(limits, spread), {}
        for index in features:
            others = [other for other in limits.conditioning if other != index and varying[other]]
            if others and limits.max_depth:
                proposals[index] = effect.find_regions(
                    index, finder=finder, candidate_conditioning_features=others
                )
        return {index: each for index, each in proposals.items() if len(each.leaves) > 1}

    def _finder(self, limits: Limits, spread: float) -> Any:
        if not isinstance(self.finder, str):
            return self.finder
        from effector import space_partitioning

        kind = getattr(space_partitioning, FINDERS[self.finder])
        fixed = {
            "max_depth": limits.max_depth,
            # At zero, effector accepts splits that leave one side empty.
            "min_heterogeneity_decrease_pcg": max(limits.min_heterogeneity_drop, 1e-6),
        }
        if taken := sorted(set(self.params) & set(fixed)):
            raise InputError(
                f"partitioner_params: {taken[0]} is set by max_partition_depth "
                "or min_heterogeneity_drop"
            )
        if unknown := sorted(set(self.params) - set(inspect.signature(kind).parameters)):
            raise InputError(
                f"partitioner_params: effector's {kind.__name__} has no setting {unknown[0]!r}"
            )
        defaults = {
            "heter_small_enough": _HOMOGENEOUS * spread,
            "continuous_proposer": _QuantileThresholds(),
        }
        return kind(**defaults | dict(self.params) | fixed)


class _QuantileThresholds:
    """effector's own thresholds are evenly spaced, so a skewed feature gets almost none."""

    def propose(self, ctx: Any, foc: int) -> list[Any]:
        from effector import proposers, rules

        cuts = quantile_cuts(np.sort(ctx.data[:, foc]), ctx.numerical_grid_size).tolist()
        sides = [(rules.Interval(hi=cut), rules.Interval(lo=cut)) for cut in cuts]
        return [proposers.CandidateSplit([rules.Condition(foc, x) for x in pair]) for pair in sides]


def _select(effect: Any, proposals: dict[int, Any], limits: Limits, labels: Floats | None) -> Any:
    caps = {
        "max_conditional_interactions": limits.max_interactions,
        "max_partitions": limits.max_partitions,
    }
    return effect.select_regions(
        proposals,
        min_r2_gain=limits.min_r2_gain,
        relative_gain=limits.min_relative_r2_gain,
        target=labels,
        **{name: cap for name, cap in caps.items() if cap < inf},
    ).to_dict()


def _labels_as_scores(filled: FilledRows, effect: Any, scores: Floats) -> Floats:
    """The effect's rows' labels on the link's scale: the teacher's scores plus its errors."""
    sample, indices = filled.sample, np.asarray(effect.indices)
    mine = filled.matrix()[indices] if indices.max() < len(sample) else None
    if mine is None or (mine == effect.data).mean() < 0.9:  # outliers may have been trimmed
        raise InputError("selection_target='y' needs an effect that was built on the rows of X")
    residuals, curvatures = sample[indices].derivatives(scores)
    return scores + residuals / float(curvatures.mean())


def _chain(log: Any, target: str, partitions: dict[int, Partition], sample: Sample) -> Chain:
    def decision(entry: dict[str, Any]) -> Decision:
        partition, reason = partitions[entry["feature"]], entry.get("reason")
        return Decision(
            sample.features[entry["feature"]].name,
            tuple(sample.features[index].name for index in partition.conditioning),
            len(partition),
            float(entry["delta_r2"]),
            reason is None,
            _REASONS.get(reason, reason) if reason else reasons.KEPT,
        )

    decisions = tuple(map(decision, log["stages"] + log["skipped"]))
    return Chain(target, float(log["gam_r2"]), float(log["regional_r2"]), decisions)
