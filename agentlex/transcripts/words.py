"""Converts `%mor` items to words with features, caching each distinct item."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from sys import intern
from typing import NamedTuple

from agentlex.transcripts.morphology import Morph, parse_item
from agentlex.transcripts.tags import OTHER, get_category, is_universal

encode_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(eq=False, slots=True)
class Word:
    """A lemma with its category."""

    lemma: str
    category: str
    features: tuple[str, ...]
    count: int = 0


class Item(NamedTuple):
    """A `%mor` item's words, and the JSON of those that have a meaning, ready to be joined."""

    words: list[Word]
    lemmas: str
    categories: str
    features: dict[str, None]


def format_scene_fields(items: Iterable[Item]) -> str:
    """Return an utterance's fields of a JSON record, empty if no word has a meaning."""
    lemmas = categories = ""
    scene: dict[str, None] = {}
    for _, item_lemmas, item_categories, features in items:
        lemmas += item_lemmas
        categories += item_categories
        scene |= features
    if not scene:
        return ""
    categories = categories and f', "categories": [{categories[2:]}]'
    return f'"words": [{lemmas[2:]}]{categories}, "scene": [{", ".join(scene)}]'


@dataclass
class Vocabulary:
    """Every word read so far: the only state that a build keeps between transcripts."""

    get_features: Callable[[str, str], Iterable[str]] | None
    user_tags: Mapping[str, str]
    form_categories: Mapping[str, str]
    """The categories of untagged word forms, which otherwise get `default_category`."""
    default_category: str
    words: dict[tuple[str, str], Word] = field(default_factory=dict)
    unknown_tags: set[str] = field(default_factory=set)
    _items: dict[tuple[str, bool, bool], dict[str, Item]] = field(default_factory=dict)

    def count_items(
        self, counts: Counter[str], language: str, is_tagged: bool
    ) -> Mapping[str, Item]:
        """Count one transcript's items, and return the words of each."""
        universal = is_universal(counts)
        items = self._items.setdefault((language, is_tagged, universal), {})
        for text, count in counts.items():
            if text not in items:
                morphs = [Morph("", (text,))]
                if is_tagged:
                    morphs = parse_item(text, language, universal)
                items[text] = _create_item([self._resolve_word(m, universal) for m in morphs])
            for word in items[text].words:
                word.count += count
        return items

    def _resolve_word(self, morph: Morph, universal: bool) -> Word:
        first_spelling = morph.spellings[0]
        category = get_category(morph.tag, first_spelling, self.user_tags, universal)
        if not morph.tag:
            category = self.form_categories.get(first_spelling, self.default_category)
        elif category is None:
            self.unknown_tags.add(morph.tag)
            category = OTHER
        lemma = next((s for s in morph.spellings if self._has_meaning(s, category)), first_spelling)
        return self.words[lemma, category]

    def _has_meaning(self, lemma: str, category: str) -> bool:
        if (lemma, category) not in self.words:
            features = tuple(self.get_features(lemma, category)) if self.get_features else ()
            self.words[lemma, category] = Word(lemma, category, features)
        return bool(self.words[lemma, category].features)


def _create_item(words: list[Word]) -> Item:
    known = [word for word in words if word.features]
    return Item(
        words,
        "".join(f", {encode_json(word.lemma)}" for word in known),
        "".join(f", {encode_json(word.category)}" for word in known if word.category),
        dict.fromkeys(intern(encode_json(feature)) for word in known for feature in word.features),
    )
