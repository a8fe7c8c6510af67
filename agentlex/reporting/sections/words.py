"""A searchable table of words, with their gold meanings and each cohort's meanings for them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from agentlex.analysis.curves import encode_column
from agentlex.analysis.measure_notes import format_measure_notes
from agentlex.analysis.summary_text import describe_extreme_words
from agentlex.analysis.words import SCORE_DIGITS, WORD_KEYS, count_required_learners
from agentlex.reporting.blocks import Block, Paragraph, WordSearch
from agentlex.reporting.study import Study

_FEATURES_SHOWN = 5
_MAX_WORDS, _MAX_CELLS = 20_000, 200_000
_GOLD_TABLE = "gold_meanings"

type _Features = Mapping[str, Mapping[int, list[Any]]]
"""[feature, weight] pairs, by cohort and word index."""


def build_blocks(study: Study) -> Iterator[Block]:
    by_cohort = {each: each.words for each in study.plotted_cohorts if each.words}
    if not by_cohort:
        return
    cohorts, measures = list(by_cohort), study.comparison.word_measures
    contrasts = (each for each in study.comparison.contrasts if set(each.sides) <= set(cohorts))
    contrast = next(contrasts, None)
    shown = [contrast.baseline, contrast.cohort] if contrast else cohorts[:1]
    all_rows = pd.concat(own.by_word[["learners", "frequency"]] for own in by_cohort.values())
    totals = all_rows.groupby(level=WORD_KEYS).agg({"learners": "sum", "frequency": "mean"})
    max_words = min(_MAX_WORDS, _MAX_CELLS // len(cohorts))
    # The page breaks ties by this order, as `describe_extreme_words` does.
    words = totals.nlargest(max_words, ["learners", "frequency"]).sort_index()
    meanings, gold = (
        _find_strongest_features(study, table, words.index) for table in ("meanings", _GOLD_TABLE)
    )
    features = _encode_features(meanings, gold)
    text = (
        "Listed are the words that at least half of each shown cohort's learners heard. A score is "
        "the mean over the learners that heard the word, whom the table counts. A meaning is the "
        f"{_FEATURES_SHOWN} strongest features of the cohort's first learner. Open a word to see "
        "every cohort, with weights."
    )
    text += " These results have no gold meanings." * (not gold)
    if len(totals) > max_words:
        text += f" The page holds the {max_words:,} most widely heard of {len(totals):,} words."
    yield Paragraph(text + format_measure_notes(cohorts, *measures))
    if contrast and (sentences := " ".join(describe_extreme_words(study.comparison, contrast))):
        yield Paragraph(f"For “{contrast.cohort.name}”, {sentences}")
    # The cohorts of a sweep mostly have equal lexicons, and the page holds one copy of each.
    found = list(gold.values())
    lexicons = [own for i, own in enumerate(found) if own not in found[:i]]
    entries = []
    for cohort, own in by_cohort.items():
        rows = own.by_word.reindex(index=words.index, columns=["learners", *measures])
        is_unheard = ~words.index.isin(own.first.index)
        entries.append(
            {
                "name": cohort.name,
                "size": len(cohort.learners),
                "minimum": count_required_learners(len(cohort.learners)),
                "learners": rows["learners"].fillna(0).astype(int).tolist(),
                "unheard": np.flatnonzero(is_unheard).tolist(),
                "scores": _list_scores(rows[measures]),
                "meanings": meanings.get(cohort.cohort, {}),
                "lexicon": lexicons.index(gold[cohort.cohort]) if cohort.cohort in gold else None,
            }
        )
    yield WordSearch(
        {
            "words": words.index.get_level_values("word").tolist(),
            "categories": words.index.get_level_values("category").tolist(),
            "heard": words["frequency"].round(1).tolist(),
            "features": features,
            "measures": list(map(study.format_word_score, measures)),
            "scale": 10**SCORE_DIGITS,
            "shown": [cohorts.index(each) for each in shown],
            "cohorts": entries,
            "lexicons": lexicons,
        }
    )


def _list_scores(table: pd.DataFrame) -> list[list[float | None]]:
    columns = table.to_numpy(float).T.round(SCORE_DIGITS).tolist()
    return [[value if math.isfinite(value) else None for value in each] for each in columns]


def _encode_features(*tables: _Features) -> list[str]:
    """Replace each feature by its index in the returned list, which no order of rows affects."""
    pairs = [p for table in tables for own in table.values() for each in own.values() for p in each]
    codes = {name: code for code, name in enumerate(sorted({name for name, _ in pairs}))}
    for pair in pairs:
        pair[0] = codes[pair[0]]
    return list(codes)


def _find_strongest_features(study: Study, table: str, words: pd.MultiIndex) -> _Features:
    meanings: dict[str, dict[int, list[Any]]] = {}
    is_plotted = pc.field("cohort").isin([each.cohort for each in study.plotted_cohorts])
    for batch in study.results.iter_record_batches(table) if study.results.has_table(table) else ():
        batch = batch.filter(is_plotted & pc.is_finite(pc.field("weight")))
        keys = [encode_column(batch, column)[0] for column in ("cohort", *WORD_KEYS)]
        order = np.lexsort((-batch["weight"].to_numpy(), *keys))
        is_first = np.diff(np.stack(keys)[:, order], prepend=-1).any(axis=0)
        rank = np.arange(len(order)) - np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
        top = batch.take(order[rank < _FEATURES_SHOWN]).to_pydict()
        indices = words.get_indexer(
            pd.MultiIndex.from_arrays([top[key] for key in WORD_KEYS])
        ).tolist()
        for cohort, index, feature, weight in zip(
            top["cohort"], indices, top["feature"], top["weight"], strict=True
        ):
            if index >= 0:
                cell = [feature, float(f"{weight:.3g}")]
                meanings.setdefault(cohort, {}).setdefault(index, []).append(cell)
    return meanings
