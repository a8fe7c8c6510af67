"""The words of a simulated language: the English core, then as many pseudo-words as it needs."""

import random
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from itertools import count, islice, product
from operator import itemgetter
from typing import Any, NamedTuple

from agentlex.core.parameters import ParameterError

MAX_SIZE = 1_000_000


class OpenCategory(NamedTuple):
    """A category that takes new words. Its word of rank r has frequency (r + offset)^-exponent."""

    share_of_new_words: float
    offset: float
    exponent: float
    max_fine_features: int


OPEN_CATEGORIES = {
    "N": OpenCategory(0.73, 133.0, 2.44, 3),
    "V": OpenCategory(0.25, 26.0, 2.15, 2),
    "ADJ": OpenCategory(0.02, 3.5, 1.86, 1),
}

_ONSETS = ["bl", "dr", "fl", "gl", "kl", "pr", "sk", "sn", "tr", "v", "z", "th", "kw", "j"]
_CONSONANTS, _VOWELS = "bdfklmnpstvz", "aeiou"
_STRIDE = 7919  # A prime that shares no factor with the number of stems, so it visits them all.


class Word(NamedTuple):
    """`classes` runs from general to specific. `frequency` is relative within a slot."""

    lemma: str
    tag: str
    classes: tuple[str, ...]
    details: tuple[str, ...]
    frequency: float

    @property
    def features(self) -> list[str]:
        """The meaning, most specific first. Shared features are in capitals."""
        shared = map(str.upper, (*self.details, *reversed(self.classes)))
        return list(dict.fromkeys((self.lemma.lower(), *shared)))


@cache
def read_resource(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))


def generate_words(size: int) -> list[Word]:
    """Return `size` words. A smaller language's words are the first of a larger one's."""
    classes = read_resource("words.toml")
    words = [word for word, _ in _iter_words(classes["closed"])]
    # Classes are interleaved in the ranking, in proportion to their sizes.
    core = [word for word, _ in sorted(_iter_words(classes["open"]), key=itemgetter(1))]
    if not (min_size := len(words) + len(core)) <= size <= MAX_SIZE:
        raise ParameterError(
            "size", f"a language has from {min_size} to {MAX_SIZE:,} words, not {size}."
        )
    # Unlike NumPy's, this generator guarantees the same numbers in every version.
    draw = random.Random(0).random
    ranks: Counter[str] = Counter()
    class_sizes: Counter[str] = Counter()
    pseudo_words = _iter_pseudo_words(core, {word.lemma for word in words + core})
    for lemma, tag, path, details, _ in (*core, *islice(pseudo_words, size - min_size)):
        category, class_name = OPEN_CATEGORIES[tag], path[-1]
        ranks[tag] += 1
        class_sizes[class_name] += 1
        # Numbered features represent distinctions within a class that the hierarchy does not name.
        fine_features = [
            f"{class_name}-{1 + int(draw() * 4 * class_sizes[class_name])}"
            for _ in range(int(draw() * (category.max_fine_features + 1)))
        ]
        frequency = (ranks[tag] + category.offset) ** -category.exponent
        words.append(Word(lemma, tag, path, (*fine_features, *details), frequency))
    return words


def _iter_words(tree: Mapping[str, Any], *path: str) -> Iterator[tuple[Word, float]]:
    """Yield each word with the frequency 1/rank, and its quantile within its class."""
    for name, branch in tree.items():
        if not isinstance(branch, str):
            yield from _iter_words(branch, *path, name)
            continue
        for rank, item in enumerate(items := branch.split(), 1):
            lemma, *details = item.split("+")
            word = Word(lemma, path[0], (*path[1:], name), tuple(details), 1 / rank)
            yield word, (rank - 0.5) / len(items)


def _iter_pseudo_words(core: list[Word], used_lemmas: set[str]) -> Iterator[Word]:
    """Yield new words indefinitely, each in the class of a random core word."""
    rng, sizes = random.Random(1), Counter(word.tag for word in core)
    weights = [OPEN_CATEGORIES[word.tag].share_of_new_words / sizes[word.tag] for word in core]
    lemmas = (lemma for lemma in _iter_pseudo_lemmas() if lemma not in used_lemmas)
    while True:
        for template in rng.choices(core, weights, k=1024):
            yield Word(next(lemmas), template.tag, template.classes, (), 0.0)


def _iter_pseudo_lemmas() -> Iterator[str]:
    """Yield distinct pronounceable forms, of two syllables and then of more."""
    heads = ["".join(sounds) for sounds in product(_ONSETS, _VOWELS)]
    tails = ["".join(sounds) for sounds in product(_CONSONANTS, _VOWELS, _CONSONANTS)]
    syllables = ["".join(sounds) for sounds in product(_CONSONANTS, _VOWELS)]
    stem_count = len(heads) * len(tails)
    for extra_syllable_count in count():
        for middle in map("".join, product(syllables, repeat=extra_syllable_count)):
            for index in range(stem_count):
                tail, head = divmod(index * _STRIDE % stem_count, len(heads))
                yield heads[head] + middle + tails[tail]
