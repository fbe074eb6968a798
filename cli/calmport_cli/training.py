"""One run of `train`: say what was read, fit, check on the latest rows, and say how it went."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from calmport import InputError, Model
from calmport.arrays import Floats
from calmport.errors import quoted
from calmport.formatting import aligned, confidence, counted, figure, listed, visible
from calmport.spec.classification import Classification
from calmport.spec.dates import date_text
from calmport.spec.features import Feature
from calmport.spec.guarantee import guarantee
from calmport.spec.limits import MAX_CLASSES
from calmport.spec.links import Link
from calmport.spec.order_statistic import rank
from calmport.spec.values import Level, spell_number
from calmport.views.errors import compare_errors, latest_rows, leak_text
from calmport_cli.estimator_options import EstimatorOptions
from calmport_cli.feature_options import FeatureOptions
from calmport_cli.messages import note
from calmport_cli.tables.cells import MAYBE_MISSING, Column, spell
from calmport_cli.tables.dates import read_dates
from calmport_cli.tables.for_training import TrainingReader
from calmport_cli.tables.kinds import Kind, is_named_identifier, kind_of
from calmport_cli.tables.names import fold
from calmport_trainer.data.timeline import likeness_to_a_clock

_LONGEST_NAME = 80
_MOST_LISTED = 12  # classes
_MOST_CODES = 10  # distinct whole numbers in a target that may well be classes


class Run:
    def __init__(
        self, reader: TrainingReader, options: EstimatorOptions, features: FeatureOptions
    ) -> None:
        # The reader is not kept, so that the file's text is freed before the fit.
        self.source, self.numbers, self.options = reader.table.source, reader.table.numbers, options
        self.table, self.day_first = reader.read(), reader.roles.day_first
        self.groups = self.table.groups
        if self.groups is None and not (options.no_calibration or options.jackknife):
            self.groups = self.table.repeated_id
        self.task = self._task()
        options.refuse_options_of_other_task(self.task)
        self.y = self._labels() if self.task == "classification" else self.table.y
        self._refuse_options_of_one_score(reader.roles.offset, features)
        reader.add_offset(self.table, self._link())
        self.settings: dict[str, Any] = features.parameters(reader, self.table) | {
            "exposure": self.table.exposure,
            "offset": self.table.offset,
            "positive": self._positive(),
            "missing_values": _codes(reader.table.layout.missing, self.numbers.mark) or None,
        }
        if len(pairs := self.settings.get("interactions", [])) > options.max_interactions:
            raise InputError(
                f"--interaction names {counted(len(pairs), 'pair')}, but --max-interactions is "
                f"{options.max_interactions}"
            )
        if self.task == "regression":
            self.settings["objective"] = options.regression_objective(bool(self.table.exposure))

    def describe_table(self) -> None:
        table = self.table
        marks = " with decimal commas" if self.numbers.mark == "," else ""
        note(f"Read {counted(len(table.labelled), 'row')}{marks} from {self.source}.")
        if unlabelled := int((~table.labelled).sum()):
            note(f"Left out {counted(unlabelled, 'row')} without a value of {self.y.name!r}.")
        if table.unlabelled_words and self.task == "classification":
            words = quoted(table.unlabelled_words)
            note(f"To make a class of {words}, name the target in --categorical.")
        kinds = {name: _describe(values) for name, values in table.features.items()}
        _print_pairs("Features:", kinds)
        _print_pairs("Left out:", table.left_out)
        self._describe_groups()
        if self.task == "classification":
            counts = self.y.value_counts().items()
            why = listed(
                (f"{label!r} ({counted(n, 'row')})" for label, n in counts), most=_MOST_LISTED
            )
        else:
            why = f"numbers from {self.y.min():.6g} to {self.y.max():.6g}"
        note(f"Task: {self.task}; {self.y.name!r} holds {why}.")
        if self.task == "regression" and self._could_be_classes():
            note("If these few whole numbers are codes of classes, add --task classification.")

    def _could_be_classes(self) -> bool:
        chose = self.options.task or self.options.objective or self.table.exposure
        return not chose and self.y.nunique() <= _MOST_CODES and bool((self.y % 1 == 0).all())

    def _describe_groups(self) -> None:
        """Say whom the figures are for, if rows share an identifier and --group is not given."""
        table = self.table
        if table.groups is not None or self.options.no_calibration:
            return
        if self.groups is not None:
            note(
                f"Rows that share a value of {self.groups.name!r} are held out together, so the "
                "figures are for new values of it. To treat rows singly, --drop it."
            )
        elif names := [each for each in table.X if is_named_identifier(each)]:
            note(
                f"{names[0]!r} is a feature, so the figures are for values of it that training "
                "saw. For new ones, name it with --group."
            )

    def fit(self) -> Any:
        estimator = self.options.estimator(self.task, sys.stderr.isatty(), **self.settings)
        return estimator.fit(self.table.X, self.y, **self._row_columns)

    @property
    def _row_columns(self) -> dict[str, pd.Series]:
        columns = {"groups": self.groups, "sample_weight": self.table.weights}
        return {name: values for name, values in columns.items() if values is not None}

    @property
    def _weighed_targets(self) -> pd.Series:
        weights = self.table.weights
        return self.y if weights is None else self.y[np.asarray(weights) > 0]

    def describe_copies(self, model: Model) -> None:
        table = self.table
        counts = np.ones(len(self.y), dtype=bool) if table.weights is None else table.weights > 0
        if table.exposure:
            counts = np.asarray(counts) & np.asarray(table.X[table.exposure] > 0)
        if copies := int(counts.sum()) - model.training.rows:
            note(f"Merged {counted(copies, 'copied row')} into the originals, as extra weight.")

    def describe_objective(self, model: Model) -> None:
        """Say what "auto" chose."""
        if self.settings.get("objective") != "auto":
            return
        chosen = model.training.objective
        if self.table.exposure:
            why = "there is an exposure"
        elif self._weighed_targets.min() < 0:
            why = "the target has negative values"
        elif self.table.offset and self.table.X[self.table.offset].min() <= 0:
            why = "the offset is not always above 0"
        elif model.link == "log":
            why = "it predicted held-out rows better than squared_error"
        else:
            why = "a log link predicted held-out rows no better"
        link = ", with a log link" if model.link == "log" else ""
        note(f"Objective: {chosen}{link}, since {why}. --objective sets another.")

    def check_latest_fifth(self, estimator: Any) -> str | None:
        """Add the check to the estimator's model if a column is time, or say why that failed."""
        table = self.table
        if not table.dates:
            return None
        name, times = table.dates[0].name, {}
        try:
            for column in table.dates[1:]:
                with suppress(InputError):
                    times[column.name] = self._times(column)
            times = {name: self._times(table.dates[0])} | times
            name = max(times, key=lambda each: likeness_to_a_clock(times[each]))
            others = " (--date picks another)" if len(table.dates) > 1 else ""
            note(f"Training again without the latest fifth by {name!r}{others}...")
            chosen = pd.Series(times[name][table.labelled], name=name)
            estimator.check_latest(table.X, self.y, chosen, **self._row_columns)
        except InputError as reason:
            return f"No check on the latest fifth by {name!r}: {reason}."
        return None

    def _times(self, column: Column) -> Floats:
        if kind_of(column) is Kind.NUMBER:
            return self.numbers.read(column)
        return read_dates(column, self.day_first)

    def with_spellings(self, model: Model) -> Model:
        """The model with how the file wrote its dates, so that scoring reads them alike."""

        def noted(feature: Feature) -> Feature:
            if (written := self.table.date_inputs.get(feature.input.name)) is None:
                return feature
            column = replace(
                feature.input, epoch_unit=written.epoch_unit, day_first=written.day_first
            )
            return replace(feature, input=column)

        return replace(model, features=tuple(map(noted, model.features)))

    def _task(self) -> str:
        y, options = self.table.y, self.options
        values, numeric = y.unique(), y.dtype.kind == "f"
        if len(values) == 1:
            raise InputError(f"the target {y.name!r} is always {y.tolist()[0]!r}; it needs to vary")
        binary = len(values) == 2 and not options.objective
        guess = (
            "regression" if self.table.exposure or (numeric and not binary) else "classification"
        )
        task = options.task or guess
        if task == "classification" and len(values) > MAX_CLASSES:
            raise InputError(
                f"a classifier takes at most {MAX_CLASSES} classes, but {y.name!r} has "
                f"{len(values):,}: {quoted(values.tolist(), 5)}"
            )
        if task == "regression" and not numeric:
            raise InputError(
                f"regression needs numbers, but {y.name!r} holds {quoted(values.tolist(), 5)}"
            )
        return task

    def _refuse_options_of_one_score(self, offset: str | None, features: FeatureOptions) -> None:
        if self.task != "classification" or (classes := self._weighed_targets.nunique()) <= 2:
            return
        for option, given in {
            "--offset": offset,
            "--increasing": features.increasing,
            "--decreasing": features.decreasing,
        }.items():
            if given:
                raise InputError(
                    f"{option} needs a single score, but {self.y.name!r} has {classes} classes"
                )

    def _link(self) -> Link:
        """As far as the options settle it: "auto" may still turn to a log link."""
        if self.task == "classification":
            return "logit"
        adds = self.options.objective in (None, "auto", "squared_error") and not self.table.exposure
        return "identity" if adds else "log"

    def _labels(self) -> pd.Series:
        y = self.table.y
        if y.dtype.kind == "f":
            if (y.abs() >= 2**53).any():
                raise InputError(
                    f"the classes of {y.name!r} are numbers so long that some may merge; "
                    "name it in --categorical"
                )
            return y.astype(np.int64) if (y == y.round()).all() else y
        return y if y.dtype == bool else y.astype(object)

    def _positive(self) -> Any:
        typed = self.options.positive
        if typed is None:
            return None
        classes = self.y.unique().tolist()
        for normal in (str, fold):
            for label in classes:
                if normal(typed) in (normal(str(spell(label))), f"{label}.0"):
                    return label
        raise InputError(f"--positive is {typed!r}, but the classes are {quoted(classes)}")


