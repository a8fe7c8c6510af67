"""What a learner observes: a block of scenes by integer code."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any, Self

import numpy as np

from agentlex.core.rows import Ids, Ints, Rows, freeze_rows, make_read_only
from agentlex.core.scene import Scene as Scene
from agentlex.core.scene_details import (
    Indices,
    SceneDetails,
    align_features,
    align_words,
    concatenate_details,
    decode_details,
    encode_details,
    freeze_details,
    get_field,
    take_details,
)
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import InputError

_DECODE_CHUNK_SIZE = 512


class Block(ABC):
    """Consecutive observations of any kind. Every kind can be seen as scenes."""

    vocabulary: Vocabulary

    @abstractmethod
    def __len__(self) -> int:
        """The number of observations."""

    @abstractmethod
    def between(self, start: int, stop: int) -> Self:
        """Return observations `start` up to `stop`."""

    @abstractmethod
    def scenes(self) -> Scenes:
        """Return what a scene strategy gets from these observations."""

    def get_observation_indices(self) -> Ints:
        """For each of `scenes()`, the observation that it comes from."""
        return np.arange(len(self))


class Scenes(Block):
    """Utterance–scene pairs. No row repeats a value, and no array can be written to."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        words: Rows,
        features: Rows,
        categories: Ids | None = None,
        details: SceneDetails | None = None,
    ) -> None:
        """`categories` is the cue for each of `words.values`: by default, the word's own."""
        if categories is None:
            categories = vocabulary.word_categories.take(words.values)
        self.vocabulary = vocabulary
        self.words, self.features = freeze_rows(words), freeze_rows(features)
        self.categories: Ids = make_read_only(categories, np.uint32)
        self.details = details and freeze_details(details, self.words, self.features)

    @property
    def guesses(self) -> Indices:
        """For each of `words.values`, the index in its scene of the feature chosen, or -1."""
        return make_read_only(self.get_detail("guesses"), np.int32)

    def get_detail(self, name: str) -> Any:
        """Return a field of `details`, or where there is none, what flat scenes have."""
        return get_field(self.details, name, self.words, self.features)

    @classmethod
    def encode(cls, scenes: Iterable[Scene], vocabulary: Vocabulary | None = None) -> Scenes:
        """Code scenes given by name, in `vocabulary` or else in a new one."""
        scenes = list(scenes)
        if vocabulary is None:
            vocabulary = extend_for_scenes(Vocabulary(), scenes)
        category_codes = {tag: code for code, tag in enumerate(vocabulary.categories)}
        heard = [_map_words_to_cues(scene, vocabulary) for scene in scenes]
        with require_known_names():
            words = Rows.from_names(heard, vocabulary.word_codes)
            cues = [category_codes[tag] if tag else 0 for row in heard for tag in row.values()]
            features = Rows.from_names(
                (dict.fromkeys(scene.features) for scene in scenes), vocabulary.feature_codes
            )
            details = None
            if any(map(vars, scenes)):
                positions = [_map_words_to_positions(scene, vocabulary) for scene in scenes]
                details = encode_details(scenes, positions, vocabulary)
        return cls(vocabulary, words, features, np.array(cues, np.uint32), details)

    @classmethod
    def concatenate(cls, blocks: Sequence[Scenes]) -> Scenes:
        """Join blocks that have one vocabulary."""
        words = Rows.concatenate([block.words for block in blocks])
        features = Rows.concatenate([block.features for block in blocks])
        categories = np.concatenate([block.categories for block in blocks])
        details = None
        if any(block.details for block in blocks):
            details = concatenate_details([(b.details, b.words, b.features) for b in blocks])
        return cls(blocks[0].vocabulary, words, features, categories, details)

    def __len__(self) -> int:
        return self.words.size

    def __iter__(self) -> Iterator[Scene]:
        starts = range(0, len(self), _DECODE_CHUNK_SIZE)
        return chain.from_iterable(
            self.between(start, start + _DECODE_CHUNK_SIZE)._decode() for start in starts
        )

    def _decode(self) -> Iterator[Scene]:
        names, cues = self.vocabulary, Rows(self.words.offsets, self.categories)
        fields = zip(
            self.words.named(names.words),
            self.features.named(names.features),
            cues.named(names.categories) if len(names.categories) else repeat(()),
            strict=False,
        )
        # `Scene(...)` would run a Python function for each, which doubles the cost.
        scenes = map(tuple.__new__, repeat(Scene), fields)
        return decode_details(self.details, scenes, names) if self.details else scenes

    def between(self, start: int, stop: int) -> Scenes:
        stop = min(stop, len(self))
        if start == 0 and stop == len(self):
            return self
        return Scenes(
            self.vocabulary,
            self.words.between(start, stop),
            self.features.between(start, stop),
            self.categories[self.words.offsets[start] : self.words.offsets[stop]],
            self.details
            and take_details(self.details, self.words, self.features, np.arange(start, stop)),
        )

    def take(self, indices: Ints) -> Scenes:
        """Return the scenes at `indices`, in that order."""
        indices = np.arange(len(self))[indices]
        return Scenes(
            self.vocabulary,
            self.words.take(indices),
            self.features.take(indices),
            Rows(self.words.offsets, self.categories).take(indices).values,
            self.details and take_details(self.details, self.words, self.features, indices),
        )

    def with_features(self, features: Rows) -> Scenes:
        """Return these scenes with other features. A feature that stays keeps its details."""
        details = self.details and align_features(self.details, self.words, self.features, features)
        return Scenes(self.vocabulary, self.words, features, self.categories, details)

    def with_words(self, words: Rows, categories: Ids | None = None) -> Scenes:
        """Return these scenes with other words. A word that stays keeps its details."""
        details = self.details and align_words(self.details, self.words, words)
        return Scenes(self.vocabulary, words, self.features, categories, details)

    def with_details(self, **fields: Any) -> Scenes:
        """Return these scenes with these fields of `SceneDetails` replaced."""
        details = (self.details or SceneDetails())._replace(**fields)
        return Scenes(self.vocabulary, self.words, self.features, self.categories, details)

    def scenes(self) -> Scenes:
        return self


