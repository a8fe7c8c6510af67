"""The block that an episode strategy observes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count

import numpy as np

from agentlex.core.codes import shuffle_names
from agentlex.core.rows import Ints, Rows
from agentlex.core.scenes import Block, Scenes, require_known_names
from agentlex.core.vocabulary import Vocabulary
from agentlex.episodes.frames import Frame
from agentlex.episodes.grammar.grammar import Grammar
from agentlex.episodes.records import Episode


class Episodes(Block):
    """Consecutive episodes, and the behaviour grammar that the learner knows beforehand, if any.

    The vocabulary's features are the fillers of frames: actions and objects alike.
    """

    def __init__(
        self,
        episodes: Iterable[Episode],
        grammar: Grammar | None = None,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        self.episodes, self.grammar = tuple(episodes), grammar
        self.vocabulary = vocabulary or build_vocabulary(self.episodes, grammar)

    def __len__(self) -> int:
        return len(self.episodes)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self.episodes)

    def between(self, start: int, stop: int) -> Episodes:
        return Episodes(self.episodes[start:stop], self.grammar, self.vocabulary)

    def scenes(self) -> Scenes:
        """Pair each utterance with the fillers of the visible actions that follow it."""
        return self._scenes

    def get_observation_indices(self) -> Ints:
        return np.repeat(np.arange(len(self)), [len(episode.utterances) for episode in self])

    @cached_property
    def _scenes(self) -> Scenes:
        sentences = (dict.fromkeys(u.words) for episode in self for u in episode.utterances)
        # Many utterances precede the same actions, so each group is encoded once.
        groups: dict[tuple[Frame, ...], int] = defaultdict(count().__next__)
        rows = Rows.from_names(map(Episode.group_actions, self), groups).values
        fillers = (dict.fromkeys(chain(*(action.fillers for action in each))) for each in groups)
        with require_known_names():
            words = Rows.from_names(sentences, self.vocabulary.word_codes)
            features = Rows.from_names(fillers, self.vocabulary.feature_codes)
        return Scenes(self.vocabulary, words, features.take(rows.astype(np.int64)))


def build_vocabulary(episodes: Sequence[Episode], grammar: Grammar | None) -> Vocabulary:
    """List all words and fillers. The fillers are shuffled, as many are spelled like a word."""
    utterances = [utterance for episode in episodes for utterance in episode.utterances]
    words = set[str]().union(*[utterance.words for utterance in utterances])
    frames = {utterance.frame for utterance in utterances}
    for episode in episodes:
        frames.update(episode.actions, episode.tree.frames if episode.tree else ())
    fillers = {name for frame in frames if frame and not frame.is_helper for name in frame.fillers}
    fillers.update(grammar.fillers if grammar else ())
    return Vocabulary(sorted(words), shuffle_names(sorted(fillers)))
