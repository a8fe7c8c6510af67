"""The rows of `agentlex compare`: final scores first, and all of them in a later section."""

import re
from collections.abc import Iterator

import pandas as pd

from agentlex.analysis import summary_text
from agentlex.analysis.comparison import is_final
from agentlex.analysis.measure_notes import format_measure_notes
from agentlex.reporting import comparisons
from agentlex.reporting.blocks import Block, Folded, Paragraph, Plot
from agentlex.reporting.interval_plots import MARKER_KEY, iter_interval_plots
from agentlex.reporting.study import MAX_PLOTTED_COHORTS, Study
from agentlex.results.paths import redact_paths

_MIN_PLOTTED_ROWS = 3


def build_final_blocks(study: Study) -> Iterator[Block]:
    table = study.comparison.table
    if table.empty:
        return
    caption = "Each difference is the cohort's final score less its baseline's."
    caption += " p is corrected for all the tests in this report, and is bold below 0.05."
    finals = summary_text.select_final_rows(study.comparison)
    if len(finals) == 1:
        rows = table[is_final(table)]
        heading, name = summary_text.format_pair, summary_text.format_final_heading
    else:
        rows, heading, name = finals, summary_text.format_final_heading, summary_text.format_pair
    caption += format_measure_notes(study.cohorts, *rows["measure"].unique())
    minor = "baseline", "cohort", "g", "n", "raw p"
    yield comparisons.build_table(rows, heading, name, caption, minor)
    contrasts = study.comparison.contrasts
    notes = finals["cohort"].map({each.cohort.name: each.note for each in contrasts})
    yield from map(Paragraph, _merge_notes(finals["cohort"], notes))
    measures = rows["measure"].unique()
    if censoring := [note for each in contrasts for note in each.list_censoring_notes(measures)]:
        paragraphs = list(map(Paragraph, censoring))
        yield Folded("Censored replicates", paragraphs) if censoring[1:] else paragraphs[0]
    if len(study.plotted_cohorts) < len(study.cohorts):
        yield Paragraph(
            f"Of {len(study.cohorts):,} cohorts, figures and the table of words show the first "
            f"{MAX_PLOTTED_COHORTS}. Sweeps and final scores have them all."
        )
    if len(finals) >= _MIN_PLOTTED_ROWS:
        yield from _iter_difference_plots(study, finals[:MAX_PLOTTED_COHORTS])


def _iter_difference_plots(study: Study, rows: pd.DataFrame) -> Iterator[Plot]:
    measure, baselines = rows["measure"].iloc[0], rows["baseline"].unique()
    label = comparisons.format_axis_label(study, rows)
    against = f"“{baselines[0]}”" if len(baselines) == 1 else "each cohort's baseline"
    caption = f"{label} at the end, from {against}. {MARKER_KEY}"
    if rows["unit"].nunique() > 1:
        caption += " The units differ between rows, as said above."
    names = {row.cohort: row.cohort + summary_text.format_mark(row) for row in rows.itertuples()}
    data = comparisons.select_columns(rows).drop(columns="group")
    return iter_interval_plots(
        study, f"differences-{measure}", data, "cohort", label, caption, labels=names
    )


def _merge_notes(cohorts: pd.Series, notes: pd.Series) -> Iterator[str]:
    """Yield the sentences that all notes have, and then the rest with the cohorts they are for."""
    sentences = notes.map(lambda note: re.split(r"(?<=\.) (?=[A-Z])", redact_paths(note)))
    shared = [s for first in sentences[:1] for s in first if all(s in own for own in sentences)]
    if shared:
        yield " ".join(shared)
    remainders = sentences.map(lambda own: " ".join(s for s in own if s not in shared))
    for note in filter(None, remainders.unique()):
        names = cohorts[remainders == note].tolist()
        more = f" and {len(names) - 6:,} more" if names[6:] else ""
        yield f"For {', '.join(names[:6])}{more}: {note}"


def build_all_blocks(study: Study) -> Iterator[Block]:
    table = study.comparison.table
    if table.empty:
        return
    yield Paragraph(
        summary_text.format_legend(table) + format_measure_notes(study.cohorts, *study.measures)
    )
    pairs = list(table.groupby(["cohort", "baseline"], sort=False))
    for _, rows in pairs[:MAX_PLOTTED_COHORTS]:
        # A row with censored times adds to the note that all rows have.
        blocks = Paragraph(redact_paths(max(rows["note"], key=len))), comparisons.build_table(rows)
        yield Folded(summary_text.format_pair(rows.iloc[0]), blocks)
    subject = (
        f"all {len(pairs):,} comparisons" if pairs[MAX_PLOTTED_COHORTS:] else "these as a file"
    )
    yield Paragraph(f"For {subject}, run agentlex compare with --format csv.", small=True)
