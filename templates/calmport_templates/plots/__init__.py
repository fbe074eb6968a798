"""A model's views as matplotlib figures.

Each function shows its figure and returns None, or with `show_plot=False` returns
`(figure, axes)`. `theme` is a `Theme` or one of "light", "dark" and "paper".
"""

from calmport.errors import require_extra

require_extra("cli", "matplotlib")

from calmport_templates.plots.curves import plot_curves  # noqa: E402
from calmport_templates.plots.importance import plot_importance  # noqa: E402
from calmport_templates.plots.sheet import Drawing  # noqa: E402
from calmport_templates.plots.waterfall import plot_prediction  # noqa: E402

__all__ = ["Drawing", "plot_curves", "plot_importance", "plot_prediction"]
