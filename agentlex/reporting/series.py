"""Gives each cohort one colour for the whole report, and groups cohorts into panels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from agentlex.analysis.cohorts import CohortSample
from agentlex.plotting.style import MAX_LINES, distinguish_series, split_into_panels
from agentlex.scenario.sweeps import format_cohort_name


class Series(NamedTuple):
    """Cohorts with one `label` share a colour. Those with one `panel` title belong together."""

    style_index: int
    label: str
    panel: str


def assign_series(cohorts: Sequence[CohortSample]) -> dict[str, Series]:
    """Colour follows the family if several are swept, or else the key with the most values."""
    swept = [each for each in cohorts if each.sweep]
    keys = dict.fromkeys(key for each in swept for key in each.sweep)
    sizes = {key: len({str(c.sweep[key]) for c in swept if key in c.sweep}) for key in keys}
    has_one_family = len({each.family for each in swept}) == 1
    colour_key = max(sizes, key=sizes.__getitem__) if has_one_family else None
    labels, panels = [], []
    for cohort in cohorts:
        own = {key: value for key, value in cohort.sweep.items() if key == colour_key}
        others = {key: value for key, value in cohort.sweep.items() if key != colour_key}
        labels.append(format_cohort_name(cohort.family, own))
        panels.append(format_cohort_name("", others).removeprefix(" (").removesuffix(")"))
    label_indices = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    indices = distinguish_series([label_indices[label] for label in labels])
    series = map(Series, indices, labels, panels, strict=True)
    return dict(zip((each.name for each in cohorts), series, strict=True))


def iter_panels(
    series: Mapping[str, Series], cohorts: Sequence[CohortSample]
) -> Iterator[tuple[str, dict[CohortSample, str]]]:
    """Yield each panel's title, and its cohorts with their names in its legend."""
    groups: dict[str, list[CohortSample]] = {}
    for cohort in cohorts:
        groups.setdefault(series[cohort.name].panel, []).append(cohort)
    size = max(map(len, groups.values()), default=1)
    if len(cohorts) <= MAX_LINES or size <= 2:
        max_count = MAX_LINES if len(cohorts) <= MAX_LINES else MAX_LINES // size
        for part in split_into_panels(list(groups.values()), max_count):
            members = {each for group in part for each in group}
            yield "", {each: each.name for each in cohorts if each in members}
        return
    for title, group in groups.items():
        for panel in split_into_panels(group):
            yield title, {each: series[each.name].label for each in panel}
