"""What one learner has just observed, and what it takes words to mean."""

from collections.abc import Sequence

import numpy as np

from agentlex.analysis.episode_explanation import EpisodeExplanation
from agentlex.core.scene import Scene
from agentlex.core.vocabulary import find_word
from agentlex.episodes import EpisodeStrategy
from agentlex.live.panels.panel import (
    MAX_ROW_COUNT,
    Panel,
    build_word_panel,
    encode_figure,
    format_meaning,
    join_names,
)
from agentlex.simulation.agents import LearnerAgent

_SCENE_COUNT = 3
_MAX_SCENE_FEATURE_COUNT = 100


def build_scene_panel(agent: LearnerAgent) -> Panel:
    if not (lesson := agent.channel.lesson):
        return Panel("Press Step to begin.")
    if not len(scenes := lesson.block.scenes()):
        return Panel("The latest input has no scene.")
    latest = list(scenes.between(max(0, len(scenes) - _SCENE_COUNT), len(scenes)))[::-1]
    labels = "".join(f", {key}: {value}" for key, value in lesson.labels.items())
    caption = f"The latest input, with the newest first (time: {agent.time:,}{labels})."
    return Panel(caption, ["Utterance", "In view"], [_describe_scene(each) for each in latest])


def _describe_scene(scene: Scene) -> list[str]:
    utterance = f"{scene.speaker}: " * bool(scene.speaker) + " ".join(scene.tokens)
    # The order of features means nothing.
    lines = [join_names(sorted(scene.features), _MAX_SCENE_FEATURE_COUNT)]
    lines += [f"{cue}: {join_names(features)}" for cue, features in scene.cues.items()]
    return [utterance, "\n".join(lines)]


def explain_latest_episode(agent: LearnerAgent) -> EpisodeExplanation | None:
    """Return None unless the learner's strategy has observed an episode."""
    if isinstance(strategy := agent.strategy, EpisodeStrategy) and strategy.episodes:
        return EpisodeExplanation(strategy, strategy.episodes[-1])
    return None


def build_lattice_panel(explanation: EpisodeExplanation, action: int) -> Panel:
    """Draw the intentions that are live after one action of the latest episode."""
    figure = explanation.figure(action, tree=False, paths=False)
    episode = explanation.episode
    spoken = [[str(at), " ".join(words)] for words, at, *_ in episode.utterances if at <= action]
    caption = (
        f"The latest episode has {len(episode.actions):,} actions. Each box has the probability "
        "of an intention, and the table has the last utterances up to this action."
    )
    rows = spoken[-_SCENE_COUNT:]
    return Panel(caption, ["At action", "Utterance"], rows, encode_figure(figure), is_wide=True)


def build_meaning_panel(agent: LearnerAgent, words: Sequence[str]) -> Panel:
    """Show `words`, or by default those heard most often."""
    vocabulary, frequency = agent.vocabulary, agent.exposure.frequency
    heard, gold = np.flatnonzero(frequency), agent.checkpoint.truth.lexicon
    if not len(heard):
        return Panel("The learner has heard no word.")
    caption = "Each word's strongest features, with their weights."
    if not words:
        has_gold = bool(gold and len(agent.checkpoint.scored))
        listed = agent.checkpoint.scored if has_gold else heard
        codes = listed[np.argsort(-frequency[listed], kind="stable")[:MAX_ROW_COUNT]]
        words = vocabulary.words[codes].tolist()
        caption += f" These are the {len(words)} most frequent of {len(listed):,} words"
        caption += " with a gold meaning." if has_gold else "."
    known = vocabulary.words[heard].tolist()

    def build_row(typed: str) -> list[str]:
        code = vocabulary.word_codes[word := find_word(typed, known)]
        row = [word, f"{frequency[code]:,}", format_meaning(agent.meaning(word))]
        if gold:
            features = gold.features.row(code)
            visible = features[features < len(vocabulary.features)]
            row.append(join_names(vocabulary.features[visible].tolist()))
        return row

    headings = ["Word", "Heard", "Meaning", *["Gold"] * bool(gold)]
    return build_word_panel(caption, headings, words, build_row)
