"""Sentence patterns as arrays, and the kernel that samples utterances from them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from agentlex.core.rows import Floats, Ids, Ints, Rows
from agentlex.environments.speech.words import Word
from agentlex.kernels import kernel


class Patterns(NamedTuple):
    """A probabilistic grammar. Symbols below `word_count` are words, and the rest are choices.

    Choice c has the options from `first_options[c]` up to the next choice's. Option o is taken
    when a uniform draw is first below `thresholds[o]`, and expands to row o of `bodies`.
    """

    word_count: int
    start: int
    max_length: int
    first_options: Ints
    thresholds: Floats
    guide_table: Ids
    """For a draw in the i-th of a choice's equal slices, the first option that it could take."""
    bodies: Rows


def compile_patterns(phrases: Mapping[str, Mapping[str, float]], words: Sequence[Word]) -> Patterns:
    """Encode the phrases reachable from `utterance`, with a choice for each class of words used."""
    codes = {f"{word.lemma}:{word.tag}": code for code, word in enumerate(words)}
    frequencies = np.array([word.frequency for word in words])
    members = _group_words(words)
    weights: list[Floats] = []
    lengths: list[Ints] = []
    items: list[Ints] = []

    @cache
    def encode_symbol(name: str) -> tuple[int, int]:
        """Return the code of a word, class or phrase, and its maximum length in words."""
        if name in codes:
            return codes[name], 1
        if name in phrases:
            options = [[encode_symbol(item) for item in option.split()] for option in phrases[name]]
            weights.append(np.array(list(phrases[name].values()), np.float64))
            lengths.append(np.array([len(option) for option in options]))
            items.append(np.array([code for option in options for code, _ in option]))
            max_length = max(sum(length for _, length in option) for option in options)
        else:
            items.append(np.array(members[name]))
            weights.append(frequencies[items[-1]])
            lengths.append(np.ones_like(items[-1]))
            max_length = 1
        return len(words) + len(weights) - 1, max_length

    start, max_length = encode_symbol("utterance")
    first_options = np.cumsum([0, *map(len, weights)])
    thresholds = [sums / sums[-1] for sums in map(np.cumsum, weights)]
    guide_table = [
        first + each.searchsorted(np.arange(len(each)) / len(each))
        for first, each in zip(first_options, thresholds, strict=False)
    ]
    bodies = Rows.from_lengths(np.concatenate(lengths), np.concatenate(items))
    tables = np.concatenate(thresholds), np.concatenate(guide_table).astype(np.uint32)
    return Patterns(len(words), start, max_length, first_options, *tables, bodies)


def _group_words(words: Sequence[Word]) -> dict[str, list[int]]:
    """Return the codes of the words in each category (`N`) and class (`N.food`)."""
    codes_by_class = defaultdict(list)
    for code, word in enumerate(words):
        codes_by_class[word.tag, word.classes].append(code)
    members: dict[str, list[int]] = defaultdict(list)
    for (tag, classes), codes in codes_by_class.items():
        for name in (tag, *(f"{tag}.{class_name}" for class_name in classes)):
            members[name] += codes
    return dict(members)


@kernel
def sample_utterances(patterns: Patterns, count: int, rng: np.random.Generator) -> tuple[Ints, Ids]:
    """Return the lengths and words of `count` utterances, drawn one after another."""
    word_count, start, max_length, first_options, thresholds, guide_table, bodies = patterns
    lengths = np.empty(count, np.int64)
    words = np.empty(count * max_length, np.uint32)
    # Every symbol becomes at least one word, so no more than `max_length` are ever on the stack.
    stack = np.empty(max_length, np.int64)
    word_index = 0
    for utterance in range(count):
        first_index = word_index
        stack[0], depth = start, 1
        while depth:
            depth -= 1
            symbol = stack[depth]
            while symbol >= word_count:
                first = first_options[symbol - word_count]
                option_count = first_options[symbol - word_count + 1] - first
                draw = rng.random()
                option = np.int64(guide_table[first + int(draw * option_count)])
                while thresholds[option] <= draw:
                    option += 1
                for item in range(bodies.offsets[option + 1] - 1, bodies.offsets[option], -1):
                    stack[depth] = bodies.values[item]
                    depth += 1
                symbol = bodies.values[bodies.offsets[option]]
            words[word_index] = symbol
            word_index += 1
        lengths[utterance] = word_index - first_index
    return lengths, words[:word_index].copy()
