"""A user's lexicon as the source of meanings."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from agentlex.errors import InputError
from agentlex.transcripts.words import Word
lazy from agentlex.environments.corpus.lexicon_files import read_lexicon

_MIN_OVERLAP = 0.2


class UserLexicon:
    """Maps a lemma and its category to each feature's weight, ignoring case."""

    def __init__(self, path: Path, encoding: str | None, notes: list[str]) -> None:
        self.path = path
        self._entries: dict[tuple[str, str], dict[str, float]] = {}
        for (lemma, category), meaning in read_lexicon(path, encoding, notes).items():
            self._entries.setdefault((lemma.lower(), category.upper()), {}).update(meaning)
        entry_counts = Counter(lemma for lemma, _ in self._entries)
        # The category of an untagged word form, where the lexicon leaves no choice.
        self.categories = {
            lemma: category
            for lemma, category in self._entries
            if category and entry_counts[lemma] == 1
        }
        self.is_weighted = any(set(meaning.values()) - {1.0} for meaning in self._entries.values())

    def __call__(self, lemma: str, category: str) -> dict[str, float]:
        return self._entries.get((lemma, category.upper())) or self._entries.get((lemma, ""), {})

    def check_overlap(self, words: Sequence[Word]) -> None:
        """Refuse a lexicon for another language or notation. A short, matching one is accepted."""
        match_count = sum(bool(word.features) for word in words)
        if match_count < _MIN_OVERLAP * min(len(words), len(self._entries)):
            unknown = [f"{word.lemma}:{word.category}" for word in words if not word.features]
            lemmas = {word.lemma for word in words if word.features}
            unused = [":".join(filter(None, key)) for key in self._entries if key[0] not in lemmas]
            raise InputError(
                f"The transcripts and {self.path} hardly overlap: {match_count:,} of their "
                f"{len(words):,} words have an entry. The transcripts have {unknown[:4]}; "
                f"the lexicon has {unused[:4]}. --words-only lists the lemmas and categories "
                "to use."
            )
