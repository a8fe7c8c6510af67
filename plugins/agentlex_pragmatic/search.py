"""Hill climbing on the posterior of a lexicon, one word at a time.

A link changes the scenes of its own object alone, but for Z, which all scenes share. So the ratios
are held at an anchor Z₀, and extrapolated linearly in ln Z. They are convex in ln Z, which makes
that a lower bound that is exact at Z₀: a move that raises the bound raises the posterior.
"""

import math
from typing import NamedTuple

import numpy as np

from agentlex.kernels import Floats, Ints, Mask, inlined, kernel, span
from agentlex_pragmatic.corpus import NO_OBJECT, Corpus
from agentlex_pragmatic.likelihood import (
    Lexicon,
    Workspace,
    compute_scene_ratio,
    count_bits,
    create_workspace,
)

_MIN_IMPROVEMENT = 1e-7
_MAX_SWEEPS = 30
# Only full sweeps visit a word whose links are this probable among their neighbours.
_SETTLED_PROBABILITY = 0.8
# The search ends once a full sweep moves at most this share of the words: none, under 200 words.
_MAX_FINAL_MOVE_SHARE = 0.005
_MAX_ANCHOR_DRIFT = 0.05
# With more scenes than this, estimates use each object's cached cost of a further name.
_MAX_UNCACHED_SCENES = 128
_CLEARED_OBJECTS = 3
ANCHOR, LOG_RATIO, REFERENTIAL, LEXICON_WORDS, LEXICON_TOKENS, LINK_COSTS = range(6)


class Settings(NamedTuple):
    link_costs: Floats
    """α, for each word."""
    gamma: float
    kappa: float
    word_count: float


class Search(NamedTuple):
    corpus: Corpus
    lexicon: Lexicon
    work: Workspace
    settings: Settings
    totals: Floats
    named_counts: Ints
    """For each scene, its objects that have a name."""
    scene_values: Floats
    """For each scene, its ln ratio and expected referential words at the anchor."""
    naming_costs: Floats
    """For each object, how a further name that is never heard changes those sums, or NaN."""
    scene_buffer: Ints


def create_search(corpus: Corpus, settings: Settings) -> Search:
    """Start from the empty lexicon."""
    scene_count, object_count = len(corpus.token_offsets) - 1, len(corpus.object_scenes.offsets) - 1
    lexicon = Lexicon(np.zeros(len(corpus.candidates), np.int64), np.zeros(object_count, np.int64))
    totals = np.array([settings.word_count, 0, 0, 0, 0, 0])
    scenes = np.zeros(scene_count, np.int64), np.zeros((scene_count, 2))
    others = np.full((object_count, 2), np.nan), np.empty(scene_count, np.int64)
    work = create_workspace(corpus.candidates.shape[1], scene_count)
    return Search(corpus, lexicon, work, settings, totals, *scenes, *others)


@kernel
def _rescore(search: Search, scenes: Ints, named_change: int, commits: bool) -> tuple[float, float]:
    """Return the change in the two sums over `scenes` under the lexicon as it now stands."""
    log_ratio = referential = 0.0
    gamma, gain = search.settings.gamma, search.totals[ANCHOR] / search.settings.kappa
    for index in range(len(scenes)):
        scene = scenes[index]
        named_count = search.named_counts[scene] + named_change
        values = compute_scene_ratio(
            search.corpus, search.lexicon, search.work, scene, named_count, gamma, gain
        )
        log_ratio += values[0] - search.scene_values[scene, 0]
        referential += values[1] - search.scene_values[scene, 1]
        if commits:
            search.named_counts[scene] = named_count
            search.scene_values[scene, 0], search.scene_values[scene, 1] = values
    if commits:
        search.totals[LOG_RATIO] += log_ratio
        search.totals[REFERENTIAL] += referential
    return log_ratio, referential


@inlined
def _compute_normaliser(settings: Settings, totals: Floats) -> float:
    return float(settings.word_count - (1 - settings.kappa) * totals[LEXICON_WORDS])


@inlined
def _compute_bound(
    settings: Settings, totals: Floats, token_count: int, change: tuple[float, float]
) -> float:
    """The log posterior, up to a constant, if `change` were added to the two sums."""
    normaliser = _compute_normaliser(settings, totals)
    drift = math.log(normaliser / totals[ANCHOR])
    log_ratio = totals[LOG_RATIO] + change[0] + (totals[REFERENTIAL] + change[1]) * drift
    base = totals[LEXICON_TOKENS] * math.log(settings.kappa) - token_count * math.log(normaliser)
    return float(log_ratio + base - totals[LINK_COSTS])


