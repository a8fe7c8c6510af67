"""A simulated language with the statistics of speech to children."""

from copy import copy, deepcopy
from functools import lru_cache
from itertools import chain

import numpy as np

from agentlex.core.codes import shuffle_names
from agentlex.core.environment import GoldLexicon
from agentlex.core.rows import Rows
from agentlex.core.vocabulary import Vocabulary
from agentlex.environments.speech.patterns import Patterns, compile_patterns, sample_utterances
from agentlex.environments.speech.words import generate_words, read_resource

DEFAULT_SIZE = 5000
_FEATURE_WEIGHT_RATIO = 0.7
_UTTERANCE_CHUNK_SIZE = 1 << 15  # The kernel allocates the maximum length for each utterance.


class Language:
    """`size` words with their meanings, and sentence patterns. `size` determines them all."""

    def __init__(self, size: int = DEFAULT_SIZE) -> None:
        vocabulary, lexicon, self._patterns = _generate_language(size)
        # Copies, so that what a faulty plugin changes in one run does not reach the next.
        self.vocabulary, self.lexicon = copy(vocabulary), deepcopy(lexicon)

    def speak(self, count: int, rng: np.random.Generator) -> Rows:
        """Return `count` utterances as word codes in spoken order. A word may repeat in one.

        Speaking twice from one `rng` gives the same as speaking the total at once.
        """
        chunks = [
            sample_utterances(self._patterns, min(_UTTERANCE_CHUNK_SIZE, count - start), rng)
            for start in range(0, max(count, 1), _UTTERANCE_CHUNK_SIZE)
        ]
        return Rows.from_lengths(*map(np.concatenate, zip(*chunks, strict=True)))


@lru_cache(maxsize=2)
def _generate_language(size: int) -> tuple[Vocabulary, GoldLexicon, Patterns]:
    """Generating takes longer than a small run, and each run and replay loads the language."""
    words = generate_words(size)
    meanings = [word.features for word in words]
    names = dict.fromkeys(chain.from_iterable(meanings))
    codes = {name: code for code, name in enumerate(shuffle_names(names))}
    features = Rows.from_lists([codes[name] for name in meaning] for meaning in meanings)
    vocabulary = Vocabulary(
        [word.lemma for word in words], list(codes), [word.tag for word in words]
    )
    owners = features.owners
    weights = _FEATURE_WEIGHT_RATIO ** (np.arange(len(owners)) - features.offsets[owners])
    weights /= np.bincount(owners, weights)[owners]
    lexicon = GoldLexicon(features, weights, len(codes))
    return vocabulary, lexicon, compile_patterns(read_resource("patterns.toml"), words)
