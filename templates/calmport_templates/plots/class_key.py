"""The colours of many classes, as lines of a legend under a figure's heading."""

from matplotlib.lines import Line2D

from calmport import Model
from calmport_templates.plots.panel import MARKERS, dashes_of
from calmport_templates.plots.sheet import BODY, MARGIN, Sheet, fitted, inches

LONGEST_NAME, HANDLE, ROW = 2.0, 0.65, 0.2  # inches


class ClassKey:
    """Empty, and of no height, for a model with a single score."""

    def __init__(self, model: Model, sheet_width: float) -> None:
        classes = (model.classes or ()) if model.output.score_shape else ()
        self.names = [fitted(str(label), LONGEST_NAME, BODY) for label in classes]
        widths = [inches(name, BODY) + HANDLE for name in self.names] or [HANDLE]
        room = sheet_width - 2 * MARGIN
        self.columns = len(widths) if sum(widths) <= room else max(1, int(room / max(widths)))
        self.height = ROW * -(-len(self.names) // self.columns) + (0.1 if classes else 0.0)

    def draw(self, sheet: Sheet, top: float) -> None:
        if not self.names:
            return
        handles = [
            Line2D(
                [],
                [],
                color=sheet.theme.colour(number),
                linestyle=dashes_of(number, sheet.theme),
                marker=MARKERS[number % len(MARKERS)],
                markersize=5,
            )
            for number in range(len(self.names))
        ]
        sheet.figure.legend(
            handles,
            self.names,
            loc="upper left",
            bbox_to_anchor=(MARGIN / sheet.width, 1 - top / sheet.height),
            ncols=self.columns,
            fontsize=BODY,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            handlelength=2.4,
            columnspacing=1.5,
        )