@inlined
def _flip_link(lexicon: Lexicon, totals: Floats, link: tuple[int, int, int, int, float]) -> int:
    """Add or remove a link. Return the change in whether its object is named."""
    word, slot, code, frequency, cost = link
    was_listed, was_named = lexicon.masks[word] != 0, lexicon.name_counts[code] > 0
    lexicon.masks[word] ^= 1 << slot
    step = 1 if lexicon.masks[word] >> slot & 1 else -1
    lexicon.name_counts[code] += step
    totals[LINK_COSTS] += step * cost
    if was_listed != (lexicon.masks[word] != 0):
        totals[LEXICON_WORDS] += step
        totals[LEXICON_TOKENS] += step * frequency
    return step if was_named != (lexicon.name_counts[code] > 0) else 0


@kernel
def toggle_link(search: Search, word: int, slot: int, commits: bool) -> float:
    """Return the bound with this link added or removed. Unless it `commits`, it changes nothing,
    and may use a cached cost that other words' moves have outdated."""
    corpus, lexicon, _, settings, totals, _, _, naming_costs, buffer = search
    code, (offsets, members) = corpus.candidates[word, slot], corpus.object_scenes
    scenes = span(members, offsets[code], offsets[code + 1] - offsets[code])
    first, stop = corpus.word_tokens.offsets[word], corpus.word_tokens.offsets[word + 1]
    link, correction = (word, slot, code, stop - first, settings.link_costs[word]), (0.0, 0.0)
    uses_cache = len(buffer) > _MAX_UNCACHED_SCENES and len(scenes) > 2
    if commits:
        naming_costs[code, 0] = np.nan
    elif uses_cache and not lexicon.masks[word] >> slot & 1:
        # Where the word is absent, the link only takes probability from the object's other uses.
        length, named_change = 0, np.int64(lexicon.name_counts[code] == 0)
        for index in range(first, stop):
            token = corpus.word_tokens.members[index]
            scene = corpus.token_scenes[token]
            if corpus.token_masks[token] >> slot & 1 and not (
                length and buffer[length - 1] == scene
            ):
                buffer[length] = scene
                length += 1
        lexicon.name_counts[code] += 1
        if math.isnan(naming_costs[code, 0]):
            cost = _rescore(search, scenes, named_change, commits)
            naming_costs[code, 0], naming_costs[code, 1] = cost
        scenes = span(buffer, 0, length)
        own = _rescore(search, scenes, named_change, commits)
        correction = naming_costs[code, 0] - own[0], naming_costs[code, 1] - own[1]
        lexicon.name_counts[code] -= 1
    change = _rescore(search, scenes, _flip_link(lexicon, totals, link), commits)
    change = (0.0, 0.0) if commits else (change[0] + correction[0], change[1] + correction[1])
    bound = _compute_bound(settings, totals, len(corpus.token_words), change)
    if not commits:
        _flip_link(lexicon, totals, link)
    return bound


@kernel
def reset_anchor(search: Search) -> float:
    """Move the anchor to the present lexicon, and return its exact log posterior."""
    totals, buffer = search.totals, search.scene_buffer
    totals[ANCHOR] = _compute_normaliser(search.settings, totals)
    totals[LOG_RATIO] = totals[REFERENTIAL] = 0.0
    for scene in range(len(buffer)):
        buffer[scene] = scene
        search.scene_values[scene, 0] = search.scene_values[scene, 1] = 0.0
    _rescore(search, buffer, np.int64(0), np.bool_(True))
    return _compute_bound(search.settings, totals, len(search.corpus.token_words), (0.0, 0.0))


def find_lexicon(search: Search, words: Ints) -> tuple[Floats, float]:
    """Leave a local optimum in `search`. Return its links' weights and its log posterior."""
    weights = np.zeros(search.corpus.candidates.shape)
    return weights, _climb(search, words, weights)


def restart_search(
    search: Search, words: Ints, weights: Floats, restarts: int, rng: np.random.Generator
) -> float:
    """Leave the best of further local optima in `search` and `weights`. Return its log posterior.

    An object with many names makes a further one cheap, and no single move leaves such a lexicon.
    So a restart removes all names from the likeliest objects of one word, and climbs again.
    """
    candidates, masks = search.corpus.candidates, search.lexicon.masks
    arrays = *search.lexicon, search.totals, search.named_counts, weights
    best_score: float = reset_anchor(search)
    for _ in range(restarts):
        if not (named := words[masks[words] != 0]).size:
            break
        saved = [array.copy() for array in arrays]
        cleared = candidates[rng.choice(named), :_CLEARED_OBJECTS]
        for word, slot in np.argwhere(get_links(search) & np.isin(candidates, cleared)).tolist():
            toggle_link(search, word, slot, True)
        score = _climb(search, rng.permutation(words), weights)
        if score > best_score + _MIN_IMPROVEMENT:
            best_score = score
        else:
            for array, values in zip(arrays, saved, strict=True):
                array[:] = values
    return best_score


