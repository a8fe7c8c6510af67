"""The style of every figure: one column wide, with series that differ in shape and colour."""

import re
import textwrap
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, MaxNLocator

from agentlex.io.generated_files import stage_files
from agentlex.plotting.fonts import add_fallback_fonts, drop_layout_tables

FORMATS = ("svg", "pdf", "png")
WIDTH, HEIGHT, LINE_HEIGHT = 4.4, 2.9, 0.19
"""In inches: a figure, and one line of its text."""

MAX_HEIGHT = 9.0
"""In inches, with the legend: what fits on a page."""

INK = "#333333"
"""The colour of what is no cohort, such as people or a control."""
SHARE_LIMITS = (-0.04, 1.04)
"""The limits of an axis from 0 to 1, with room for markers at both ends."""

# Okabe and Ito's colours, with Tol's wine for their black, and without the yellow.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#882255", "#CC79A7", "#E69F00", "#56B4E9")
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
_MARKERS = "os^Dv<>"
MAX_LINES = len(_COLOURS)

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_STYLE = {
    "text.parse_math": False,
    "font.size": 9.5,
    # An SVG file repeats this list for each label.
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.monospace": ["DejaVu Sans Mono", "Menlo", "Consolas"],
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
    "savefig.dpi": 300,
    # Hinting takes time for every glyph, and changes little at that resolution.
    "text.hinting": "no_hinting",
    # Text stays text, which editors and journals ask for, and files do not vary between runs.
    "svg.fonttype": "none",
    "svg.hashsalt": "agentlex",
    "pdf.fonttype": 42,
}
_NO_DATE: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_WIDE_INCHES = 6
_MAX_MARKED_POINTS = 12


@contextmanager
def use_figure_style() -> Iterator[None]:
    """Make and save figures within this, whatever the user's own Matplotlib settings are."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # `add_fallback_fonts` returns such characters, for one message that names a font.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def get_colour(series: int) -> str:
    return _COLOURS[series % MAX_LINES]


def get_marker(series: int) -> str:
    variant, colour = divmod(series, MAX_LINES)
    return _MARKERS[(colour + 3 * variant) % MAX_LINES]


def get_line_style(series: int) -> dict[str, Any]:
    variant, colour = divmod(series, MAX_LINES)
    dashes = _DASHES[(variant - 1 if variant else colour) % len(_DASHES)]
    return {"color": get_colour(series), "linestyle": dashes}


def distinguish_series(indices: Sequence[int]) -> list[int]:
    """Where an index repeats, keep its colour, and give each nth use its own marker and dashes."""
    counts: Counter[int] = Counter()
    has_repeats, series = len(set(indices)) < len(indices), []
    for index in indices:
        counts[index] += has_repeats
        series.append(index % MAX_LINES + MAX_LINES * counts[index] if has_repeats else index)
    return series


def get_reference_style(index: int) -> dict[str, Any]:
    """Return the style of the nth line that is no cohort, such as chance."""
    return get_line_style(index + 1) | {"color": INK, "linewidth": 1.1}


def draw_points(axes: Axes, x: Any, y: Any, series: int, label: str = "", **options: Any) -> None:
    """Draw in the style of the nth series. `options` override Matplotlib's properties."""
    defaults: dict[str, Any] = {
        "color": get_colour(series),
        "marker": get_marker(series),
        "linestyle": "",
    }
    axes.plot(x, y, label=label, **defaults | options)


def draw_line(axes: Axes, x: Any, y: Any, series: int, label: str, **options: Any) -> None:
    """Draw joined points. A long line has a few markers, staggered between series."""
    if len(x) > _MAX_MARKED_POINTS:
        options |= {"markevery": (0.02 * series, 0.2), "markersize": 4}
    draw_points(axes, x, y, series, label, **get_line_style(series) | options)


def fit_label(text: str, width: int = 44, lines: int = 2) -> str:
    """Fit a user's text into a label. What is cut is the middle, as names differ at their ends."""
    text = _UNPRINTABLE.sub("\ufffd", text)
    width = max(2, width * len(text) // (count_columns(text) or 1))
    max_length = width * lines
    if len(text) > max_length:
        text = f"{text[: max_length // 2 - 1]}…{text[-(max_length // 2) :]}"
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        wrapped = [text[start : start + width] for start in range(0, len(text), width)]
    return "\n".join(wrapped)


def count_columns(text: str) -> int:
    """Return the width of `text` in Latin characters, of which a Chinese one takes two."""
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def create_panel(
    x: str, y: str = "", title: str = "", height: float = HEIGHT
) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, height), layout="constrained")
    axes = figure.add_subplot(
        xlabel=fit_label(x, 34), ylabel=fit_label(y, 32), title=fit_label(title)
    )
    axes.grid(axis="y")
    return figure, axes


def create_row_panel(x: str, names: Sequence[str], series_count: int = 1) -> tuple[Figure, Axes]:
    """Return a panel with labelled rows at 0, 1, … from the top, each `series_count` high."""
    labels, row_height = _lay_out_rows(names, series_count)
    figure, axes = create_panel(x, height=max(1.7, 0.75 + row_height * len(names)))
    axes.set_yticks(range(len(names)), labels)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(create_sparse_locator())
    axes.grid(axis="y", visible=False)
    axes.grid(axis="x")
    return figure, axes


