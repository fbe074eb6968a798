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
        self._link = sample.loss.link
        self.first_variance = (first_noise if self._link == "identity" else 1.0) / (1 + n_features)
        # From 0 with many rows for each feature, to 1 with few.
        self._crowding = n_features / (n_features + tuning.CROWDED * rows)
        self._room = rows / n_features / tuning.ROOMY
        self.pooling = tuning.POOLING * self._crowding**2
        self.related: set[Shapes] = set()  # the features that go with the target on their own

    def large_variances(self, components: Sequence[Component], explained: float) -> Floats:
        """With few rows, large log-odds are believed as far as the classes come apart."""
        room = self._room + (max(explained, 0) if self._link == "logit" else 0)
        room = np.inf if self._link == "identity" else min(1.0, room)
        large = tuning.LARGE_VARIANCE, tuning.LARGE_CONTRAST
        return room * np.array([large[bool(each.scope.node)] for each in components])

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
