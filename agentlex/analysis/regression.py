"""Regresses a score on any settings of a run, with errors clustered by the unit of inference."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod

import numpy as np
import pandas as pd
lazy from scipy import stats
lazy from statsmodels.regression.linear_model import OLS

from agentlex.analysis.cohorts import ResultsSource, open_results
from agentlex.analysis.designs import pluralize_unit
from agentlex.analysis.estimates import MIN_SAMPLE_SIZE
from agentlex.analysis.formulas import Formula, Term, Variable, parse_formula
from agentlex.analysis.learner_table import LearnerTable
from agentlex.core.rows import Floats
from agentlex.errors import InputError

MAX_COLUMNS = 500
INTERCEPT = "(intercept)"


class _InferenceError(Exception):
    """The design supports estimates, but no intervals."""


def regress(
    directory: ResultsSource, formula: str, *, cohort: str | None = None, partial: bool = False
) -> pd.DataFrame:
    """Return a row for each coefficient of a formula such as "vocabulary ~ params.decay * cohort".

    `low` and `high` bound a 95% interval. They and `p` are uncorrected, and NaN where the design
    has no independent units. `cohort` selects one cohort, or one family of a sweep.
    """
    parsed = parse_formula(formula)
    return fit_regression(LearnerTable.read(open_results(directory, partial), cohort), parsed)


def fit_regression(table: LearnerTable, formula: Formula) -> pd.DataFrame:
    variables = dict.fromkeys([formula.outcome, *(each for term in formula.terms for each in term)])
    read = {variable: table.read_column(variable) for variable in variables}
    is_complete = pd.concat([column for column, _ in read.values()], axis=1).notna().all(axis=1)
    if not is_complete.any():
        raise InputError("no learner has a value for every name in the formula. Leave some out.")
    columns = {each: _transform(each, read[each][0][is_complete]) for each in variables}
    if not pd.api.types.is_float_dtype(outcome := columns[formula.outcome]):
        raise InputError(f"{formula.outcome} is not a number. Put a measure before the ~.")
    design = _build_design(formula.terms, columns, len(outcome))
    matrix, clusters = np.column_stack(list(design.values())), table.clusters[is_complete]
    # Unit columns, so that the rank does not depend on the parameters' scales.
    scales = np.linalg.norm(matrix, axis=0).clip(min=1e-300)
    _validate_rank(matrix / scales, list(design))
    fitted = OLS(outcome.to_numpy(), matrix / scales).fit()
    units, count = pluralize_unit(table.unit), clusters.nunique()
    errors, notes = np.full(len(scales), np.nan), [note for _, note in read.values() if note]
    if dropped := int((~is_complete).sum()):
        notes.append(f"{dropped:,} of {len(is_complete):,} rows lack a value, and are left out.")
    try:
        _validate_units(table, count)
        errors = _compute_jackknife_errors(matrix / scales, fitted.resid, clusters) / scales
    except _InferenceError as problem:
        notes.append(
            f"There are no intervals: {problem} Add {units} that differ in input or draws."
        )
    else:
        notes.append(
            f"The unit is the {table.unit}. Errors are by the jackknife over {count:,} independent "
            f"{units}, each with all its rows. Intervals and p are not corrected for several terms."
        )
    estimates, freedom = fitted.params / scales, max(count - 1, 1)
    # An effect that every unit has exactly is no sample of anything.
    errors[errors * scales <= 1e-10 * np.linalg.norm(outcome)] = np.nan
    margins = stats.t.ppf(0.975, freedom) * errors
    return pd.DataFrame(
        {
            "term": list(design),
            "estimate": estimates,
            "low": estimates - margins,
            "high": estimates + margins,
            "p": 2 * stats.t.sf(np.abs(estimates / errors), freedom),
            "unit": table.unit,
            "n": count,
            "rows": len(outcome),
            "outcome": str(formula.outcome),
            "note": " ".join([*notes, *table.describe_scope()]),
        }
    )


def _transform(variable: Variable, column: pd.Series) -> pd.Series:
    """Return floats, or categories for a factor, with the reference first."""
    column = column.infer_objects()
    is_number = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
    if not variable.function and pd.api.types.infer_dtype(column).startswith("mixed"):
        raise InputError(
            f"{variable.name} is a number for only some learners, as where others have a schedule. "
            f"Select some with --cohort, or write C({variable.name})."
        )
    if variable.function == "C" or not (is_number or variable.function):
        labels = column.map("{:.15g}".format if is_number else str)
        # The order in which drawn values first appear depends on the seed.
        is_sortable = pd.api.types.is_numeric_dtype(column)
        ordered = labels.iloc[np.argsort(column.to_numpy())] if is_sortable else labels
        return labels.astype(pd.CategoricalDtype(ordered.unique()))
    if not is_number:
        raise InputError(
            f"{variable}: {variable.name} is not a number. Remove {variable.function}."
        )
    column = column.astype(float)
    match variable.function:
        case "log":
            if (column <= 0).any():
                raise InputError(
                    f"{variable}: {variable.name} is as low as {column.min():g}. Remove log."
                )
            return np.log(column)
        case "square":
            return column**2
        case "center":
            return column - column.mean()
        case "scale":
            return (column - column.mean()) / (column.std() or 1)
    return column


def _build_design(
    terms: list[Term], columns: Mapping[Variable, pd.Series], row_count: int
) -> dict[str, Floats]:
    """Code factors as R does: against the first level, or in full where a margin is absent."""
    design, present = (
        {INTERCEPT: np.ones(row_count)},
        {frozenset[Variable](), *map(frozenset, terms)},
    )
    for variable, column in list(columns.items())[1:]:
        if column.nunique() < 2:
            raise InputError(f"{variable} is {column.iloc[0]} for every learner. Sweep or draw it.")
    for term in terms:
        has_margin = [frozenset(term) - {each} in present for each in term]
        sizes = (1 if columns[each].dtype == float else columns[each].nunique() for each in term)
        if len(design) + prod(sizes) > MAX_COLUMNS:
            raise InputError(f"the formula has over {MAX_COLUMNS} coefficients. Use fewer factors.")
        codings = (
            _iter_codes(each, columns[each], own)
            for each, own in zip(term, has_margin, strict=True)
        )
        for parts in product(*codings):
            design[":".join(name for name, _ in parts)] = np.prod(
                [codes for _, codes in parts], axis=0
            )
    return design


def _iter_codes(
    variable: Variable, column: pd.Series, drops_first: bool
) -> Iterator[tuple[str, Floats]]:
    if column.dtype == float:
        yield str(variable), column.to_numpy()
    else:
        for level in column.cat.categories[int(drops_first) :]:
            yield f"{variable.name}[{level}]", (column == level).to_numpy(float)


def _validate_rank(matrix: Floats, names: list[str]) -> None:
    diagonal = np.abs(np.linalg.qr(matrix, "r").diagonal())
    if len(redundant := np.flatnonzero(diagonal < 1e-9)) or len(diagonal) < len(names):
        name = names[redundant[0] if len(redundant) else len(diagonal)]
        raise InputError(
            f"{name} cannot be estimated: in this run it follows from the terms before it. "
            "Leave one of them out, or run more combinations."
        )


def _validate_units(table: LearnerTable, count: int) -> None:
    if all(each.is_deterministic for each in table.cohorts):
        raise _InferenceError("every cohort is deterministic.")
    if count < MIN_SAMPLE_SIZE:
        raise _InferenceError(
            f"they need {MIN_SAMPLE_SIZE} independent units, and this design has {count}."
        )


def _compute_jackknife_errors(matrix: Floats, residuals: Floats, clusters: pd.Series) -> Floats:
    """Return CRV3 errors. statsmodels' own take time quadratic in the number of clusters.

    With X = QR and a cluster's rows of Q = USV', leaving it out moves the coefficients by
    R⁻¹ V S/(1 − S²) U' times its residuals.
    """
    basis, triangle = np.linalg.qr(matrix)
    _, codes, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    order, shifts = np.argsort(codes), []
    for size in np.unique(sizes):
        rows = order[sizes[codes[order]] == size].reshape(-1, size)
        left, values, right = np.linalg.svd(basis[rows], full_matrices=False)
        if values.max() > 1 - 1e-9:
            raise _InferenceError("a coefficient rests on one unit alone.")
        shifts.append(np.vecmat(np.vecmat(residuals[rows], left) * values / (1 - values**2), right))
    coefficient_shifts = np.linalg.solve(triangle, np.vstack(shifts).T)
    return np.linalg.norm(coefficient_shifts, axis=1) * np.sqrt(1 - 1 / len(sizes))
