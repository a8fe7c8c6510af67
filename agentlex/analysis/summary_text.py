"""A comparison as sentences and rounded numbers, for the terminal and the report."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from agentlex.analysis.censoring import describe_lower_bounds
from agentlex.analysis.comparison import Comparison, is_final
from agentlex.analysis.contrasts import Contrast
from agentlex.analysis.curves import TIE_TOLERANCE
from agentlex.analysis.designs import pluralize_unit
from agentlex.analysis.means import describe_units, estimate_cohort_mean
from agentlex.analysis.measure_notes import MISMATCH_MARK, format_measure_notes
from agentlex.analysis.words import BREAKDOWNS, SCORE_DIGITS, count_required_learners
from agentlex.core.vocabulary import format_word

SIGNIFICANCE_LEVEL = 0.05
NUMBER_HEADINGS = ["difference", "95% interval", "g", "n", "raw p", "p"]
_EXAMPLE_WORD_COUNT = 5
_LEGENDS = {
    "area": "Area is the curve's mean height, over the time range that all curves cover.",
    "time": "Time is a restricted mean: never reaching the criterion counts as that range's end.",
    "none": "A row with no interval has too few independent values for a test.",
}


def format_number(value: float, magnitude: float | None = None, sign: str = "") -> str:
    """Round to the digits that suit `magnitude`: by default, `value` itself."""
    if math.isnan(value):
        return ""
    size = abs(value if magnitude is None else magnitude)
    digits = 0 if size >= 100 else 1 if size >= 10 else 3
    text = f"{value:{sign},.{digits}f}"
    if abs(value) > TIE_TOLERANCE and not text.strip("+-0."):
        return f"{value:{sign}.1g}"
    return text if text.strip("+-0.") else text.lstrip("+-")


def format_p_value(p: float) -> str:
    if math.isnan(p):
        return ""
    return "<1e-300" if p < 1e-300 else f"{p:.0e}" if p < 0.001 else f"{p:.3f}"


def format_mark(row: Any) -> str:
    return f" {MISMATCH_MARK}" * row.unsuited


def format_statistic(row: Any) -> str:
    if row.by:
        return row.group
    goal = "acquire a word" if math.isnan(row.criterion) else f"{row.criterion:g}"
    if row.statistic == "final" and pd.notna(row.horizon):
        return f"final, restricted to {row.horizon:,}"
    return {
        "final": "final, mean over words" if row.unit == "word" and pd.notna(row.n) else "final",
        "area": "area under the curve",
        "reached": f"share reaching {goal}",
        "time": f"time to {goal}",
    }[row.statistic]


def format_pair(row: Any) -> str:
    """Name a cohort and its baseline, and the point of a sweep once if they share it."""
    family, bracket, point = row.cohort.rpartition(" (")
    shared = bracket and row.baseline.endswith(bracket + point)
    return f"{family if shared else row.cohort} against {row.baseline}"


def format_heading(row: Any) -> str:
    heading = f"{row.measure}, by {BREAKDOWNS[row.by]}" if row.by else row.measure
    return heading + format_mark(row)


def format_final_heading(row: Any) -> str:
    """A mean over words need not equal the measure itself, which may be a count or pooled."""
    if pd.notna(row.horizon):
        return f"{row.measure}, restricted mean"
    return f"{row.measure}{format_statistic(row).removeprefix('final')}"


def format_cells(row: Any) -> list[str]:
    """Return the baseline's mean, the cohort's, and a cell for each of `NUMBER_HEADINGS`."""
    size = max(abs(row.cohort_mean), abs(row.baseline_mean))
    counts = [] if pd.isna(row.n) else dict.fromkeys([row.baseline_n, row.n])
    return [
        format_number(row.baseline_mean, size),
        format_number(row.cohort_mean, size),
        format_number(row.difference, size, "+"),
        ""
        if math.isnan(row.low)
        else f"{format_number(row.low, size)} to {format_number(row.high, size)}",
        "" if math.isnan(row.effect_size) else f"{row.effect_size:.2f}",
        "/".join(f"{count:,}" for count in counts),
        format_p_value(row.p_uncorrected),
        format_p_value(row.p),
    ]


def select_final_rows(comparison: Comparison) -> pd.DataFrame:
    """Return the rows of final scores on the first measure that was compared."""
    rows = comparison.table[is_final(comparison.table)]
    first = next((name for name in comparison.measures if (rows["measure"] == name).any()), None)
    return rows[rows["measure"] == first]


def describe_finding(comparison: Comparison) -> str:
    """Return the result in a sentence."""
    rows = list(select_final_rows(comparison).itertuples())
    if not rows:
        return _describe_first_cohort(comparison)
    scored = [each for each in comparison.populations if rows[0].measure in each.curves]
    bounds = describe_lower_bounds(scored, rows[0].measure)
    if pd.notna(rows[0].horizon) and len({each.duration for each in scored}) > 1:
        bounds += " Each pair of cohorts is compared up to the shorter of its limits."
    return _describe_rows(rows) + bounds + format_measure_notes(scored, rows[0].measure)


def _describe_rows(rows: list[Any]) -> str:
    if len(rows) == 1:
        sentence = _describe_row(rows[0])
        return sentence[0].upper() + sentence[1:]
    tested = [row for row in rows if row.test != "none"]
    clear = [row for row in tested if row.p < SIGNIFICANCE_LEVEL]
    largest = _describe_row(max(clear or tested or rows, key=lambda row: abs(row.difference)))
    if not tested:
        return f"None of {len(rows)} comparisons can be tested. The largest difference: {largest}"
    higher = sum(row.difference > 0 for row in clear)
    split = f" ({higher} higher, {len(clear) - higher} lower)" * (0 < higher < len(clear))
    return (
        f"{len(clear) or 'None'} of {len(tested)} comparisons {'show' if clear[1:] else 'shows'} a "
        f"clear difference in final {rows[0].measure}{split}. The largest: {largest}"
    )


def _describe_first_cohort(comparison: Comparison) -> str:
    """With nothing to compare, say where the first cohort ended."""
    for measure in comparison.measures:
        for cohort in (each for each in comparison.populations if measure in each.curves):
            mean, margin, count = estimate_cohort_mean(cohort, cohort.curves[measure].final)
            detail = ""
            if not math.isnan(margin):
                low, high = format_number(mean - margin, mean), format_number(mean + margin, mean)
                detail = f" (95% interval {low} to {high}; {count:,} {describe_units(cohort)})"
            bounds = describe_lower_bounds([cohort], measure)
            bounds += format_measure_notes([cohort], measure)
            return f"“{cohort.name}” ends at {format_number(mean)} on {measure}{detail}.{bounds}"
    return "No measures were taken."


def _describe_row(row: Any) -> str:
    baseline, cohort, difference, interval, *_, p = format_cells(row)
    direction = "higher" if row.difference > 0 else "lower"
    claim = f"“{row.cohort}” ends {difference.lstrip('+-')} {direction} than “{row.baseline}”"
    if row.test == "none":
        if abs(row.difference) <= TIE_TOLERANCE:
            claim = f"“{row.cohort}” ends level with “{row.baseline}”"
        return f"{claim} on {row.measure} ({cohort} against {baseline}; too few runs for a test)."
    if row.p >= SIGNIFICANCE_LEVEL:
        claim = f"“{row.cohort}” does not clearly differ from “{row.baseline}”"
        if row.p_uncorrected < SIGNIFICANCE_LEVEL:
            claim = f"after correcting for the number of tests, {claim}"
    elif row.unit == "word" and row.low <= 0 <= row.high:
        # A sign test counts words, and can disagree with the mean.
        claim = f"“{row.cohort}” differs from “{row.baseline}” word by word, but not on average,"
    p = f"< {p[1:]}" if p.startswith("<") else f"= {p}"
    return (
        f"{claim} on {row.measure} ({cohort} against {baseline}; 95% interval of the difference "
        f"{interval}; corrected p {p}; {_describe_sample(row)})."
    )


def _describe_sample(row: Any) -> str:
    units, count = pluralize_unit(row.unit), max(row.n, row.baseline_n)
    return {
        "input": f"{count:,} pairs of {units}",
        "seed": f"{count:,} pairs of {units}",
        "word": f"means over {count:,} words",
        "none": f"{units}: {row.n:,} against {row.baseline_n:,}",
    }.get(row.pairing, f"{count:,} {units}")


def describe_extreme_words(comparison: Comparison, contrast: Contrast) -> Iterator[str]:
    """Name the words that differ most, of those that half of each cohort heard."""
    for measure in filter(contrast.scores_words, comparison.word_measures[:1]):
        first, second = (
            rows[measure][rows["learners"] >= count_required_learners(len(side.learners))]
            for side in contrast.sides
            if side.words and len(rows := side.words.by_word)
        )
        differences = first.round(SCORE_DIGITS) - second.round(SCORE_DIGITS)
        differences = differences.dropna().round(SCORE_DIGITS).sort_index()
        differences.index = [format_word(*key) for key in differences.index]
        for side, words in (
            ("above", differences[differences > 0].sort_values(ascending=False, kind="stable")),
            ("below", differences[differences < 0].sort_values(kind="stable")),
        ):
            shown = [
                f"{w} ({format_number(d, sign='+')})"
                for w, d in words[:_EXAMPLE_WORD_COUNT].items()
            ]
            if shown:
                yield (
                    f"{len(words):,} of {len(differences):,} words are {side} the baseline on "
                    f"{measure}, most of all {', '.join(shown)}."
                )


def format_legend(table: pd.DataFrame) -> str:
    """Say how to read the columns."""
    present = {*table["statistic"], *table["test"]}
    sentences = [text for key, text in _LEGENDS.items() if key in present]
    if tests := ", ".join(name for name in table["test"].unique() if name != "none"):
        correction = (
            f"p is Holm-corrected over all {table['p'].count():,} tests ({tests}), with final "
            "scores weighted most; raw p and the intervals are not. g is Hedges' effect size."
        )
        sentences.insert(0, correction)
    return " ".join(sentences)
