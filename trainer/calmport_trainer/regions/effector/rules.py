"""effector's regions as two-way conditions that have a side for every value."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from calmport.errors import InputError
from calmport.spec.additive import Condition, Path
from calmport_trainer.data.partitions import Partition, level_condition, with_default_sides
from calmport_trainer.teacher.matrix import FilledRows

# Both as effector's `to_dict` gives them. Its printed thresholds are rounded.
Region = dict[str, Any]
Test = dict[str, Any]


class RuleReader:
    def __init__(self, filled: FilledRows) -> None:
        self.filled, self.sample = filled, filled.sample

    def partition(self, proposal: Any) -> Partition:
        regions = [each for each in proposal.to_dict()["regions"] if each["nof_instances"]]
        return Partition(tuple(self._leaves((), regions[:1], regions)))

    def _leaves(self, path: Path, siblings: list[Region], regions: list[Region]) -> Iterator[Path]:
        """More than two siblings are halved until there is one."""
        if len(siblings) == 1:
            children = [each for each in regions if each["parent_idx"] == siblings[0]["idx"]]
            yield from self._leaves(path, children, regions) if children else [path]
            return
        first, second = map(_tests, siblings[:2])
        index = next(feature for feature in first if first[feature] != second[feature])
        ordered = sorted(siblings, key=lambda region: _lowest(_tests(region)[index]))
        halves = ordered[: len(ordered) // 2], ordered[len(ordered) // 2 :]
        left, right = ([_tests(region)[index] for region in half] for half in halves)
        condition = with_default_sides(self._condition(index, left, right), path, self.sample.batch)
        for side, half in zip((False, True), halves, strict=True):
            yield from self._leaves((*path, (condition, side)), half, regions)

    def _condition(self, index: int, left: list[Test], right: list[Test]) -> Condition:
        feature, stand_in = self.sample.features[index], self.filled.stand_ins[index]
        threshold = _lowest(right[0])
        if feature.is_categorical:
            values = self.filled.slot_values(index)
            sides = np.isin(values, _levels(right)) if _levels(right) else values >= threshold
            return level_condition(index, sides)
        if max(_levels(left), default=-inf) > threshold:
            raise InputError(
                f"the effect splits the numeric {feature.name!r} by its levels; "
                "declare it ordinal in schema"
            )
        return Condition(index, threshold, missing_right=bool(stand_in >= threshold))


def _tests(region: Region) -> dict[int, Test]:
    return {test["feature"]: test for test in region["rule"]["conditions"]}


def _levels(tests: list[Test]) -> list[float]:
    return [level for test in tests for level in test.get("levels", ())]


def _lowest(test: Test) -> float:
    if test["kind"] == "levels":
        return float(min(test["levels"]))
    if test["lo"] is None:
        return -inf
    return float(test["lo"] if test["lo_closed"] else np.nextafter(test["lo"], inf))
