"""Running the folds' fits side by side."""

from collections.abc import Callable, Iterator
from typing import Any

import joblib
import sklearn

from calmport_trainer.estimators.stages import one_blas_thread

# A CALM's fit holds the interpreter for about half its time, and each worker copies its rows.
_DEFAULT_THREADS = 2

type Job = Callable[[], Any]


def run_all(jobs: list[Job], n_jobs: int | None, around_calm: bool) -> Iterator[Any]:
    """Results in order. Any `joblib.parallel_config`, such as Dask's backend, is followed."""
    config = sklearn.get_config()
    calls = [joblib.delayed(_run)(job, config) for job in jobs]
    if not around_calm:
        yield from joblib.Parallel(n_jobs, return_as="generator")(calls)
        return
    # The limit is the whole process's, so it has to outlast every thread's own.
    with one_blas_thread():
        # Threads start at once, where processes would first spend seconds on imports.
        yield from joblib.Parallel(_workers(n_jobs), return_as="generator", prefer="threads")(calls)


def _run(job: Job, config: dict[str, Any]) -> Any:
    """A worker does not inherit the caller's settings, such as metadata routing.

    scikit-learn's own `Parallel` also swaps the warning filters, which is not safe in threads.
    """
    with sklearn.config_context(**config):
        return job()


def threads_per_worker(n_jobs: int | None) -> int:
    return max(1, int(joblib.cpu_count() // joblib.effective_n_jobs(_workers(n_jobs))))


def _workers(n_jobs: int | None) -> int | None:
    if n_jobs is None and joblib.effective_n_jobs(None) == 1:
        return min(_DEFAULT_THREADS, int(joblib.cpu_count()))
    return n_jobs
