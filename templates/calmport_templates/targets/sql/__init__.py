"""SQL: a query or view, in the dialect of one of four engines."""

from calmport.spec.order_statistic import check_alpha
from calmport.spec.values import as_text
from calmport_templates.scorers.lowering import Capability
from calmport_templates.scorers.target import ExportTarget, Limit, Option, Runner
from calmport_templates.targets.sql import engines, faults, query
from calmport_templates.targets.sql.dialects import DIALECTS

TARGET = ExportTarget(
    title="SQL",
    suffixes=(".sql",),
    emit=query.emit,
    runner=Runner(engines.run, engines.result_table),
    can=set(Capability),
    faults=faults.FAULTS,
    options=[
        Option("dialect", "the engine.", choices=tuple(DIALECTS)),
        Option("table", "the table to score, such as shop.orders.", default="data"),
        Option("name", "a view to create."),
        Option(
            "alpha",
            "the share of rows that intervals or sets may miss, by default the trained one.",
            float,
            normalise=check_alpha,
        ),
        Option("ledger", "add each feature's contribution and rule.", bool, False, normalise=bool),
        Option(
            "for_class",
            "of many classes, the one that the ledger is about; by default the predicted one.",
            normalise=lambda label: as_text(label, "for_class"),
        ),
        Option(
            "keep",
            "copy this column to the output, in place of the inputs.",
            list,
            normalise=lambda keep: [keep] if isinstance(keep, str) else list(dict.fromkeys(keep)),
        ),
    ],
    limits=[
        # A sum is as deep as it has terms.
        Limit(
            400,
            "features",
            lambda plan: len(plan.features),
            "each engine limits the depth of an expression",
        ),
        # A bound takes about folds² * log(residuals) steps a row.
        Limit(20, "folds", lambda plan: len(plan.folds), "a query's cost grows with folds squared"),
    ],
)
