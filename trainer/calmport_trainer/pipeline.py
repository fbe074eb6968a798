"""One fit: teacher, effect, regions, curves. A stage runs when a later one first asks for it."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from time import perf_counter
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from calmport import Model
from calmport.arrays import Floats
from calmport.spec.links import expected_value
from calmport.spec.training import Chain, Training
from calmport.tables.batch import Batch
from calmport_trainer.assembly import fit_additive
from calmport_trainer.effects import fit_effect
from calmport_trainer.fitters.ebm import EBMFitter
from calmport_trainer.fitters.smooth import SmoothFitter
from calmport_trainer.fitters.surrogate import SurrogateFitter
from calmport_trainer.fitters.task import CurveFitter
from calmport_trainer.partitions import Partition
from calmport_trainer.recipe import Recipe
from calmport_trainer.sample import Sample
from calmport_trainer.search.by_effect import EffectSearch
from calmport_trainer.search.limits import Selection
from calmport_trainer.teachers import Teacher, fit_teacher, matrix_of

_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Threads only slow these small products down, and make their last bits depend on the cores."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@dataclass(eq=False)
class Pipeline:
    sample: Sample
    recipe: Recipe
    n_threads: int | None = None  # for the teacher; by default all

    def run(self, verbose: bool = False) -> Model:
        recipe = self.recipe
        reads_effect = isinstance(recipe.search, EffectSearch) or recipe.fitter == "surrogate"
        stages = ["teacher"] * (reads_effect or recipe.selection_target == "teacher")
        stages += ["effect"] * reads_effect + ["regions", "curves"]
        seconds = {}
        with one_blas_thread(), tqdm(stages, desc="CALM", unit="stage", disable=not verbose) as bar:
            for stage in bar:
                start = perf_counter()
                getattr(self, stage)
                seconds[stage] = f"{perf_counter() - start:.2f}s"
                bar.set_postfix(seconds)
        return self.curves

    @cached_property
    def teacher(self) -> Teacher:
        recipe = self.recipe
        params = recipe.teacher_params
        return fit_teacher(recipe.teacher, params, self.sample, recipe.seed, self.n_threads)

    @cached_property
    def effect(self) -> Any:
        recipe = self.recipe
        if not isinstance(recipe.effect, str):
            return recipe.effect
        return fit_effect(
            recipe.effect, recipe.effect_params, self.teacher, self.sample, recipe.seed
        )

    @cached_property
    def regions(self) -> Selection:
        recipe, sample, target = self.recipe, self.sample, self.recipe.selection_target
        if isinstance(recipe.search, EffectSearch):
            return recipe.search.select(sample, recipe.limits, target, self.effect)
        if target == "teacher":
            sample = replace(sample, y=self.teacher_means(sample.batch), labels=sample.y)
        return recipe.search.select(sample, recipe.limits, target, recipe.seed)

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
        return expected_value(self.sample.loss.link, self.teacher(matrix_of(batch)), batch.exposure)

    def _model(self, partitions: list[Partition], chain: Chain | None) -> Model:
        sample, recipe = self.sample, self.recipe
        target, loss = sample.target, sample.loss
        training = Training(
            target=target.name,
            rows=len(sample),
            objective=loss.objective,
            variance_power=loss.variance_power,
            method=recipe.method,
            display=target.display,
            monotone=tuple(
                (sample.features[index].name, way) for index, way in recipe.monotone.items()
            ),
            chain=chain,
        )
        additive = fit_additive(self._new_fitter(), sample, partitions, recipe.monotone)
        return Model(
            sample.features, additive, loss.link, target.classes, target.exposure, training=training
        )

    def _new_fitter(self) -> CurveFitter:
        fitter, params = self.recipe.fitter, self.recipe.fitter_params
        if not isinstance(fitter, str):
            return copy.deepcopy(fitter)
        if fitter == "ebm":
            return EBMFitter(**{"random_state": self.recipe.seed, **params})
        return (
            SmoothFitter(**params)
            if fitter == "smooth"
            else SurrogateFitter(self.effect, self.teacher, **params)
        )
