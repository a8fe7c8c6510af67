"""One replicate of iterated learning: each generation learns from the last one's speech."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy from scipy.sparse import csr_array

from agentlex.core.bare_lemmas import create_strategy
from agentlex.core.environment import Environment, GoldLexicon
from agentlex.core.meanings import TIE_RATIO
from agentlex.core.measure import Columns
from agentlex.core.population import Group, Population
from agentlex.core.rows import Floats, Ints, Rows
from agentlex.core.scenes import Scenes
from agentlex.core.strategy import Strategy
from agentlex.core.vocabulary import find_word
from agentlex.errors import AgentlexError, InputError

SILENT = -1
_CONCEPT_CHUNK_SIZE = 256


def read_source(
    source: Environment, learner: int, seed: int, limit: int | None = None
) -> tuple[Scenes, GoldLexicon | None]:
    """Return the first `limit` pairs of one learner's input from an ordinary environment."""
    stream = source.input(learner, np.random.default_rng([seed, learner]), None)
    blocks: list[Scenes] = []
    lexicon = None
    for lesson in () if stream.proxy else stream.lessons:
        if blocks and (lesson.fresh or lesson.block.vocabulary is not blocks[0].vocabulary):
            blocks.clear()
            break
        blocks.append(lesson.block.scenes())
        lexicon = lesson.truth.lexicon
        if limit and sum(map(len, blocks)) >= limit:
            break
    if not blocks:
        raise InputError(
            f"the source {source.name} must give passive input in one vocabulary. "
            "Use a corpus or a simulated language."
        )
    scenes = Scenes.concatenate(blocks)
    if limit and len(scenes) < limit:
        raise InputError(
            f"the source gives {len(scenes):,} pairs, fewer than limit = {limit:,}. Lower limit."
        )
    return scenes.between(0, limit or len(scenes)), lexicon


