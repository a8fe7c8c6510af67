"""The scorecard: a grid of verdicts, then each phenomenon with its design and every effect."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from agentlex.plotting import style
from agentlex.reporting.blocks import Block, Folded, Paragraph, Plot, Table
from agentlex.reporting.study import MAX_PLOTTED_COHORTS, Study
from agentlex.results.scorecard import RULE, SHOWS, VERDICTS, tabulate_verdicts

_MAX_NAMED_LEADERS, _MAX_GRID_ROWS = 3, 36
_MARKERS: tuple[dict[str, Any], ...] = (
    {"marker": "o", "markersize": 8},
    {"marker": "o", "markersize": 3, "color": "0.6"},
    {"marker": "v", "markersize": 6, "color": style.get_colour(1)},
    {"marker": "x", "markersize": 5, "color": "0.3"},
)


def describe_finding(study: Study) -> str | None:
    if "scorecard" not in study.results.tables:
        return None
    verdicts = tabulate_verdicts(study.results.table("scorecard"))
    counts = (verdicts == SHOWS).sum(axis=1)
    total, leaders = verdicts.shape[1], counts.index[counts == counts.max()]
    if total == 1:
        return f"{counts.sum()} of {len(counts)} cohorts show {verdicts.columns[0]}."
    if len(counts) == 1:
        return f"“{leaders[0]}” shows {counts.max()} of the {total} phenomena."
    names = " and ".join(f"“{name}”" for name in leaders)
    subject = names if len(leaders) <= _MAX_NAMED_LEADERS else f"{len(leaders)} cohorts"
    covered = (verdicts == SHOWS).any().sum()
    verb = "shows" if len(leaders) == 1 else "show"
    return (
        f"{subject} {verb} {counts.max()} of the {total} phenomena, the most of {len(counts)} "
        f"cohorts. Together the cohorts show {covered}."
    )


def build_blocks(study: Study) -> Iterator[Block]:
    if "scorecard" not in study.results.tables:
        return
    rows = study.results.table("scorecard")
    verdicts = tabulate_verdicts(rows)
    for cohorts in style.split_into_panels(verdicts.index[:MAX_PLOTTED_COHORTS], _MAX_GRID_ROWS):
        data = rows[rows["cohort"].isin(cohorts)].drop(columns=["finding", "design", "source"])
        yield Plot("scorecard", _plot_verdicts(verdicts.loc[cohorts]), RULE, data=data)
    findings = rows.groupby("phenomenon", sort=False)["finding"].first()
    counts = (verdicts == SHOWS).sum()
    cells = [[f"{name}: {finding}", str(counts[name])] for name, finding in findings.items()]
    yield Table(["what people show", "cohorts"], cells, "The cohorts that show each.", half=True)
    yield from (Paragraph(note, small=True) for note in study.results.manifest["notes"])
    yield Paragraph("Open a phenomenon for its design, people's figures and each cohort's effect.")
    for name, own in rows.groupby("phenomenon", sort=False):
        yield Folded(str(name), list(_iter_phenomenon_blocks(own)))


def _plot_verdicts(verdicts: pd.DataFrame) -> Figure:
    cohort_count, phenomenon_count = verdicts.shape
    figure, axes = style.create_panel("", height=2.1 + style.LINE_HEIGHT * cohort_count)
    for verdict, options in zip(VERDICTS, _MARKERS, strict=True):
        rows, columns = np.nonzero(verdicts == verdict)
        style.draw_points(axes, columns, rows, 0, verdict, **options)
    cohorts, phenomena = ([style.fit_label(x, 30, 1) for x in names] for names in verdicts.axes)
    axes.set_yticks(range(cohort_count), cohorts)
    axes.set_xticks(range(phenomenon_count), phenomena, rotation=90)
    axes.set(xlim=(-0.6, phenomenon_count - 0.4), ylim=(cohort_count - 0.5, -0.5))
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=9)
    axes.spines[:].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, columnspacing=0.6, handletextpad=0)
    return figure


def _iter_phenomenon_blocks(rows: pd.DataFrame) -> Iterator[Block]:
    first = rows.iloc[0]
    yield Paragraph(f"Design: {first['design'] or 'not described.'}")
    yield Paragraph(f"People: {first['source'] or 'no source is given.'}")
    for contrast, own in rows.groupby("contrast", sort=False):
        own = own.sort_values("effect", ascending=False, kind="stable")
        people = own["people_higher"].iloc[0], own["people_lower"].iloc[0]
        cells = [["people", _format_scores(*people), _format_effect(people[0] - people[1]), ""]]
        cells += [
            [
                row.cohort,
                _format_scores(row.higher, row.lower),
                _format_effect(row.effect, row.low, row.high),
                row.contrast_verdict,
            ]
            for row in own.itertuples()
        ]
        headings = [str(contrast), "scores", "effect (95% interval)", "verdict"]
        yield Table(headings, cells[bool(np.isnan(people[0])) :], minor=["scores"])
    for note, cohorts in rows[rows["note"] != ""].groupby("note", sort=False)["cohort"]:
        yield Paragraph(f"{', '.join(cohorts.unique())}: {note}", small=True)


def _format_scores(higher: float, lower: float) -> str:
    return "" if np.isnan(higher) else f"{higher:.2f} and {lower:.2f}"


def _format_effect(effect: float, *interval: float) -> str:
    if np.isnan(effect):
        return ""
    mean, *bounds = (f"{value:z.2f}".replace("-", "−") for value in (effect, *interval))
    return f"{mean} ({' to '.join(bounds)})" if bounds else mean
