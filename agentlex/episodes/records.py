"""Records of episodes: actions, utterances, their gold labels, and learners' answers."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import regex

from agentlex.episodes.frames import Frame, Tree

Reveal = Literal["nothing", "trees", "levels"]
type FillerShares = Mapping[str | None, float]

# Unlike re's, regex's \w has combining marks and joiners, which many scripts need inside words.
_WORD = regex.compile(r"[\p{L}\p{N}_][\w\p{N}]*(?:'[\w\p{N}]+)*")
# Maps ASCII to lower case, and all but word characters to a space: several times as fast.
_ASCII_TABLE = bytes(c if _WORD.match(chr(c)) else ord(" ") for c in range(256)).lower()


def tokenize(text: str) -> tuple[str, ...]:
    """Return a sentence's words in lower case, without punctuation."""
    if text.isascii() and "'" not in text:
        return tuple(text.encode().translate(_ASCII_TABLE).decode().split())
    return tuple(_WORD.findall(unicodedata.normalize("NFC", text).lower().replace("’", "'")))


class Token(NamedTuple):
    """A noun or verb: its position among the utterance's words, and its gold filler."""

    position: int
    filler: str


class Utterance(NamedTuple):
    """Words, aligned with the action whose index is `at`.

    The rest is truth: the `frame` that the speaker meant, and the tokens to be scored.
    """

    words: tuple[str, ...]
    at: int
    frame: Frame | None = None
    nouns: tuple[Token, ...] = ()
    verbs: tuple[Token, ...] = ()


class Episode(NamedTuple):
    """Visible actions, and utterances in the order spoken. The gold `tree` is truth."""

    actions: tuple[Frame, ...]
    utterances: tuple[Utterance, ...]
    tree: Tree | None = None

    def hide_truth(self, reveal: Reveal = "nothing") -> Episode:
        """Return the episode without the truth that `reveal` does not name."""
        # `Utterance(...)` would run a Python function for each, which doubles the cost.
        utterances = [
            tuple.__new__(Utterance, (words, at, frame if reveal == "levels" else None, (), ()))
            for words, at, frame, _, _ in self.utterances
        ]
        return Episode(self.actions, tuple(utterances), None if reveal == "nothing" else self.tree)

    def group_actions(self) -> list[tuple[Frame, ...]]:
        """For each utterance, return the distinct actions from its own up to the next one's."""
        starts = sorted({utterance.at for utterance in self.utterances})
        groups = {a: tuple(dict.fromkeys(self.actions[a:b])) for a, b in pairwise([*starts, None])}
        return [groups[utterance.at] for utterance in self.utterances]


class Question(NamedTuple):
    """A sentence to understand, with the actions and the utterances that came before it."""

    words: tuple[str, ...]
    actions: tuple[Frame, ...] = ()
    earlier: tuple[Utterance, ...] = ()


class SpanQuestion(NamedTuple):
    """A sentence, and all the actions of its episode. It describes some span of them."""

    words: tuple[str, ...]
    actions: tuple[Frame, ...]


class _InterpretationFields(NamedTuple):
    frame: Frame | None
    fillers: tuple[str | None, ...]


class Interpretation(_InterpretationFields):
    """The `frame` that a sentence is taken to mean, and its words' `fillers`: None for NULL.

    After `with_ties`, these two are one of several equally likely answers, which share the credit.
    """

    _tied_frames: Sequence[Frame] = ()
    _filler_shares: Sequence[FillerShares] = ()

    def with_ties(self, frames: Sequence[Frame], shares: Sequence[FillerShares]) -> Interpretation:
        """Return a copy with equally likely `frames`, and each word's `shares`, which sum to 1."""
        if len(shares) != len(self.fillers) or not all(
            math.isclose(sum(word.values()), 1) and min(word.values()) >= 0 for word in shares
        ):
            raise ValueError("shares must have a distribution for each word, with a sum of 1.")
        tied = Interpretation(*self)
        tied._tied_frames, tied._filler_shares = tuple(dict.fromkeys(frames)), tuple(shares)
        return tied

    @property
    def tied_frames(self) -> Sequence[Frame]:
        """The equally likely frames: `frame` alone if there is no tie."""
        return self._tied_frames or ((self.frame,) if self.frame else ())

    def get_filler_shares(self, position: int) -> FillerShares:
        """Return the share of the word at `position` that each filler has."""
        return self._filler_shares[position] if self._filler_shares else {self.fillers[position]: 1}
