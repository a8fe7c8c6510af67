"""Ranks the cohorts that were swept over the same conditions."""

import pandas as pd

from agentlex.analysis.censoring import find_horizon
from agentlex.analysis.cohorts import ResultsSource, open_results, read_cohort_samples
from agentlex.analysis.measure_notes import is_unsuited
from agentlex.errors import InputError, suggest_name
from agentlex.results.reading import Results


def rank(results: ResultsSource, measure: str | None = None) -> pd.DataFrame:
    """Return mean final scores, best first: a row for each `[[cohort]]`, a column for each swept
    condition, and their `mean`. `measure` defaults to the scenario's first.

    The order says nothing of whether neighbours differ: `compare` does. Censored times are
    restricted to the shortest limit in their column. If the measure does not suit some strategy, a
    last column `unsuited` marks its row. A row that lacks a condition has no mean, and comes last.
    """
    results = open_results(results)
    measures, cohorts = results.manifest["measures"], results.manifest["cohorts"]
    measure = measure or next(iter(measures), "")
    if measure not in measures:
        raise InputError(
            f"No cohort has the measure {measure!r}. {suggest_name(measure, measures)}"
        )
    if (conditions := find_shared_conditions(results)) is None:
        raise InputError("The cohorts were swept differently. Give them one [sweep] to rank them.")
    scores = results.final_scores()
    scores = scores[scores["measure"] == measure]
    if measures[measure].get("censoring_column"):
        samples = [each for each in read_cohort_samples([results]) if measure in each.censored]
        horizons = {
            cohort.cohort: find_horizon([each for each in samples if each.sweep == cohort.sweep])
            for cohort in samples
        }
        scores = scores.assign(value=scores["value"].clip(upper=scores["cohort"].map(horizons)))
    means = scores.groupby("cohort")["value"].mean()
    rows: dict[str, dict[str, float]] = {}
    for name, cohort in cohorts.items():
        rows.setdefault(cohort["family"], {})[_format_sweep_point(cohort["sweep"])] = means.get(
            name
        )
    table = pd.DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis("cohort")
    table = table[list(map(_format_sweep_point, conditions))]
    table = table.assign(mean=table.mean(axis=1, skipna=False)).drop(columns="", errors="ignore")
    if unsuited := {each["family"] for each in cohorts.values() if is_unsuited(each, measure)}:
        table["unsuited"] = table.index.isin(unsuited)
    return table.sort_values(
        "mean", ascending=not measures[measure]["higher_is_better"], kind="stable"
    )


def find_shared_conditions(results: Results) -> list[dict[str, object]] | None:
    """Return the swept values of each condition, or None unless one `[[cohort]]` has them all."""
    by_family: dict[str, list[dict[str, object]]] = {}
    for cohort in results.manifest["cohorts"].values():
        by_family.setdefault(cohort["family"], []).append(cohort["sweep"])
    longest = max(by_family.values(), key=len)
    is_shared = all(own == longest or all(p in longest for p in own) for own in by_family.values())
    return longest if is_shared else None


def _format_sweep_point(sweep: dict[str, object]) -> str:
    return ", ".join(f"{key.partition('.')[2] or key}={value}" for key, value in sweep.items())
