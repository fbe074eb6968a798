"""The default curve fitter."""

from dataclasses import dataclass

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.design import Design, TermDesign
from calmport_trainer.curves.smooth.smoother import Anchor, Smoother
from calmport_trainer.curves.task import Curves, CurveTask, nearest_monotone


@dataclass(frozen=True)
class SmoothFitter:
    """`curve_fitter="smooth"`; the fields are its `curve_fitter_params`."""

    max_bins: int = 1024
    rounds: int = 4  # of choosing each curve's smoothness and solving again

    def fit_curves(self, task: CurveTask) -> Curves:
        sample, pieces = task.sample, zip(task.bins, task.partitions, strict=True)
        design = Design([TermDesign(bins, partition, sample.batch) for bins, partition in pieces])
        fit = Smoother(sample, design)
        fit.step(tuning.ITERATIONS)
        fit.settle(self.rounds, tuning.ITERATIONS)
        tables = design.tables(_monotone_cells(fit, task) if task.monotone else fit.cells)
        least_step = tuning.STEP_OF_NOISE * np.sqrt(fit.noise / fit.curvatures.mean() / len(tables))
        for index, masses in enumerate(design.tables(fit.cell_curvatures)):
            if not task.bins[index].feature.is_categorical:
                _level_small_steps(tables[index][:, :-1], masses[:, :-1], least_step)
        return sample.best_shift(task.scores((0.0, tables))), tables


def _monotone_cells(fit: Smoother, task: CurveTask) -> Floats:
    """Alternate between the nearest monotone curves and a fit that is pulled toward them (ADMM)."""
    design = fit.design
    constrained = np.repeat(
        [index in task.monotone for index in range(len(design.terms))], np.diff(design.first_cells)
    )
    masses = constrained * (fit.cell_curvatures + 0.01)

    def project(cells: Floats) -> Floats:
        tables = design.tables(cells)
        for index, direction in task.monotone.items():
            tables[index][:] = nearest_monotone(
                tables[index], design.tables(masses)[index], direction
            )
        return cells

    force, target = np.zeros(len(masses)), project(fit.cells)
    for pull in tuning.MONOTONE_PULLS:
        force += pull * (fit.cells - target)
        fit.settle(1, tuning.ITERATIONS // 2, Anchor(pull * masses, target - force / pull))
        earlier, target = target, project(fit.cells + force / pull)
        if masses @ ((fit.cells - target) ** 2 + (earlier - target) ** 2) < fit.noise:
            break
    return target


def _level_small_steps(curves: Floats, masses: Floats, least_step: float) -> None:
    """Give runs of nearly equal bins one value, so that the model stores them as one bin."""
    least_step = min(least_step, max(tuning.STEP_OF_RANGE * np.ptp(curves), least_step / 10))
    travelled = np.cumsum(abs(np.diff(curves)).max(axis=0)) // least_step
    starts = np.flatnonzero(np.diff(travelled, prepend=[-1, 0]))
    masses = masses + 1e-9 * (masses.mean() or 1)
    means = np.add.reduceat(curves * masses, starts, axis=1) / np.add.reduceat(
        masses, starts, axis=1
    )
    curves[:] = np.repeat(means, np.diff(starts, append=curves.shape[1]), axis=1)
