"""What a model file says of how it was made: the options, the rows and any leak."""

import inspect
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from calmport import Model, __version__
from calmport.analysis.fingerprint import fingerprint
from calmport.formatting import visible
from calmport_trainer.data.leaks import find_leaks
from calmport_trainer.data.sample import Sample

# They change how a fit runs or what is measured after it, but not the model.
_INCIDENTAL = re.compile(r"n_jobs|nthread|verbos\w+|time_check|memory|(\w+_)?(dir|path|file)")
_PATH = re.compile(r"(~|\.\.?|[A-Za-z]:|\w+:/)?[/\\].*", re.DOTALL)
_MOST_CHARACTERS = 2_000
_MOST_ITEMS = 100
_MOST_DEPTH = 5


def with_record(model: Model, sample: Sample, options: dict[str, Any]) -> Model:
    spelled = ((name, visible(_spell(value), _MOST_CHARACTERS)) for name, value in options.items())
    training = replace(
        model.training,
        leaks=find_leaks(sample.informative()),
        release=__version__,
        options=tuple(spelled),
        fingerprint=fingerprint(sample.batch, sample.target.output, sample.y, sample.weights),
    )
    return replace(model, training=training)


def chosen_parameters(instance: Any, prefix: str = "") -> dict[str, Any]:
    """The constructor's parameters that are not at their default."""
    try:
        defaults = {
            n: each.default for n, each in inspect.signature(type(instance)).parameters.items()
        }
    except ValueError:  # a built-in type
        return {}
    if hasattr(instance, "get_params"):
        values = instance.get_params(deep=False)
    else:
        held = getattr(instance, "__dict__", {})
        values = {name: held[name] for name in defaults if name in held}
    return {
        prefix + name: _essential(value) if name.endswith("_params") and value else value
        for name, value in _essential(values).items()
        if not _is_default(value, defaults.get(name))
    }


def given_columns(sample: Sample, sample_weight: Any, groups: Any = None) -> dict[str, Any]:
    """The weights and groups that shaped a fit, by their names if they have any."""
    columns = {"sample_weight": sample_weight if sample.is_weighted else None, "groups": groups}
    return {
        key: name if isinstance(name := getattr(values, "name", None), str) else ...
        for key, values in columns.items()
        if values is not None
    }


def _essential(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if not _INCIDENTAL.fullmatch(name)}


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (np.isscalar(value) and bool(value == default))


def _spell(value: Any, depth: int = 0) -> str:
    """As Python would, but the same on every run: with no address, path or table of rows."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 1):
        value = value.tolist() if value.size <= _MOST_ITEMS else ...
    is_path = isinstance(value, os.PathLike) or (isinstance(value, str) and _PATH.fullmatch(value))
    if value is ... or is_path or depth > _MOST_DEPTH or hasattr(value, "shape"):
        return "..."
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    if isinstance(value, Mapping):
        pairs = (f"{_spell(key)}: {_spell(item, depth + 1)}" for key, item in value.items())
        return f"{{{', '.join(sorted(pairs))}}}"
    if isinstance(value, list | tuple | range | set | frozenset):
        items = [_spell(item, depth + 1) for item in value]
        return f"[{', '.join(sorted(items) if isinstance(value, set | frozenset) else items)}]"
    if inspect.isclass(value) or inspect.isroutine(value):
        return str(value.__name__)
    settings = (
        f"{name}={_spell(each, depth + 1)}" for name, each in chosen_parameters(value).items()
    )
    return f"{type(value).__name__}({', '.join(settings)})"
