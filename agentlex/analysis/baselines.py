"""Selects the baseline that each cohort is compared with."""

from collections.abc import Iterator, Sequence

from agentlex.analysis.cohorts import CohortSample
from agentlex.errors import InputError, suggest_name


def pair_with_baselines(
    cohorts: Sequence[CohortSample], baseline: str | None = None
) -> Iterator[tuple[CohortSample, CohortSample]]:
    """Yield each cohort and its baseline: by default the first family, at the same sweep point.

    A cohort in a later directory is compared with the one of the same name in the first.
    """
    name = cohorts[0].family if baseline is None else baseline
    family = [each for each in cohorts if name in (each.name, each.family)]
    if not family:
        known = [label for each in cohorts for label in (each.family, each.name)]
        raise InputError(f"--baseline: there is no cohort {name!r}. {suggest_name(name, known)}")
    by_name = {c.cohort: c for c in cohorts if c.directory_index == 0 and baseline is None}
    # Within the baseline's family, only the keys that it alone sweeps are contrasts.
    shared_keys = {key for c in cohorts if c.family != family[0].family for key in c.sweep}
    for cohort in cohorts:
        point = {key: value for key, value in cohort.sweep.items() if key in shared_keys}
        matches = (m for m in family if all(m.sweep.get(k, v) == v for k, v in point.items()))
        if cohort.directory_index and cohort.cohort in by_name:
            yield cohort, by_name[cohort.cohort]
        elif (match := next(matches, family[0])) is not cohort:
            yield cohort, match
