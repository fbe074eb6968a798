"""Load a calmport model file and score it, with numpy alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from calmport.errors import InputError, MissingExtraError, ModelFileError, UnfamiliarValueWarning
from calmport.format import FORMAT_VERSION
from calmport.model import Ledger, Model, load, loads

if TYPE_CHECKING:
    from calmport.analysis.audit import audit
    from calmport.analysis.evaluate import evaluate
    from calmport.analysis.evaluation import Evaluation
    from calmport.analysis.monotonicity import Audit
    from calmport.scoring.spark import score_spark

__version__ = "0.2.0.dev0"

__all__ = [
    "FORMAT_VERSION",
    "Audit",
    "Evaluation",
    "InputError",
    "Ledger",
    "MissingExtraError",
    "Model",
    "ModelFileError",
    "UnfamiliarValueWarning",
    "audit",
    "evaluate",
    "load",
    "loads",
    "score_spark",
]

# Imported on first use, so that a process that only scores starts sooner.
_MODULES = {
    "Audit": "analysis.monotonicity",
    "Evaluation": "analysis.evaluation",
    "audit": "analysis.audit",
    "evaluate": "analysis.evaluate",
    "score_spark": "scoring.spark",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
