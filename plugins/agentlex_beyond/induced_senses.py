"""Senses, categories and meanings, learned together from bare lemmas.

Each token gets a sense s, and a probability for each category. Then, with n hearings of s:

    a(s|f) = g · share of p(f|s) + (1 − g) · share of Σ P(C) · p(f|C)        g = n / (n + 1)

which is the category-augmented model's alignment. A sense's meaning in context is

    assoc(s,f) · p(f|C) ^ (1 − g)
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from agentlex import Meanings, Rows, parameter
from agentlex.kernels import (
    Floats,
    Ids,
    Ints,
    KernelStrategy,
    Pairs,
    Table,
    cells_of,
    compute_max_sizes,
    features_of,
    get_features,
    inlined,
    kernel,
    pair_count,
    span,
    words_of,
)
from agentlex_beyond.contexts import add_neighbours, encode_neighbour
from agentlex_beyond.sense_inference import choose_category, choose_sense, predict_context
from agentlex_beyond.sense_memory import (
    State,
    compute_scale,
    create_state,
    get_neighbours,
    predict_feature,
    promote_sense,
    read_row,
    read_scene,
    rescale_member,
)
from agentlex_beyond.sparse_rows import LENGTH, add_values, reserve_cells

BOTH, ALIGNMENT, NONE = range(3)
# A frequent sense has a long row, so its category is rescaled only once the error is this large.
_MAX_SCALE_RATIO = 1.05


class _Scratch(NamedTuple):
    senses: Ints
    """The sense of each word of the utterance."""
    shares: Floats
    """By word and feature of the scene: p(f|s), then its share among the words."""
    category_shares: Floats
    posterior: Floats
    row: Floats
    expected_row: Floats


@kernel
def learn(pairs: Pairs, table: Table, state: State, params: Any, rng: Any) -> None:
    max_words, _, max_cells = compute_max_sizes(pairs)
    feature_count, counters = len(state.category_sums), state.counters[0]
    scratch = _Scratch(
        np.empty(max_words, np.int64),
        np.empty(max_cells),
        np.empty(max_cells),
        np.empty(params.open_categories),
        np.empty(feature_count),
        np.empty(feature_count),
    )
    for pair in range(pair_count(pairs)):
        height, width = len(words_of(pairs, pair)), len(features_of(pairs, pair))
        for i in range(height):
            _identify_sense(pairs, pair, i, table, state, scratch, params)
        _convert_to_shares(scratch.shares, height, width)
        for i in range(height):
            _categorize_token(pairs, pair, i, table, state, scratch, params)
        _convert_to_shares(scratch.category_shares, height, width)
        for i in range(height):
            _add_alignments(pairs, pair, i, table, state, scratch, params)

        # One known word in turn, whose categories were chosen when less was known.
        counters.time += 1
        if counters.known:
            word = state.known[counters.time % counters.known]
            for sense in range(state.sense_counts[word]):
                if state.senses[word, sense].hearings <= params.frequent:
                    row = read_row(table, state, word, sense, scratch.row)
                    add_neighbours(state.contexts, *_get_membership(state, word, sense), -1)
                    _move_sense(table, state, word, sense, row, row, scratch.posterior, params)


@inlined
def _get_membership(state: State, word: int, sense: int) -> tuple[Ids, int]:
    return get_neighbours(state, word, sense), state.senses[word, sense].category


@inlined
def _identify_sense(
    pairs: Pairs, pair: int, i: int, table: Table, state: State, scratch: _Scratch, params: Any
) -> None:
    """Choose the token's sense, or create one, and put p(f|s) into `scratch.shares`."""
    words, features, cells = (
        words_of(pairs, pair),
        features_of(pairs, pair),
        cells_of(pairs, pair, i),
    )
    word, counters = words[i], state.counters[0]
    scratch.senses[i] = sense = choose_sense(
        table, state, words, i, features, cells, scratch.row, params
    )
    if sense == state.sense_counts[word]:
        state.sense_counts[word] += 1
        if sense == 0:
            state.known[counters.known] = word
            counters.known += 1
    read_scene(table, state, word, sense, features, cells, scratch.row)
    scale = compute_scale(state.senses[word, sense].total, params)
    for j in range(len(features)):
        scratch.shares[i * len(features) + j] = (scratch.row[j] + params.smoothing) * scale


@inlined
def _convert_to_shares(claims: Floats, height: int, width: int) -> None:
    for j in range(width):
        total = 0.0
        for i in range(height):
            total += claims[i * width + j]
        for i in range(height):
            claims[i * width + j] /= total


