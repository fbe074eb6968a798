"""What `evaluate` finds, as values and as text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from math import isfinite
from typing import Any

from calmport.analysis.metrics import below_target, error_scale
from calmport.formatting import aligned, confidence, counted, figure, percent, visible
from calmport.spec.inputs import UNSCALED, Display, shown

_MOST_GROUPS = 40  # printed for one column; the smaller ones are only counted
_MOST_MISTAKES = 5


@dataclass(frozen=True)
class Group:
    """Figures for some rows. A figure that does not apply to the model is None."""

    label: str
    rows: int
    error: float | None  # None, like both means and accuracy, if the rows' weights are all zero
    mean_actual: float | None  # of two classes, the positive one's share; of many, the accuracy
    mean_predicted: float | None  # of many classes, the probability of the predicted one
    accuracy: float | None = None
    coverage: float | None = None
    coverage_interval: tuple[float, float] | None = None  # 95%, Wilson's
    width: float | None = None  # mean
    set_size: float | None = None  # mean
    constant_error: float | None = None  # of the best constant for all the evaluated rows
    exposure: float | None = None  # total
    actual_rate: float | None = None  # per unit of exposure
    predicted_rate: float | None = None
    rmse: float | None = None  # of a regressor, whatever its objective
    constant_rmse: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values. Figures that don't apply are left out; an infinite one is None."""
        fields = {key: value for key, value in asdict(self).items() if value is not None}
        if self.coverage_interval is not None:
            fields["coverage_interval"] = list(self.coverage_interval)
        infinite = [k for k, v in fields.items() if isinstance(v, float) and not isfinite(v)]
        return fields | dict.fromkeys(infinite)


@dataclass(frozen=True)
class Evaluation:
    target: str
    metric: str
    alpha: float | None  # None for a model with no intervals or sets
    positive_class: str | None
    unlabelled: int  # rows left out
    overall: Group
    by_fifth: tuple[Group, ...]  # of the prediction, or the rate; fewer than five where they tie
    by_class: tuple[Group, ...]
    by_column: Mapping[str, tuple[Group, ...]]
    exposure: str | None = None  # the column's name
    offset: str | None = None  # the same
    on_training_rows: bool = False  # whether the rows have the training rows' fingerprint
    guarantee: str | None = None  # the theorem in words, at the trained alpha
    # Of many classes: rows by their true class, and then by the predicted one.
    confusion: Mapping[str, Mapping[str, int]] | None = None
    display: Display = field(default=UNSCALED, repr=False)  # of the text; values are the model's

    def falls_short(self, group: Group) -> bool:
        """Whether the group's coverage is below 1 - alpha by more than chance explains."""
        if self.alpha is None or group.coverage is None:
            return False
        return below_target(group.coverage, group.rows, self.alpha)

    def is_flagged(self, group: Group) -> bool:
        """Whether a group falls short where it should not. Sets miss unevenly over the fifths."""
        by_design = bool(self.by_class) and group in self.by_fifth
        return self.falls_short(group) and not by_design

    @property
    def ranked_by(self) -> str:
        """What the fifths are of."""
        if self.confusion:
            return "confidence"
        return "prediction" if self.exposure is None else "predicted rate"

    @property
    def remarks(self) -> list[str]:
        """On sets that cover some fifth less than the rest."""
        if all(self.is_flagged(each) == self.falls_short(each) for each in self.by_fifth):
            return []
        return [
            "Sets miss the rows that look most like another class, and those share a fifth.",
            "Judge the sets by class, and a single row by its probability.",
        ]

    def to_dict(self) -> dict[str, Any]:
        def listed(groups: Sequence[Group]) -> list[dict[str, Any]]:
            return [group.to_dict() for group in groups]

        return {key: value for key, value in vars(self).items() if key != "display"} | {
            "overall": self.overall.to_dict(),
            "by_fifth": listed(self.by_fifth),
            "by_class": listed(self.by_class),
            "by_column": {name: listed(groups) for name, groups in self.by_column.items()},
            "falls_short": self.falls_short(self.overall),
        }

    def __str__(self) -> str:
        return _text(self)


