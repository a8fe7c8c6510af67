"""Prints the final scores of a run, and example meanings."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rich import box
from rich.table import Table

from agentlex.cli.terminal import create_console, escape_control_characters
from agentlex.core.vocabulary import format_word
from agentlex.results.manifest import format_unit
from agentlex.results.reading import Results
from agentlex.results.schemas import concatenate_tables
lazy from agentlex.analysis.censoring import describe_lower_bounds
lazy from agentlex.analysis.cohorts import read_cohort_samples
lazy from agentlex.analysis.measure_notes import MISMATCH_MARK, is_unsuited, iter_measure_notes
lazy from agentlex.analysis.ranking import find_shared_conditions, rank
lazy from agentlex.cli.fit_summary import print_human_errors
lazy from agentlex.cli.scorecard import print_scorecard
lazy from agentlex.fitting.summary_text import iter_run_warnings
lazy from agentlex.scenario.sweeps import format_value

_MAX_EXAMPLE_COHORTS = 4
_EXAMPLE_FREQUENCIES = (1, 3, 10, 40)
_MAX_EXAMPLE_FEATURES = 4
_MIN_RANKED_FAMILIES = 3
_MAX_RANKED_CONDITIONS = 12


def print_summary(results: Results) -> None:
    screen = create_console()
    if "scorecard" in results.tables:
        print_scorecard(results)
    if "scorecard" not in results.tables or len(results.manifest["measures"]) > 1:
        for table in _build_ranking_tables(results) or [_build_score_table(results)]:
            screen.print(table)
    for measure in results.manifest["measures"]:
        for note in iter_measure_notes(results.manifest["cohorts"].values(), measure):
            screen.print(escape_control_characters(note))
    for note in _iter_censoring_notes(results):
        screen.print(escape_control_characters(note))
    if "likelihoods" in results.tables:
        for note in iter_run_warnings(results):
            screen.print(escape_control_characters(note))
    for name, score_column in results.list_item_tables("human", "participants").items():
        print_human_errors(results, name, score_column)
    has_examples = "meanings" in results.tables and "scorecard" not in results.tables
    if has_examples and len(results.cohorts) <= _MAX_EXAMPLE_COHORTS:
        screen.print(_build_example_table(results))
    if any(cohort["simulated"] for cohort in results.manifest["cohorts"].values()):
        screen.print("The input is simulated.")
    for note in results.manifest["notes"]:
        screen.print(escape_control_characters(note))


def _create_table(title: str, *columns: str) -> Table:
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns:
        table.add_column(escape_control_characters(column), overflow="fold")
    return table


def _build_score_table(results: Results) -> Table:
    scores = results.final_scores().groupby(["cohort", "measure"])["value"].agg(["mean", "std"])
    cells = {key: _format_mean(mean, sd) for key, mean, sd in scores.itertuples()}
    for name, measure in cells:
        if is_unsuited(results.manifest["cohorts"][name], measure):
            cells[name, measure] += f" {MISMATCH_MARK}"
    measures = list(results.manifest["measures"])
    columns = [
        *_count_units(results).items(),
        *((m, {name: cells.get((name, m), "") for name in results.cohorts}) for m in measures),
    ]
    title = f"Final scores: mean ± standard deviation over {results.unit}s"
    if len(results.cohorts) < len(measures):
        table = _create_table(title, "", *results.cohorts)
        for heading, own in columns:
            table.add_row(heading, *(own.get(name, "") for name in results.cohorts))
    else:
        headings = (heading for heading, _ in columns)
        table = _create_table(title if measures else "No measures were taken", "cohort", *headings)
        for name in results.cohorts:
            row = (own.get(name, "") for _, own in columns)
            table.add_row(escape_control_characters(name), *row)
    table.min_width = len(title)
    return table


def _count_units(results: Results) -> dict[str, dict[str, str]]:
    """Return the counts that precede the scores, by heading and then by cohort."""
    counts: dict[str, dict[str, str]] = defaultdict(dict)
    for name, count in results.cohorts.items():
        counts[f"{format_unit(results.manifest, name)}s"][name] = str(count)
    # A chain has one agent at a time, and so no consensus.
    sizes = {name: size for name, size in results.population_sizes.items() if size > 1}
    for name, size in sizes.items():
        counts["agents"][name] = str(size)
    if results.has_table("replicates", "consensus_time"):
        times = results.table("replicates", ["consensus_time"]).groupby("cohort")["consensus_time"]
        for name, own in times:
            if name in sizes:
                counts["reached consensus"][name] = f"{own.count()} of {len(own)}"
    return counts


def _iter_censoring_notes(results: Results) -> Iterator[str]:
    if any(each.get("censoring_column") for each in results.manifest["measures"].values()):
        cohorts = read_cohort_samples([results])
        for measure in results.manifest["measures"]:
            timed = [each for each in cohorts if measure in each.censored]
            if note := describe_lower_bounds(timed, measure):
                yield f"Means of {measure} are restricted means:{note}"


def _build_ranking_tables(results: Results) -> list[Table]:
    """Where many cohorts share a sweep, a list of every combination would hide the outcome."""
    families = {cohort["family"] for cohort in results.manifest["cohorts"].values()}
    if len(families) < _MIN_RANKED_FAMILIES or len(families) == len(results.cohorts):
        return []
    conditions = find_shared_conditions(results)
    if not conditions or len(conditions) > _MAX_RANKED_CONDITIONS:
        return []
    keys = "\n".join(key.partition(".")[2] for key in conditions[0])
    headings = ["\n".join(map(format_value, condition.values())) for condition in conditions]
    tables = []
    for measure in results.manifest["measures"]:
        table = _create_table(f"Mean final {measure}, best first", keys, *headings, "mean")
        table.padding = 0
        ranking = rank(results, measure)
        unsuited = ranking.pop("unsuited") if "unsuited" in ranking else {}
        for name, *means in ranking.itertuples():
            mark = f" {MISMATCH_MARK}" if unsuited.get(name) else ""
            cells = ("" if np.isnan(x) else f"{x:.{0 if abs(x) >= 100 else 2}f}" for x in means)
            table.add_row(escape_control_characters(name) + mark, *cells)
        tables.append(table)
    return tables


def _format_mean(mean: float, sd: float) -> str:
    digits = 0 if abs(mean) >= 100 else 3
    return f"{mean:.{digits}f}" if np.isnan(sd) else f"{mean:.{digits}f} ± {sd:.{digits}f}"


def _build_example_table(results: Results) -> Table:
    """Words are chosen by their spelling and frequency, whatever was learned of them."""
    cohorts = [name for name in results.cohorts if name not in results.population_sizes]
    first = (pc.field("cohort") == cohorts[0]) & (pc.field("learner") == 0)
    columns = ["word", "category", "frequency"]
    heard = concatenate_tables(results.iter_record_batches("words", columns, first)).to_pandas()
    # A numeral or a stray symbol makes a poor example.
    is_spelled = heard["word"].str.isalpha()
    heard = heard[is_spelled] if is_spelled.any() else heard
    table = _create_table("What each cohort's first learner thinks", "word", "heard", *cohorts)
    distances = [(heard["frequency"] - target).abs() for target in _EXAMPLE_FREQUENCIES]
    rows = list(dict.fromkeys(distance.idxmin() for distance in distances if len(distance)))
    shown = pc.field("word").isin(pa.array(heard["word"][rows], pa.string()))
    meanings = concatenate_tables(results.iter_record_batches("meanings", where=shown))
    for row in rows:
        word, category, frequency = heard.loc[row, columns]
        own = meanings.filter((pc.field("word") == word) & (pc.field("category") == category))
        own = own.sort_by([("weight", "descending")])
        strongest = (
            own.filter(pc.field("cohort") == name)["feature"][:_MAX_EXAMPLE_FEATURES].to_pylist()
            for name in cohorts
        )
        name = format_word(word, category)
        table.add_row(
            *map(escape_control_characters, (name, str(frequency), *map(", ".join, strongest)))
        )
    return table
