"""The one-file HTML report. It loads nothing, and its calculator runs the JavaScript scorer."""

import base64
import gzip
import hashlib
from dataclasses import asdict
from functools import cache, partial
from math import inf
from typing import TYPE_CHECKING, Any

from calmport import InputError, Model, __version__, audit, formatting, views
from calmport.analysis.metrics import error_scale
from calmport.analysis.monotonicity import FeatureAudit, classes_by_verdict
from calmport.errors import require_extra
from calmport.views import reliability, units
from calmport.views.prediction import factor_text
from calmport.views.rule_text import plain_rule
from calmport_templates.charts.curves import flat_span
from calmport_templates.charts.theme import THEMES
from calmport_templates.exporting import generate
from calmport_templates.report import charts
from calmport_templates.report.calculator import calculator_data, controls
from calmport_templates.report.checks import check_on
from calmport_templates.report.lookup import lookup_table

if TYPE_CHECKING:
    import jinja2

SCRIPTS = ("format.js", "dates.js", "readout.js", "classes.js", "calculator.js", "files.js")


def render_report(model: Model, X: Any = None, y: Any = None) -> str:
    """The page's text. With labelled rows it gains checks on them, but holds none of them."""
    if (X is None) != (y is None):
        raise InputError("X and y go together: give both to check the model on them, or neither")
    check = None if X is None else check_on(model, X, y)
    order = views.by_importance(model)
    effects = dict(zip(order, views.effects_of(model, order), strict=True))
    least_span = flat_span(model)
    panels = [
        charts.PagePanel(model, index, effects[index], least_span)
        for index in views.with_effect(model)
    ]
    scripts = _scripts(model)
    page = _environment().get_template("report.html.jinja")
    return page.render(
        model=model,
        card=views.card(model),
        panels=panels,
        without_effect=views.without_effect(model),
        has_bands=any(panel.effect.has_bands for panel in panels),
        controls=controls(model, effects),
        findings=_findings(model),
        by_name={each.input.name: each for each in model.features if each.part is None},
        check=check,
        calculator=calculator_data(model, effects, panels),
        scripts=scripts,
        script_hashes=[_base64(hashlib.sha256(each.encode()).digest()) for each in scripts],
        model_file=_packed(model.to_json().encode()),
        lookup_file=_packed(lookup_table(model).encode("utf-8-sig")),  # Excel needs the mark
        plain_rule=partial(plain_rule, model),
        error_scale=partial(error_scale, display=model.target_display),
        display=model.target_display,
    )


@cache
def _environment() -> jinja2.Environment:
    require_extra("cli", "jinja2")
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    filters = ("confidence", "counted", "figure", "fixed", "listed", "percent", "visible")
    environment.filters.update({name: getattr(formatting, name) for name in filters})
    environment.filters.update(
        cell=units.cell_text,
        level=formatting.level_text,
        columns=formatting.columns,
        factor=factor_text,
    )
    environment.globals.update(
        charts=charts,
        classes_by_verdict=classes_by_verdict,
        reliability=reliability,
        units=units,
        decimals_for=formatting.decimals_for,
        themes={name: asdict(theme) for name, theme in THEMES.items()},
        inf=inf,
        version=__version__,
    )
    return environment


def _findings(model: Model) -> list[FeatureAudit]:
    """Constrained features first, then by importance those that have an effect."""
    importance = dict(zip(model.feature_names, model.importances(), strict=True))
    moving = {model.features[index].input.name for index in views.with_effect(model)}
    findings = (each for each in audit(model) if each.constraint or each.feature in moving)
    return sorted(findings, key=lambda each: (not each.constraint, -importance[each.feature]))


def _scripts(model: Model) -> list[str]:
    """The scorer as `export` writes it, then the page's own code, each a module of its own."""
    environment = _environment()
    used = "ledger, ledgerFor" if model.output.score_shape else "ledger"
    scorer = f"{generate(model, 'javascript')}\nglobalThis.scorer = {{ {used} }};\n"
    return [scorer, "\n".join(environment.get_template(name).render() for name in SCRIPTS)]


def _packed(content: bytes) -> str:
    return _base64(gzip.compress(content, compresslevel=6, mtime=0))


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
