"""The colours of plots and of the report, as plain data."""

from dataclasses import dataclass, replace

from calmport.errors import InputError


@dataclass(frozen=True)
class Theme:
    """The default hues follow Okabe and Ito's palette for colour-blind readers."""

    background: str = "#fdfdfc"
    ink: str = "#1a2027"
    muted: str = "#5b6570"
    grid: str | None = "#e6e8ea"  # None draws no grid
    series: tuple[str, ...] = (
        *("#0072b2", "#e08f00", "#009e73", "#b8609a"),
        *("#56b4e9", "#c85200", "#4b2e99", "#7a7a1e"),
    )
    up: str = "#c85200"  # a contribution that raises the score
    down: str = "#0072b2"

    def colour(self, number: int) -> str:
        """Of a region, or of one of many classes."""
        return self.series[number % len(self.series)]


THEMES = {
    "light": Theme(),
    "dark": Theme(
        background="#171b20",
        ink="#e9ecef",
        muted="#a3adb8",
        grid="#2c333b",
        series=(
            *("#4aa8e8", "#f0b030", "#2cc59a", "#dd8fc0"),
            *("#b5e0fa", "#f07c3a", "#9b7bf5", "#c9cf5a"),
        ),
        up="#f08c4a",
        down="#4aa8e8",
    ),
    "paper": replace(Theme(), background="#ffffff", ink="#000000", grid=None),
}


def as_theme(theme: Theme | str | None) -> Theme:
    if isinstance(theme, Theme):
        return theme
    name = "light" if theme is None else theme
    if name not in THEMES:
        raise InputError(f"theme must be a Theme or one of {', '.join(THEMES)}, not {theme!r}")
    return THEMES[name]
