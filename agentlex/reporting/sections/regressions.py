"""The effects of all swept and drawn keys together, and the interaction of each two."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import pandas as pd

from agentlex.analysis import summary_text
from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.formulas import parse_formula
from agentlex.analysis.learner_table import LearnerTable
from agentlex.analysis.measure_notes import format_measure_notes
from agentlex.analysis.regression import fit_regression
from agentlex.errors import InputError
from agentlex.plotting import style
from agentlex.reporting import key_plots, slopes
from agentlex.reporting.blocks import Block, Code, Folded, Paragraph, Plot, Table
from agentlex.reporting.interval_plots import describe_intervals
from agentlex.reporting.study import Study, format_label, format_name
from agentlex.scenario.sweeps import format_value

_MAX_FAMILIES, _MAX_INTERACTION_PLOTS, _MAX_OPEN_TERMS = 7, 4, 12
_BIN_COUNT = 3
_MAX_NAMED_SLOPES = 2
_TERM_BREAK = re.compile(r"(?<=[:(.])(?=[^\W\d])|(?=\[)")


def _read_families(study: Study) -> dict[str, LearnerTable]:
    """Return the families that have the first measure."""
    families: dict[str, list[CohortSample]] = {}
    for cohort in study.cohorts:
        if study.measures and study.measures[0] in cohort.curves:
            families.setdefault(cohort.family, []).append(cohort)
    return {name: LearnerTable(study.results, own) for name, own in families.items()}


def describe_finding(study: Study) -> str | None:
    """Add up to two slopes: on a lone family's keys, or on the one key that two families sweep."""
    families = _read_families(study)
    if len(families) > _MAX_NAMED_SLOPES:
        return None
    parts = []
    for name, table in families.items():
        for key in table.varied_keys if len(families) == 1 else table.cohorts[0].sweep:
            if not slopes.is_numeric(values := table.settings[key]):
                continue
            is_logarithmic = slopes.is_geometric(values)
            slope = slopes.fit_slope(study, table.cohorts, study.measures[0], key, is_logarithmic)
            if slope and pd.notna(slope.low):
                estimate, interval, *_ = slopes.format_estimate(slope)
                step = slopes.describe_step(slopes.format_key(key), is_logarithmic)
                scope = f" in “{name}”" * (len(families) > 1)
                parts.append(f"by {estimate} {step}{scope} (95% interval {interval})")
    if not 0 < len(parts) <= _MAX_NAMED_SLOPES:
        return None
    return (
        f"{summary_text.describe_finding(study.comparison)} On a straight line, final "
        f"{study.measures[0]} changes {', and '.join(parts)}."
    )


def build_blocks(study: Study) -> Iterator[Block]:
    families = _read_families(study)
    keys = {name: table.varied_keys for name, table in families.items()}
    # `compare` already has the differences between the points of a sweep over names.
    names = [
        name
        for name, table in families.items()
        if any(
            key not in table.cohorts[0].sweep or slopes.is_numeric(table.settings[key])
            for key in keys[name]
        )
    ]
    if not names:
        return
    measure = study.measures[0]
    shared = [key for key in keys[names[0]] if all(key in own for own in keys.values())]
    has_joint_model = bool(shared) and 1 < len(families) <= _MAX_FAMILIES
    yield Paragraph(
        "A centred key's effect is that at the mean of the other centred keys, and at the first "
        "level of each factor. A term with a colon is an interaction: how one effect changes with "
        "the other key or cohort. Each command gives its table, with the results directory for DIR."
    )
    if has_joint_model:
        table = LearnerTable(study.results, [c for own in families.values() for c in own.cohorts])
        yield from _build_model_blocks(table, measure, shared, None)
    separate = [name for name in names if not has_joint_model or keys[name] != shared]
    for name in separate[:_MAX_FAMILIES]:
        yield from _build_model_blocks(families[name], measure, keys[name], name)
    if separate[_MAX_FAMILIES:]:
        yield Paragraph(f"These are the first {_MAX_FAMILIES} of {len(separate):,}.", small=True)
    pairs = [(families[name], pair) for name in names for pair in _iter_pairs(families[name])]
    plots = [
        _plot_interaction(study, t, measure, *pair) for t, pair in pairs[:_MAX_INTERACTION_PLOTS]
    ]
    style.share_limits([plot.figure for plot in plots], "y")
    yield from plots
    if len(plots) < len(pairs):
        yield Paragraph(f"These are the first {len(plots)} of {len(pairs)} pairs of keys.", True)


