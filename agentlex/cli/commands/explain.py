import sys
from pathlib import Path
from typing import Annotated

import typer

from agentlex.cli.options import Partial, Plugins, ResultsDirectory, validate_figure_path
from agentlex.cli.standard_output import guard_standard_output
from agentlex.errors import InputError
lazy from agentlex.analysis.episode_explanation import EpisodeExplanation, require_episode_strategy
lazy from agentlex.analysis.word_history import WordHistory, explain_word
lazy from agentlex.cli.episode_view import show_episode, show_sentence
lazy from agentlex.cli.terminal import create_console, escape_control_characters
lazy from agentlex.cli.word_history import show_population_word, show_word
lazy from agentlex.episodes import tokenize
lazy from agentlex.plotting.style import save_figure
lazy from agentlex.results.reading import Results

_MAX_NODES = 200


def command(
    directory: ResultsDirectory,
    word: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="Show how this word's meaning changed, as ball or cry:V."
        ),
    ] = None,
    episode: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Show this training episode, counting from 0."),
    ] = None,
    action: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Also show the episode's lattice after this action."),
    ] = None,
    sentence: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Ask what a new sentence means.")
    ] = None,
    cohort: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The learner's cohort. By default, the first."),
    ] = None,
    learner: Annotated[
        int,
        typer.Option(
            "--learner",
            "--replicate",
            min=0,
            metavar="N",
            help="The learner's number, or the replicate's.",
        ),
    ] = 0,
    agent: Annotated[
        int, typer.Option(min=0, metavar="N", help="In a population, whose meaning to show.")
    ] = 0,
    max_count: Annotated[
        int,
        typer.Option("--most", min=1, metavar="N", help="The most exposures or nodes to show."),
    ] = 16,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw it, as .png, .svg or .pdf.")
    ] = None,
    plugins: Plugins = None,
    partial: Partial = False,
) -> None:
    """Show how a learner interpreted a word, an episode or a sentence, or how a word spread."""
    if word is not None and (episode, action, sentence) != (None, None, None):
        raise InputError("Explain a --word on its own, without --episode, --action or --sentence.")
    if word is None and episode is None and (action is not None or figure or sentence is None):
        raise InputError(
            'Say what to explain: --word ball, --episode 0 or --sentence "open the door". '
            "--action needs an episode, and --figure a word or an episode."
        )
    if action is not None and max_count > _MAX_NODES:
        raise InputError(f"--most {max_count}: a lattice shows up to {_MAX_NODES} nodes. Lower it.")
    if figure:
        validate_figure_path(figure)
    results = Results(directory, partial=partial, plugins=plugins or [])
    cohort = cohort or next(iter(results.cohorts))
    results.validate_member(cohort, learner, agent)
    if word is None and cohort in results.population_sizes:
        raise InputError(
            f"The cohort {cohort!r} is a population, which has no episodes or sentences. "
            "Explain a --word instead."
        )
    terminal, drawing = create_console(), None
    # Captured, because Rich exits without a message when a pipe is closed.
    with terminal.capture() as captured:
        if word is not None:
            # A figure draws every exposure.
            history = explain_word(
                results,
                word,
                cohort=cohort,
                learner=learner,
                agent=agent,
                most=None if figure else max_count,
            )
            if isinstance(history, WordHistory):
                show_word(terminal, history, max_count)
            else:
                show_population_word(terminal, history, max_count)
            drawing = history.figure() if figure else None
        else:
            strategy = results.replay(cohort, learner).strategy
            terminal.print(escape_control_characters(f"Learner {learner} of the cohort {cohort}\n"))
        if episode is not None:
            explanation = EpisodeExplanation.of(strategy, episode)
            show_episode(terminal, explanation, action, max_count)
            drawing = explanation.figure(action, most=max_count) if figure else None
        if sentence is not None:
            words = tokenize(sentence)
            show_sentence(terminal, words, require_episode_strategy(strategy).understand(words))
    try:
        if figure and drawing:
            save_figure(drawing, figure, "--figure")
            print(escape_control_characters(f"The figure is in {figure}."), file=sys.stderr)
    finally:
        with guard_standard_output():
            print(captured.get(), end="")
