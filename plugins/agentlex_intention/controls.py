"""Controls for studies of episodes: what a constant, spelling or a plain classifier can score."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import count, zip_longest

import numpy as np

from agentlex import Rows, parameter
from agentlex.episodes import Episode, EpisodeStrategy, Frame, Interpretation, Question, Utterance
from agentlex_intention.batch import check_table_size
from agentlex_intention.lattice import IntentionLattice
lazy from agentlex_intention import regression

_INTERCEPT = None


class CommonestFrame(EpisodeStrategy):
    """Control: takes every sentence for the commonest frame, and every word for its action.

    It counts utterances' frames where they are revealed, and otherwise their visible actions.
    """

    name = "commonest-frame"

    def start(self) -> None:
        self._counts: Counter[Frame] = Counter()

    def observe(self, episode: Episode) -> None:  # type: ignore[override]
        self._counts.update(u.frame or episode.actions[u.at] for u in episode.utterances)

    def meaning(self, word: str) -> Mapping[str, float]:
        return {frame.action: 1.0 for frame, _ in self._counts.most_common(1)}

    def interpret(self, questions: Sequence[Question]) -> list[Interpretation]:
        frame = max(self._counts, key=self._counts.__getitem__, default=None)
        action = frame.action if frame else None
        return [Interpretation(frame, (action,) * len(each.words)) for each in questions]


class SpellingMatch(EpisodeStrategy):
    """Control: a word means the filler of the same spelling, or else the commonest one whose
    name begins or ends with it. It never learns from speech, and names no frame."""

    name = "spelling-match"

    def start(self) -> None:
        self._counts: Counter[str] = Counter()

    def observe(self, episode: Episode) -> None:  # type: ignore[override]
        frames = episode.tree.frames if episode.tree else episode.actions
        self._counts.update(name for f in frames if not f.is_helper for name in f.fillers)

    def meaning(self, word: str) -> Mapping[str, float]:
        filler = self._match_filler(word)
        return {filler: 1.0} if filler else {}

    def interpret(self, questions: Sequence[Question]) -> list[Interpretation]:
        fillers = {w: self._match_filler(w) for w in {w for q in questions for w in q.words}}
        return [Interpretation(None, tuple(map(fillers.get, each.words))) for each in questions]

    def _match_filler(self, word: str) -> str | None:
        word = word.lower()
        matches = (
            (lower == word, frequency, name)
            for name, frequency in self._counts.items()
            if (lower := name.lower()).startswith(word) or lower.endswith(word)
        )
        return max(matches, default=(False, 0, None))[2]


class RoleClassifier(IntentionLattice):
    """Control: a logistic regression for the action and for each object of a sentence's frame,
    on its words, the earlier words and the earlier actions.

    Its labels are the revealed frames, or else those that `intention-lattice` finds likeliest.
    That model's table also aligns words with the fillers of the predicted frame.
    """

    name = "role-classifier"

    penalty: float = parameter(1.0, "The L2 penalty, as alpha in scikit-learn", low=1e-6)
    context: float = parameter(
        1.0, "The Euclidean norm of the earlier words' features. Any other feature is 1", low=0
    )

    def interpret(self, questions: Sequence[Question]) -> list[Interpretation]:
        frames = self._predict_frames(questions) if self._sentences else [None] * len(questions)
        return self.fit().table.align([question.words for question in questions], frames)

    def _predict_frames(self, questions: Sequence[Question]) -> list[Frame | None]:
        examples = (
            Question(u.words, actions[: u.at], utterances[:index])
            for actions, utterances, _ in self.episodes
            for index, u in enumerate(utterances)
        )
        codes: dict[Hashable, int] = defaultdict(count().__next__)
        training = self._encode_features(examples, codes)
        feature_count = len(codes)
        test = self._encode_features(questions, codes)
        predictions = []
        # The label "" stands for a role that a frame lacks.
        for fillers in zip_longest(*(f.fillers for f in self._list_labels()), fillvalue=""):
            names, labels = np.unique(fillers, return_inverse=True)
            row_count = max(len(labels), len(codes))
            check_table_size(row_count, len(names), "fillers", "examples or features")
            weights = regression.fit_regression(training, feature_count, labels, self.penalty)
            # A feature that only the questions have has no weight.
            weights = np.pad(weights, ((0, len(codes) - feature_count), (0, 0)))
            logits = regression.compute_logits(test, weights)
            predictions.append(names[logits.argmax(axis=1)].tolist())
        rows = zip(*predictions, strict=True)
        return [Frame(action, tuple(filter(None, objects))) for action, *objects in rows]

    def _list_labels(self) -> list[Frame]:
        return [
            frames[self._score_frames(words, frames).argmax() if len(frames) > 1 else 0]
            for words, frames in zip(self._sentences, map(list, self._candidates), strict=True)
        ]

    def _encode_features(
        self, questions: Iterable[Question], codes: Mapping[Hashable, int]
    ) -> regression.Design:
        own, added, sizes, is_first = [], [], [], []
        history: tuple[Utterance, ...] = ()
        context: set[str] = set()
        for words, actions, earlier in questions:
            done = [action for action in actions if action.objects]
            last = [("last", action) for action in actions[-1:]]
            own.append(dict.fromkeys([_INTERCEPT, *words, *last, *done]))
            is_first.append(earlier[: len(history)] != history)
            if is_first[-1]:
                history, context = (), set()
            heard = [word for each in earlier[len(history) :] for word in each.words]
            added.append([("earlier", w) for w in dict.fromkeys(heard) if w not in context])
            context.update(heard)
            sizes.append(max(len(context), 1))
            history = earlier
        # Normalized, as a training episode may have more speakers than a test episode.
        values = (self.context / np.sqrt(sizes)).astype(np.float32)
        rows = Rows.from_names(own, codes), Rows.from_names(added, codes)
        return regression.Design(*rows, values, np.array(is_first, bool))
