"""Two word classes in an episode run: Fleischman and Roy's Figure 5 and Table 1.

A measure declares its `word_class`, which also names its table of token counts.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow.compute as pc

from agentlex.analysis import summary_text
from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.estimates import Estimate, estimate_difference, widen_for_clusters
from agentlex.analysis.means import average_by_unit, describe_units
from agentlex.analysis.summary_text import format_number, format_p_value
from agentlex.plotting import style
from agentlex.reporting.blocks import Block, Plot, Table
from agentlex.reporting.sections import curves
from agentlex.reporting.study import Study, format_label

_COUNT_COLUMNS = ["train", "test", "correct"]
_MAX_WORDS = 10
_CLASS_STYLES = {"linestyle": "-"}, {"linestyle": "--", "mfc": "white"}


class _Gap(NamedTuple):
    """Two classes' mean final scores, and the estimate of their difference over the units."""

    first: float
    second: float
    estimate: Estimate
    unit_count: int


def _select_cohorts(study: Study) -> tuple[list[CohortSample], dict[str, str]]:
    """Return the cohorts that have two classes' measures, and those measures by class."""
    declared = study.results.manifest["measures"]
    classes = {
        each["word_class"]: name for name, each in declared.items() if each.get("word_class")
    }
    measures = dict(sorted(classes.items())[:2])
    cohorts = [each for each in study.plotted_cohorts if set(measures.values()) <= set(each.curves)]
    return cohorts if len(measures) == 2 else [], measures


def describe_finding(study: Study) -> str | None:
    """Give the first cohort's gap before the usual finding, unless a measure was chosen."""
    cohorts, measures = _select_cohorts(study)
    if study.comparison.measure or not cohorts or not (gap := _estimate_gap(cohorts[0], measures)):
        return None
    first, second = measures
    *means, difference, interval = _format_gap(gap)
    detail = f" (95% interval {interval}; {gap.unit_count:,} {describe_units(cohorts[0])})"
    sentence = (
        f"In “{cohorts[0].name}”, {first} end at {means[0]} and {second} at {means[1]}: a "
        f"{first.removesuffix('s')}–{second.removesuffix('s')} gap of {difference}"
        f"{detail * bool(interval)}."
    )
    if study.comparison.contrasts:
        sentence += f" {summary_text.describe_finding(study.comparison)}"
    return sentence


def build_blocks(study: Study) -> Iterator[Block]:
    cohorts, measures = _select_cohorts(study)
    if not cohorts:
        return
    yield _build_gap_table(cohorts, measures)
    for cohort in curves.select_with_curves(cohorts, min(measures.values()))[: style.MAX_LINES]:
        yield _plot_curves(study, cohort, measures)
    for word_class in measures:
        if study.results.has_table(word_class, "word", *_COUNT_COLUMNS):
            yield _build_word_table(study, cohorts[0], word_class)


def _estimate_gap(cohort: CohortSample, measures: Mapping[str, str]) -> _Gap | None:
    finals = pd.DataFrame({name: cohort.curves[name].final for name in measures.values()})
    first, second = average_by_unit(cohort, finals.dropna()).to_numpy().T
    if not len(first):
        return None
    estimate = estimate_difference(first, second, "input")
    if all(name in cohort.cluster_residuals for name in measures.values()):
        own, other = (cohort.cluster_residuals[name] for name in measures.values())
        residuals = own.sub(other, fill_value=0).to_numpy()
        estimate = widen_for_clusters(estimate, [first, second], True, residuals)
    return _Gap(first.mean(), second.mean(), estimate, len(first))


def _format_gap(gap: _Gap) -> list[str]:
    low, high = map(format_number, gap.estimate[:2])
    difference = format_number(gap.first - gap.second, sign="+")
    return [*map(format_number, gap[:2]), difference, f"{low} to {high}" * bool(low)]


def _build_gap_table(cohorts: Sequence[CohortSample], measures: Mapping[str, str]) -> Table:
    rows = [
        [
            cohort.name,
            *_format_gap(gap),
            f"{gap.unit_count:,}",
            format_p_value(gap.estimate.p_uncorrected),
        ]
        for cohort in cohorts
        if (gap := _estimate_gap(cohort, measures))
    ]
    caption = (
        "The share of test tokens aligned with their gold filler, at the end. Each learner's "
        f"{' are paired with its '.join(measures)} in a t test, which is not corrected."
    )
    if any(each.cluster_residuals for each in cohorts):
        caption += " It includes the sampling of the test episodes that learners share."
    headings = ["cohort", *measures, "gap", "95% interval", "n", "raw p"]
    return Table(headings, rows, caption, minor=["n", "raw p"])


def _plot_curves(study: Study, cohort: CohortSample, measures: Mapping[str, str]) -> Plot:
    figure, axes = style.create_panel(curves.format_time_label([cohort]), "Accuracy", cohort.name)
    series = study.get_series_index(cohort.name)
    frames = [
        curves.draw_curve(axes, cohort, measure, series, word_class, **options)
        for (word_class, measure), options in zip(measures.items(), _CLASS_STYLES, strict=True)
    ]
    axes.set_ylim(style.SHARE_LIMITS)
    style.add_legend(figure)
    subject = format_label(" against ".join(measures))
    caption = f"{subject} in “{cohort.name}”. {curves.describe_bands([cohort])}"
    return Plot(f"{'-and-'.join(measures)}-{cohort.name}", figure, caption, data=pd.concat(frames))


def _build_word_table(study: Study, cohort: CohortSample, word_class: str) -> Table:
    is_own = pc.field("cohort") == cohort.cohort
    tokens = study.results.read_rows(word_class, ["word", *_COUNT_COLUMNS], is_own).to_pandas()
    counts = tokens.groupby("word")[_COUNT_COLUMNS].sum()
    top = counts.sort_values("test", ascending=False, kind="stable")[:_MAX_WORDS]
    totals: list[Any] = [(f"these {len(top)}", *top.sum()), (f"all {word_class}", *counts.sum())]
    rows = [
        [word, f"{train:,.0f}", f"{test:,.0f}", format_number(correct / test)]
        for word, train, test, correct in [*top.itertuples(), *totals]
    ]
    caption = (
        f"{format_label(word_class)} most often tested in “{cohort.name}”. Tokens are pooled over "
        "the learners that were tested on the word."
    )
    headings = [word_class.removesuffix("s"), "in training", "in tests", "accuracy"]
    return Table(headings, rows, caption, strong=(len(rows) - 2, len(rows) - 1), half=True)
