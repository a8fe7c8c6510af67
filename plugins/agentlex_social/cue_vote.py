"""The control for learners that follow cues: fixed votes, and no learning of how to weigh them."""

from typing import Any, NamedTuple

import numpy as np

from agentlex import ParameterError, parameter
from agentlex.kernels import (
    Floats,
    Ints,
    Pairs,
    Table,
    compute_max_sizes,
    cues_of,
    features_of,
    inlined,
    kernel,
    pair_count,
    span,
    words_of,
)
from agentlex_social.base import ReferentLearner, copy_counts, count_words

_TIE_RATIO = 1 - 1e-9


class State(NamedTuple):
    frequency: Floats
    last_picked: Ints
    """For each feature, the time at which it last had the most votes."""
    time: Ints


@inlined
def _count_votes(
    pairs: Pairs, pair: int, counts: Floats, state: State, params: Any, votes: Floats
) -> None:
    words, features = words_of(pairs, pair), features_of(pairs, pair)
    for index in range(len(features)):
        cues, cue_count, word_vote = cues_of(pairs, pair, index) & params.cue_mask, 0, 0.0
        while cues:
            cues, cue_count = cues & (cues - 1), cue_count + 1
        for position in range(len(words) if params.lexicon else 0):
            share = counts[position * len(features) + index] / (
                state.frequency[words[position]] + 1
            )
            word_vote = max(word_vote, share)
        is_topic = state.last_picked[features[index]] == state.time[0]
        votes[index] = cue_count + params.topic * is_topic + params.lexicon * word_vote


@kernel
def infer(pairs: Pairs, counts: Floats, state: State, params: Any) -> Floats:
    votes = np.empty(len(features_of(pairs, 0)), np.float64)
    _count_votes(pairs, 0, counts, state, params, votes)
    return votes


@kernel
def learn(pairs: Pairs, table: Table, state: State, params: Any, rng: Any) -> None:
    _, max_features, max_cells = compute_max_sizes(pairs)
    votes = np.empty(max_features + max_cells, np.float64)
    counts = span(votes, max_features, max_cells)
    for pair in range(pair_count(pairs)):
        features, best, tied_count = features_of(pairs, pair), 0.0, 0
        if not len(features):
            continue
        copy_counts(pairs, pair, table, counts)
        _count_votes(pairs, pair, counts, state, params, votes)
        state.time[0] += 1
        for index in range(len(features)):
            best = max(best, votes[index])
        for index in range(len(features)):
            if votes[index] >= best * _TIE_RATIO:
                state.last_picked[features[index]] = state.time[0]
                tied_count += 1
        for index in range(len(features)):
            votes[index] = (state.last_picked[features[index]] == state.time[0]) / tied_count
        count_words(pairs, pair, votes, table, state.frequency)


class CueVote(ReferentLearner):
    """Takes the object with the most cues as the referent, and counts each word with it.

    Its last pick and its lexicon may have votes too. Tied objects share the count.
    """

    name = "cue-vote"
    learn = learn
    infer = infer
    changes_unheard_words = False

    cues: list[str] | None = parameter(None, "The cues that have a vote each; by default, all")
    topic: float = parameter(0.0, "The votes for the object that was picked last", low=0, high=10)
    lexicon: float = parameter(
        0.0,
        "The votes for an object, times the greatest share that a word gives it",
        low=0,
        high=10,
    )

    def kernel_parameters(self) -> dict[str, float]:
        codes = self.vocabulary.cue_codes
        for cue in self.cues or ():
            if codes and cue not in codes:
                raise ParameterError(
                    "cues", f"the input has no {cue!r}. It has {', '.join(codes)}."
                )
        mask = sum(
            1 << code for cue, code in codes.items() if self.cues is None or cue in self.cues
        )
        return super().kernel_parameters() | {"cue_mask": mask}

    def initial_state(self) -> State:
        words, features = self.vocabulary.words, self.vocabulary.features
        return State(np.zeros(len(words)), np.full(len(features), -1), np.zeros(1, np.int64))
