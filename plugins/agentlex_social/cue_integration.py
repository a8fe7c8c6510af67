"""A learner that infers each referent from cues, the last topic and names, which teach each other.

    context(o) = Σ trust of each cue on o + Σ trust of each cue new on o + trust · P(last topic o)
    naming(o)  = trust · Σ_w P(w is a name of o)
    P(o)       = softmax(context + naming)

Words are counted with the referent that the context alone suggests, so that a wrong name cannot
confirm itself. Each side's trust then takes a gradient step towards predicting P by itself.
"""

from typing import Any, NamedTuple

import numpy as np

from agentlex import parameter
from agentlex.kernels import (
    MAX_CUES,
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
from agentlex_social.base import ReferentLearner, copy_counts, count_words, normalize_scores

# Indices in `trust`. A cue's own index is its code.
_ONSET, _TOPIC, _NAMING = MAX_CUES, 2 * MAX_CUES, 2 * MAX_CUES + 1
# An object's base rate as the referent starts at one half, with the weight of five utterances.
_PRIOR_UTTERANCES = 5
_MAX_LOG_ODDS = 200.0


class State(NamedTuple):
    trust: Floats
    time: Ints
    """The number of utterances with something in view."""
    frequency: Floats
    named: Ints
    """For each word, the object that it most probably named when last heard."""
    name_probability: Floats
    name_count: Floats
    """For each object, the sum of `name_probability` over the words that have it as `named`."""
    referent_count: Floats
    last_seen: Ints
    last_cues: Ints
    last_probability: Floats


@inlined
def _get_context(pairs: Pairs, pair: int, index: int, state: State) -> tuple[int, int, float]:
    """The cues on a feature, those of them that are new, and the chance that it was the topic."""
    feature, cues = features_of(pairs, pair)[index], cues_of(pairs, pair, index)
    if state.last_seen[feature] != state.time[0]:
        return cues, cues, 0.0
    return cues, cues & ~state.last_cues[feature], state.last_probability[feature]


@inlined
def _compute_name_odds(word: int, feature: int, count: float, state: State, params: Any) -> float:
    """The odds that `word` names `feature`, against being said whatever the referent is."""
    frequency, rate = state.frequency[word], params.name_reliability
    base_rate = (state.referent_count[feature] + _PRIOR_UTTERANCES / 2) / (
        state.time[0] + _PRIOR_UTTERANCES
    )
    if count <= base_rate * frequency or rate <= base_rate:
        return 0.0
    log_ratio = count * np.log(rate / base_rate) + (frequency - count) * np.log(
        (1 - rate) / (1 - base_rate)
    )
    # Mutual exclusivity: an object that has names is less likely to get another.
    other_names = (
        state.name_count[feature] - (state.named[word] == feature) * state.name_probability[word]
    )
    return params.name_prior / (1 + other_names) * np.exp(min(log_ratio, _MAX_LOG_ODDS))


@kernel
def _score_features(
    pairs: Pairs,
    pair: int,
    cells: Floats,
    state: State,
    params: Any,
    context: Floats,
    names: Floats,
) -> None:
    """Fill `context` and `names`, and turn the counts in `cells` into P(word names feature)."""
    words, features, trust = words_of(pairs, pair), features_of(pairs, pair), state.trust
    for index in range(len(features)):
        cues, onsets, topic = _get_context(pairs, pair, index, state)
        context[index], names[index], code = trust[_TOPIC] * topic, 0.0, 0
        while cues >> code:
            context[index] += (cues >> code & 1) * trust[code] + (onsets >> code & 1) * trust[
                _ONSET + code
            ]
            code += 1
    for position in range(len(words)):
        row, total = span(cells, position * len(features), len(features)), 1.0
        for index in range(len(features)):
            row[index] = _compute_name_odds(
                words[position], features[index], row[index], state, params
            )
            total += row[index]
        for index in range(len(features)):
            row[index] /= total
            names[index] += row[index]


@inlined
def _compute_posterior(context: Floats, names: Floats, state: State, posterior: Floats) -> None:
    for index in range(len(posterior)):
        posterior[index] = context[index] + state.trust[_NAMING] * names[index]
    normalize_scores(posterior, 1.0, posterior)


@kernel
def infer(pairs: Pairs, counts: Floats, state: State, params: Any) -> Floats:
    width = len(features_of(pairs, 0))
    context, names = np.empty(width, np.float64), np.empty(width, np.float64)
    _score_features(pairs, np.int64(0), counts, state, params, context, names)
    _compute_posterior(context, names, state, context)
    return context


@inlined
def _update_context_trust(pairs: Pairs, pair: int, index: int, step: float, state: State) -> None:
    (cues, onsets, topic), code = _get_context(pairs, pair, index, state), 0
    state.trust[_TOPIC] += step * topic
    while cues >> code:
        state.trust[code] += step * (cues >> code & 1)
        state.trust[_ONSET + code] += step * (onsets >> code & 1)
        code += 1


@inlined
def _update_names(pairs: Pairs, pair: int, cells: Floats, state: State) -> None:
    words, features = words_of(pairs, pair), features_of(pairs, pair)
    for position in range(len(words)):
        word, row, best = words[position], span(cells, position * len(features), len(features)), 0
        for index in range(len(row)):
            if row[index] > row[best]:
                best = index
        state.name_count[state.named[word]] -= state.name_probability[word]
        state.named[word], state.name_probability[word] = features[best], row[best]
        state.name_count[features[best]] += row[best]


@kernel
def learn(pairs: Pairs, table: Table, state: State, params: Any, rng: Any) -> None:
    _, max_features, max_cells = compute_max_sizes(pairs)
    scratch = np.empty(4 * max_features + max_cells, np.float64)
    for pair in range(pair_count(pairs)):
        features = features_of(pairs, pair)
        width = len(features)
        if not width:
            continue
        context, names = span(scratch, 0, width), span(scratch, width, width)
        posterior, shares = span(scratch, 2 * width, width), span(scratch, 3 * width, width)
        cells = span(scratch, 4 * width, max_cells)
        copy_counts(pairs, pair, table, cells)
        _score_features(pairs, pair, cells, state, params, context, names)
        _compute_posterior(context, names, state, posterior)
        _update_names(pairs, pair, cells, state)

        normalize_scores(context, 1.0, shares)
        for index in range(width):
            step = params.rate * (posterior[index] - shares[index])
            _update_context_trust(pairs, pair, index, step, state)
        normalize_scores(names, state.trust[_NAMING], shares)
        for index in range(width):
            state.trust[_NAMING] += params.rate * (posterior[index] - shares[index]) * names[index]

        normalize_scores(context, params.sharpness, shares)
        count_words(pairs, pair, shares, table, state.frequency)
        state.time[0] += 1
        for index in range(width):
            feature = features[index]
            state.referent_count[feature] += shares[index]
            state.last_seen[feature], state.last_cues[feature] = (
                state.time[0],
                cues_of(pairs, pair, index),
            )
            state.last_probability[feature] = posterior[index]


class CueIntegration(ReferentLearner):
    """Infers each referent from cues, the last topic and names, and learns how far to trust each.

    It has no gold referents: cues teach it names, and names teach it which cues to trust. Every cue
    starts with the same trust. This model is agentlex's own.
    """

    name = "cue-integration"
    learn = learn
    infer = infer
    changes_unheard_words = False

    rate: float = parameter(0.02, "The step size of learning the trust", low=0, high=1)
    cue_trust: float = parameter(0.5, "The initial log odds for a cue on an object", low=0, high=10)
    onset_trust: float = parameter(
        1.5, "The same, added where the cue is new on it", low=0, high=10, fit=False
    )
    topic_trust: float = parameter(0.3, "The initial log odds for the last topic", low=0, high=10)
    name_trust: float = parameter(
        6.0, "The initial log odds for a named object", low=0, high=20, fit=False
    )
    name_prior: float = parameter(
        0.002, "The prior odds that a word names an object", low=1e-6, high=1, log=True, fit=False
    )
    name_reliability: float = parameter(
        0.7,
        "How often the context points to the object that a name refers to",
        low=0.5,
        high=0.99,
        fit=False,
    )
    sharpness: float = parameter(
        3.0, "The power of the context's probabilities when words are counted", low=0, high=10
    )

    def initial_state(self) -> State:
        trust = np.repeat(
            [self.cue_trust, self.onset_trust, self.topic_trust, self.name_trust],
            [MAX_CUES, MAX_CUES, 1, 1],
        )
        words, features = len(self.vocabulary.words), len(self.vocabulary.features)
        return State(
            trust=trust.astype(float),
            time=np.zeros(1, np.int64),
            frequency=np.zeros(words),
            named=np.zeros(words, np.int64),
            name_probability=np.zeros(words),
            name_count=np.zeros(features),
            referent_count=np.zeros(features),
            last_seen=np.full(features, -1),
            last_cues=np.zeros(features, np.int64),
            last_probability=np.zeros(features),
        )

    def get_trust(self) -> dict[str, float]:
        """Return the present log odds for each cue, its onset, the last topic and a name."""
        indices = {"topic": _TOPIC, "name": _NAMING}
        for cue, code in self.vocabulary.cue_codes.items():
            indices |= {f"cue.{cue}": code, f"onset.{cue}": _ONSET + code}
        return {key: float(self.state.trust[index]) for key, index in indices.items()}
