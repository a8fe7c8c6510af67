"""The built-in sections, which the report loads like any plugin's."""

from agentlex.core.hooks import hookimpl
from agentlex.reporting.sections import (
    breakdowns,
    choices,
    conditions,
    curves,
    draws,
    intentions,
    measure_fit,
    networks,
    people,
    provenance,
    regressions,
    scorecard,
    spread,
    summary,
    survival,
    sweeps,
    word_classes,
    words,
)
from agentlex.reporting.study import Section


@hookimpl
def agentlex_report_sections() -> list[Section]:
    return [
        Section("Scorecard", scorecard.build_blocks, 5, scorecard.describe_finding),
        Section("Model against human", people.build_blocks, 10, people.describe_finding),
        Section("People's choices", choices.build_blocks, 12, choices.describe_finding),
        Section("Conditions", conditions.build_blocks, 14),
        Section("Fit to a measure", measure_fit.build_blocks, 15),
        Section("Nouns and verbs", word_classes.build_blocks, 18, word_classes.describe_finding),
        Section("Final scores", summary.build_final_blocks, 20),
        Section("Sweeps", sweeps.build_blocks, 30),
        Section("Drawn values", draws.build_blocks, 32),
        Section("Regression", regressions.build_blocks, 34, regressions.describe_finding),
        Section("Learning curves", curves.build_blocks, 50),
        Section("Networks", networks.build_blocks, 53),
        Section("Surviving words", survival.build_blocks, 56),
        Section("Spread", spread.build_blocks, 60),
        Section("Which words", breakdowns.build_blocks, 70),
        Section("Words", words.build_blocks, 80),
        Section("Intentions", intentions.build_blocks, 90),
        Section("All statistics", summary.build_all_blocks, 100),
        Section("Provenance", provenance.build_blocks, 110),
    ]
