"""The classes that users hold: thin fronts over the folders below, which never import them.

Writing and the views are imported on first use, so a process that only scores starts sooner.
"""

from functools import cached_property
from typing import Any

from calmport.atomic import PathLike, write_text
from calmport.format.reading import read_file, read_text
from calmport.scoring.ledger import LedgerValues
from calmport.scoring.predictor import Predictor
from calmport.scoring.row_scorer import Row
from calmport.spec.values import Label


class Ledger(LedgerValues):
    """One prediction, line by line. Printable, and has `to_dict` and `reasons`."""

    def __str__(self) -> str:
        from calmport.views.text import ledger_text

        return ledger_text(self)


class Model(Predictor):
    """A fitted CALM, with CV+ calibration if it has any. Immutable and safe across threads.

    `ModelSpec` has its data and `Predictor` its scoring methods. This adds the file and the views.
    """

    @cached_property
    def content_hash(self) -> str:
        """The model's identity, which depends on its values alone."""
        from calmport.format.writing import to_document

        return str(to_document(self)["content_hash"])

    def to_json(self) -> str:
        from calmport.format.writing import dumps

        return dumps(self)

    def save(self, path: PathLike) -> None:
        """Write the model file. A failure leaves an earlier file as it was."""
        write_text(path, self.to_json())

    def ledger(
        self, row: Row, alpha: float | None = None, *, for_class: Label | None = None
    ) -> Ledger:
        """Why one mapping gets its prediction; of many classes, perhaps another one's score."""
        return self._ledger(Ledger, row, alpha, for_class)

    def print_summary(self, *, max_features: int = 20) -> None:
        """Print the model card."""
        from calmport.views import text

        text.show(text.model_card(self, max_features=max_features))

    def print_prediction(
        self,
        x: Any,
        alpha: float | None = None,
        *,
        max_features: int = 10,
        for_class: Label | None = None,
    ) -> None:
        """Print the ledger of one row: a mapping, a Series, a flat array or a one-row table."""
        from calmport.views import text

        text.show(text.prediction_text(self, x, alpha, max_features, for_class))

    def curves(self) -> dict[str, list[dict[str, Any]]]:
        """The curves as arrays, per feature and region."""
        from calmport.views import curves

        return curves(self)


def load(path: PathLike) -> Model:
    """Read and check a model file. Raises ModelFileError, which names what is wrong and where."""
    return Model.of(read_file(path))


def loads(text: str | bytes) -> Model:
    """The same from the file's contents."""
    return Model.of(read_text(text))
