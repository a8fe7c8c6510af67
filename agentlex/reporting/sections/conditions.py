"""An experiment's scores by condition and by factor, with intervals over learners."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtri

from agentlex.analysis.measure_notes import format_measure_notes
from agentlex.reporting import interval_plots
from agentlex.reporting.blocks import Block, Folded, Plot
from agentlex.reporting.interval_plots import PEOPLE
from agentlex.reporting.sections.people import score_cohorts
from agentlex.reporting.series import iter_panels
from agentlex.reporting.study import Study, format_label, format_name
from agentlex.results.schemas import concatenate_tables

_MAX_PLOTTED_ROWS, _MAX_FACTOR_ROWS, _MAX_FACTOR_LEVELS = 60, 24, 16
_BEST_COHORT_COUNT, _MAX_PANELS, _MAX_OPEN_ROWS = 2, 2, 12
_LEARNER_KEYS = ["cohort", "learner"]
_HUMAN_COLUMNS = ["human", "participants"]
_NOT_FACTORS = {*_LEARNER_KEYS, *_HUMAN_COLUMNS, "item", "word", "object"}


def build_blocks(study: Study) -> Iterator[Block]:
    item_tables = study.results.list_item_tables("condition")
    for measure in study.measures:
        table = study.results.manifest["measures"][measure]["item_table"]
        if table in item_tables:
            cells, factors = _read_item_cells(study, table, item_tables[table])
        else:
            cells, factors = _read_curve_cells(study, measure)
        if not len(cells) or not cells["condition"].any():
            continue
        if table in item_tables or cells["condition"].nunique() > 1:
            yield from _build_view(study, measure, cells, "condition", cells["condition"], "")
        for factor in factors:
            yield from _build_factor_view(study, measure, cells, factor)


def _read_item_cells(study: Study, table: str, column: str) -> tuple[pd.DataFrame, list[str]]:
    """Return each learner's `total` and `count` in each combination of levels, and the factors."""
    parts = []
    for batch in study.results.iter_record_batches(table):
        keys = [name for name in batch.column_names if name not in {*_NOT_FACTORS, column}]
        sums = [(name, kind) for name in (column, "human") for kind in ("sum", "count")]
        measured = [e for e in [*sums, ("participants", "min")] if e[0] in batch.column_names]
        flat = [key for key in keys if not pa.types.is_nested(batch[key].type)]
        groups = batch.group_by([*_LEARNER_KEYS, *flat], use_threads=False)
        parts.append(groups.aggregate([*measured, ("item", "min")]))
    cells = concatenate_tables(parts).to_pandas().sort_values("item_min", kind="stable")
    cells = cells.rename(columns={f"{column}_sum": "total", f"{column}_count": "count"})
    cells["condition"] = cells["condition"].astype(str)
    if "after" in cells:
        # A condition that tests more than once has a name for each time.
        is_repeated = cells.groupby("condition")["after"].transform("nunique") > 1
        suffix = " after " + cells["after"].astype(str)
        cells["condition"] += suffix.where(is_repeated & (cells["condition"] != ""), "")
    return cells, [key for key in flat if key not in ("condition", "after")]


def _read_curve_cells(study: Study, measure: str) -> tuple[pd.DataFrame, list[str]]:
    """Return each learner's last score in each combination of its environment's `factors`."""
    declared = study.results.manifest["cohorts"]
    cohorts = [c.cohort for c in study.select_cohorts(measure) if declared[c.cohort]["factors"]]
    factors = list(dict.fromkeys(name for each in cohorts for name in declared[each]["factors"]))
    if not factors or not study.results.has_table("curves", *factors):
        return pd.DataFrame(), []
    rows = study.results.table("curves", ["measure", "value", *factors]).dropna(subset=factors)
    rows = rows[(rows["measure"] == measure) & rows["cohort"].isin(cohorts)]
    cells = rows.drop_duplicates([*_LEARNER_KEYS, *factors], keep="last")
    first, *others = (cells[name].astype(str) for name in factors)
    names = {name: f"{name} alone" for name in factors if name == "condition" and others}
    condition = first.str.cat(others, sep=", ") if others else first
    cells = cells.rename(columns=names | {"value": "total"}).assign(count=1, condition=condition)
    return cells, [names.get(name, name) for name in factors] if others else []


