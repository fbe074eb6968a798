"""Views as plain text. All but the user's own names is ASCII."""

import sys
from collections.abc import Iterator, Sequence
from math import exp
from typing import Any

from calmport.formatting import (
    aligned,
    columns,
    confidence,
    counted,
    decimals_for,
    figure,
    fixed,
    level_text,
    listed,
    percent,
    visible,
)
from calmport.scoring.ledger import LedgerValues
from calmport.scoring.predictor import Predictor
from calmport.spec.training import Comparison
from calmport.spec.values import Label
from calmport.views.effects import without_effect
from calmport.views.errors import CONTENDERS, ErrorComparison, LatestRows, leak_text
from calmport.views.prediction import Breakdown, breakdown, check_max_features, explain, factor_text
from calmport.views.rule_text import brief_rule
from calmport.views.summary import Card, Listing, card

# In characters, so that a line fits a wide terminal.
NAME_WIDTH = 40
CONDITION_WIDTH = 80
BAR_WIDTH = 16
MOST_WITHOUT_EFFECT = 40  # features that are named; the rest are counted

Cells = Sequence[str]


def show(text: str) -> None:
    """Print, with backslash escapes for what the terminal's encoding lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def model_card(
    model: Predictor, comparison: Comparison | None = None, max_features: int = 20
) -> str:
    """`comparison` is one on the user's data; the default is the stored out-of-fold one."""
    check_max_features(max_features)
    view = card(model, comparison)
    blocks = [
        [f"CALM of {visible(view.target)}: {view.task}", *_facts(model, view)],
        list(map(leak_text, view.leaks)),
        _errors(view.errors, view.offset) if view.errors else [],
        _latest(view.latest) if view.latest else [],
        _importances(model, view, max_features),
        _no_effect(model),
        _partitions(model, view.features),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def ledger_text(ledger: LedgerValues, max_features: int | None = None) -> str:
    """A ledger, largest line first. Lines past `max_features` are summed in one."""
    return _breakdown(
        breakdown(ledger, len(ledger.lines) if max_features is None else max_features)
    )


def prediction_text(
    model: Predictor,
    x: Any,
    alpha: float | None = None,
    max_features: int = 10,
    for_class: Label | None = None,
) -> str:
    """The ledger of one row in any container, with what widens an adaptive interval."""
    return _breakdown(explain(model, x, alpha, max_features, for_class))


def _facts(model: Predictor, view: Card) -> list[str]:
    size = [
        counted(len(view.features), "feature"),
        counted(view.curves, "curve"),
        counted(view.partitions, "partition"),
        counted(view.conditional_interactions, "conditional interaction"),
    ]
    baseline = f"{view.baseline_text} ({model.baseline_meaning})"
    if view.base_rate is not None:
        kind = "base rate" if view.offset is None else "factor"
        baseline += f", a {kind} of {figure(view.base_rate)}"
    uncertainty, latest = view.uncertainty, view.latest
    if latest and latest.falls_short:
        uncertainty += f"; only {percent(latest.coverage or 0.0)} held on the latest rows"
        uncertainty += ", so those of later dates are wider" if latest.widened else ""
    options = [f"{name}={value}" for name, value in view.options.items()]
    if view.release is not None:
        options.append(f"{'else ' if options else ''}the defaults of calmport {view.release}")
    facts = [
        ("trained on", counted(view.rows, "row")),
        ("fingerprint", view.fingerprint or ""),
        ("size", ", ".join(size)),
        ("baseline", baseline),
        ("offset", visible(view.offset or "")),
        ("uncertainty", uncertainty),
        ("guarantee", view.guarantee or ""),
        ("method", visible(view.method)),
        ("options", visible(", ".join(options))),
    ]
    return aligned([fact for fact in facts if fact[1]], "<<", indent="  ")


def _errors(errors: ErrorComparison, offset: str | None) -> list[str]:
    where = "out of fold" if errors.out_of_fold else "on the data given"
    metrics = errors.by_metric
    names = " and ".join(visible(each.metric) for each in metrics)
    heading = f"Where it stands: {names} {where} (lower is better)"
    notes = {key: note for key, (_, note) in CONTENDERS.items()}
    if offset is not None:
        notes["constant"] = f"{visible(offset, NAME_WIDTH)}, moved alike for every row"
    rows = [
        (CONTENDERS[key][0], *(each.text_of(key) for each in metrics), notes[key])
        for key in errors.known
    ]
    verdict = [f"  {errors.verdict}"] if errors.verdict else []
    return [heading, *aligned(rows, f"<{'>' * len(metrics)}<", indent="  "), *verdict]


def _latest(latest: LatestRows) -> list[str]:
    rows = [(visible(each.metric), str(each)) for each in latest.errors.by_metric]
    if latest.coverage is not None and latest.alpha is not None:
        against = "below" if latest.falls_short else "for"
        aim = f"{against} the target of {confidence(latest.alpha)}"
        rows.append(("coverage", f"{percent(latest.coverage)}, {aim}"))
    remedy = [f"  {latest.remedy}"] if latest.widened else []
    return [latest.heading, *aligned(rows, "<<", indent="  "), *remedy]


def _importances(model: Predictor, view: Card, max_features: int) -> list[str]:
    listings = [each for each in view.features if each.has_effect]
    if not listings:
        return []
    largest = listings[0].importance
    decimals = decimals_for([largest])
    rows = [("feature", "importance", "", "curves", "depend on")]
    for each in listings[:max_features]:
        rows.append(
            (
                visible(each.name, NAME_WIDTH) + _constraint(model, each),
                fixed(each.importance, decimals),
                "#" * round(BAR_WIDTH * each.importance / (largest or 1)),
                str(each.curves),
                listed(visible(name, NAME_WIDTH * 2 // 3) for name in each.depends_on),
            )
        )
    if rest := listings[max_features:]:
        total = fixed(sum(each.importance for each in rest), decimals)
        curves = str(sum(each.curves for each in rest))
        rows.append((counted(len(rest), "other feature"), total, "", curves, ""))
    heading = f"Features by importance: mean |contribution|, in {view.unit}"
    return [heading, *aligned(rows, "<><><", indent="  ")]


def _constraint(model: Predictor, listing: Listing) -> str:
    if listing.monotone is None:
        return ""
    feature = model.features[model.feature_names.index(listing.name)]
    if not feature.ordered:
        return f" ({listing.monotone})"
    first, last = (level_text(feature.level_names[end], NAME_WIDTH // 2) for end in (0, -1))
    return f" ({listing.monotone} from {first} to {last})"


def _no_effect(model: Predictor) -> list[str]:
    names = [visible(name, NAME_WIDTH) for name in without_effect(model)]
    return [f"No effect: {listed(names, most=MOST_WITHOUT_EFFECT)}"] if names else []


def _partitions(model: Predictor, features: Sequence[Listing]) -> list[str]:
    lines = []
    for each in features:
        if each.partition:
            tree = aligned(list(_tree(model, each)), "<>", indent="  ")
            lines += [f"  {visible(each.name)}", *tree]
    return ["Partitions: one curve per region", *lines] if lines else []


def _tree(model: Predictor, listing: Listing) -> Iterator[Cells]:
    on_last: list[bool] = []  # per level above, whether its second branch has begun
    for branch in listing.partition:
        last = len(on_last) > branch.depth
        on_last[branch.depth :] = [last]
        trunk = "".join("    " if done else "|   " for done in on_last[:-1])
        condition = brief_rule(branch.path, model.features, CONDITION_WIDTH)
        text = f"{trunk}{'`-- ' if last else '|-- '}{condition}"
        yield text, counted(branch.rows, "row") if branch.is_region else ""


def _breakdown(view: Breakdown) -> str:
    rating = view.base_rate is not None
    base_rate = view.base_rate or 0.0
    ruled = "region" if any(entry.rule for entry in view.entries) else ""
    rows = [
        ("feature", "value", view.output.score_name, "factor", ruled),
        (
            "base rate" if rating else "baseline",
            "",
            view.amount(view.baseline),
            figure(base_rate),
            "",
        ),
    ]
    for entry in view.entries:
        rows.append(
            (
                visible(entry.label, NAME_WIDTH),
                visible(entry.value, NAME_WIDTH),
                view.amount(entry.contribution, "+"),
                f"x {factor_text(entry.contribution)}" if rating else "",
                entry.rule,
            )
        )
    rate = figure(base_rate * exp(view.score - view.baseline)) if rating else ""
    rows.append(("rate" if rating else "sum", "", view.amount(view.score), rate, ""))
    if view.contest is not None:
        own, rival = view.contest
        leads = [view.amount(entry.lead, "+") for entry in view.entries]
        leads = [
            f"lead over {rival}",
            view.amount(view.baseline_lead),
            *leads,
            view.amount(view.lead),
        ]
        rows[0] = ("feature", "value", f"score of {own}", "", ruled)
        rows = [(*row[:3], lead, row[4]) for row, lead in zip(rows, leads, strict=True)]
    is_wide = rating or view.contest is not None
    cells = rows if is_wide else [(*row[:3], row[4]) for row in rows]
    *lines, total = aligned(cells, "<<>><" if is_wide else "<<><")
    return "\n".join([*lines, "-" * columns(total), total, "", *aligned(view.outcome, "<<")])
