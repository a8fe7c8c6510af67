"""Learning curves as matrices, and the statistics of a curve."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from agentlex.core.rows import Floats, Ints

TIE_TOLERANCE = 1e-9


class CurveMatrix(NamedTuple):
    """Learners with the same checkpoints: a row of `values` for each, a column for each time."""

    learners: Ints
    times: Ints
    values: Floats


@dataclass(frozen=True)
class Curves:
    """One cohort's curves on one measure. Every result is indexed by learner number."""

    sheets: Sequence[CurveMatrix]

    @cached_property
    def final(self) -> pd.Series:
        values = np.concatenate([matrix.values[:, -1] for matrix in self.sheets])
        return pd.Series(values, self._learners).sort_index()

    @cached_property
    def varies(self) -> bool:
        first = self.sheets[0].values
        is_equal = np.allclose(first, first[0], rtol=TIE_TOLERANCE, atol=0, equal_nan=True)
        return len(self.sheets) > 1 or not is_equal

    @cached_property
    def is_share(self) -> bool:
        """Whether every value is between 0 and 1."""
        return not any(((m.values < 0) | (m.values > 1 + TIE_TOLERANCE)).any() for m in self.sheets)

    @cached_property
    def _learners(self) -> Ints:
        return np.concatenate([matrix.learners for matrix in self.sheets])

    def at(self, times: Ints) -> pd.DataFrame:
        """Return a column for each time, interpolating between a learner's checkpoints."""
        blocks = []
        for _, checkpoints, values in self.sheets:
            indices = np.interp(times, checkpoints, np.arange(len(checkpoints)))
            before, after = (values[:, f(indices).astype(int)] for f in (np.floor, np.ceil))
            blocks.append(before + (after - before) * (indices % 1))
        return pd.DataFrame(np.vstack(blocks), self._learners, times).sort_index()


def find_common_times(*curves: Curves) -> Ints:
    """Return the sparsest checkpoints within the time range that all these learners cover.

    A learner that is measured more often, or for longer, then gains nothing by it.
    """
    grids = [matrix.times for each in curves for matrix in each.sheets]
    first, last = max(grid[0] for grid in grids), min(grid[-1] for grid in grids)
    if first > last:
        return grids[0][:0]
    inner = (grid[(grid > first) & (grid < last)] for grid in grids)
    return np.unique([first, *min(inner, key=lambda grid: (len(grid), grid.tolist())), last])


def compute_area(points: pd.DataFrame) -> pd.Series:
    """Return the area under each curve divided by its width: its mean height."""
    times = points.columns.to_numpy()
    return pd.Series(np.trapezoid(points.to_numpy(), times) / np.ptp(times), points.index)


def find_criterion_times(
    criterion: float, points: pd.DataFrame, is_rising: bool
) -> tuple[pd.Series, pd.Series]:
    """Return whether each curve reached `criterion`, and when: the last time if it never did."""
    excess = (points.to_numpy() - criterion) * (1 if is_rising else -1)
    is_met = excess >= -TIE_TOLERANCE * abs(criterion)
    reached = is_met.any(axis=1)
    times = points.columns.to_numpy(float)[np.where(reached, is_met.argmax(axis=1), -1)]
    return pd.Series(reached.astype(float), points.index), pd.Series(times, points.index)


def read_curves(
    batches: Iterable[pa.Table], factors: Mapping[str, Sequence[str]]
) -> dict[str, dict[str, Curves]]:
    """Return curves by cohort and measure. `factors` has the cohorts that declare any."""
    # By cohort and measure, then by checkpoint times, then by learner.
    rows: dict[tuple[str, str], dict[bytes, dict[int, Floats]]] = defaultdict(dict)
    for batch in (_average_conditions(each, factors) for each in batches if len(each)):
        cohort_codes, cohorts = encode_column(batch, "cohort")
        measure_codes, measures = encode_column(batch, "measure")
        keys = np.stack([batch["learner"].to_numpy(), measure_codes, cohort_codes])
        order = np.lexsort(keys)
        keys, times = keys[:, order], batch["time"].to_numpy()[order]
        values = batch["value"].to_numpy()[order]
        values[np.isinf(values)] = np.nan
        starts = np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0)).tolist()
        for start, stop in pairwise([*starts, len(order)]):
            learner, measure, cohort = keys[:, start].tolist()
            by_times = rows[cohorts[cohort], measures[measure]]
            by_times.setdefault(times[start:stop].tobytes(), {})[learner] = values[start:stop]
    curves: dict[str, dict[str, Curves]] = defaultdict(dict)
    for (cohort, measure), by_times in rows.items():
        matrices = [
            CurveMatrix(np.array([*own]), np.frombuffer(grid, np.int64), np.array([*own.values()]))
            for grid, own in by_times.items()
        ]
        curves[cohort][measure] = Curves(matrices)
    return curves


def encode_column(table: pa.Table, column: str) -> tuple[Ints, list[str]]:
    """Return a text column as integer codes, and the name of each code."""
    encoded = table[column].combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()


def _average_conditions(batch: pa.Table, factors: Mapping[str, Sequence[str]]) -> pa.Table:
    """Separate conditions form no curve: keep one point, the mean of their last scores."""
    columns = [*{name for names in factors.values() for name in names} & {*batch.column_names}]
    if not columns:
        return batch
    rows, curve_keys = batch.to_pandas(), ["cohort", "learner", "measure"]
    levels = rows[curve_keys].copy()
    for column in columns:
        declares = rows["cohort"].isin([name for name in factors if column in factors[name]])
        levels[column] = rows[column].where(declares)
    has_level = levels[columns].notna().any(axis=1)
    last = rows[has_level & ~levels.duplicated(keep="last")]
    means = last.groupby(curve_keys, as_index=False).agg({"time": "max", "value": "mean"})
    return pa.Table.from_pandas(pd.concat([rows.loc[~has_level, means.columns], means]))
