"""Print the tables of `generations`: `python generations.py RESULTS [FIGURE]`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from agentlex import Results
from agentlex.plotting import style


def format_mean(values: pd.Series) -> str:
    """Return the mean over chains with its 95% t interval."""
    half_width = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    mean = values.mean()
    return f"{mean:.3f} ({mean - half_width:.3f} to {mean + half_width:.3f})"


def compute_matched_gap(results: Results, cohort: str, time: int) -> pd.Series:
    """Return each chain's noun–verb gap within octaves of frequency, with Mantel–Haenszel weights.

    A word's frequency is its count in the first generation's input, summed over chains.
    """
    words = results.table("survival", cohort=cohort).astype({"word": str, "category": str})
    words = words[words["category"].isin(["N", "V"])]
    tagged = words["word"] + ":" + words["category"]
    names = results.table("names", cohort=cohort).astype({"word": str, "object": str})
    kept = names[(names["time"] == time) & (names["word"] == names["object"])]
    keys = pd.MultiIndex.from_arrays([words["learner"], tagged])
    words = words.assign(
        is_kept=keys.isin(pd.MultiIndex.from_frame(kept[["learner", "object"]])),
        octave=np.log2(words["frequency"].groupby(tagged).transform("sum")).astype(int),
    )
    strata = words.pivot_table("is_kept", ["learner", "octave"], "category", ["mean", "count"])
    strata = strata.dropna()
    weights = strata["count"].prod(axis=1) / strata["count"].sum(axis=1)
    gaps = strata["mean"]["N"] - strata["mean"]["V"]
    return (gaps * weights).groupby("learner").sum() / weights.groupby("learner").sum()


def main(directory: str, figure_path: str | None = None) -> None:
    results = Results(directory)
    curves = results.curves.set_index(["cohort", "measure", "time", "learner"])["value"]
    curves, last = curves.sort_index(), int(results.curves["time"].max())
    earlier: dict[str, pd.Series] = {}
    for cohort in results.cohorts:
        print(cohort)
        scores = {
            measure: [curves[cohort, measure, time] for time in (1, last)]
            for measure in ("survival", "noun_verb_gap")
        } | {"matched gap": [compute_matched_gap(results, cohort, time) for time in (1, last)]}
        for measure, (first, final) in scores.items():
            print(f"  {measure}:", *map(format_mean, (first, final, final - first)), sep="   ")
        for other, survival in earlier.items():
            print(f"  final survival minus {other}:", format_mean(scores["survival"][1] - survival))
        earlier[cohort] = scores["survival"][1]
    with style.use_figure_style():
        figure, axes = style.create_panel("Generation", "Survival")
        for series, cohort in enumerate(results.cohorts):
            means = curves[cohort, "survival"].groupby("time").mean()
            style.draw_line(axes, means.index, means, series, cohort)
        axes.set_ylim(0, 1)
        style.add_legend(figure)
    if figure_path:
        style.save_figure(figure, Path(figure_path), "FIGURE")


if __name__ == "__main__":
    main(*sys.argv[1:])