class Chain(Population):
    """Its one agent is the latest generation, and its time is that generation's number.

    A concept is the gold meaning of a source word, and has that word's code. A speaker gets its
    features, and never the word. The `objects` are the concepts in the first generation's input.
    """

    size = 1

    def __init__(
        self,
        group: Group,
        source: Environment,
        limit: int,
        noise: float,
        input_seed: int,
        seed: int,
    ) -> None:
        self._group, self._source, self._limit, self._noise = group, source, limit, noise
        self._input_seed, self._rng = input_seed, np.random.default_rng(seed)
        self._input, gold = read_source(source, 0, input_seed, limit)
        if gold is None:
            raise InputError(
                "a chain needs gold meanings to speak about. Give its source a lexicon."
            )
        self.vocabulary = vocabulary = self._input.vocabulary
        is_visible = gold.features.values < len(vocabulary.features)
        lengths = np.bincount(gold.features.owners[is_visible], minlength=gold.features.size)
        self._concepts = Rows.from_lengths(lengths, gold.features.values[is_visible])
        frequency = np.bincount(self._input.words.values, minlength=len(vocabulary.words))
        self.concepts = np.flatnonzero(frequency * lengths)
        """The code of each object's original word."""
        self.objects = vocabulary.words[self.concepts].tolist()
        self.word_count, self.group_indices = len(vocabulary.words), np.zeros(1, np.int64)
        self.lexicons: list[Ints] = [self.concepts]
        """Each generation's word for each object, or `SILENT`. Generation 0 is the source."""
        self._frequency = frequency[self.concepts]
        self.strategy = self._create_strategy()

    def advance(self, time: int) -> None:
        while self.time < time:
            if self.time:
                self.strategy = self._create_strategy()
            self.time += 1
            self.strategy.observe_block(self._input)
            heard = np.unique(self._input.words.values).astype(np.int64)
            topics, _ = read_source(self._source, self.time, self._input_seed, self._limit)
            if topics.vocabulary.checksum != self.vocabulary.checksum:
                raise InputError(
                    f"the source {self._source.name} changes its vocabulary. Use another."
                )
            concepts = np.union1d(self.concepts, topics.words.values)
            concepts = concepts[self._concepts.lengths[concepts] > 0]
            lexicon = np.full(self.word_count, SILENT)
            lexicon[concepts] = self._choose_words(concepts, heard)
            self.lexicons.append(lexicon[self.concepts])
            self._input = self._produce_speech(topics, lexicon)

    @property
    def names(self) -> Rows:
        is_named = self.lexicons[-1] != SILENT
        return Rows.from_lengths(is_named, self.lexicons[-1][is_named])

    def get_word(self, code: int) -> str:
        return str(self.vocabulary.words[code])

    def get_meaning(self, agent: int, word: str) -> dict[str, float]:
        return dict(self.strategy.meaning(find_word(word, self.vocabulary.words.tolist())))

    def summarize(self) -> dict[str, Any]:
        return {
            "consensus_time": pa.scalar(None, pa.int64()),
            "peak_total_words": int(np.max(np.sum(np.array(self.lexicons[1:]) != SILENT, axis=1))),
        }

    def build_tables(self) -> Mapping[str, Columns]:
        lexicons, vocabulary = np.array(self.lexicons[1:]), self.vocabulary
        generations, objects = np.nonzero(lexicons != SILENT)
        names = {
            "time": generations + 1,
            "agent": np.zeros(len(objects), np.int64),
            "object": vocabulary.words[self.concepts[objects]],
            "word": vocabulary.words[lexicons[generations, objects]],
        }
        survival = {
            "word": vocabulary.lemmas[self.concepts],
            "category": vocabulary.tags[self.concepts],
            "frequency": self._frequency,
            "generations": (lexicons == self.concepts).cumprod(axis=0).sum(axis=0),
        }
        return {"names": names, "survival": survival}

    def _create_strategy(self) -> Strategy:
        assert self._group.strategy
        seed, params = int(self._rng.integers(1 << 63)), self._group.draw_params(self._rng)
        hides_tags = self._source.hides_tags
        return create_strategy(self._group.strategy, self.vocabulary, seed, params, hides_tags)

    def _choose_words(self, concepts: Ints, heard: Ints) -> Ints:
        """`Strategy.choose_word` for many concepts: by name only if the strategy overrides it."""
        vocabulary, referents = self.vocabulary, self._concepts.take(concepts)
        assert self._group.strategy
        if self._group.strategy.choose_word is not Strategy.choose_word:
            words = vocabulary.words[heard].tolist()
            rows = referents.named(vocabulary.features)
            chosen = [self.strategy.choose_word(row if row[1:] else row[0], words) for row in rows]
            try:
                return np.array([SILENT if w is None else vocabulary.word_codes[w] for w in chosen])
            except KeyError as error:
                raise AgentlexError(f"choose_word returned {error}, which is no word.") from None
        if not len(heard):
            return np.full(len(concepts), SILENT)
        meanings = self.strategy.meanings(heard)
        meanings.validate(self.strategy.vocabulary)
        indices, features, weights = meanings.listed()
        shape = len(vocabulary.features), len(heard)
        matrix = csr_array((weights, (features, indices)), shape)
        norms = np.sqrt(np.bincount(indices, weights**2, len(heard)))
        parts = []
        for start in range(0, len(concepts), _CONCEPT_CHUNK_SIZE):
            chunk = referents.between(start, min(start + _CONCEPT_CHUNK_SIZE, len(concepts)))
            ones = np.ones(len(chunk.values))
            scores = (
                csr_array((ones, chunk.values, chunk.offsets), (chunk.size, shape[0])) @ matrix
            ).toarray()
            scores[chunk.lengths > 1] /= np.where(norms > 0, norms, 1)
            parts.append(np.where(scores.any(axis=1), heard[self._break_ties(scores)], SILENT))
        return np.concatenate(parts)

    def _break_ties(self, scores: Floats) -> Ints:
        """Return a column with each row's greatest score, drawn uniformly among those tied."""
        tied = (scores >= scores.max(axis=1, keepdims=True) * TIE_RATIO).cumsum(axis=1)
        columns: Ints = (tied > self._rng.integers(tied[:, -1])[:, None]).argmax(axis=1)
        return columns

    def _produce_speech(self, topics: Scenes, lexicon: Ints) -> Scenes:
        """Say the source's utterances about the same scenes, in this generation's words."""
        words, count = lexicon[topics.words.values], self.word_count
        is_spoken = words != SILENT
        if self._noise and count > 1:
            others = (words + self._rng.integers(1, count, len(words))) % count
            words = np.where(self._rng.random(len(words)) < self._noise, others, words)
        own_categories = self.vocabulary.word_categories
        is_mistagged = topics.categories != own_categories[topics.words.values]
        categories = np.where(is_mistagged, topics.categories, own_categories[words])
        tokens, owners = np.flatnonzero(is_spoken), topics.words.owners
        tokens = np.sort(
            tokens[np.unique(owners[tokens] * count + words[tokens], return_index=True)[1]]
        )
        rows = Rows.from_lengths(np.bincount(owners[tokens], minlength=len(topics)), words[tokens])
        details = topics.details and topics.details._replace(tokens=None, guesses=None)
        return Scenes(self.vocabulary, rows, topics.features, categories[tokens], details)