@contextmanager
def require_known_names() -> Iterator[None]:
    """Report a `KeyError` from a lookup of a name's code as an `InputError`."""
    try:
        yield
    except KeyError as error:
        raise InputError(
            f"{error} is not in the vocabulary. Add it with Vocabulary.extend, or leave out "
            "the vocabulary to get a new one."
        ) from None


def _iter_tagged_words(scene: Scene) -> Iterable[str]:
    if not scene.categories:
        return scene.words
    pairs = zip(scene.words, scene.categories, strict=True)
    return (f"{word.removesuffix(f':{tag}')}:{tag}" for word, tag in pairs)


def _map_words_to_cues(scene: Scene, vocabulary: Vocabulary) -> dict[str, str]:
    """A word already written as the vocabulary has it stays that word, whatever its cue."""
    codes, cued = vocabulary.word_codes, dict[str, str]()
    for index, (written, tagged) in enumerate(
        zip(scene.words, _iter_tagged_words(scene), strict=True)
    ):
        word = written if tagged not in codes and written in codes else tagged
        if scene.categories:
            cued.setdefault(word, scene.categories[index])
        else:
            cued[word] = vocabulary.tags[codes[word]] if word in codes else ""
    return cued


def _map_words_to_positions(scene: Scene, vocabulary: Vocabulary) -> dict[str, int]:
    """Map each word as the scene writes it to its position among the coded words."""
    coded = {word: at for at, word in enumerate(_map_words_to_cues(scene, vocabulary))}
    pairs = list(zip(scene.words, _iter_tagged_words(scene), strict=True))
    return coded | {
        word: coded[tagged if tagged in coded else word] for word, tagged in pairs[::-1]
    }


def extend_for_scenes(vocabulary: Vocabulary, scenes: list[Scene]) -> Vocabulary:
    """Return `vocabulary` with the scenes' new names: itself, if they have none."""
    words = (word for scene in scenes for word in _map_words_to_cues(scene, vocabulary))
    features = (feature for scene in scenes for feature in scene.features)
    return vocabulary.extend(
        words,
        features,
        tagged=any(scene.categories for scene in scenes),
        cues=sorted({cue for scene in scenes for cue in scene.cues}),
        speakers=sorted({scene.speaker for scene in scenes} - {""}),
    )
