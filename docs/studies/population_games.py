"""Print the tables of a study of games: `python population_games.py RESULTS [FIGURE]`.

RESULTS is the results directory of `naming-game`, `networks` or `committed-minority`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from agentlex import Results
from agentlex.plotting import style

COLUMNS = ["consensus_time", "peak_total_words"]
RESAMPLE_COUNT = 2000


def fit_exponent(table: pd.DataFrame, column: str) -> str:
    """Fit log mean against log size. The interval resamples the replicates of each size."""
    rng = np.random.default_rng(0)
    sizes, samples = zip(*table.groupby("size")[column], strict=True)
    slope = np.polyfit(np.log(sizes), np.log([each.mean() for each in samples]), 1)[0]
    means = [rng.choice(each, (RESAMPLE_COUNT, len(each))).mean(axis=1) for each in samples]
    low, high = np.quantile(np.polyfit(np.log(sizes), np.log(means), 1)[0], [0.025, 0.975])
    return f"{slope:.2f} ({low:.2f} to {high:.2f})"


def summarize_networks(table: pd.DataFrame, figure_path: Path | None) -> None:
    """Cohorts are named by their network and size."""
    parts = table["cohort"].str.split()
    table = table.assign(network=parts.str[0], size=parts.str[1].astype(int))
    with style.use_figure_style():
        figure, axes = style.create_panel("Agents", "Interactions to consensus")
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,.0f}")
        for series, (network, rows) in enumerate(table.groupby("network", sort=False)):
            print(network, {column: fit_exponent(rows, column) for column in COLUMNS})
            means = rows.groupby("size")["consensus_time"].mean()
            style.draw_line(axes, means.index, means, series, str(network))
        style.add_legend(figure)
    if figure_path:
        style.save_figure(figure, figure_path, "FIGURE")


def main(directory: str, figure: str | None = None) -> None:
    table = Results(directory).table("replicates").astype({"cohort": str})
    by_cohort = table.groupby("cohort", sort=False)
    summary = by_cohort[COLUMNS].agg(["count", "mean", "std", "sem", "median"])
    print(summary.round(1).to_string())
    if table["cohort"].str.fullmatch(r"\S+ \d+").all():
        if table["consensus_time"].isna().any():
            sys.exit("Some replicates are censored, which would bias the exponents. Raise limit.")
        summarize_networks(table, Path(figure) if figure else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
