"""Gold meanings of English words, from WordNet, VerbNet and a table of closed-class words."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from agentlex.errors import InputError
from agentlex.io.extras import import_nltk
from agentlex.io.sources import describe_download
from agentlex.io.tables import read_table
lazy from agentlex.transcripts.wordnet import WordNet, remove_separators

_PARTS_OF_SPEECH = {"N": "n", "V": "v", "ADJ": "a", "ADV": "r"}
# VerbNet writes these where a frame's own preposition, adverb or predicate would go.
_PLACEHOLDERS = {"Prep", "Adv", "Pred"}


class EnglishMeanings:
    """Maps a lemma and its category to features: an empty list for an unknown word."""

    def __init__(self) -> None:
        nltk = import_nltk()
        self._wordnet = WordNet(_find_resource(nltk, "wordnet"))
        self._verbnet = nltk.corpus.reader.VerbnetCorpusReader(
            _find_resource(nltk, "verbnet"), r"\w.*\.xml"
        )
        self._predicates: dict[str, list[str]] = {}
        self._closed_class = read_closed_class()

    def __call__(self, lemma: str, category: str) -> list[str]:
        # The table has priority: in WordNet, *I* is iodine and *it* is information technology.
        if features := self._closed_class.get((remove_separators(lemma), category)):
            return features
        if not (pos := _PARTS_OF_SPEECH.get(category)):
            return []
        offsets = self._wordnet.find_offsets(lemma, pos)
        features = self._wordnet.list_features(pos, offsets[0]) if offsets else []
        if category == "V":
            features += self._list_predicates(lemma, offsets)
        return list(dict.fromkeys(features))

    def _list_predicates(self, lemma: str, offsets: list[int]) -> list[str]:
        """Return the predicates of the most frequent sense that VerbNet lists, or of any class."""
        classes = self._verbnet.classids(lemma=lemma)
        for offset in offsets if classes else ():
            synset = self._wordnet.synset_from_pos_and_offset("v", offset)
            keys = [form.key().rstrip(":") for form in synset.lemmas() if form.name() == lemma]
            if linked := [name for key in keys for name in self._verbnet.classids(wordnetid=key)]:
                classes = linked
                break
        for name in classes:
            if name not in self._predicates:
                self._read_class(self._verbnet.xml(self._verbnet.fileids(name)[0]), [])
        return [predicate for name in classes for predicate in self._predicates.get(name, [])]

    def _read_class(self, element: Any, inherited: list[str]) -> None:
        predicates = inherited + [
            f"{'not ' if predicate.get('bool') == '!' else ''}{predicate.get('value')}#vn"
            for predicate in element.findall("FRAMES/FRAME/SEMANTICS/PRED")
            if predicate.get("value") not in _PLACEHOLDERS
        ]
        self._predicates[element.get("ID")] = predicates
        for subclass in element.findall("SUBCLASSES/VNSUBCLASS"):
            self._read_class(subclass, predicates)


def read_closed_class() -> dict[tuple[str, str], list[str]]:
    """Return the model-labelled features of each (word, category), its own name first."""
    path = Path(__file__).with_name("closed_class.csv")
    table = read_table(path, ["categories", "words", "features"])
    meanings: dict[tuple[str, str], list[str]] = defaultdict(list)
    for categories, words, features in zip(*table.columns.values(), strict=True):
        for word in words.split():
            for category in categories.split():
                meanings[word, category] += [f"{name}#0" for name in (word, *features.split())]
    return {key: list(dict.fromkeys(features)) for key, features in meanings.items()}


def _find_resource(nltk: Any, name: str) -> Any:
    for resource in (f"corpora/{name}", f"corpora/{name}.zip/{name}/"):
        try:
            return nltk.data.find(resource)
        except LookupError:
            continue
    raise InputError(
        f"English meanings need WordNet and VerbNet, and {name} is not in the data directory or "
        f"NLTK's own. {describe_download('nltk')}"
    )
