"""What is expected of the components, beyond the variances that each learns for itself."""

from collections.abc import Sequence

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.shapes import Shapes
from calmport_trainer.curves.smooth.terms import Component
from calmport_trainer.data.sample import Sample


def worth(kind: str, unexplained: float) -> float:
    """The evidence at which a detail matters."""
    return tuning.DETAIL_SHARES[kind] * min(unexplained, tuning.AMPLE_ROWS)


class Priors:
    def __init__(self, sample: Sample, first_noise: float, rows: float) -> None:
        """`rows` are those that tell something: where events are rare, far fewer than all."""
        n_features = len(sample.features)
        self._linked = sample.loss.link != "identity"
        self.first_variance = (1.0 if self._linked else first_noise) / (1 + n_features)
        # From 0 with many rows for each feature, to 1 with few.
        self._crowding = n_features / (n_features + tuning.CROWDED * rows)
        self._room = min(1.0, rows / n_features / tuning.ROOMY)
        self.pooling = tuning.POOLING * self._crowding**2
        self.related: set[Shapes] = set()  # the features that go with the target on their own

    def large_variances(self, components: Sequence[Component]) -> Floats:
        large = np.array([tuning.LARGE_VARIANCE, tuning.LARGE_CONTRAST]) * self._room
        return np.array(
            [large[int(bool(x.scope.node))] if self._linked else np.inf for x in components]
        )

    def bar(self, component: Component, unexplained: float) -> float:
        """The evidence that it needs to stay."""
        if component.pinned:
            return -np.inf
        if component.shape.kind in tuning.DETAIL_SHARES:
            return max(tuning.DETAIL_BAR, worth(component.shape.kind, unexplained))
        if component.scope.node:
            return tuning.CONTRAST_BAR
        leniency = self._crowding * (
            component.scope.shapes in self.related and component.shape.kind != "tail"
        )
        return tuning.BAR + leniency * (tuning.CROWDED_BAR - tuning.BAR)
