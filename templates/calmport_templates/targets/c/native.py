"""A model whose batch arithmetic is the generated C, built with the system's compiler."""

import ctypes
import hashlib
import os
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from calmport import InputError, Model, __version__
from calmport.arrays import Array, Floats
from calmport.atomic import replacing
from calmport.errors import require_extra
from calmport.tables.batch import Batch, check_exposure
from calmport_templates import scorers, toolchains
from calmport_templates.scorers.lowering import lower
from calmport_templates.scorers.origin import Origin
from calmport_templates.targets.c.compiler import c_compiler
from calmport_templates.targets.c.source import render

_FLAGS = ["-std=c99", "-O3", "-funroll-loops", "-fno-trapping-math", "-ffp-contract=off"]
_LIBRARY_FLAGS = ["-shared"] if os.name == "nt" else ["-shared", "-fPIC", "-fvisibility=hidden"]
_C_TYPES = {
    "float64": "double",
    "float32": "float",
    **{name: f"{name}_t" for name in ("int64", "int32", "int16", "int8", "uint8")},
}
_TYPE_CODES = {np.dtype(name): code for code, name in enumerate(_C_TYPES)}
_SCORES, _CONTRIBUTIONS, _UNCERTAINTY = range(3)
# Terms looked up in one task: enough to repay starting a thread, few enough to notice Ctrl-C.
_SMALLEST_TASK, _LARGEST_TASK = 2**18, 2**24


class _Job(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_int),
        ("columns", ctypes.c_void_p),
        ("n_rows", ctypes.c_size_t),
        ("alpha", ctypes.c_double),
        ("results", ctypes.c_void_p),
    )


def compile_native(model: Model) -> Model:
    """The same model, scoring batches in C and on all cores. Builds are cached on disk."""
    native = NativeModel.of(model)
    vars(native).update(content_hash=model.content_hash, _function=_load(model))
    return native


class NativeModel(Model):
    def _scores(self, batch: Batch) -> Floats:
        results = np.empty((len(batch), *self.output.score_shape))
        return self._run(_SCORES, batch, results, len(self.predicting_members))

    def _contributions(self, batch: Batch) -> Floats:
        return self._run(_CONTRIBUTIONS, batch, self._empty_contributions(len(batch)), 2)

    def _uncertainty(self, batch: Batch, alpha: float) -> Array:
        results = self._empty_uncertainty(len(batch))
        effort = 8 * len(self.require_calibration().members)
        return self._run(_UNCERTAINTY, batch, results, effort, alpha)

    def _run(self, kind: int, batch: Batch, results: Array, effort: int, alpha: float = 0) -> Array:
        """`effort` is a row's cost, counted in additive models."""
        columns, n_rows = self._columns(batch), len(results)
        table = np.array(
            [(each.ctypes.data, each.strides[0], _TYPE_CODES[each.dtype]) for each in columns],
            dtype=np.intp,
        )
        job = _Job(kind, table.ctypes.data, n_rows, alpha, results.ctypes.data)
        cost, cores = effort * len(self.features), os.process_cpu_count() or 1
        size = max(_SMALLEST_TASK // cost, min(_LARGEST_TASK // cost, -(-n_rows // cores)), 1)

        def task(start: int) -> None:
            self._function(job, start, min(start + size, n_rows))

        if n_rows <= size:
            task(0)
        else:
            # A pool per call, because a lasting one would not survive a fork.
            with ThreadPoolExecutor(cores) as pool:
                list(pool.map(task, range(0, n_rows, size)))
        return results

    def _columns(self, batch: Batch) -> list[Array]:
        """C trusts these to be as many and as long as the model and the batch say."""
        pairs = zip(self.features, batch.columns, strict=False)
        columns = list(
            {each.input.name: values for each, values in pairs if not each.part}.values()
        )
        if self.output.offset is not None and batch.offsets is not None:
            columns.append(self.output.offset.check(batch.offsets))
        if self.exposure is not None and batch.exposure is not None:
            columns.append(check_exposure(batch.exposure, self.exposure))
        if [column.shape for column in columns] != [(len(batch),)] * len(self.inputs):
            raise InputError("this batch's columns do not fit the model; make it with model.read")
        return [each if each.dtype in _TYPE_CODES else each.astype(np.float64) for each in columns]

    @cached_property
    def _function(self) -> Any:
        return _load(self)  # after unpickling


def _load(model: Model) -> Any:
    path = (
        cache_folder()
        / f"{model.content_hash}-{_build_hash()}.{'dll' if os.name == 'nt' else 'so'}"
    )
    library = None
    with suppress(OSError):  # not built yet, or not loadable: either way, build it
        library = ctypes.CDLL(str(path))
    if library is None:
        _build(model, path)
        library = ctypes.CDLL(str(path))
    library.native_run.argtypes = [ctypes.POINTER(_Job), ctypes.c_size_t, ctypes.c_size_t]
    library.native_run.restype = None
    return library.native_run


def _build(model: Model, path: Path) -> None:
    """Racing processes each build on their own, and the file only ever appears whole."""
    compiler = c_compiler()
    origin = Origin(model.content_hash, "c", {"name": "model"}, __version__)
    source = render("native.c", lower(model), origin, column_types=list(_C_TYPES.values()))
    with tempfile.TemporaryDirectory(prefix="calmport-") as scratch:
        Path(scratch, "model.c").write_bytes(source)
        toolchains.run(
            [*compiler, *_FLAGS, *_LIBRARY_FLAGS, "model.c", "-o", path.name, "-lm"], cwd=scratch
        )
        try:
            with replacing(path) as file:
                file.write(Path(scratch, path.name).read_bytes())
        except PermissionError:
            if not path.exists():  # Windows will not replace a library that the winner has loaded
                raise


def cache_folder() -> Path:
    """CALMPORT_CACHE, or else the user's cache folder. Code is loaded from it, so it is private."""
    require_extra("cli", "platformdirs")
    import platformdirs

    chosen = os.environ.get("CALMPORT_CACHE") or platformdirs.user_cache_dir("calmport", False)
    folder = Path(chosen).absolute() / "native"
    advice = "set CALMPORT_CACHE to a folder of your own"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"cannot make the cache {folder}: {error.strerror}; {advice}") from None
    status = folder.stat()
    if hasattr(os, "getuid") and (status.st_uid not in (0, os.getuid()) or status.st_mode & 0o022):
        raise PermissionError(f"other users can change the cache {folder}; {advice}")
    return folder


@cache
def _build_hash() -> str:
    """A hash of all but the model that goes into a build, so that no stale one is ever used."""
    digest = hashlib.sha256(sysconfig.get_platform().encode())
    for folder in (Path(__file__).parent, Path(scorers.__file__).parent):
        for path in sorted([*folder.glob("*.py"), *folder.glob("*.jinja")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
