"""Load a calmport model file and score it, with numpy alone."""

from calmport.analysis.evaluation import Evaluation, evaluate
from calmport.analysis.monotonicity import Audit, audit
from calmport.errors import InputError, MissingExtraError, ModelFileError, UnfamiliarValueWarning
from calmport.format import FORMAT_VERSION
from calmport.format.reading import load, loads
from calmport.model import Model
from calmport.scoring.ledger import Ledger
from calmport.scoring.spark import score_spark

__version__ = "0.1.0"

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