def describe_fit(estimator: Any, model: Model) -> None:
    if model.positive is not None:
        note(f"Probabilities are for class {model.positive!r}.")
    if model.offset is not None:
        note(f"The model builds on {model.offset!r}. Below, a constant is its best single shift.")
    _describe_folds(estimator, model)
    if latest := latest_rows(model):
        note(str(latest))
    for leak in model.training.leaks:
        note(leak_text(leak))
    if model.training.leaks:
        note("Leave out with --drop what will not be known before the target is.")


def _describe_folds(estimator: Any, model: Model) -> None:
    errors, calibration = compare_errors(model), model.calibration
    if errors is None or calibration is None:
        note("Without calibration there is no out-of-fold error; measure one with `evaluate`.")
        return
    for each in errors.by_metric:
        note(f"Out-of-fold {each.metric}: {each}.")
    if not errors.beats_constant:
        note("The model is no better than a constant.")
    level = confidence(calibration.alpha)
    if isinstance(model.output, Classification):
        note(f"Prediction sets are calibrated at {level}.")
        counts = zip(model.output.by_code, calibration.residuals, strict=True)
        if rare := [label for label, each in counts if not rank(calibration.alpha, each.n)]:
            note(
                f"Every set holds {quoted(rare)}, with too few rows to be ruled out at {level}; "
                "add rows, merge classes or raise --alpha."
            )
    elif np.isfinite(estimator.typical_width_):
        note(f"Typical width of a {level} interval: {figure(estimator.typical_width_)}.")
    else:
        note(
            f"There are too few rows for {level} intervals, so their width is infinite; "
            "add rows or raise --alpha."
        )
    note(str(guarantee(model)))


