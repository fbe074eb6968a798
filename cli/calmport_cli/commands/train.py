import os
from inspect import signature
from typing import Any

import click

from calmport import InputError
from calmport.atomic import write_text
from calmport.errors import require_extra
from calmport.spec.limits import MAX_FOLDS, MAX_RULE_DEPTH
from calmport_cli import options
from calmport_cli.estimator_options import DEFAULT_ALPHA, DEFAULT_FOLDS, EstimatorOptions
from calmport_cli.feature_options import FeatureOptions, parse_cuts, parse_detail
from calmport_cli.messages import note
from calmport_cli.tables import Layout


def _check_orders(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...]:
    for value in values:
        if "=" not in value[1:-1]:
            raise click.BadParameter(f"give a column and its levels, as in size=S,M; not {value!r}")
    return values


@click.command(short_help="Fit a model to a table.", context_settings={"show_default": True})
@options.data_argument
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option("-o", "--output", required=True, type=options.OUTPUT_FILE, help="The model file.")
@click.option("--report", type=options.OUTPUT_FILE, help="Also write an HTML report.")
@options.columns_option("--features", "Use these columns and no others.")
@options.columns_option("--drop", "Leave these columns out.")
@options.columns_option("--categorical", "Use these columns, as levels.")
@options.columns_option("--numeric", "Use these columns, as numbers.")
@click.option(
    "--order",
    multiple=True,
    callback=_check_orders,
    metavar="COL=LEVEL,...",
    help="Use this column, as levels that run in this order from the lowest.",
)
@click.option(
    "--level-case",
    type=click.Choice(["merge", "keep"]),
    help="What to do with levels that differ only by letter case.",
)
@click.option("--weight", metavar="COL", help="How much each row counts.")
@click.option(
    "--task",
    type=click.Choice(["regression", "classification"]),
    help="[default: classification if the target is text or has two values]",
)
@click.option(
    "--positive",
    metavar="LABEL",
    help="Of two classes, the one that probabilities are for.  [default: the last in sorted order]",
)
@click.option(
    "--objective",
    type=click.Choice(["auto", "squared_error", "poisson", "gamma", "tweedie"]),
    help="The loss; poisson, gamma and tweedie use a log link. auto takes squared_error or "
    "poisson, whichever predicts held-out rows better.  [default: auto]",
)
@click.option(
    "--variance-power",
    type=click.FloatRange(1, 2, min_open=True, max_open=True),
    help="Of the tweedie objective.  [default: 1.5]",
)
@click.option("--exposure", metavar="COL", help="What multiplies the rate, here and in scoring.")
@click.option(
    "--offset",
    metavar="COL",
    help="Existing predictions to build on, here and in scoring: amounts in the target's units, "
    "per unit of any exposure, or probabilities of the positive class.",
)
@options.columns_option("--increasing", "The prediction never falls as these grow.")
@options.columns_option("--decreasing", "The prediction never rises as these grow.")
@click.option(
    "--detail",
    multiple=True,
    callback=parse_detail,
    metavar="[COL,...=]auto|smooth|fine",
    help="How closely curves follow the rows, for all features or for some.  [default: auto]",
)
@click.option(
    "--cuts",
    multiple=True,
    callback=parse_cuts,
    metavar="COL=NUMBER,...",
    help="This feature's curve steps at these values and no others.",
)
@click.option(
    "--max-steps", type=click.IntRange(min=2), help="The most steps in a curve, as on a scorecard."
)
@click.option(
    "--interaction",
    multiple=True,
    metavar="COL,COL",
    help="The first feature's curve must have rules on the second.",
)
@click.option(
    "--max-interactions",
    type=click.IntRange(min=0),
    default=10,
    help="The most conditional interactions; 0 gives a plain additive model.",
)
@click.option(
    "--max-depth",
    type=click.IntRange(1, MAX_RULE_DEPTH),
    default=2,
    help="The most conditions in one rule.",
)
@click.option("--reference", is_flag=True, help="Use the published method, which is slower.")
@click.option(
    "--alpha",
    type=options.ALPHA,
    help=f"The share of rows that intervals or sets may miss.  [default: {DEFAULT_ALPHA}]",
)
@click.option(
    "--folds", type=click.IntRange(2, MAX_FOLDS), help=f"Of CV+.  [default: {DEFAULT_FOLDS}]"
)
@click.option("--group", metavar="COL", help="Keep rows with the same value in one fold.")
@click.option("--jackknife", is_flag=True, help="Use jackknife+: one fit per row.")
@click.option(
    "--adaptive/--no-adaptive",
    default=None,
    help="Fit intervals to each row's likely error, or use the published CV+.  [default: adaptive]",
)
@click.option("--pooled", is_flag=True, help="Calibrate sets on all classes together.")
@click.option(
    "--aggregate",
    type=click.Choice(["full", "median", "mean"]),
    help="Predict with the full-data model or from the folds.  [default: full]",
)
@click.option("--no-calibration", is_flag=True, help="Fit once, with no intervals or sets.")
@click.option(
    "--date",
    metavar="COL",
    help="What orders rows for the check on the latest fifth.  [default: found by its values]",
)
@click.option("--day-first/--month-first", default=None, help="How to read dates like 01/02/2024.")
@click.option("--no-date-check", is_flag=True, help="Skip the check on the latest fifth.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=42, help="For folds and fits.")
@click.option(
    "--jobs", type=click.IntRange(min=1), help="Folds fitted at once.  [default: one per core]"
)
@options.layout_options
def command(
    data_path: str,
    output: str,
    report: str | None,
    no_date_check: bool,
    layout: Layout,
    **choices: Any,
) -> None:
    """Fit a model that predicts --target from the other columns of DATA, and calibrate it.

    DATA is a CSV, TSV, Parquet, JSON Lines or Excel file, or - for standard input. The same
    data and options give the same model file.
    """
    chosen, features = _take(EstimatorOptions, choices), _take(FeatureOptions, choices)
    chosen.check(grouped=bool(choices["group"]), exposed=bool(choices["exposure"]))
    features.check(chosen.reference)
    _check_outputs(data_path, output, report)
    require_extra("train", "pandas", "sklearn", "xgboost")
    from calmport_cli.tables.for_training import Roles, TrainingReader
    from calmport_cli.training import Run, describe_fit

    run = Run(TrainingReader(data_path, layout, Roles(**choices)), chosen, features)
    run.describe_table()
    note("Training...")
    estimator = run.fit()
    run.describe_copies(estimator.to_model())
    run.describe_objective(estimator.to_model())
    unchecked = None if no_date_check else run.check_latest_fifth(estimator)
    model = run.with_spellings(estimator.to_model())
    if report:
        from calmport_templates.report import render_report

        write_text(report, render_report(model))
    model.save(output)
    note(f"Wrote {output}" + (f" and {report}." if report else "."))
    describe_fit(estimator, model)
    if unchecked:
        note(unchecked)


def _take[T](kind: type[T], choices: dict[str, Any]) -> T:
    """Move a dataclass's own fields out of `choices`."""
    return kind(**{name: choices.pop(name) for name in signature(kind).parameters})


def _check_outputs(data_path: str, output: str, report: str | None) -> None:
    """Find out now, and not after a long fit."""
    if report and os.path.realpath(report) == os.path.realpath(output):
        raise InputError("-o and --report name the same file")
    for path in filter(None, (output, report)):
        options.refuse_overwriting(path, data_path)
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise InputError(f"cannot write {path}: its folder does not exist")
