"""Running the folds' fits side by side."""

from collections.abc import Iterator
from typing import Any

from joblib import Parallel

from calmport_trainer.pipeline import one_blas_thread


def run_all(jobs: list[Any], n_jobs: int | None, around_calm: bool) -> Iterator[Any]:
    yield from Parallel(n_jobs, return_as="generator", prefer="threads" if around_calm else None)(
        jobs
    )
