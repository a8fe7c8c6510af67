"""Final scores that are times to an event, which some replicates never reach."""

from collections.abc import Sequence

import pandas as pd

from agentlex.analysis.cohorts import CohortSample


def find_horizon(cohorts: Sequence[CohortSample]) -> int:
    """Return the shortest limit. Restricted means are comparable only at a common one."""
    return min(each.duration for each in cohorts)


def restrict_times(cohort: CohortSample, measure: str, horizon: int) -> pd.Series:
    """Return each replicate's time, or `horizon` if that is earlier."""
    return cohort.curves[measure].final.clip(upper=horizon)


def count_censored(cohort: CohortSample, measure: str, horizon: int | None = None) -> int:
    """Count the replicates without the event by `horizon`: by default, the cohort's own limit."""
    times = cohort.curves[measure].final
    is_late = times > (cohort.duration if horizon is None else horizon)
    return int((cohort.censored[measure].reindex(times.index) | is_late).sum())


def describe_censoring(cohorts: Sequence[CohortSample], measure: str) -> str:
    """Say how many replicates are censored at the common horizon, if `measure` censors any."""
    if not all(measure in each.censored for each in cohorts):
        return ""
    horizon = find_horizon(cohorts)
    counts = {each: count_censored(each, measure, horizon) for each in cohorts}
    if not any(counts.values()):
        return ""
    shares = " and ".join(
        f"{count:,} of {len(each.learners):,} replicates of {each.name}"
        for each, count in counts.items()
    )
    limit = "the shorter limit" if len({each.duration for each in cohorts}) > 1 else "the limit"
    return (
        f"On {measure}, {shares} are censored. They are kept, and count as {limit} of "
        f"{horizon:,} {cohorts[0].time_unit}, so the means are restricted means."
    )


def describe_lower_bounds(cohorts: Sequence[CohortSample], measure: str) -> str:
    """Return a caption's sentence, after a space, if any of the plotted scores is censored."""
    count = sum(count_censored(each, measure) for each in cohorts if measure in each.censored)
    total = sum(len(each.learners) for each in cohorts)
    return f" {count:,} of {total:,} replicates are censored, and count as their limit." * bool(
        count
    )
