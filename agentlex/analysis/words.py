"""The `words` table, reduced batch by batch to means by learner and means by word."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from agentlex.analysis.curves import encode_column
from agentlex.core.rows import Floats, Ints
from agentlex.results.reading import Results
from agentlex.results.schemas import concatenate_tables

BREAKDOWNS = {"category": "category", "frequency": "times heard", "familiarity": "first context"}
WORD_KEYS = ["word", "category"]
SCORE_DIGITS = 4
"""Words are ordered by scores that are rounded to this, so that all lists have the same ties."""
# Not "2-4", which a spreadsheet reads as a date.
_FREQUENCY_BANDS = {1: "once", 2: "2 to 4", 5: "5 to 9", 10: "10 to 29", 30: "30 or more"}
_CONTEXTS = ["unfamiliar (≤ 3)", "familiar (> 3)", "beside a novel word"]
_EXPOSURE_COLUMNS = ["frequency", "context_familiarity", "novel_neighbours"]
_MAX_PENDING_BATCHES = 8

type GroupKey = tuple[str, str, str]
"""A measure, a breakdown and one of its groups."""


@dataclass(frozen=True)
class Words:
    """One cohort's scores on words."""

    first: pd.DataFrame
    """The first learner's rows, indexed by word and category."""
    by_word: pd.DataFrame
    """Means over the `learners` that heard each word, indexed by word and category."""
    by_group: Mapping[GroupKey, pd.Series]
    """Each learner's mean over the words of a group."""

    def has(self, measure: str) -> bool:
        return any(key[0] == measure for key in self.by_group)


def count_required_learners(cohort_size: int) -> int:
    """Return how many learners must have heard a word for it to be listed: half of them."""
    return -(-cohort_size // 2)


def iter_groupings(words: pa.Table) -> Iterator[tuple[str, Ints, Sequence[str]]]:
    """Yield a breakdown, each row's group in it or -1, and the groups' names."""
    codes, categories = encode_column(words, "category")
    if any(categories):
        yield "category", codes, categories
    bands = np.searchsorted(list(_FREQUENCY_BANDS), words["frequency"].to_numpy(), "right") - 1
    yield "frequency", bands, list(_FREQUENCY_BANDS.values())
    if "context_familiarity" not in words.column_names:
        return
    familiarity = words["context_familiarity"].to_numpy()
    yield "familiarity", np.where(np.isnan(familiarity), -1, familiarity > 3), _CONTEXTS[:2]
    # This group overlaps the other two, as in Alishahi and Fazly's Figure 3.
    yield "familiarity", np.where(words["novel_neighbours"].to_numpy() > 0, 0, -1), _CONTEXTS[2:]


def get_group_order(by: str, group: str) -> tuple[int, int, str]:
    ordered = [*_FREQUENCY_BANDS.values(), *_CONTEXTS]
    return list(BREAKDOWNS).index(by), 0 if by == "category" else ordered.index(group), group


def read_words(results: Results, first_learners: Mapping[str, int]) -> dict[str, Words]:
    """Return each cohort's words. `first_learners` has the number of its first learner."""
    measures = results.manifest["measures"]
    time_columns = filter(None, (each["word_time_column"] for each in measures.values()))
    columns = [*WORD_KEYS, *_EXPOSURE_COLUMNS, *measures, *time_columns]
    batches = results.iter_record_batches("words", columns) if "words" in results.tables else ()
    first_rows, totals = [], []
    means: dict[str, dict[GroupKey, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for batch in filter(len, batches):
        scores = {
            name: batch[name].cast(pa.float64()) for name in measures if name in batch.schema.names
        }
        codes, cohorts = encode_column(batch, "cohort")
        first_numbers = np.array([first_learners[name] for name in cohorts])
        first_rows.append(batch.filter(batch["learner"].to_numpy() == first_numbers[codes]))
        for code, key, part in _average_groups(batch, scores, codes):
            means[cohorts[code]][key].append(part)
        terms = {key: batch[key] for key in ("cohort", *WORD_KEYS)}
        for name, values in {"frequency": batch["frequency"], **scores}.items():
            terms |= {f"sum {name}": values, f"count {name}": pc.is_valid(values)}
        totals.append(_sum_by_word([pa.table(terms)]))
        if len(totals) > _MAX_PENDING_BATCHES:
            totals = [_sum_by_word(totals)]
    if not totals:
        return {}
    first = dict(iter(concatenate_tables(first_rows).to_pandas().groupby("cohort")))
    return {
        name: Words(
            first[name].set_index(WORD_KEYS),
            _divide_totals(rows.set_index(WORD_KEYS).sort_index()),
            {
                k: pd.Series(*map(np.concatenate, zip(*p, strict=True)))
                for k, p in means[name].items()
            },
        )
        for name, rows in _sum_by_word(totals).to_pandas().groupby("cohort")
        if name in first
    }


def _average_groups(
    batch: pa.Table, scores: Mapping[str, pa.ChunkedArray], cohort_codes: Ints
) -> Iterator[tuple[int, GroupKey, tuple[Floats, Ints]]]:
    """Yield a cohort's code, a group of words, and the means over it with their learners."""
    # A learner's rows are consecutive, so a running count indexes the batch's learners.
    numbers = batch["learner"].to_numpy()
    is_start = (np.diff(cohort_codes, prepend=-1) != 0) | (np.diff(numbers, prepend=-1) != 0)
    indices, cohorts, learners = np.cumsum(is_start) - 1, cohort_codes[is_start], numbers[is_start]
    is_scored = {name: np.isfinite(values.to_numpy()) for name, values in scores.items()}
    filled = {name: np.where(is_scored[name], values, 0) for name, values in scores.items()}
    for by, codes, groups in iter_groupings(batch):
        width = len(groups) + 1
        cells = indices * width + codes + 1
        for measure in scores:
            sums, counts = (
                np.bincount(cells, weights, len(learners) * width).reshape(-1, width)[:, 1:]
                for weights in (filled[measure], is_scored[measure])
            )
            for cohort, (column, group) in product(np.unique(cohorts), enumerate(groups)):
                if (rows := (cohorts == cohort) & (counts[:, column] > 0)).any():
                    means = sums[rows, column] / counts[rows, column]
                    yield cohort, (measure, by, group), (means, learners[rows])


def _sum_by_word(tables: Sequence[pa.Table]) -> pa.Table:
    totals, keys = concatenate_tables(tables), ["cohort", *WORD_KEYS]
    columns = [name for name in totals.column_names if name not in keys]
    sums = totals.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in columns])
    return sums.rename_columns({f"{name}_sum": name for name in columns})


def _divide_totals(totals: pd.DataFrame) -> pd.DataFrame:
    names = [column.removeprefix("sum ") for column in totals if column.startswith("sum ")]
    means = {name: totals[f"sum {name}"] / totals[f"count {name}"] for name in names}
    return pd.DataFrame({"learners": totals["count frequency"], **means})
