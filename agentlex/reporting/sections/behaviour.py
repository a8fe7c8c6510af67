"""People's accuracy beside each model's: over exposures, after a guess, and by factor."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from agentlex.plotting import style
from agentlex.reporting.blocks import Block, Folded, Paragraph, Plot
from agentlex.reporting.interval_plots import (
    PEOPLE,
    PEOPLE_STYLE,
    build_interval_table,
    iter_interval_plots,
)
from agentlex.reporting.study import Study

_SIMULATED_COHORT_COUNT = 4
_MAX_EXPOSURES = 12
_MAX_FACTOR_LEVELS = 16
_NOT_FACTORS = (
    *("cohort", "learner", "participant", "trial", "word", "object", "response", "target"),
    *("exposure", "probability", "probability_error", "correct", "target_probability"),
)


def build_behaviour_blocks(study: Study, data: str, cohorts: Sequence[str]) -> Iterator[Block]:
    results, names = study.results, cohorts[:_SIMULATED_COHORT_COUNT]
    # Another file of the same run may have targets where this one has none.
    parts = [results.table("patterns", cohort=n) for n in names if "patterns" in results.tables]
    if not any(map(len, parts)):
        yield Paragraph("No response has a target, so accuracy cannot be shown.", small=True)
        return
    patterns = pd.concat(parts)
    exposures = [*map(str, range(1, _MAX_EXPOSURES + 1)), "test"]
    for pattern, levels, label in (
        ("exposure", exposures, "Exposure to the word"),
        ("previous", ["wrong", "right"], "The last guess for the word"),
    ):
        own = patterns[patterns["pattern"] == pattern]
        if len(shown := [level for level in levels if level in set(own["level"])]) > 1:
            yield _plot_pattern(study, f"choices-{pattern}-{data}", own, shown, label)
    responses = {name: results.table("responses", cohort=name) for name in names}
    if frames := list(_iter_factor_rates(responses)):
        rows = pd.concat(frames)
        caption = (
            "People's accuracy by condition and factor, and each model's probability of the target "
            "given that person's earlier responses. Bars are 95% intervals over participants."
        )
        name = f"choices-factors-{data}"
        yield from iter_interval_plots(
            study, name, rows, "level", "Accuracy", caption, is_share=True
        )
        yield Folded("Accuracy by factor", [build_interval_table(rows, "level", "", caption)])


def _estimate_rates(
    cohort: str, rows: pd.DataFrame, levels: pd.Series, totals: pd.Series, counts: pd.Series | int
) -> pd.DataFrame:
    """Return each level's pooled rate, with its 95% interval over participants."""
    cells = pd.DataFrame(
        {"level": levels, "learner": rows["learner"], "total": totals, "count": counts}
    )
    estimates = []
    for level, own in cells.groupby(["level", "learner"]).sum().groupby(level="level"):
        size, count = int((own["count"] > 0).sum()), own["count"].sum()
        rate, margin = own["total"].sum() / count if size else np.nan, np.nan
        if size > 1:
            variance = np.square(own["total"] - rate * own["count"]).sum() * size / (size - 1)
            margin = stdtrit(size - 1, 0.975) * np.sqrt(variance) / count
        estimates.append((cohort, level, rate, rate - margin, rate + margin, size, "participant"))
    return pd.DataFrame(estimates, columns=["cohort", "level", "mean", "low", "high", "n", "unit"])


def _plot_pattern(
    study: Study, name: str, patterns: pd.DataFrame, levels: list[str], label: str
) -> Plot:
    figure, axes = style.create_panel(label, "Accuracy")
    x, frames = np.arange(len(levels)), []

    def estimate_rates(cohort: str, rows: pd.DataFrame, prefix: str) -> pd.DataFrame:
        sums = rows[f"{prefix}correct"], rows[f"{prefix}count"]
        rates = _estimate_rates(cohort, rows, rows["level"], *sums)
        frames.append(rates.set_index("level").reindex(levels).reset_index())
        return frames[-1]

    for cohort, rows in patterns.groupby("cohort", sort=False):
        rates, series = estimate_rates(cohort, rows, "simulated_"), study.get_series_index(cohort)
        band = rates["low"], rates["high"]
        axes.fill_between(x, *band, color=style.get_colour(series), alpha=0.15, linewidth=0)
        style.draw_line(axes, x, rates["mean"], series, cohort, mfc="none")
    people = estimate_rates(PEOPLE, rows, "")
    style.draw_points(axes, x, people["mean"], 0, "people", **PEOPLE_STYLE)
    axes.vlines(x, people["low"], people["high"], color=style.INK, linewidth=1)
    axes.set_xticks(x, levels)
    axes.set(xlim=(-0.4, len(levels) - 0.6), ylim=style.SHARE_LIMITS)
    style.add_legend(figure)
    caption = (
        "People beside simulated people who get the same trials and make their own choices, with "
        "95% intervals over participants. Where a trial depended on a person's earlier choice, it "
        "does not follow the simulated one."
    )
    return Plot(name, figure, caption, data=pd.concat(frames))


def _iter_factor_rates(responses: Mapping[str, pd.DataFrame]) -> Iterator[pd.DataFrame]:
    scored = {name: rows.dropna(subset="correct") for name, rows in responses.items()}
    people = next(iter(scored.values()))
    sources = [(name, rows, "target_probability") for name, rows in scored.items()]
    for factor in people.columns.difference(_NOT_FACTORS, sort=False):
        if 1 < people[factor].nunique() <= _MAX_FACTOR_LEVELS:
            for name, rows, column in [(PEOPLE, people, "correct"), *sources]:
                rates = _estimate_rates(name, rows, rows[factor], rows[column].astype(float), 1)
                yield rates.assign(level=[f"{factor}: {each}" for each in rates["level"]])
