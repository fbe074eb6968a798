"""Evaluations and audits as plain text."""

from collections.abc import Callable

from calmport.analysis.evaluation import Evaluation, Group
from calmport.analysis.monotonicity import Audit, Evidence, FeatureAudit
from calmport.formatting import confidence, counted, figure, listed, percent, visible
from calmport.spec.features import Feature
from calmport.spec.values import Level, spell_number

_MOST_GROUPS = 40
_MOST_VALUES = 20


def evaluation_text(evaluation: Evaluation) -> str:
    overall, positive = evaluation.overall, evaluation.positive_class
    heading = f"{evaluation.target}: {counted(overall.rows, 'labelled row')}"
    if evaluation.unlabelled:
        heading += f" ({evaluation.unlabelled:,} with no label left out)"
    if positive is not None:
        heading += f"; actual and predicted are shares of class {positive}"
    sections = [
        ("", (overall,)),
        ("By fifth of the prediction", evaluation.by_fifth),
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
    lines = [visible(heading), "", *_aligned(table, text_columns=1)]
    if evaluation.alpha is not None:
        lines.append("")
        if any(evaluation.falls_short(group) for _, groups in sections[1:] for group in groups):
            lines.append("* marks coverage below the target. It is not promised within a group.")
        lines.append(_coverage_verdict(evaluation, evaluation.alpha))
    return "\n".join(lines)


def _columns(evaluation: Evaluation) -> dict[str, Callable[[Group], str]]:
    columns: dict[str, Callable[[Group], str]] = {
        "rows": lambda group: f"{group.rows:,}",
        evaluation.metric: lambda group: _figure(group.error),
        "actual": lambda group: _figure(group.mean_actual),
        "predicted": lambda group: _figure(group.mean_predicted),
    }
    if evaluation.positive_class is not None:
        columns["accuracy"] = lambda group: _share(group.accuracy)
    if evaluation.alpha is not None:
        columns["coverage "] = lambda g: _share(g.coverage) + " *"[evaluation.falls_short(g)]
        columns["95% interval"] = lambda g: " - ".join(map(_share, g.coverage_interval or ()))
        if evaluation.positive_class is None:
            columns["width"] = lambda group: _figure(group.width)
        else:
            columns["set size"] = lambda group: f"{group.set_size:.2f}"
    return columns


def _coverage_verdict(evaluation: Evaluation, alpha: float) -> str:
    measured = f"Coverage is {_share(evaluation.overall.coverage)}"
    target = f"the target of {confidence(alpha)}"
    if not evaluation.falls_short(evaluation.overall):
        return f"{measured}, which is not significantly below {target}."
    return (
        f"{measured}, below {target} by more than chance explains.\n"
        "These rows may differ from the training rows; consider training again."
    )


def audit_text(audit: Audit) -> str:
    if not audit.findings:
        return "The model has no numeric feature to audit."
    table = [["feature", "verdict", "constraint", "jumps in other features' regions"]]
    table += [[each.feature, each.verdict, _constraint(each), _jumps(each)] for each in audit]
    heading = f"The {audit.subject} as each numeric feature grows, over all possible rows"
    lines = [visible(heading), "", *_aligned(table, text_columns=4)]
    if any(finding.verdict == "unproven" for finding in audit):
        lines += ["", "unproven: the search found neither a proof nor a pair of rows against it."]
    features = {feature.name: feature for feature in audit.features}
    for finding in audit:
        if finding.verdict == "both" or finding.breaks_constraint:
            lines += ["", visible(finding.feature)]
            for verb, evidence in (("rises", finding.rise), ("falls", finding.fall)):
                lines += _evidence(finding.feature, verb, evidence, features) if evidence else []
    return "\n".join(lines)


def _constraint(finding: FeatureAudit) -> str:
    return f"{finding.constraint or '-'}{' (BROKEN)' if finding.breaks_constraint else ''}"


def _jumps(finding: FeatureAudit) -> str:
    return f"{len(finding.jumps)} ({listed(finding.switches)})" if finding.jumps else "0"


def _evidence(
    feature: str, verb: str, evidence: Evidence, features: dict[str, Feature]
) -> list[str]:
    (before, after), (old, new) = evidence.rows, evidence.predictions
    digits = next((n for n in range(6, 17) if f"{old:.{n}g}" != f"{new:.{n}g}"), 17)
    step = f"{feature} goes from {_value(before[feature])} to {_value(after[feature])}"
    values = {name: _value(value, features.get(name)) for name, value in before.items()}
    others = [f"{name} = {value}" for name, value in values.items() if name != feature]
    lines = [f"  {verb} from {old:.{digits}g} to {new:.{digits}g} as {step}"]
    return [
        visible(line)
        for line in lines + [f"    with {listed(others, most=_MOST_VALUES)}"] * bool(others)
    ]


def _value(value: Level | None, feature: Feature | None = None) -> str:
    if feature is not None and value is not None and value in feature.exact_slots:
        return feature.level_names[feature.exact_slots[value]]
    return "missing" if value is None else value if isinstance(value, str) else spell_number(value)


def _figure(value: float | None) -> str:
    return "-" if value is None else figure(value)


def _share(value: float | None) -> str:
    return "-" if value is None else percent(value)


def _aligned(table: list[list[str]], text_columns: int) -> list[str]:
    """Rows as lines. The first columns go to the left and the others to the right."""
    rows = [list(map(visible, row)) for row in table]
    widths = [max(len(row[at]) for row in rows if len(row) > 1) for at in range(len(rows[0]))]
    return [
        "  ".join(
            cell.ljust(width) if at < text_columns else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=False))
        ).rstrip()
        for row in rows
    ]
