"""Everything that is rendered from a model: scorers, native code, plots and the report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from calmport_templates.charts.theme import Theme
    from calmport_templates.exporting import export, generate
    from calmport_templates.plots import plot_curves, plot_importance, plot_prediction
    from calmport_templates.report import render_report
    from calmport_templates.targets.c.native import compile_native
    from calmport_templates.toolchains import ToolchainError
    from calmport_templates.verification import verify

# Each name is imported on first use, so that a scorer never waits for matplotlib.
_MODULES = {
    "Theme": "charts.theme",
    "ToolchainError": "toolchains",
    "compile_native": "targets.c.native",
    "export": "exporting",
    "generate": "exporting",
    "plot_curves": "plots",
    "plot_importance": "plots",
    "plot_prediction": "plots",
    "render_report": "report",
    "verify": "verification",
}

__all__ = [
    "Theme",
    "ToolchainError",
    "compile_native",
    "export",
    "generate",
    "plot_curves",
    "plot_importance",
    "plot_prediction",
    "render_report",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
