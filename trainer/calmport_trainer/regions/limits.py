"""What a search for regions may do, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from calmport.spec.training import Chain
from calmport_trainer.data.partitions import Partition


@dataclass(frozen=True)
class Limits:
    partitioned: Sequence[int]  # the features that may get a partition
    heterogeneous_only: bool  # of those, only the more heterogeneous half
    conditioning: Sequence[int]  # the features that rules may test
    max_depth: int
    min_heterogeneity_drop: float
    demanded: Sequence[tuple[int, int]] = ()  # (feature, conditioner) pairs that it must have
    keep_all: bool = False  # no selection: the four limits below don't apply
    max_interactions: float = inf
    max_partitions: float = inf
    min_r2_gain: float = 0.0
    min_relative_r2_gain: float | None = None

    def least_gain(self, r2: float) -> float:
        """The R² that a partition must add to a model that has reached `r2`."""
        if self.min_relative_r2_gain is None:
            return self.min_r2_gain
        return min(self.min_r2_gain, self.min_relative_r2_gain * (1 - r2))


@dataclass(frozen=True)
class Selection:
    partitions: list[Partition]  # one per feature
    chain: Chain | None


# The reasons in the selection log.
KEPT = "explains enough to be worth its rules"
DEMANDED = "was asked for (interactions)"
TOO_LITTLE = "explains too little (min_r2_gain)"
REDUNDANT = "adds nothing to the partitions kept before it"
CHANCE = "no stronger than noise could produce"
TOO_MANY_INTERACTIONS = "the limit on interactions was reached (max_conditional_interactions)"
TOO_MANY_PARTITIONS = "the limit on partitions was reached (max_partitions)"