def _build_model_blocks(
    table: LearnerTable, measure: str, keys: Sequence[str], family: str | None
) -> list[Block]:
    """Two keys are crossed. Without a `family`, each key's effect may differ between cohorts."""
    terms = [_format_term(table.settings[key], key) for key in keys]
    if family:
        predictors = (" * " if len(terms) == 2 else " + ").join(terms)
    else:
        predictors = f"cohort * ({' + '.join(terms)})" if terms[1:] else f"cohort * {terms[0]}"
        predictors += f" + {':'.join(terms)}" * (len(terms) == 2)
    formula = f"{slopes.quote_name(measure)} ~ {predictors}"
    try:
        rows = fit_regression(table, parse_formula(formula))
    except InputError as error:
        reason = str(error).removeprefix(f"{table.results.directory}: ")
        return [Paragraph(f"“{formula}” cannot be fitted: {reason}", small=True)]
    options = [f"--cohort={family}"] * bool(family) + ["--partial"] * bool(table.results.missing)
    subject = f"Effects on final {format_name(measure)}" + f" in “{family}”" * bool(family)
    # A zero-width space lets a phone break a term between its names, and not within one.
    cells = [
        [_TERM_BREAK.sub("\u200b", r.term), *slopes.format_estimate(r)] for r in rows.itertuples()
    ]
    headings = ["term", "estimate", *slopes.ESTIMATE_HEADINGS]
    blocks: list[Block] = [
        Code(shlex.join(["agentlex", "regress", "DIR", formula, *options])),
        Table(headings, cells, f"{subject}. {rows['note'][0]}", minor=["n"]),
    ]
    return blocks if len(rows) <= _MAX_OPEN_TERMS else [Folded(subject, blocks)]


def _format_term(values: pd.Series, key: str) -> str:
    name = slopes.quote_name(key)
    if not slopes.is_numeric(values):
        return name
    return f"log({name})" if slopes.is_geometric(values) else f"center({name})"


def _iter_pairs(table: LearnerTable) -> Iterator[tuple[str, str]]:
    """Yield a key for the x axis and a drawn one. The figures of sweeps cross two swept keys."""
    swept = [key for key in table.varied_keys if any(key in c.sweep for c in table.cohorts)]
    drawn = [key for key in table.varied_keys if key not in swept]
    if len(swept) == 1:
        yield from ((swept[0], key) for key in drawn)
    elif len(table.cohorts) == 1:
        yield from combinations(drawn, 2)


def _bin_values(values: pd.Series) -> pd.Series:
    """Return each learner's level: its value, or else its third of the drawn values."""
    if not slopes.is_numeric(values):
        return values.map(format_value)
    if values.nunique() <= _BIN_COUNT:
        return values
    return pd.qcut(values, _BIN_COUNT, labels=False, duplicates="drop")


def _plot_interaction(
    study: Study, table: LearnerTable, measure: str, x_key: str, line_key: str
) -> Plot:
    settings, frames = table.settings, []
    is_swept = len(table.cohorts) > 1
    x_levels = settings[x_key].map(str) if is_swept else _bin_values(settings[x_key])
    line_levels = _bin_values(settings[line_key])
    by_name = {each.name: each for each in table.cohorts}
    for _, line in islice(settings.groupby(line_levels), style.MAX_LINES):
        ends = line[line_key].agg(["min", "max"]) if slopes.is_numeric(line[line_key]) else None
        span = line[line_key][:1] if ends is None else map("{:.3g}".format, ends.unique())
        label = f"{slopes.format_key(line_key)} {' to '.join(map(str, span))}"
        for (name, _), cell in line.groupby(["name", x_levels.loc[line.index]], sort=False):
            cohort, x = by_name[name], cell[x_key]
            scores = cohort.curves[measure].final.reindex(cell.index.get_level_values("learner"))
            frames.append(frame := key_plots.tabulate_final_mean(cohort, scores, label))
            frame.insert(2, x_key, x.mean() if x.nunique() > 1 else x.iloc[0])
    rows, family = pd.concat(frames), table.cohorts[0].family
    x_name, line_name = map(slopes.format_key, (x_key, line_key))
    figure, axes = style.create_panel(x_name, f"Final {format_name(measure)}", family)
    key_plots.draw_mean_lines(study, axes, rows, x_key)
    style.add_legend(figure)
    caption = (
        f"{format_label(measure)} at the end in “{family}”, by {x_key} and {line_key}. A drawn "
        "number is split into thirds of the learners. Lines that are not parallel suggest an "
        f"interaction.{describe_intervals(*table.cohorts)}"
    )
    caption += format_measure_notes(table.cohorts, measure)
    return Plot(f"interaction-{x_name}-{line_name}-{family}", figure, caption, data=rows)
