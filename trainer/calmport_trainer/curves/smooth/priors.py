"""What is expected of the components, beyond the variances that each learns for itself."""

from collections.abc import Sequence

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.design import Design
from calmport_trainer.curves.smooth.posterior import inverse_root
from calmport_trainer.curves.smooth.shapes import Shapes
from calmport_trainer.curves.smooth.terms import Component
from calmport_trainer.data.sample import Sample


class Priors:
    def __init__(self, sample: Sample, first_noise: float, rows: float) -> None:
        """`rows` are those that tell something: where events are rare, far fewer than all."""
        n_features = len(sample.features)
        self._linked, self._first_noise = sample.loss.link != "identity", first_noise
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
            return max(tuning.DETAIL_BAR, tuning.DETAIL_SHARES[component.shape.kind] * unexplained)
        if component.scope.node:
            return tuning.CONTRAST_BAR
        leniency = self._crowding * (
            component.scope.shapes in self.related and component.shape.kind != "tail"
        )
        return tuning.BAR + leniency * (tuning.CROWDED_BAR - tuning.BAR)

    def coupling(self, design: Design, gram: Floats, noise: float) -> Floats:
        """A penalty on bends of one feature that bends of another cancel.

        Near twins, such as a length and a width, would otherwise get huge opposite waves for a
        tiny gain. Features that are independent don't feel it, and lines are left free.
        """
        is_line = [True, *(each.shape.kind in ("line", "tail") for each in design.components)]
        lines = np.flatnonzero(np.repeat(is_line, [1, *design.sizes]))
        straight = inverse_root(gram[lines][:, lines] + 1e-9 * np.eye(len(lines))) @ gram[lines]
        coupling = straight.T @ straight - gram
        coupling[lines] = coupling[:, lines] = 0
        for block in design.blocks:
            coupling[block, block] = 0
        return np.asarray(coupling * min(tuning.CANCELLING, noise / self._first_noise))
