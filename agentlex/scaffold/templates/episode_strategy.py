"""The strategy my-name, which learns words from episodes of actions and speech."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import agentlex
from agentlex.episodes import Episode, EpisodeStrategy, Frame, Interpretation, Question


class MyName(EpisodeStrategy):
    """Links each word to the fillers of the action that it was said at, and of its intentions."""

    # Scenarios use this name, and `agentlex list` shows the docstring above.
    name = "my-name"

    # Declared once. It is then self.levels, and scenarios can set, sweep or fit it.
    levels: int = agentlex.parameter(2, "Frames to consider, from the action up", low=1, high=20)

    def start(self) -> None:
        # Each learner's own memory. For random numbers, use self.rng, a NumPy generator.
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.filler_counts: Counter[str] = Counter()
        self.frames: dict[Frame, None] = {}

    def observe(self, episode: Episode) -> None:  # type: ignore[override]
        # A frame is an action with its objects. The parser finds the intentions above each action.
        intentions = self.recognize(episode)
        for utterance in episode.utterances:
            for frame in intentions.path(utterance.at)[-self.levels :]:
                self.frames[frame] = None
                self.filler_counts.update(frame.fillers)
                for word in utterance.words:
                    self.counts[word].update(frame.fillers)

    def meaning(self, word: str) -> dict[str, float]:
        # A weight for each filler that there is evidence for. Asking must change nothing.
        counts = self.counts.get(word, Counter())
        return {
            filler: count / (self.filler_counts[filler] + 1) for filler, count in counts.items()
        }

    def interpret(self, questions: Sequence[Question]) -> list[Interpretation]:
        return [self.interpret_words(question.words) for question in questions]

    def interpret_words(self, words: Sequence[str]) -> Interpretation:
        # The frame that the sentence means, and for each word a filler of it, or None.
        meanings = [self.meaning(word) for word in words]

        def compute_fit(frame: Frame) -> float:
            weights = (meaning.get(filler, 0) for meaning in meanings for filler in frame.fillers)
            return sum(weights) / len(frame.fillers)

        # Tied frames and fillers share the credit, so that their order decides nothing.
        frames = select_best({frame: compute_fit(frame) for frame in self.frames})
        shares: list[Counter[str | None]] = [Counter() for _ in words]
        for meaning, share in zip(meanings, shares, strict=True):
            for fillers in [frame.fillers for frame in frames] or [()]:
                best = select_best({f: meaning[f] for f in fillers if f in meaning}) or [None]
                share.update(dict.fromkeys(best, 1 / len(best) / max(len(frames), 1)))
        likeliest = tuple(share.most_common(1)[0][0] for share in shares)
        return Interpretation(frames[0] if frames else None, likeliest).with_ties(frames, shares)


def select_best(scores: dict[Any, float]) -> list[Any]:
    highest = max(scores.values(), default=0.0)
    return sorted(key for key, score in scores.items() if math.isclose(score, highest))
