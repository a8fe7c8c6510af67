"""Builds the sections, and writes the page and its figures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from agentlex.analysis.cohorts import ResultsSource, open_results, read_cohort_samples
from agentlex.analysis.comparison import Comparison
from agentlex.analysis.summary_text import describe_finding
from agentlex.errors import InputError
from agentlex.io.generated_files import write_files
from agentlex.plotting import style
from agentlex.registry.discovery import Plugin, Registry
from agentlex.reporting import sections as built_in_sections
from agentlex.reporting.blocks import Block, Folded, Plot
from agentlex.reporting.figure_files import DIRECTORY_NAME, remove_stale_figures, render_plots
from agentlex.reporting.rendering import render_page
from agentlex.reporting.study import Section, Study, list_plugins


@dataclass(frozen=True)
class Report:
    """A written report. `figures` and their `data` are by file name.

    `problems` name the plugins that failed to load, and the fonts that are missing.
    """

    path: Path
    finding: str
    figures: Mapping[str, Figure] = field(repr=False)
    data: Mapping[str, pd.DataFrame] = field(repr=False)
    problems: Sequence[str] = ()


def report(
    directory: ResultsSource,
    out: str | Path | None = None,
    *,
    measure: str | None = None,
    baseline: str | None = None,
    criterion: float | None = None,
    partial: bool = False,
    plugins: Iterable[Plugin] | Plugin = (),
) -> Report:
    """Write `report.html` and `figures/` into `out`: by default, the results directory.

    The options are those of `compare`. `plugins` add sections, and replay an episode run's learner.
    """
    results = copy(open_results(directory, partial))
    results.plugins = [*list_plugins(results.plugins), *list_plugins(plugins)]
    registry = Registry([built_in_sections, *results.plugins])
    comparison = Comparison(read_cohort_samples([results]), measure, baseline, criterion)
    study = Study(results, comparison, registry.get_all("strategy"))
    sections = _collect_sections(registry)
    findings = (section.describe_finding(study) for section in sections)
    sentence = next(filter(None, findings), None) or describe_finding(comparison)
    with style.use_figure_style():
        blocks = {each.title: list(each.build_blocks(study)) for each in sections}
        blocks = {title: own for title, own in blocks.items() if own}
        plots = render_plots(p for title, own in blocks.items() for p in _iter_plots(title, own))
    page, font_note = render_page(study, sentence, blocks, plots)
    contents = {
        f"{DIRECTORY_NAME}/{each.name}.{suffix}": content
        for each in plots.values()
        for suffix, content in each.files.items()
    }
    path = Path(results.directory if out is None else out).expanduser() / "report.html"
    write_files(path.parent, contents | {path.name: page.encode(errors="replace")})
    remove_stale_figures(path.parent, contents)
    return Report(
        path,
        sentence,
        {each.name: plot.figure for plot, each in plots.items()},
        {each.name: each.data for each in plots.values()},
        [*registry.problems, *filter(None, [font_note])],
    )


def _collect_sections(registry: Registry) -> list[Section]:
    """A plugin's section replaces the built-in one with its title."""
    by_title = {}
    built_in_hook = built_in_sections.agentlex_report_sections
    for hook in sorted(registry.report_hooks, key=lambda hook: hook is not built_in_hook):
        sections = hook() or ()
        for section in sections if isinstance(sections, Iterable) else [sections]:
            if not isinstance(section, Section):
                raise InputError(
                    f"{hook.__module__}: agentlex_report_sections returned {section!r:.80}. "
                    "Return a list of agentlex.reporting.Section objects."
                )
            by_title[section.title] = section
    return sorted(by_title.values(), key=lambda section: section.order)


def _iter_plots(title: str, blocks: Iterable[Block]) -> Iterator[Plot]:
    for block in blocks:
        if isinstance(block, Plot):
            yield block
        elif isinstance(block, Folded):
            yield from _iter_plots(title, block.blocks)
        elif not isinstance(block, Block):
            raise InputError(
                f"The report section {title!r} yielded {block!r:.80}. Yield blocks from "
                "agentlex.reporting, such as Paragraph, Table and Plot."
            )
