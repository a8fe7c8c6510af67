"""One cohort's mean and its 95% interval, over the units that a comparison would count."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import pandas as pd
from scipy import special

from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.designs import assign_units, pluralize_unit

_unit_cache: WeakKeyDictionary[CohortSample, pd.Series] = WeakKeyDictionary()


class Mean(NamedTuple):
    """`margin` is half the interval's width, or NaN where there is one unit."""

    value: Any
    margin: Any
    units: Any


def average_by_unit(cohort: CohortSample, values: pd.Series | pd.DataFrame) -> Any:
    """Turn values by learner into means by independent unit."""
    if cohort not in _unit_cache:
        _unit_cache[cohort] = assign_units([cohort], cohort.unit)[0]
    return values.groupby(_unit_cache[cohort].reindex(values.index)).mean()


def estimate_cohort_mean(cohort: CohortSample, values: pd.Series | pd.DataFrame) -> Mean:
    """Summarise values by learner: a series gives numbers, and a frame gives them by column."""
    means = average_by_unit(cohort, values)
    count = means.count()
    return Mean(means.mean(), special.stdtrit(count - 1, 0.975) * means.sem(), count)


def describe_units(*cohorts: CohortSample) -> str:
    return " or ".join(dict.fromkeys(pluralize_unit(cohort.unit) for cohort in cohorts))
