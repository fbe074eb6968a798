"""One fit: teacher, effect, regions, curves. A stage runs when a later one first asks for it."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from time import perf_counter
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from calmport import Model
from calmport.arrays import Floats
from calmport.spec.additive import Additive
from calmport.spec.training import Chain, Training
from calmport.tables.batch import Batch
from calmport_trainer.curves.assembly import assemble_scores
from calmport_trainer.curves.ebm import EBMFitter
from calmport_trainer.curves.smooth.fitter import SmoothFitter
from calmport_trainer.curves.smooth.joint import JointFit
from calmport_trainer.curves.smooth.objective import multiplies
from calmport_trainer.curves.surrogate import SurrogateFitter
from calmport_trainer.curves.task import CurveFitter, CurveTask
from calmport_trainer.data.binning import BinnedFeature, bin_batch
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample
from calmport_trainer.estimators.joining import joined
from calmport_trainer.estimators.parameters import FitPlan
from calmport_trainer.regions.effector.search import EffectSearch
from calmport_trainer.regions.limits import Selection
from calmport_trainer.teacher.effects import fit_effect
from calmport_trainer.teacher.fitting import fit_teacher
from calmport_trainer.teacher.matrix import FilledRows, matrix_of
from calmport_trainer.teacher.model import Teacher

_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Threads only slow these small products down, and make their last bits depend on the cores."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@dataclass(eq=False)
class Stages:
    sample: Sample
    plan: FitPlan
    n_threads: int | None = None  # for the teacher; by default all
    # Handed from stage to stage, so that each goes on where the last one stopped.
    _fit: JointFit | None = field(default=None, init=False)

    def run(self, verbose: bool = False) -> Model:
        steps: dict[str, Callable[[], object]] = {}
        if self.sample.may_multiply:
            steps["objective"] = self.choose_objective
        if self.plan.reads_teacher:
            steps["teacher"] = lambda: self.teacher
        if self.plan.reads_effect:
            steps["effect"] = lambda: self.effect
        steps["regions"] = lambda: self.regions
        steps["curves"] = lambda: self.curves
        seconds = {}
        with (
            one_blas_thread(),
            tqdm(steps.items(), "CALM", unit="stage", disable=not verbose) as bar,
        ):
            for name, step in bar:
                start = perf_counter()
                step()
                seconds[name] = f"{perf_counter() - start:.2f}s"
                bar.set_postfix(seconds)
        return self.curves

    def choose_objective(self) -> None:
        bins = self._bins(self.sample)
        adding, multiplying = (self._smooth.start(each, bins) for each in self.sample.rivals())
        self._fit = multiplying if multiplies(*adding.fits, *multiplying.fits) else adding
        self.sample = self._fit.sample

    @cached_property
    def teacher(self) -> Teacher:
        plan = self.plan
        params = plan.teacher_params
        return fit_teacher(plan.teacher, params, self.sample, plan.seed, self.n_threads)

    @cached_property
    def filled(self) -> FilledRows:
        return FilledRows(self.sample)

    @cached_property
    def effect(self) -> Any:
        plan = self.plan
        if not isinstance(plan.effect, str):
            return plan.effect
        return fit_effect(plan.effect, plan.effect_params, self.teacher, self.filled, plan.seed)

    @cached_property
    def regions(self) -> Selection:
        plan, sample, target = self.plan, self.sample, self.plan.selection_target
        fit, self._fit = self._fit, None
        if isinstance(plan.search, EffectSearch):
            return plan.search.select(self.filled, plan.limits, target, self.effect)
        if target == "teacher":
            sample = replace(sample, y=self.teacher_means(sample.batch), labels=sample.y)
        sample = sample.at_most(plan.search.max_rows, plan.seed)
        if fit is None or sample is not self.sample:
            fit = self._smooth.start(sample, self._bins(sample))
        self._fit = fit if sample is self.sample and plan.fitter == "smooth" else None
        return plan.search.select(fit, plan.limits, target, self._smooth.rounds)

    @cached_property
    def curves(self) -> Model:
        return self._model(self._additives(self.regions.partitions), self.regions.chain)

    @cached_property
    def gam(self) -> Model:
        """The same curve fitter with no partitions."""
        if self.curves.full.n_interactions == 0:
            return self.curves
        with one_blas_thread():
            return self._model(self._additives([Partition()] * len(self.sample.features)), None)

    def teacher_means(self, batch: Batch) -> Floats:
        output, scores = self.sample.target.output, self.teacher(matrix_of(batch))
        return output.mean(output.with_offset(scores, batch.offsets), batch.exposure)

    def _model(self, additives: list[Additive], chain: Chain | None) -> Model:
        sample, plan = self.sample, self.plan
        target, loss = sample.target, sample.loss
        training = Training(
            target=target.name,
            rows=len(sample),
            objective=loss.objective,
            variance_power=loss.variance_power,
            method=plan.method
            + ("; objective: chosen by held-out error" if sample.loss_chosen else ""),
            display=target.display,
            monotone=tuple(
                (sample.features[index].name, way) for index, way in plan.monotone.items()
            ),
            chain=chain,
        )
        return Model(
            sample.features, joined(additives, sample.batch), target.output, training=training
        )

    def _additives(self, partitions: list[Partition]) -> list[Additive]:
        """One, or one per class if there are more than two."""
        plan, fit, self._fit = self.plan, self._fit, None
        if fit is not None:
            task = CurveTask(self.sample, [x.bins for x in fit.shapes], partitions, plan.monotone)
            return assemble_scores(task, self._smooth.finish(fit, plan.monotone), plan.max_steps)
        fitter = self._new_fitter()
        task = CurveTask.of(self.sample, partitions, fitter.max_bins, plan.monotone, plan.cuts)
        scores = (
            self._smooth.fit_scores(task) if plan.fitter == "smooth" else [fitter.fit_curves(task)]
        )
        return assemble_scores(task, scores, plan.max_steps)

    @property
    def _smooth(self) -> SmoothFitter:
        """The search works with it, whichever fitter has the last word."""
        params = self.plan.fitter_params if self.plan.fitter == "smooth" else {}
        return SmoothFitter(**params, detail=self.plan.detail)

    def _bins(self, sample: Sample) -> list[BinnedFeature]:
        return bin_batch(sample.batch, self._smooth.max_bins, given=self.plan.cuts)

    def _new_fitter(self) -> CurveFitter:
        fitter, params = self.plan.fitter, self.plan.fitter_params
        if not isinstance(fitter, str):
            return copy.deepcopy(fitter)
        if fitter == "ebm":
            return EBMFitter(**{"random_state": self.plan.seed, **params})
        if fitter == "smooth":
            return self._smooth
        return SurrogateFitter(self.effect, self.teacher, self.filled, **params)
