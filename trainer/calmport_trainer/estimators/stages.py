"""One fit: teacher, effect, regions, curves. A stage runs when a later one first asks for it."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from time import perf_counter
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from calmport import Model
from calmport.arrays import Floats
from calmport.spec.training import Chain, Training
from calmport.tables.batch import Batch
from calmport_trainer.curves.assembly import fit_additive
from calmport_trainer.curves.ebm import EBMFitter
from calmport_trainer.curves.smooth.fitter import SmoothFitter
from calmport_trainer.curves.surrogate import SurrogateFitter
from calmport_trainer.curves.task import CurveFitter
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample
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

    def run(self, verbose: bool = False) -> Model:
        steps: dict[str, Callable[[], object]] = {}
        if self.plan.reads_effect or self.plan.selection_target == "teacher":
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
        if isinstance(plan.search, EffectSearch):
            return plan.search.select(self.filled, plan.limits, target, self.effect)
        if target == "teacher":
            sample = replace(sample, y=self.teacher_means(sample.batch), labels=sample.y)
        return plan.search.select(sample, plan.limits, target, plan.seed)

    @cached_property
    def curves(self) -> Model:
        return self._model(self.regions.partitions, self.regions.chain)

    @cached_property
    def gam(self) -> Model:
        """The same curve fitter with no partitions."""
        if self.curves.full.n_interactions == 0:
            return self.curves
        with one_blas_thread():
            return self._model([Partition()] * len(self.sample.features), None)

    def teacher_means(self, batch: Batch) -> Floats:
        return self.sample.target.output.mean(self.teacher(matrix_of(batch)), batch.exposure)

    def _model(self, partitions: list[Partition], chain: Chain | None) -> Model:
        sample, plan = self.sample, self.plan
        target, loss = sample.target, sample.loss
        training = Training(
            target=target.name,
            rows=len(sample),
            objective=loss.objective,
            variance_power=loss.variance_power,
            method=plan.method,
            display=target.display,
            monotone=tuple(
                (sample.features[index].name, way) for index, way in plan.monotone.items()
            ),
            chain=chain,
        )
        additive = fit_additive(self._new_fitter(), sample, partitions, plan.monotone)
        return Model(sample.features, additive, target.output, training=training)

    def _new_fitter(self) -> CurveFitter:
        fitter, params = self.plan.fitter, self.plan.fitter_params
        if not isinstance(fitter, str):
            return copy.deepcopy(fitter)
        if fitter == "ebm":
            return EBMFitter(**{"random_state": self.plan.seed, **params})
        if fitter == "smooth":
            return SmoothFitter(**params)
        return SurrogateFitter(self.effect, self.teacher, self.filled, **params)