def get_links(search: Search) -> Mask:
    """Mark the entries of `candidates` that are in the lexicon."""
    return search.lexicon.masks[:, None] >> np.arange(search.corpus.candidates.shape[1]) & 1 == 1


@kernel
def _climb(search: Search, words: Ints, weights: Floats) -> float:
    """Improve each of `words` in turn until they stop changing, and return the log posterior.

    `weights[word, slot]` is the link's probability among the word's neighbouring sets of links.
    """
    max_neighbours = 2 * weights.shape[1] + 1
    neighbours, scores = np.empty(max_neighbours, np.int64), np.empty(max_neighbours)
    is_settled, is_full_sweep = np.zeros(len(words), np.bool_), True
    score = reset_anchor(search)
    for sweep in range(_MAX_SWEEPS):
        for code in range(len(search.naming_costs) * is_full_sweep):
            search.naming_costs[code, 0] = np.nan
        index = move_count = 0
        while index < len(words):
            if is_settled[index] and not is_full_sweep:
                index += 1
                continue
            word = words[index]
            neighbours[0], scores[0] = search.lexicon.masks[word], score
            count = _score_neighbours(search, word, neighbours, scores)
            best, probability = _weigh_links(span(neighbours, 0, count), scores, weights[word])
            is_settled[index] = probability > _SETTLED_PROBABILITY
            # An estimate may be outdated, so the committed score decides.
            new_score = _set_links(search, word, neighbours[best], score)
            if best and new_score > score + _MIN_IMPROVEMENT:
                score, move_count = new_score, move_count + 1
            else:
                _set_links(search, word, neighbours[0], score)
                index += 1
            drift = _compute_normaliser(search.settings, search.totals) / search.totals[ANCHOR]
            if abs(drift - 1) > _MAX_ANCHOR_DRIFT:
                score = reset_anchor(search)
        if move_count:
            score = reset_anchor(search)
        is_converged = move_count <= _MAX_FINAL_MOVE_SHARE * len(words)
        if is_converged and is_full_sweep:
            break
        is_full_sweep = is_converged or sweep in (0, _MAX_SWEEPS - 2)
    return score


@inlined
def _score_neighbours(search: Search, word: int, neighbours: Ints, scores: Floats) -> int:
    """From index 1, list the sets that add or remove one link, or replace the word's only link.

    Return the length of the list. It may leave that only link removed.
    """
    masks, count = search.lexicon.masks, 1
    original = masks[word]
    for is_swap in range(1 + (count_bits(original) == 1)):
        if is_swap:
            _set_links(search, word, np.int64(0), 0.0)
        for slot in range(search.corpus.candidates.shape[1]):
            neighbours[count] = masks[word] ^ 1 << slot
            if search.corpus.candidates[word, slot] != NO_OBJECT and neighbours[count] != original:
                # Not the literal False, for which Numba would compile another copy.
                scores[count] = toggle_link(search, word, slot, np.bool_(False))
                count += 1
    return count


@inlined
def _set_links(search: Search, word: int, mask: int, score: float) -> float:
    """Return the new bound, or `score` if no link changes. Removals go first."""
    masks = search.lexicon.masks
    while masks[word] != mask:
        changed = masks[word] & ~mask or mask & ~masks[word]
        score = toggle_link(search, word, count_bits(~changed & changed - 1), np.bool_(True))
    return score


@inlined
def _weigh_links(neighbours: Ints, scores: Floats, weights: Floats) -> tuple[int, float]:
    """Fill in `weights`. Return the best neighbour, the first among equals, and its probability."""
    best = 0
    for index in range(len(neighbours)):
        if scores[index] > scores[best] + _MIN_IMPROVEMENT:
            best = index
    total, highest = 0.0, scores[best]
    for index in range(len(neighbours)):
        scores[index] = math.exp(scores[index] - highest)
        total += scores[index]
    for slot in range(len(weights)):
        weights[slot] = 0.0
        for index in range(len(neighbours)):
            weights[slot] += (neighbours[index] >> slot & 1) * scores[index] / total
    return best, 1 / total
