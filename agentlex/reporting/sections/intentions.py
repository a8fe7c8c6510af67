"""The intention tree of one episode, and how its utterances were interpreted."""

from collections.abc import Iterator

import pandas as pd

from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.episode_explanation import EpisodeExplanation
from agentlex.core.environment import Environment
from agentlex.episodes import EpisodeStrategy
from agentlex.errors import InputError
from agentlex.plotting.episode_figures import (
    Panel,
    draw_panels,
    lay_out_paths,
    lay_out_tree,
    paginate_panel,
)
from agentlex.reporting.blocks import Block, Folded, Paragraph, Plot
from agentlex.reporting.study import Study
from agentlex.results.paths import redact_paths


def build_blocks(study: Study) -> Iterator[Block]:
    cohort = next((each for each in study.plotted_cohorts if _has_episodes(study, each)), None)
    if cohort is None or not study.results.has_table("meanings"):
        return
    learner = int(cohort.learners.index[0])
    try:
        explanation = EpisodeExplanation.of(study.results.replay(cohort.cohort, learner).strategy)
        yield Paragraph(
            f"This is the first training episode of learner {learner} of “{cohort.name}”. "
            "For any other, and for lattices, run agentlex explain with --episode."
        )
        title, outline = explanation.build_outline()
        caption = "Time runs down, and an intention's box holds its actions, which are numbered."
        tree = lay_out_tree(title, outline)
        yield from _iter_plots("intention-tree", tree, caption, pd.DataFrame(outline))
        utterances = explanation.episode.utterances
        weights = [
            (utterance.at, " ".join(utterance.words), str(reading.frame), weight)
            for utterance, path in zip(utterances, explanation.paths, strict=False)
            for reading, weight in path.items()
        ]
        data = pd.DataFrame(weights, columns=["action", "utterance", "frame", "weight"])
        caption = "Each utterance's candidate frames from the root on, each with its weight."
        paths = _iter_plots(
            "intention-paths", lay_out_paths(utterances, explanation.paths), caption, data
        )
        yield Folded("What the learner takes each utterance to mean", list(paths))
    except InputError as error:
        # A report is shared, and the message may name local paths.
        reason = redact_paths(
            str(error).removeprefix(f"{study.results.directory}: ").splitlines()[0]
        )
        yield Paragraph(f"This part is drawn by replaying a learner, which failed: {reason}")


def _iter_plots(name: str, panel: Panel, caption: str, data: pd.DataFrame) -> Iterator[Plot]:
    for page in paginate_panel(panel):
        yield Plot(name, draw_panels([page]), caption, data=data)


def _has_episodes(study: Study, cohort: CohortSample) -> bool:
    """A strategy that is not loaded counts, so that the section can ask for --plugins."""
    if cohort.population_size:
        return False
    settings = {each["name"]: each for each in study.results.manifest["scenario"]["cohort"]}
    strategy = study.strategies.get(settings[cohort.cohort]["strategy"], EpisodeStrategy)
    return cohort.time_unit != Environment.time_unit and issubclass(strategy, EpisodeStrategy)