@inlined
def _categorize_token(
    pairs: Pairs, pair: int, i: int, table: Table, state: State, scratch: _Scratch, params: Any
) -> None:
    """Count the hearing, and put Σ P(C) · p(f|C) into `scratch.category_shares`."""
    words, features, cells = (
        words_of(pairs, pair),
        features_of(pairs, pair),
        cells_of(pairs, pair, i),
    )
    word, sense, width = words[i], scratch.senses[i], len(features)
    record, claims = state.senses[word, sense], span(scratch.category_shares, i * width, width)
    add_neighbours(state.contexts, *_get_membership(state, word, sense), -1)
    for side in range(2):
        code = encode_neighbour(state.contexts, words, i + 2 * side - 1)
        state.neighbours[word, sense, record.hearings % params.frequent, side] = code
    record.hearings += 1

    if record.category == params.open_categories:
        add_neighbours(state.contexts, *_get_membership(state, word, sense), 1)
    else:
        # The category is chosen for the meaning that the sense would have without categories.
        row = read_row(table, state, word, sense, scratch.row)
        expected_row = read_row(table, state, word, sense, scratch.expected_row)
        for j in range(width):
            expected_row[cells[j] - table.starts[word]] += scratch.shares[i * width + j]
        _move_sense(table, state, word, sense, row, expected_row, scratch.posterior, params)
    for j in range(width):
        if record.category == params.open_categories:
            claims[j] = predict_feature(state, features[j], record.category, params)
            continue
        claims[j] = 0.0
        for category in range(params.open_categories):
            p = predict_feature(state, features[j], category, params)
            claims[j] += scratch.posterior[category] * p


@kernel
def _move_sense(
    table: Table,
    state: State,
    word: int,
    sense: int,
    row: Floats,
    expected_row: Floats,
    posterior: Floats,
    params: Any,
) -> None:
    """Move a sense, whose neighbours are already subtracted, to the category that fits it best."""
    record, features = state.senses[word, sense], get_features(table, word)
    neighbours, scale = get_neighbours(state, word, sense), record.pooled_scale
    rescale_member(state, record, features, row, 0.0, params)
    record.category = params.open_categories
    if record.hearings <= params.frequent:
        record.category = choose_category(
            state, neighbours, features, expected_row, params, posterior
        )
    rescale_member(state, record, features, row, scale, params)
    add_neighbours(state.contexts, neighbours, record.category, 1)


@inlined
def _add_alignments(
    pairs: Pairs, pair: int, i: int, table: Table, state: State, scratch: _Scratch, params: Any
) -> None:
    word, sense, features = words_of(pairs, pair)[i], scratch.senses[i], features_of(pairs, pair)
    cells, pool_row = cells_of(pairs, pair, i), state.pool.rows[word, sense]
    if sense and not reserve_cells(state.pool, pool_row, pool_row[LENGTH] + len(features)):
        features = span(features, 0, 0)  # The pool is full, so this sense learns nothing more.
    read_scene(table, state, word, sense, features, cells, scratch.row)
    alignments = span(scratch.shares, i * len(features), len(features))
    record, first = state.senses[word, sense], i * len(features)
    g = 1.0 if params.category_use == NONE else record.hearings / (record.hearings + 1)
    for j in range(len(features)):
        a = alignments[j] = g * alignments[j] + (1 - g) * scratch.category_shares[first + j]
        record.total += a
        record.square += a * (2 * scratch.row[j] + a)
        state.category_sums[features[j], record.category] += a * record.pooled_scale
        if sense == 0:
            table.evidence[cells[j]] += a
    if sense:
        add_values(state.pool, pool_row, features, alignments)

    scale = compute_scale(record.total, params)
    if record.hearings <= params.frequent or record.pooled_scale > scale * _MAX_SCALE_RATIO:
        row = read_row(table, state, word, sense, scratch.row)
        rescale_member(state, record, get_features(table, word), row, scale, params)
    if record.hearings > state.senses[word, 0].hearings:
        promote_sense(table, state, word, sense, scratch.row)
    table.scale[word] = compute_scale(state.senses[word, 0].total, params)
    table.floor[word] = params.smoothing * table.scale[word]


