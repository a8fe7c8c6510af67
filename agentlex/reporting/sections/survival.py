"""Which words survive a chain's generations, by category and frequency."""

from collections.abc import Iterator, Mapping

import pandas as pd
import pyarrow as pa

from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.words import BREAKDOWNS, WORD_KEYS, get_group_order, iter_groupings
from agentlex.core.vocabulary import format_word
from agentlex.reporting.blocks import Block, Folded, Paragraph, Table
from agentlex.reporting.interval_plots import describe_intervals, iter_interval_plots
from agentlex.reporting.sections.breakdowns import tabulate_group_scores
from agentlex.reporting.series import iter_panels
from agentlex.reporting.study import Study

_MAX_GROUPS, _MAX_LISTED_WORDS = 20, 20


def build_blocks(study: Study) -> Iterator[Block]:
    if not study.results.has_table("survival", *WORD_KEYS, "frequency", "generations"):
        return
    by_cohort = dict(iter(study.results.table("survival").groupby("cohort")))
    tables = {
        each: rows.assign(survived=rows["generations"] >= each.duration)
        for each in study.plotted_cohorts
        if (rows := by_cohort.get(each.cohort)) is not None
    }
    yield Paragraph(
        "A word survives if every generation, up to the last, says it for its original meaning. "
        "The words are those that the first generation heard, and times heard are that "
        "generation's. Categories differ in how often their words are heard, so a difference "
        "between categories may be one of frequency."
    )
    shares = {cohort: _compute_shares(rows) for cohort, rows in tables.items()}
    for by, description in BREAKDOWNS.items():
        for title, panel in iter_panels(study.series, [c for c in shares if by in shares[c]]):
            means = {cohort: shares[cohort][by] for cohort in panel}
            found = {group for frame in means.values() for group in frame}
            groups = sorted(found, key=lambda group: get_group_order(by, group))[:_MAX_GROUPS]
            subset = f" (the first {len(groups)} of {len(found):,})" * (len(groups) < len(found))
            caption = f"The share of words that survive, by {description}{subset}."
            yield from iter_interval_plots(
                study,
                f"survival-by-{by}",
                tabulate_group_scores(groups, means),
                "group",
                "Share that survives",
                caption + describe_intervals(*means),
                title=title,
                # With few replicates, a t interval reaches far beyond what a share can be.
                is_share=True,
                labels={cohort.name: name for cohort, name in panel.items()},
            )
    for cohort, rows in tables.items():
        yield Folded(f"Single words in “{cohort.name}”", list(_iter_word_tables(cohort, rows)))


def _compute_shares(rows: pd.DataFrame) -> Mapping[str, pd.DataFrame]:
    """For each breakdown, return a row for each replicate and a column for each group."""
    shares = {}
    for by, codes, groups in iter_groupings(pa.Table.from_pandas(rows)):
        means = rows["survived"].groupby([rows["learner"], codes]).mean().unstack()
        shares[by] = means.rename(columns=dict(enumerate(groups)))
    return shares


def _iter_word_tables(cohort: CohortSample, rows: pd.DataFrame) -> Iterator[Table]:
    words = rows.groupby(WORD_KEYS).agg(
        heard=("frequency", "mean"),
        generations=("generations", "mean"),
        survived=("survived", "sum"),
        chains=("survived", "size"),
    )
    is_kept = words["survived"] * 2 > words["chains"]
    for caption, own in (
        ("survive in most of the chains that have them", words[is_kept]),
        ("are lost in half of them or more", words[~is_kept]),
    ):
        shown = own.sort_values(["chains", "heard"], ascending=False)[:_MAX_LISTED_WORDS]
        cells = [
            [format_word(*key), f"{heard:,.1f}", f"{generations:,.1f}", f"{survived} of {chains}"]
            for key, heard, generations, survived, chains in shown.itertuples()
        ]
        caption = (
            f"{len(own):,} of {len(words):,} words {caption}, and these are the commonest. "
            f"Generations are the mean for which a word was kept, out of {cohort.duration:,}."
        )
        if cells:
            yield Table(["word", "heard", "generations", "survives in"], cells, caption, half=True)
