"""Slopes of a final score on swept and drawn keys, by the code of `agentlex regress`."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.formulas import parse_formula
from agentlex.analysis.learner_table import LearnerTable
from agentlex.analysis.regression import fit_regression
from agentlex.analysis.summary_text import format_number, format_p_value
from agentlex.errors import InputError
from agentlex.reporting.blocks import Table
from agentlex.reporting.study import Study, format_name

ESTIMATE_HEADINGS = ["95% interval", "n", "raw p"]


class Slope(NamedTuple):
    """A line's `estimate` per unit of its key, or of the key's logarithm if `is_logarithmic`."""

    intercept: float
    estimate: float
    low: float
    high: float
    p: float
    n: int
    is_logarithmic: bool

    def get_columns(self) -> dict[str, float]:
        name = "slope_on_log" if self.is_logarithmic else "slope"
        return {name: self.estimate, f"{name}_low": self.low, f"{name}_high": self.high}


def is_numeric(values: pd.Series) -> bool:
    return values.infer_objects().dtype.kind in "fi"


def is_geometric(values: pd.Series) -> bool:
    """Return whether `values` suit a logarithmic axis. Uniform draws from near 0 do not."""
    low, median, high = values.astype(float).drop_duplicates().quantile([0, 0.5, 1])
    return bool(0 < 50 * low <= high and median <= high / 5)


def quote_name(name: str) -> str:
    """Return `name` as a formula must have it."""
    return name if re.fullmatch(r"[\w.]+", name) else f"`{name}`"


def format_key(key: str) -> str:
    return key.partition(".")[2] or key


def fit_slope(
    study: Study, cohorts: Sequence[CohortSample], measure: str, key: str, is_logarithmic: bool
) -> Slope | None:
    """Return None where the cohorts have one value of `key`, or no scores."""
    term = f"log({quote_name(key)})" if is_logarithmic else quote_name(key)
    try:
        formula = parse_formula(f"{quote_name(measure)} ~ {term}")
        intercept, row = fit_regression(LearnerTable(study.results, cohorts), formula).itertuples()
    except InputError:
        return None
    return Slope(intercept.estimate, row.estimate, row.low, row.high, row.p, row.n, is_logarithmic)


def format_estimate(row: Any) -> list[str]:
    """Return an estimate, and a cell for each of `ESTIMATE_HEADINGS`."""
    size = max(abs(value) for value in (row.estimate, row.low, row.high))
    estimate, low, high = (
        format_number(value, size, sign) if size >= 0.1 or size < 1e-12 else f"{value:{sign}.3g}"
        for value, sign in ((row.estimate, "+"), (row.low, ""), (row.high, ""))
    )
    interval = "" if math.isnan(row.low) else f"{low} to {high}"
    return [estimate, interval, f"{row.n:,}", format_p_value(row.p)]


def describe_step(key: str, is_logarithmic: bool) -> str:
    return f"for each unit of {f'log({key})' if is_logarithmic else key}"


def build_slope_table(measure: str, key: str, slopes: Mapping[str, Slope]) -> Table:
    step = describe_step(key, any(each.is_logarithmic for each in slopes.values()))
    caption = (
        f"The change in final {format_name(measure)} {step}, on a straight line by least squares. "
        "n counts independent units, and p is not corrected."
    )
    if any(math.isnan(each.low) for each in slopes.values()):
        caption += " A slope without an interval has too few units that differ."
    rows = [[name, *format_estimate(slope)] for name, slope in slopes.items()]
    return Table(["", "slope", *ESTIMATE_HEADINGS], rows, caption, half=True, minor=["n"])
