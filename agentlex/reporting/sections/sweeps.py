"""Final scores along each swept key, with their slopes and the baseline."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from agentlex.analysis.censoring import describe_lower_bounds
from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.measure_notes import format_measure_notes
from agentlex.plotting import style
from agentlex.reporting import key_plots, slopes
from agentlex.reporting.blocks import Block, Paragraph, Plot
from agentlex.reporting.interval_plots import describe_intervals
from agentlex.reporting.study import Study, format_label, format_name
from agentlex.scenario.sweeps import format_cohort_name, format_value

_MAX_PANELS = 4


def build_blocks(study: Study) -> Iterator[Block]:
    keys = list(dict.fromkeys(key for each in study.cohorts for key in each.sweep))
    measures = study.measures if len(keys) == 1 else study.measures[: bool(keys)]
    constant = [name for name in measures[1:] if _is_constant(study, name)]
    for key in keys:
        for measure in (name for name in measures if name not in constant):
            lines: dict[str, list[CohortSample]] = {}
            for each in study.cohorts:
                if key in each.sweep and measure in each.curves:
                    others = {other: value for other, value in each.sweep.items() if other != key}
                    lines.setdefault(format_cohort_name(each.family, others), []).append(each)
            panels = style.split_into_panels(list(lines.items()))
            shown = panels[:_MAX_PANELS]
            blocks = [b for each in shown for b in _iter_blocks(study, key, measure, dict(each))]
            style.share_limits([each.figure for each in blocks if isinstance(each, Plot)], "y")
            yield from blocks
            if len(shown) < len(panels):
                count = f"{sum(map(len, shown))} of {len(lines):,}"
                yield Paragraph(f"These are the first {count} lines along {key}.", small=True)
    if constant:
        names = ", ".join(map(format_name, constant))
        yield Paragraph(f"Not drawn, as every final score is the same: {names}.", small=True)


def _is_constant(study: Study, measure: str) -> bool:
    finals = (each.curves[measure].final for each in study.cohorts if measure in each.curves)
    return bool(pd.concat(finals).nunique() == 1)


def _iter_blocks(
    study: Study, key: str, measure: str, lines: Mapping[str, Sequence[CohortSample]]
) -> Iterator[Block]:
    cohorts = [each for line in lines.values() for each in line]
    values = pd.Series([each.sweep[key] for each in cohorts], cohorts, object)
    if not (has_numbers := slopes.is_numeric(values)):
        values = values.map(format_value)
    is_logarithmic = has_numbers and slopes.is_geometric(values)
    fitted: dict[str, slopes.Slope] = {}
    frames = []
    for name, line in lines.items():
        label = name + key_plots.BASELINE_SUFFIX * study.baselines.issuperset(line)
        slope = slopes.fit_slope(study, line, measure, key, is_logarithmic) if has_numbers else None
        fitted |= {label: slope} if slope else {}
        for cohort in line:
            frame = key_plots.tabulate_final_mean(cohort, cohort.curves[measure].final, label)
            frame.insert(2, key, values[cohort])
            columns = slope.get_columns() if slope else {}
            frames.append(frame.assign(is_baseline=cohort in study.baselines, **columns))
    figure, axes = style.create_panel(slopes.format_key(key), f"Final {format_name(measure)}")
    key_plots.draw_mean_lines(study, axes, pd.concat(frames), key)
    fixed = [each for each in study.select_cohorts(measure) if not each.sweep]
    levels = key_plots.draw_levels(study, axes, measure, fixed, len(lines))
    style.add_legend(figure)
    caption = f"{format_label(measure)} at the end, by {key}.{describe_intervals(*cohorts)}"
    caption += key_plots.describe_levels(levels, key)
    caption += describe_lower_bounds(cohorts, measure) + format_measure_notes(cohorts, measure)
    name = f"sweep-{slopes.format_key(key)}-{measure}"
    yield Plot(name, figure, caption, data=pd.concat([*frames, *levels]))
    if fitted:
        yield slopes.build_slope_table(measure, key, fitted)
