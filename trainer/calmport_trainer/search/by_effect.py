"""The published search: effector proposes a partition per feature, then selects among them."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np

from calmport.additive import Condition, Floats, Path
from calmport.errors import InputError
from calmport.record import Chain, Decision
from calmport_trainer.binning import quantile_cuts
from calmport_trainer.effects import effect_data, stand_ins
from calmport_trainer.partitions import Partition, goes_right, rows_on
from calmport_trainer.sample import Sample
from calmport_trainer.search import limits as reasons
from calmport_trainer.search.limits import Limits, Selection
from calmport_trainer.teachers import level_values

FINDERS = {"best": "Best", "best_level_wise": "BestLevelWise"}
_HOMOGENEOUS = 0.03  # of the spread of the teacher's scores
_REASONS = {
    "redundant": reasons.REDUNDANT,
    "below_threshold": reasons.TOO_LITTLE,
    "max_conditional_interactions": reasons.TOO_MANY_INTERACTIONS,
    "max_partitions": reasons.TOO_MANY_PARTITIONS,
}

Region = dict[str, Any]  # as effector's Partition.to_dict lists them


@dataclass(frozen=True)
class EffectSearch:
    finder: Any  # a name in FINDERS, or an effector finder
    params: Mapping[str, Any] = field(default_factory=dict)

    def select(self, sample: Sample, limits: Limits, target: str, effect: Any) -> Selection:
        scores = np.asarray(effect.model(effect.data), dtype=np.float64)
        proposals = self._propose(effect, limits, float(scores.std())) if np.ptp(scores) else {}
        reader = _RuleReader(sample)
        partitions = {
            index: reader.partition(each.to_dict()["regions"]) for index, each in proposals.items()
        }
        chain = None
        if not limits.keep_all:
            labels = _labels_as_scores(sample, effect, scores) if target == "y" else None
            ledger = _select(effect, proposals, limits, labels) if np.ptp(scores) else _NOTHING
            chain = _chain(ledger, target, partitions, sample)
            partitions = {
                stage["feature"]: partitions[stage["feature"]] for stage in ledger["stages"]
            }
        return Selection(
            [partitions.get(index, Partition()) for index in range(len(sample.features))], chain
        )

    def _propose(self, effect: Any, limits: Limits, spread: float) -> dict[int, Any]:
        varying = np.ptp(effect.data, axis=0) > 0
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
                f"partitioner_params: set {taken[0]} with max_partition_depth or min_heterogeneity_drop"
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

        return [
            proposers.CandidateSplit(
                (
                    rules.Condition(foc, rules.Interval(hi=cut)),
                    rules.Condition(foc, rules.Interval(lo=cut)),
                )
            )
            for cut in quantile_cuts(np.sort(ctx.data[:, foc]), ctx.numerical_grid_size).tolist()
        ]


_NOTHING: dict[str, Any] = {"gam_r2": 1.0, "regional_r2": 1.0, "stages": [], "skipped": []}


def _select(effect: Any, proposals: dict[int, Any], limits: Limits, labels: Floats | None) -> Any:
    return effect.select_regions(
        proposals,
        min_r2_gain=limits.min_r2_gain,
        relative_gain=limits.min_relative_r2_gain,
        target=labels,
        max_conditional_interactions=None
        if limits.max_interactions == inf
        else limits.max_interactions,
        max_partitions=None if limits.max_partitions == inf else limits.max_partitions,
    ).to_dict()


def _labels_as_scores(sample: Sample, effect: Any, scores: Floats) -> Floats:
    """The labels of the effect's rows on the scale of the link: the teacher's scores plus its errors."""
    indices = np.asarray(effect.indices)
    mine = effect_data(sample)[indices] if indices.max() < len(sample) else None
    if mine is None or (mine == effect.data).mean() < 0.9:  # outliers may have been trimmed
        raise InputError("selection_target='y' needs an effect that was built on the rows of X")
    residuals, curvatures = sample[indices].derivatives(scores)
    return scores + residuals / curvatures.mean()


def _chain(ledger: Any, target: str, partitions: dict[int, Partition], sample: Sample) -> Chain:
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

    decisions = tuple(map(decision, ledger["stages"] + ledger["skipped"]))
    return Chain(target, float(ledger["gam_r2"]), float(ledger["regional_r2"]), decisions)


class _RuleReader:
    """Turns effector's regions into two-way conditions that have a side for every value."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.stand_ins = sample, stand_ins(sample)

    def partition(self, regions: list[Region]) -> Partition:
        return Partition(tuple(self._leaves((), regions[:1], regions)))

    def _leaves(self, path: Path, siblings: list[Region], regions: list[Region]) -> list[Path]:
        if len(siblings) == 1:
            children = [region for region in regions if region["parent_idx"] == siblings[0]["idx"]]
            return self._leaves(path, children, regions) if children else [path]
        tests = [
            {each["feature"]: each for each in region["rule"]["conditions"]} for region in siblings
        ]
        index = next(key for key in tests[0] if tests[0][key] != tests[1][key])
        order = np.argsort([_lowest(test[index]) for test in tests], kind="stable").tolist()
        halves = order[: len(order) // 2], order[len(order) // 2 :]
        left, right = ([tests[each][index] for each in half] for half in halves)
        condition = self._condition(path, index, left, right)
        return [
            leaf
            for side, half in zip((False, True), halves, strict=True)
            for leaf in self._leaves(
                (*path, (condition, side)), [siblings[each] for each in half], regions
            )
        ]

    def _condition(
        self, path: Path, index: int, left: Sequence[Region], right: Sequence[Region]
    ) -> Condition:
        feature, batch = self.sample.features[index], self.sample.batch
        values = np.append(level_values(feature)[:-2], self.stand_ins[index])
        threshold = _lowest(right[0])
        if feature.is_categorical:
            by_value = (
                values >= threshold
                if right[0]["kind"] == "interval"
                else np.isin(values, [v for test in right for v in test["levels"]])
            )
            condition = Condition(
                index, None, frozenset(np.flatnonzero(by_value[:-1]).tolist()), bool(by_value[-1])
            )
        elif any(level > threshold for test in left for level in test.get("levels", ())):
            raise InputError(
                f"the effect splits the numeric {feature.name!r} by levels; declare it ordinal in schema"
            )
        else:
            condition = Condition(
                index, threshold, missing_right=bool(self.stand_ins[index] >= threshold)
            )
        inside = rows_on(path, batch)
        larger = bool(2 * goes_right(condition, batch)[inside].sum() > inside.sum())
        if not feature.is_categorical:
            met = np.isnan(batch.columns[index][inside]).any()
            return Condition(
                index, threshold, missing_right=condition.missing_right if met else larger
            )
        met = np.bincount(batch.columns[index][inside], minlength=len(values)) > 0
        sides = np.where(met, by_value, larger)
        return Condition(
            index, None, frozenset(np.flatnonzero(sides[:-1]).tolist()), bool(sides[-1]), larger
        )


def _lowest(test: Region) -> float:
    if test["kind"] == "levels":
        return float(min(test["levels"]))
    if test["lo"] is None:
        return -inf
    return float(test["lo"] if test["lo_closed"] else np.nextafter(test["lo"], inf))
