"""The query: the names of its columns, and what an engine cannot take."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from calmport import InputError
from calmport.spec.inputs import Input
from calmport.spec.order_statistic import drop_schedule, rank
from calmport_templates.scorers.literals import json_text
from calmport_templates.scorers.lowering import Plan, RegionSplit
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.rendering import Templates
from calmport_templates.scorers.result_table import column_names
from calmport_templates.scorers.target import Files
from calmport_templates.targets.sql.dialects import DIALECTS, Dialect

_TEMPLATES = Templates(__file__, quoted=json_text)


def emit(plan: Plan, origin: Origin, output: PurePath | None) -> Files:
    query = _TEMPLATES.render("scorer.sql", plan, origin, **_context(plan, **origin.options))
    return {str(output or "model.sql"): query}


def _context(
    plan: Plan,
    dialect: str,
    table: str,
    name: str | None,
    alpha: float | None,
    ledger: bool,
    keep: list[str] | None,
    for_class: str | None,
) -> dict[str, Any]:
    if alpha is not None and not plan.folds:
        raise InputError("alpha needs a model with intervals or sets, and this one has none")
    if for_class is not None and not ledger:
        raise InputError("for_class chooses the class of a ledger, so it needs the ledger")
    sql = DIALECTS[dialect]
    alpha = plan.alpha if alpha is None else alpha
    keep = plan.input_names if keep is None else keep
    results = column_names(plan, ledger)
    kept = _kept_columns(sql, keep, results)
    _check_size(sql, plan, len(kept))
    _check_names(sql, list(dict.fromkeys([*plan.input_names, *keep])))
    _check_names(sql, [*kept.values(), *results])
    return {
        "sql": sql,
        "alpha": alpha,
        "explained": plan.output.find_class(for_class),
        "kept": kept,
        "source": _qualified(sql, table),
        "view": None if name is None else _qualified(sql, name),
        "result_columns": list(map(sql.identifier, results)),
        "selections": [_selection(table, alpha or 0.0) for table in plan.residuals],
        "first_split": _first_split,
        "loose_spellings": _loose_spellings,
    }


def _kept_columns(sql: Dialect, keep: list[str], results: list[str]) -> dict[str, str]:
    """Each kept column's name in the output, where a result may have taken its own."""
    taken = set(map(sql.column_key, results))
    names = {}
    for column in keep:
        name = column
        while sql.column_key(name) in taken or (name != column and name in keep):
            name = f"input_{name}"
        names[column] = name
    return names


def _check_size(sql: Dialect, plan: Plan, n_kept: int) -> None:
    width = 2 * len(plan.features) + 9 + plan.n_scores  # the results, with a ledger
    n_sums = len(plan.members) * plan.n_scores + (3 if plan.margins else 0)
    places = len(plan.members) * len(plan.features) if plan.has_many_classes else 0
    if sql.carries_columns:
        sums = n_sums * (len(plan.features) // sql.terms_per_stage + 2) + 2 * len(plan.folds)
        width += 9 * sum(column.is_date for column in plan.inputs)
        width += sums + sum(feature.is_categorical for feature in plan.features)
        width += places + 2 * (plan.n_scores - 1)
    if (needed := max(width, places, n_sums)) > sql.max_columns:
        raise InputError(
            f"{sql.engine} allows {sql.max_columns:,} columns, and this model needs {needed:,}; "
            "train with fewer folds or features"
        )
    room = sql.max_columns - width
    if n_kept > room:
        raise InputError(
            f"{sql.engine} allows {sql.max_columns:,} columns, which leaves room to keep "
            f"{room:,}, not {n_kept:,}; name the columns to keep"
        )


def _check_names(sql: Dialect, names: Sequence[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not name or "\0" in name:
            raise InputError(f"{sql.engine} cannot have a column called {name!r}")
        if (key := sql.column_key(name)) in seen:
            raise InputError(
                f"{sql.engine} cannot tell the columns {seen[key]!r:.80} and {name!r:.80} apart; "
                "rename one and train again"
            )
        seen[key] = name


def _qualified(sql: Dialect, name: str) -> str:
    """Dots separate a catalog, a schema and a table."""
    parts = name.split(".")
    if not all(parts):
        raise InputError(f"{name!r} is not the name of a table or view")
    return ".".join(map(sql.identifier, parts))


def _selection(lists: list[list[float]], alpha: float) -> dict[str, Any]:
    """With alpha fixed, only each fold's k largest residuals can matter."""
    k = rank(alpha, sum(map(len, lists)))
    steps = [*drop_schedule(k, len(lists)), 1]
    return {"k": k, "steps": steps, "lists": [values[:k] for values in lists]}


def _first_split(
    splits: Sequence[RegionSplit], region: int
) -> tuple[RegionSplit | None, Sequence[RegionSplit]]:
    """The next split that a row in `region` meets, and the splits after it."""
    for index, split in enumerate(splits):
        if split.left == region:
            return split, splits[index + 1 :]
    return None, []


def _loose_spellings(column: Input) -> list[str]:
    """Per level. One that names two levels is put in capitals, which no loosened text equals."""
    spellings = {slot: text for text, slot in column.loose_slots.items()}
    return [spellings.get(slot, "AMBIGUOUS") for slot in range(len(column.exact_slots))]