def _build_factor_view(
    study: Study, measure: str, cells: pd.DataFrame, factor: str
) -> Iterator[Block]:
    """Compare levels within each condition that has several, or else between conditions."""
    cells = cells.dropna(subset=factor)
    counts = cells.groupby("condition")[factor].transform("nunique")
    order = pd.factorize(cells["condition"])[0] * (counts > 1).any()
    cells = cells.iloc[np.lexsort((cells[factor].rank(method="dense"), order))]
    levels = cells[factor].convert_dtypes().astype(str)
    if (counts > 1).any():
        is_shown = counts.between(2, _MAX_FACTOR_LEVELS).reindex(cells.index)
        cells, labels = cells[is_shown], (cells["condition"] + f", {factor}=" + levels)[is_shown]
        note = ", within each condition that varies it"
    elif 1 < levels.nunique() <= _MAX_FACTOR_LEVELS:
        labels, note = levels, ", pooled over conditions, which may differ in other ways too"
    else:
        return
    if len(cells):
        yield from _build_view(study, measure, cells, factor, labels, note)


def _build_view(
    study: Study, measure: str, cells: pd.DataFrame, key: str, labels: pd.Series, note: str
) -> Iterator[Block]:
    names, cells = labels.unique().tolist(), cells.assign(level=labels)
    sums = cells.groupby([*_LEARNER_KEYS, "level"])[["total", "count"]].sum()
    means = (sums["total"] / sums["count"]).unstack()[names]
    cohorts = [each for each in study.plotted_cohorts if each.cohort in means.index.levels[0]]
    if not cohorts:
        return
    frames = [interval_plots.tabulate_means(c, means.loc[c.cohort], "level") for c in cohorts]
    rows = pd.concat([*frames, *_tabulate_people(cells)], ignore_index=True).dropna(subset="mean")
    # A few learners that happen to agree do not show that all would.
    rows.loc[np.isclose(rows["low"], rows["high"], rtol=1e-9, atol=0), ["low", "high"]] = np.nan
    caption = f"{format_label(measure)} by {format_name(key)}{note}."
    caption += interval_plots.describe_intervals(*cohorts)
    if "fits" in study.results.tables:
        caption += " The models have the values that were fitted to all the data."
    if rows["low"][rows["cohort"] == PEOPLE].notna().any():
        caption += (
            " People's bars are Wilson intervals for one answer from each participant, and so "
            "err on the wide side."
        )
    caption += format_measure_notes(cohorts, measure)
    panels = [[each.name for each in own] for _, own in iter_panels(study.series, cohorts)]
    if PEOPLE in set(rows["cohort"]):
        ranked = [each.name for each in score_cohorts(study.results)]
        panels = [ranked[:_BEST_COHORT_COUNT]] if ranked else panels
    shown = names[: _MAX_PLOTTED_ROWS if key == "condition" else _MAX_FACTOR_ROWS]
    is_whole = len(shown) == len(names) and sum(map(len, panels[:_MAX_PANELS])) >= len(cohorts)
    plots = [
        plot
        for panel in panels[:_MAX_PANELS]
        for plot in _iter_plots(study, measure, key, rows, shown, panel, caption, is_whole)
    ]
    table = interval_plots.build_interval_table(rows, "level", format_name(key), caption)
    if key != "condition" and len(names) > _MAX_OPEN_ROWS:
        yield Folded(f"By {format_name(key)}", [*plots, table])
    else:
        yield from plots
        yield Folded(f"Every cohort by {format_name(key)}", [table])


def _iter_plots(
    study: Study,
    measure: str,
    key: str,
    rows: pd.DataFrame,
    levels: Sequence[str],
    cohorts: Sequence[str],
    caption: str,
    is_whole: bool,
) -> Iterator[Plot]:
    shown = rows[rows["level"].isin(levels) & rows["cohort"].isin([*cohorts, PEOPLE])]
    bounds = study.results.manifest["measures"][measure]["value_range"]
    return interval_plots.iter_interval_plots(
        study,
        f"{measure}-by-{key}",
        shown,
        "level",
        format_label(measure),
        caption + " The table has the rest." * (not is_whole),
        title=f"By {format_name(key)}",
        is_share=[*(bounds or ())] == [0, 1],
    )


def _tabulate_people(cells: pd.DataFrame) -> list[pd.DataFrame]:
    """A participant's share of right answers varies no more than one answer does."""
    if "human_sum" not in cells or not cells["human_count"].any():
        return []
    groups = cells[cells["human_count"] > 0].groupby("level", sort=False)
    mean = groups["human_sum"].sum() / groups["human_count"].sum()
    count = groups["participants_min"].min() if "participants_min" in cells else np.nan
    weight = ndtri(0.975) ** 2 / count
    centre = (mean + weight / 2) / (1 + weight)
    margin = np.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
    columns = {"mean": mean, "low": centre - margin, "high": centre + margin, "n": count}
    return [pd.DataFrame(columns).reset_index().assign(cohort=PEOPLE, unit="participant")]