def _codes(spellings: Sequence[str], mark: str | None) -> list[Level]:
    """--missing as the model stores it: a plain numeral is that number, and the rest is text."""
    codes: list[Level] = []
    for text in map(str.strip, spellings):
        numeral = re.fullmatch(rf"-?(0|[1-9]\d*)([{mark or '.'}]\d+)?([eE][-+]?\d\d?)?", text)
        number = [float(text.replace(",", "."))] if numeral and len(text) < 17 else []
        codes += number if text in map(spell_number, number) else [*number, text]
    return codes


def _describe(values: pd.Series) -> str:
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = values.cat.categories.tolist()
        text = f"categorical, {counted(len(levels), 'level')}"
        if values.cat.ordered and levels:
            text += f" in order from {spell(levels[0])!r:.40} to {spell(levels[-1])!r:.40}"
        if doubtful := [each for each in levels if str(each).lower() in MAYBE_MISSING]:
            text += f", among them {quoted(doubtful)} (see --missing)"
    elif values.dtype.kind == "M":
        first, last = (date_text(each.timestamp()) for each in (values.min(), values.max()))
        text = f"dates from {first} to {last}"
    else:
        text = "numeric" if values.dtype.kind == "f" else "true or false"
    missing = int(values.isna().sum())
    return f"{text}, {missing:,} missing" if missing else text


def _print_pairs(title: str, pairs: dict[str, str]) -> None:
    if pairs:
        rows = [[visible(name, _LONGEST_NAME), text] for name, text in pairs.items()]
        note("\n".join([title, *aligned(rows, "<<", indent="  ")]))
