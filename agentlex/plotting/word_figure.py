"""The weights of one word's features over its exposures, and its spread in a population."""

from collections.abc import Collection

import pandas as pd
from matplotlib.figure import Figure

from agentlex.plotting import style
from agentlex.plotting.fonts import add_fallback_fonts


@style.use_figure_style()
def plot_word_weights(title: str, weights: pd.DataFrame, gold: Collection[str]) -> Figure:
    figure, axes = style.create_panel("Times heard", "Weight", title)
    for index, feature in enumerate(weights):
        label = f"{feature} (gold)" if feature in gold else feature
        style.draw_line(axes, weights.index, weights[feature], index, label)
    style.format_count_axis(axes.xaxis)
    style.choose_x_scale(axes, weights.index.tolist())
    axes.set_ylim(bottom=-0.04 * axes.get_ylim()[1])
    style.add_legend(figure)
    add_fallback_fonts(figure)
    return figure


@style.use_figure_style()
def plot_word_spread(title: str, counts: pd.Series, size: int, time_unit: str) -> Figure:
    """`counts` has the number of agents with the word, by time from 0."""
    figure, axes = style.create_panel(time_unit.capitalize(), "Agents with the word", title)
    if style.format_time_axis(axes, counts.index[1:].to_numpy()):
        counts = counts.iloc[1:]
    style.draw_line(axes, counts.index, counts, 0, "")
    style.format_count_axis(axes.yaxis)
    axes.set_ylim(*(size * limit for limit in style.SHARE_LIMITS))
    add_fallback_fonts(figure)
    return figure