def _lay_out_rows(names: Sequence[str], series_count: int) -> tuple[list[str], float]:
    labels = [fit_label(name, 22, 3) for name in names]
    lines = max(label.count("\n") + 1 for label in labels)
    return labels, max(LINE_HEIGHT * 0.85 * lines + 0.09, 0.085 * series_count + 0.08)


def split_rows(names: Sequence[str], series_count: int = 1, reserved: float = 0) -> list[list[str]]:
    """Split the rows of a `create_row_panel` over figures, with `reserved` inches left in each."""
    available = MAX_HEIGHT - 0.75 - reserved
    return split_into_panels(names, int(available / _lay_out_rows(names, series_count)[1]))


def create_sparse_locator() -> MaxNLocator:
    """Return a tick locator for an axis that labels leave little room."""
    return MaxNLocator(4, steps=[1, 2, 2.5, 5, 10])


def shade_rows(axes: Axes) -> None:
    """Shade every other row of a `create_row_panel`."""
    for row in axes.get_yticks()[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", linewidth=0, zorder=0)


def get_series_offset(index: int, series_count: int) -> float:
    """Return the distance of a series from the middle of its row."""
    return (index - (series_count - 1) / 2) * 0.7 / series_count


def add_legend(figure: Figure) -> None:
    """Put a legend of the labelled lines below the panel, and make the figure taller by as much."""
    # Matplotlib calls an unlabelled line "_childN".
    handles = [
        h for h in figure.axes[0].lines if not re.fullmatch(r"_child\d+", str(h.get_label()))
    ]
    if not (labels := [fit_label(str(handle.get_label())) for handle in handles]):
        return
    columns = max(1, min(len(labels), 52 // (max(map(len, labels)) + 8)))
    legend = figure.legend(handles, [" "] * len(labels), loc="outside lower center", ncols=columns)
    # Given as labels, names that start with an underscore would be dropped.
    for text, name in zip(legend.get_texts(), labels, strict=True):
        text.set_text(name)
    lines = -(-sum(name.count("\n") + 1 for name in labels) // columns)
    figure.set_figheight(figure.get_figheight() + 0.1 + lines * LINE_HEIGHT)


def format_count_axis(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")


def format_time_axis(axes: Axes, times: Any) -> bool:
    """Make the x axis logarithmic if checkpoints are spaced geometrically. Return whether it is."""
    steps = np.diff(times)
    # The last step ends at a limit or at consensus, and may be short.
    is_geometric = len(steps) > 2 and bool(steps[-2] >= 5 * steps[0])
    if is_geometric:
        axes.set_xscale("log")
        # Under two decades, powers of ten alone may give a single tick.
        multiples = (1,) if times[-1] >= 100 * times[0] else (1, 2, 5)
        axes.xaxis.set_major_locator(LogLocator(subs=multiples, numticks=7))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.minorticks_off()
    else:
        format_count_axis(axes.xaxis)
    return is_geometric


def choose_x_scale(axes: Axes, values: Sequence[float]) -> None:
    """Make the x axis logarithmic if the values span two orders of magnitude."""
    if min(values) > 0 and max(values) >= 100 * min(values):
        set_logarithmic_x_scale(axes)


def set_logarithmic_x_scale(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.minorticks_off()


def share_limits(figures: Sequence[Figure], axis: Literal["x", "y"]) -> None:
    limits = [limit for each in figures for limit in getattr(each.axes[0], f"get_{axis}lim")()]
    for figure in figures:
        figure.axes[0].set(**{f"{axis}lim": (min(limits), max(limits))})


def split_into_panels[Item](items: Sequence[Item], max_count: int = MAX_LINES) -> list[list[Item]]:
    """Split `items` evenly over as few panels as have at most `max_count` each."""
    parts = np.array_split(np.arange(len(items)), -(-len(items) // max_count) or 1)
    return [[items[index] for index in part.tolist()] for part in parts if len(part)]


def render_figure(figure: Figure) -> dict[str, bytes]:
    """Return the figure in each of `FORMATS`."""
    # Laying out costs as much as drawing, and every save would otherwise do it again.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    files = {suffix: BytesIO() for suffix in FORMATS}
    with drop_layout_tables():
        for suffix, file in files.items():
            figure.savefig(file, format=suffix, metadata=_NO_DATE.get(suffix))
    figure.set_layout_engine(engine)
    return {suffix: file.getvalue() for suffix, file in files.items()}


def save_figure(figure: Figure, path: Path, option: str) -> None:
    """Save `figure`, unless that would replace a user's file. `option` is what sets `path`."""
    dpi = 130 if figure.get_figwidth() > _WIDE_INCHES else 300
    with use_figure_style(), stage_files(path.parent, option) as staging_directory:
        add_fallback_fonts(figure)
        figure.savefig(staging_directory / path.name, dpi=dpi)
