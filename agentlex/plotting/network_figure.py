"""A population's network at several times, with each agent in the colour of its word."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from agentlex.core.rows import Floats, Ints, Mask
from agentlex.plotting import style

MAX_WORD_COLOURS = 6
_OTHER_COLOUR, _NO_WORD_COLOUR = "0.55", "0.85"
_COLUMN_COUNT, _LAYOUT_ITERATIONS = 3, 30
_MAX_VECTOR_MARKS = 300


def compute_layout(agent_count: int, edges: Ints) -> Floats:
    """Return positions whose distances follow path lengths, or fill a disc if there is no edge."""
    indices = np.arange(agent_count) + 0.5
    disc = np.sqrt(indices) * np.exp(1j * np.pi * (3 - 5**0.5) * indices)
    positions = np.column_stack([disc.real, disc.imag])
    if len(edges):
        graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(agent_count, agent_count))
        lengths = shortest_path(graph.tocsr(), directed=False, unweighted=True)
        lengths[np.isinf(lengths)] = lengths[np.isfinite(lengths)].max() + 1
        # Classical scaling gives the start, and stress majorization separates what it overlays.
        squares = lengths**2 - (lengths**2).mean(axis=0)
        values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
        positions = vectors[:, -2:] * np.sqrt(np.abs(values[-2:])) + positions * 1e-3
        for _ in range(_LAYOUT_ITERATIONS):
            ratios = lengths / np.maximum(cdist(positions, positions), 1e-9)
            positions = (ratios.sum(axis=1)[:, None] * positions - ratios @ positions) / agent_count
    positions -= (positions.max(axis=0) + positions.min(axis=0)) / 2
    return np.asarray(positions / np.abs(positions).max())


@style.use_figure_style()
def plot_network(
    title: str, snapshots: Mapping[int, pd.DataFrame], edges: Ints, is_committed: Mask
) -> Figure:
    """Each snapshot has a row for each `agent` and `word` that it may say at that time."""
    positions = compute_layout(len(is_committed), edges)
    peaks = pd.concat(rows["word"].value_counts() for rows in snapshots.values())
    colours = _assign_colours(peaks.groupby(level=0).max().nlargest(MAX_WORD_COLOURS).index)
    row_count = -(-len(snapshots) // _COLUMN_COUNT)
    figure = Figure((style.WIDTH, 0.3 + 1.65 * row_count))
    # Without a gap, the agents of adjacent times look like one population.
    figure.set_layout_engine("constrained", wspace=0.15)
    figure.suptitle(style.fit_label(title), x=0.01, ha="left", fontsize=10)
    for index, (time, rows) in enumerate(snapshots.items(), 1):
        axes = figure.add_subplot(row_count, _COLUMN_COUNT, index)
        axes.set_title(f"{time:,}", loc="center", fontsize=9, pad=2)
        _draw_edges(axes, positions, edges)
        _draw_agents(axes, positions, rows, colours, is_committed)
    _add_legend(figure, colours, peaks.index, is_committed)
    return figure


@style.use_figure_style()
def plot_snapshot(
    positions: Floats, edges: Ints, rows: pd.DataFrame, is_committed: Mask, words: Sequence[str]
) -> Figure:
    """Draw one time at given `positions`. A word's index in `words` fixes its colour."""
    figure, colours = Figure((style.WIDTH, 3.8), layout="constrained"), _assign_colours(words)
    axes = figure.add_subplot()
    _draw_edges(axes, positions, edges)
    _draw_agents(axes, positions, rows, colours, is_committed, scale=2.5)
    _add_legend(figure, colours, rows["word"], is_committed)
    return figure


def _assign_colours(words: Iterable[str]) -> dict[str, str]:
    return dict(zip(words, map(style.get_colour, range(MAX_WORD_COLOURS)), strict=False))


def _add_legend(
    figure: Figure, colours: dict[str, str], words: Iterable[str], is_committed: Mask
) -> None:
    keys: list[dict[str, Any]] = [
        {"label": word, "color": colour} for word, colour in colours.items()
    ]
    keys += [{"label": "others", "color": _OTHER_COLOUR}] * bool({*words} - {*colours})
    if is_committed.any():
        keys.append({"label": "committed", "marker": "s", "color": "black", "mfc": "white"})
    for key in keys:
        style.draw_points(figure.axes[0], [], [], 0, **key)
    style.add_legend(figure)


def _draw_edges(axes: Axes, positions: Floats, edges: Ints) -> None:
    # One line with gaps is drawn far faster than a line for each edge.
    path = np.concatenate([positions[edges], np.full((len(edges), 1, 2), np.nan)], axis=1)
    is_dense = len(edges) > _MAX_VECTOR_MARKS
    width = 0.15 if is_dense else 0.4
    axes.plot(*path.reshape(-1, 2).T, color="0.8", linewidth=width, zorder=0, rasterized=is_dense)


def _draw_agents(
    axes: Axes,
    positions: Floats,
    rows: pd.DataFrame,
    colours: dict[str, str],
    is_committed: Mask,
    scale: float = 1,
) -> None:
    """An agent with several words is a ring, in the colour of the one that most agents have."""
    axes.set(xlim=(-1.12, 1.12), ylim=(-1.12, 1.12), aspect=1)
    axes.set_axis_off()
    count, rows = len(positions), rows.astype({"agent": int})
    ranked = rows.assign(holders=rows["word"].map(rows["word"].value_counts()))
    commonest = ranked.sort_values(["holders", "word"]).drop_duplicates("agent", keep="last")
    outlines = np.full(count, _NO_WORD_COLOUR, object)
    outlines[commonest["agent"]] = [colours.get(word, _OTHER_COLOUR) for word in commonest["word"]]
    fills = np.where(np.bincount(rows["agent"], minlength=count) > 1, "white", outlines)
    outlines[is_committed] = "black"
    area = scale * min(45, 2200 / count)
    for marker, selected in (("o", ~is_committed), ("s", is_committed)):
        axes.scatter(
            positions[selected, 0],
            positions[selected, 1],
            s=area * (1.3 if marker == "s" else 1),
            marker=marker,
            facecolors=fills[selected].tolist(),
            edgecolors=outlines[selected].tolist(),
            linewidths=min(1, area**0.5 / 4),
            rasterized=count > _MAX_VECTOR_MARKS,
        )
