"""Reads the plotted numbers back from any Matplotlib figure."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PathCollection, QuadMesh
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Polygon
from matplotlib.ticker import FixedLocator

type _Marks = tuple[Artist | BarContainer, str, Any, Any]
"""An artist, the kind of its marks, their (x, y) positions, and any value that each one has."""


def extract_figure_data(figure: Figure) -> pd.DataFrame:
    """Return a row for each point, bar, cell or vertex, with its `panel`, `series` and `mark`."""
    frames = []
    for panel, axes in enumerate(a for a in figure.axes if a.get_label() != "<colorbar>"):
        for index, (artist, mark, positions, values) in enumerate(_iter_marks(axes)):
            label = str(artist.get_label())
            is_named = label and not label.startswith(("_child", "_container", "_nolegend"))
            columns = {"panel": panel + 1, "series": label if is_named else f"series {index + 1}"}
            frame = pd.DataFrame(np.reshape(positions, (-1, 2)), columns=["x", "y"], dtype=float)
            frame = pd.DataFrame(columns | {"mark": mark, **frame, "value": values})
            frames.append(_add_tick_labels(frame, axes))
    if not frames:
        return pd.DataFrame(columns=["panel", "series", "mark", "x", "y"])
    return pd.concat(frames, ignore_index=True).dropna(axis=1, how="all")


def _iter_marks(axes: Axes) -> Iterator[_Marks]:
    for line in axes.lines:
        # A horizontal or vertical rule has one coordinate in axes units, which is no datum.
        is_data = line.get_transform().contains_branch_separately(axes.transData)
        yield line, "point", np.where(is_data, line.get_xydata(), np.nan), np.nan
    for bars in (each for each in axes.containers if isinstance(each, BarContainer)):
        extent = [0.5, 1] if bars.orientation == "vertical" else [1, 0.5]
        tips = [bar.get_patch_transform().transform(extent) for bar in bars]
        yield bars, "bar", tips, bars.datavalues
    for patch in axes.patches:
        if isinstance(patch, Polygon | PathPatch):
            yield patch, "vertex", patch.get_path().vertices, np.nan
    for collection in axes.collections:
        yield from _iter_collection_marks(collection)
    for image in axes.images:
        if (cells := np.ma.filled(np.ma.asarray(image.get_array(), float), np.nan)).ndim == 2:
            yield image, "cell", np.indices(cells.shape)[::-1].reshape(2, -1).T, cells.ravel()


def _iter_collection_marks(collection: Collection) -> Iterator[_Marks]:
    array = collection.get_array()
    values: Any = np.nan if array is None else np.ma.filled(array.astype(float), np.nan).ravel()
    if isinstance(collection, QuadMesh):
        corners = np.asarray(collection.get_coordinates())
        centres = (corners[1:, 1:] + corners[:-1, :-1]) / 2
        if centres.size == 2 * np.size(values):
            yield collection, "cell", centres, values
    elif isinstance(collection, PathCollection) or len(np.asarray(collection.get_offsets())) > 1:
        yield collection, "point", collection.get_offsets(), values
    elif paths := collection.get_paths():
        yield collection, "vertex", np.concatenate([path.vertices for path in paths]), np.nan


def _add_tick_labels(frame: pd.DataFrame, axes: Axes) -> pd.DataFrame:
    """On an axis of categories, a position means nothing without its label."""
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        if axis.units is not None or isinstance(axis.get_major_locator(), FixedLocator):
            texts = [label.get_text() for label in axis.get_majorticklabels()]
            labels = dict(zip(axis.get_majorticklocs(), texts, strict=False))
            frame[f"{name}_label"] = frame[name].round().map(labels)
    return frame
