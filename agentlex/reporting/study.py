"""A section of the report, and what it may read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.comparison import Comparison
from agentlex.analysis.estimates import is_binary
from agentlex.registry.discovery import Plugin
from agentlex.reporting.blocks import Block
from agentlex.reporting.series import Series, assign_series
from agentlex.results.reading import Results

MAX_PLOTTED_COHORTS = 48


@dataclass(frozen=True, eq=False)
class Study:
    """One results directory, and its comparison under the report's options."""

    results: Results
    comparison: Comparison
    strategies: Mapping[str, type]
    """The installed and given strategy classes, by name."""

    @property
    def cohorts(self) -> Sequence[CohortSample]:
        return self.comparison.populations

    @property
    def plotted_cohorts(self) -> Sequence[CohortSample]:
        """The cohorts that fit in a figure with a line or a row for each."""
        return self.cohorts[:MAX_PLOTTED_COHORTS]

    @property
    def measures(self) -> list[str]:
        return self.comparison.measures

    def select_cohorts(self, measure: str) -> list[CohortSample]:
        """Return the plotted cohorts that have scores on `measure`."""
        return [each for each in self.plotted_cohorts if measure in each.curves]

    @cached_property
    def baselines(self) -> set[CohortSample]:
        """The cohorts that some other is compared with."""
        return {contrast.baseline for contrast in self.comparison.contrasts}

    @cached_property
    def series(self) -> Mapping[str, Series]:
        return assign_series(self.cohorts)

    def get_series_index(self, cohort: str) -> int:
        """Return the index of the named cohort's colour and marker, for every figure."""
        return self.series[cohort].style_index

    def format_word_score(self, measure: str) -> str:
        """Name a measure's mean over words. Where the measure counts words, that is a share."""
        cohorts = [each for each in self.cohorts if each.scores_words(measure)]
        if not cohorts:
            return format_name(measure)
        bounds = self.results.manifest["measures"][measure]["value_range"]
        curves = (each.curves[measure] for each in cohorts if measure in each.curves)
        is_share = bounds[1] == 1 if bounds else all(each.is_share for each in curves)
        scores = (each.item_scores[measure].dropna().to_numpy() for each in cohorts)
        return "share in " * (not is_share and is_binary(*scores)) + format_name(measure)


@dataclass(frozen=True)
class Section:
    """Sections appear by ascending `order`. One that builds no block is omitted.

    The first `describe_finding` that returns a sentence replaces the one that opens the report.
    """

    title: str
    build_blocks: Callable[[Study], Iterable[Block]]
    order: float = 95
    describe_finding: Callable[[Study], str | None] = lambda study: None


def list_plugins(plugins: Iterable[Plugin] | Plugin) -> list[Plugin]:
    return [plugins] if isinstance(plugins, Plugin) else list(plugins)


def format_label(measure: str) -> str:
    """Return a measure's name as an axis or a sentence starts with it."""
    return measure[:1].upper() + format_name(measure[1:])


def format_name(measure: str) -> str:
    return measure.replace("_", " ")