@kernel
def _retrieve_meanings(
    offsets: Ints, words: Ids, positions: Ints, table: Table, state: State, params: Any
) -> tuple[Ids, Floats]:
    """For each token, the mean of its word's senses, weighted by hearings · p(neighbours | s)."""
    size = 0
    for token in range(len(positions)):
        size += table.lengths[words[offsets[token] + positions[token]]]
    all_features, all_weights = np.empty(size, np.uint32), np.zeros(size)
    buffer, start = np.empty(len(state.category_sums)), 0
    for token in range(len(positions)):
        utterance = span(words, offsets[token], offsets[token + 1] - offsets[token])
        word, normalizer = utterance[positions[token]], 0.0
        features = get_features(table, word)
        weights = span(all_weights, start, len(features))
        for sense in range(state.sense_counts[word]):
            record, row = state.senses[word, sense], read_row(table, state, word, sense, buffer)
            is_guided = params.category_use == BOTH and record.hearings <= params.frequent
            total = 0.0
            for k in range(len(row)):
                if is_guided and row[k]:
                    p = predict_feature(state, features[k], record.category, params)
                    row[k] *= p ** (1 / (record.hearings + 1))
                total += row[k]
            fit = predict_context(state, word, sense, utterance, positions[token], params)
            normalizer += record.hearings * fit
            for k in range(len(row) if total else 0):
                weights[k] += record.hearings * fit / total * row[k]
        for k in range(len(features)):
            all_features[start + k], weights[k] = features[k], weights[k] / normalizer
        start += len(features)
    return all_features, all_weights


class InducedSenses(KernelStrategy):
    """Category-augmented learning without tags, in which a word may have several senses.

    A token gets the sense that fits its neighbours and the scene, or a new one. A sense joins the
    category whose members have similar neighbours and meanings. Out of context, a word's meaning
    is that of its most frequent sense.
    """

    name = "induced-senses"
    learn = learn
    changes_unheard_words = False

    senses: int = parameter(4, "The most senses of one word", low=1, high=20)
    open_categories: int = parameter(
        16, "Categories for senses that are not frequent", low=1, high=100
    )
    frequent: int = parameter(20, "Hearings after which a sense is frequent", low=1, high=1000)
    category_use: Literal["both", "alignment", "none"] = parameter(
        "both", "Whether categories guide alignment and retrieval, alignment alone, or neither"
    )
    meaning_weight: float = parameter(
        8.0, "The weight of a sense's meaning in choosing its category", low=0, high=100
    )
    context_smoothing: float = parameter(
        10.0,
        "The pseudo-count of hearings in each category",
        low=1e-3,
        high=1e6,
        log=True,
        fit=False,
    )
    new_sense: float = parameter(
        0.05, "The prior odds that a token has a new sense", low=1e-6, high=100, log=True
    )
    scene_weight: float = parameter(
        30.0, "The weight of the scene in choosing a sense", low=0, high=1000, fit=False
    )
    min_coverage: float = parameter(
        0.435,
        "The share of the usual coverage under which a scene counts against a sense",
        low=0,
        high=1,
    )
    smoothing: float = parameter(
        1e-5, "λ, the evidence that every feature has to begin with", low=1e-12, high=100, log=True
    )
    feature_bound: float = parameter(
        8500.0, "β, the expected number of features", low=1, high=1e9, log=True
    )

    def start(self) -> None:
        self.dimensions = self.feature_bound
        super().start()
        self.table.floor[:] = 1 / self.feature_bound

    def initial_state(self) -> State:
        sizes = len(self.vocabulary.words), len(self.vocabulary.features)
        return create_state(*sizes, self.senses, self.open_categories + 1, self.frequent)

    def meanings_in_context(self, utterances: Rows, positions: Ints) -> Meanings:
        """Return the meaning of the word at `positions[i]` of each of `utterances`."""
        words = utterances.values[utterances.offsets[:-1] + positions].astype(np.int64)
        cells = _retrieve_meanings(*utterances, positions, self.table, self.state, self.params)
        return Meanings.from_rows(words, self.table.lengths[words], *cells)

    def meaning_in_context(self, words: tuple[str, ...], position: int) -> dict[str, float]:
        """Return the meaning of `words[position]` beside its neighbours. Nothing is learned."""
        codes = self.vocabulary.word_codes
        if words[position] not in codes:
            return {}
        known = [word for word in dict.fromkeys(words) if word in codes]
        utterances = Rows.from_lists([[codes[word] for word in known]])
        meanings = self.meanings_in_context(utterances, np.array([known.index(words[position])]))
        _, features, weights = meanings.listed()
        return dict(zip(self.vocabulary.features[features], weights.tolist(), strict=True))

    def categories(self) -> list[list[str]]:
        """Return each category's members, most frequent first. The last has the frequent senses.

        A word is listed once for each of its senses.
        """
        words, senses = np.nonzero(self.state.senses["hearings"])
        records = self.state.senses[words, senses]
        order = np.argsort(-records["hearings"], kind="stable")
        names, codes = self.vocabulary.words[words[order]], records["category"][order]
        return [names[codes == code].tolist() for code in range(self.open_categories + 1)]