def _text(evaluation: Evaluation) -> str:
    overall, positive = evaluation.overall, evaluation.positive_class
    heading = f"{evaluation.target}: {counted(overall.rows, 'labelled row')}"
    if evaluation.unlabelled:
        heading += f" ({evaluation.unlabelled:,} with no label left out)"
    if positive is not None:
        heading += f"; actual and predicted are shares of class {positive}"
    if evaluation.exposure is not None:
        heading += f"; actual and predicted are per unit of {evaluation.exposure}"
    if evaluation.confusion:
        heading += "; confidence is the probability of the predicted class"
    sections = [
        ("", (overall,)),
        (f"By fifth of the {evaluation.ranked_by}", evaluation.by_fifth),
        ("By class", evaluation.by_class),
        *((f"By {name}", groups) for name, groups in evaluation.by_column.items()),
    ]
    columns = _columns(evaluation)
    table: list[list[str]] = [["", *columns]]
    for title, groups in sections:
        if title and groups:
            table += [[""], [title]]
        largest = set(sorted(groups, key=lambda group: -group.rows)[:_MOST_GROUPS])
        table += [
            [f"  {group.label}" if title else group.label, *(c(group) for c in columns.values())]
            for group in groups
            if group in largest
        ]
        if len(groups) > len(largest):
            table.append([f"  and {len(groups) - len(largest):,} smaller groups"])
    cells = [list(map(visible, row)) for row in table]
    lines = [visible(heading), "", *aligned(cells, "<" + ">" * len(columns))]
    lines += [*_mistakes(evaluation.confusion or {}), "", _yardstick(evaluation)]
    if evaluation.on_training_rows:
        lines.append("These are the rows that the model was trained on, so the figures flatter it.")
    if evaluation.alpha is not None:
        if any(evaluation.is_flagged(group) for _, groups in sections[1:] for group in groups):
            lines.append("* marks coverage below the target by more than chance explains.")
        lines += [*evaluation.remarks, *filter(None, [evaluation.guarantee])]
        lines.append(_coverage_verdict(evaluation, evaluation.alpha))
    return "\n".join(lines)


def _columns(evaluation: Evaluation) -> dict[str, Callable[[Group], str]]:
    def marked_coverage(group: Group) -> str:
        return _share(group.coverage) + ("*" if evaluation.is_flagged(group) else " ")

    def shown_as(name: str, display: Display) -> Callable[[Group], str]:
        return lambda group: _figure(getattr(group, name), display)

    display, rated = evaluation.display, evaluation.exposure is not None
    errors = Display(0.0, error_scale(evaluation.metric, display))
    columns: dict[str, Callable[[Group], str]] = {
        "rows": lambda group: f"{group.rows:,}",
        evaluation.metric: shown_as("error", errors),
        "constant": shown_as("constant_error", errors),
    }
    if evaluation.overall.rmse is not None:
        columns["RMSE"] = shown_as("rmse", Display(0.0, display.std))
    if evaluation.confusion:
        columns["confidence"] = lambda group: _share(group.mean_predicted)
    else:
        columns["actual"] = shown_as("actual_rate" if rated else "mean_actual", display)
        columns["predicted"] = shown_as("predicted_rate" if rated else "mean_predicted", display)
    if evaluation.by_class:
        columns["accuracy"] = lambda group: _share(group.accuracy)
    if evaluation.alpha is not None:
        columns["coverage "] = marked_coverage
        columns["95% interval"] = lambda g: " - ".join(map(_share, g.coverage_interval or ()))
        if not evaluation.by_class:
            columns["width"] = shown_as("width", Display(0.0, display.std))
        else:
            columns["set size"] = lambda group: f"{group.set_size:.2f}"
    return columns


def _mistakes(confusion: Mapping[str, Mapping[str, int]]) -> list[str]:
    counts = [
        (rows, f"{visible(actual)} taken for {visible(predicted)}")
        for actual, by_prediction in confusion.items()
        for predicted, rows in by_prediction.items()
        if rows and predicted != actual
    ]
    commonest = sorted(counts, key=lambda pair: -pair[0])[:_MOST_MISTAKES]
    table = [(mistake, counted(rows, "row")) for rows, mistake in commonest]
    return ["", "Commonest mistakes", *aligned(table, "<>", indent="  ")] if table else []


def _yardstick(evaluation: Evaluation) -> str:
    what = "answer" if evaluation.exposure is None else "rate"
    if evaluation.offset is not None:
        what = f"shift of {evaluation.offset}"
    text = f"constant is the {evaluation.metric} of the best single {what} for all these rows."
    if evaluation.confusion:
        commonest = max(each.rows for each in evaluation.by_class) / evaluation.overall.rows
        return f"{text}\nThe commonest class has {percent(commonest)} of the rows."
    if evaluation.positive_class is None:
        return text
    share = evaluation.overall.mean_actual or 0.0
    commoner = percent(max(share, 1 - share))
    return f"{text}\nAlways naming the commoner class has an accuracy of {commoner}."


def _coverage_verdict(evaluation: Evaluation, alpha: float) -> str:
    measured = f"Coverage is {_share(evaluation.overall.coverage)}"
    target = f"the target of {confidence(alpha)}"
    if not evaluation.falls_short(evaluation.overall):
        return f"{measured}, which is not significantly below {target}."
    return (
        f"{measured}, below {target} by more than chance explains.\n"
        "These rows may differ from the training rows; consider training again."
    )


def _figure(value: float | None, display: Display) -> str:
    return "-" if value is None else figure(shown(value, display))


def _share(value: float | None) -> str:
    return "-" if value is None else percent(value)
