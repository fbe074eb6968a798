"""All of a model's scores: one, or one per class under a softmax. They share their regions.

Given the other classes' scores, one class's is a logistic fit against them. So the classes take
turns, and each turn lowers the joint penalised deviance.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.special import log_softmax, xlogy

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.batches import allow_for_batches
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.curves.smooth.growth import add_details, fit_lines, offer
from calmport_trainer.curves.smooth.shapes import Shapes
from calmport_trainer.curves.smooth.terms import Scope, TermDesign
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample


class JointFit:
    """It starts with plain curves, which have no details yet."""

    def __init__(
        self, sample: Sample, shapes: Sequence[Shapes], partitions: Sequence[Partition]
    ) -> None:
        self.sample, self.shapes = sample, shapes
        terms = [
            TermDesign.of(*each, sample.batch) for each in zip(shapes, partitions, strict=True)
        ]
        # Each class starts against all the others, so that their order matters little.
        self.fits = [fit_lines(each, terms) for each in sample.by_score()]
        self._has_classes = len(self.fits) > 1
        self._null_deviance = self._deviance_of_constant() or 1.0
        self._agree()
        self.refine(rounds=0)
        for fit in self.in_turn():
            allow_for_batches(fit)
        self._face_all()

    @property
    def terms(self) -> list[TermDesign]:
        """The first score's, whose partitions and scopes are those of all."""
        return self.fits[0].terms

    @property
    def r2(self) -> float:
        return 1 - self._deviance() / self._null_deviance

    @property
    def r2_per_evidence(self) -> float:
        return (1 if self._has_classes else self.fits[0].noise) / self._null_deviance

    @property
    def unexplained(self) -> float:
        return float(self.combined(np.array([fit.unexplained for fit in self.fits])))

    def combined(self, evidences: Floats) -> Floats:
        """Evidence over the scores, on the first axis. What parts two classes shows in both."""
        shared = evidences.sum(axis=0) * tuning.CLASS_SHARE if self._has_classes else -np.inf
        return np.asarray(np.maximum(evidences.max(axis=0), shared))

    def settle(self, updates: int = tuning.UPDATES) -> None:
        for fit in self.in_turn():
            fit.settle(updates)
        self._face_all()

    def refine(self, rounds: int) -> None:
        """Give every absent shape another chance, then add details for up to `rounds` rounds."""
        for fit in self.in_turn():
            offer(fit)
            fit.settle()
        self._prune()
        if rounds:
            self.finish_details(rounds)

    def finish_details(self, rounds: int) -> None:
        self.add_details({scope for term in self.terms for scope in term.scopes}, rounds)
        self._prune()

    def add_details(self, scopes: set[Scope], rounds: int) -> None:
        for fit in self.in_turn() if scopes else ():
            add_details(fit, scopes, rounds)
        self._face_all()

    def converge(self) -> None:
        """Let the classes take turns until they have next to nothing left to answer."""
        if not self._has_classes:
            return
        for _ in range(tuning.LAST_SWEEPS):
            before = self._deviance()
            self.settle(updates=0)
            if abs(before - self._deviance()) < tuning.TOLERANCE:
                return

    def repartition(self, feature: int, partition: Partition, known: Iterable[Scope] = ()) -> None:
        term = self.terms[feature]
        term = TermDesign.of(term.shapes, partition, self.sample.batch, [*term.scopes, *known])
        for fit in self.fits:
            fit.terms[feature] = term.inheriting(fit.terms[feature])

    def in_turn(self) -> Iterator[CurveFit]:
        """Each fit, facing the others' scores as they are by then."""
        if not self._has_classes:
            yield from self.fits
            return
        earlier = np.full(len(self.sample), -np.inf)
        later = np.logaddexp.accumulate([earlier, *(fit.scores for fit in self.fits[:0:-1])])
        for fit, rest in zip(self.fits, later[::-1], strict=True):
            fit.face(np.logaddexp(earlier, rest))
            yield fit
            earlier = np.logaddexp(earlier, fit.scores)

    def _prune(self) -> None:
        self._agree()
        for fit in self.in_turn():
            fit.prune()
        self._face_all()

    def _agree(self) -> None:
        """Let the classes answer each other's changes."""
        if not self._has_classes:
            return
        for _ in range(tuning.SWEEPS):
            self.settle(updates=1)

    def _face_all(self) -> None:
        for _ in self.in_turn():
            pass

    def _deviance(self) -> float:
        if not self._has_classes:
            return self.fits[0].deviance
        logs = log_softmax([fit.scores for fit in self.fits], axis=0)
        own = logs[self.sample.y.astype(np.intp), np.arange(len(self.sample))]
        return float(-2 * own @ self.sample.weights)

    def _deviance_of_constant(self) -> float:
        if not self._has_classes:
            return self.fits[0].first_deviance
        totals = np.bincount(self.sample.y.astype(np.intp), self.sample.weights)
        return float(-2 * xlogy(totals, totals / totals.sum()).sum())
