"""The WordNet features of a word, through the public API of NLTK's reader."""

import io
import warnings
from functools import cache
from typing import Any

from nltk.corpus.reader.wordnet import WordNetCorpusReader

_INDEX_NAMES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}


def remove_separators(word: str) -> str:
    """Transcribers and WordNet disagree on *teddybear*, *teddy_bear*, *yo-yo* and *o'clock*."""
    return word.replace("_", "").replace("-", "").replace("'", "")


class WordNet(WordNetCorpusReader):
    """Looks up exact lemmas. NLTK's `synsets` also stems the word, and parses all its senses."""

    def __init__(self, root: Any) -> None:
        with warnings.catch_warnings(action="ignore"):  # that there is no multilingual reader
            super().__init__(root, None)
        self._index_lines = {
            pos: {line[: line.find(" ")]: line for line in self.raw(f"index.{name}").splitlines()}
            for pos, name in _INDEX_NAMES.items()
        }
        self._compounds = {
            pos: {remove_separators(word): word for word in lines if not word.isalpha()}
            for pos, lines in self._index_lines.items()
        }
        self._get_related, self._get_name = cache(_list_related), cache(self._format_name)

    def find_offsets(self, word: str, pos: str) -> list[int]:
        """Return the offsets of the word's synsets, the most frequent first."""
        lines = self._index_lines[pos]
        lemma = word if word in lines else remove_separators(word)
        if not (lemma := lemma if lemma in lines else self._compounds[pos].get(lemma, "")):
            return []
        fields = lines[lemma].split()
        return [int(offset) for offset in fields[-int(fields[2]) :]]

    def list_features(self, pos: str, offset: int) -> list[str]:
        """Return the names of a synset and of all that it is related to, the nearest first."""
        synsets = [self.synset_from_pos_and_offset(pos, offset)]
        for synset in synsets:
            if pos in "nv" or synset.pos() != "n":  # An adjective's features stop at a noun.
                synsets += [other for other in self._get_related(synset) if other not in synsets]
        return list(map(self._get_name, synsets))

    def open(self, file: str) -> io.TextIOWrapper:
        # NLTK's own seekable reader decodes in Python, a few characters at a time.
        with self.abspath(file).open() as stream:
            return io.TextIOWrapper(io.BytesIO(stream.read()), "utf-8", newline="")

    def map_wn(self, version: str = "wordnet") -> None:
        """Skip the mapping for other languages, which takes seconds."""

    def _format_name(self, synset: Any) -> str:
        """Name a synset as in the paper's Figure 1: its first word and that word's sense."""
        # Satellites are numbered among the other adjectives, as in WordNet's own browser.
        word, pos = synset.lemma_names()[0].lower(), synset.pos().replace("s", "a")
        sense = self.find_offsets(word, pos).index(synset.offset()) + 1
        # The letter distinguishes the verb `change#v1` from the noun `change#1`.
        return f"{word.replace('_', ' ')}#{pos.strip('n')}{sense}"


def _list_related(synset: Any) -> list[Any]:
    """Return hypernyms. Modifiers have none: follow *hugely* to *huge*, *large* and *size*."""
    if synset.pos() in "nv":
        related = synset.hypernyms() + synset.instance_hypernyms()
    else:
        related = [other.synset() for lemma in synset.lemmas() for other in lemma.pertainyms()]
        related += synset.attributes() + (synset.similar_tos() if synset.pos() == "s" else [])
    return sorted(set(related))  # NLTK's order changes from run to run.
