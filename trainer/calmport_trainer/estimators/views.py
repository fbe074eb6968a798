"""The printed and drawn views of an estimator, which are those of its `Model`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from calmport import InputError, Model, views
from calmport.formatting import visible
from calmport.spec.training import Comparison
from calmport.views import text
from calmport_templates.charts.theme import THEMES, Theme
from calmport_trainer.data.partitions import Partition

if TYPE_CHECKING:
    from calmport_templates.plots import Drawing


@dataclass(frozen=True)
class FittedPartition(Partition):
    """An entry of `partitions_`, which knows its rules in words."""

    feature: str = ""
    rules: Sequence[str] = ()  # one per leaf

    def show(self) -> None:
        regions = [f"  {number}: {visible(rule)}" for number, rule in enumerate(self.rules)]
        text.show("\n".join([f"{visible(self.feature)} has {len(self)} regions", *regions]))


class ViewsMixin:
    """A row `x` is a Series, a flat array, a mapping, or a frame or array of one row.

    With `show_plot=False`, a plot returns `(figure, axes)` and is not shown.
    """

    if TYPE_CHECKING:

        def to_model(self) -> Model: ...
        def _compare(self, X: Any, y: Any) -> Comparison: ...

    def print_summary(self, X: Any = None, y: Any = None, *, max_features: int = 20) -> None:
        """Print the model card. Given held-out rows, its errors are measured on those."""
        if (X is None) != (y is None):
            raise InputError("X and y go together: give both to compare the models, or neither")
        model = self.to_model()
        comparison = None if X is None else self._compare(X, y)
        text.show(text.model_card(model, comparison, max_features))

    def print_prediction(self, x: Any, *, max_features: int = 10, for_class: Any = None) -> None:
        """Print one row's ledger, largest line first."""
        text.show(text.prediction_text(self.to_model(), x, None, max_features, for_class))

    def curves(self) -> dict[str, list[dict[str, Any]]]:
        """Per feature, each region's curve as `plot_curves` draws it."""
        return views.curves(self.to_model())

    def plot_curves(
        self,
        features: str | int | Sequence[str | int] | None = None,
        *,
        at: Any = None,
        for_class: Any = None,
        ncols: int = 3,
        share_y: bool = False,
        max_features: int = 12,
        show_plot: bool = True,
    ) -> Drawing | None:
        """Draw a panel per feature and a curve per region, with the row `at` marked on them."""
        from calmport_templates.plots import plot_curves

        return plot_curves(
            self.to_model(),
            features,
            at=at,
            for_class=for_class,
            ncols=ncols,
            share_y=share_y,
            max_features=max_features,
            theme=effector_theme(),
            show_plot=show_plot,
        )

    def plot_importance(self, *, max_features: int = 15, show_plot: bool = True) -> Drawing | None:
        """Draw each feature's mean |contribution| as a bar, cut by region."""
        from calmport_templates.plots import plot_importance

        return plot_importance(
            self.to_model(), max_features=max_features, theme=effector_theme(), show_plot=show_plot
        )

    def plot_prediction(
        self, x: Any, *, max_features: int = 10, for_class: Any = None, show_plot: bool = True
    ) -> Drawing | None:
        """Draw one row's ledger as a waterfall from the baseline to the prediction."""
        from calmport_templates.plots import plot_prediction

        return plot_prediction(
            self.to_model(),
            x,
            for_class=for_class,
            max_features=max_features,
            theme=effector_theme(),
            show_plot=show_plot,
        )


def effector_theme() -> Theme | None:
    """effector's active colours. It takes seconds to import, and has no theme set until then."""
    themes = sys.modules.get("effector.theme")
    if themes is None:
        return None
    active = themes.active()
    chrome = active.rcparams
    return replace(
        THEMES.get(active.name, THEMES["light"]),
        background=chrome["axes.facecolor"],
        ink=chrome["axes.titlecolor"],
        muted=chrome["axes.labelcolor"],
        grid=chrome["grid.color"] if chrome["axes.grid"] else None,
        series=tuple(active.CAT),
    )
