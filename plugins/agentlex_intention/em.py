"""Extended EM: IBM Model 1 where each utterance comes from one of several frames.

With several position bins it is Model 2, in which a word's role also depends on its position.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentlex import Rows, Vocabulary
from agentlex.episodes import Frame
from agentlex.kernels import inlined, kernel
from agentlex_intention.batch import Floats, Ids, Ints

_MIN_PROBABILITY = 1e-100
_NEAR_UNDERFLOW = 1e-250

type Shape = tuple[int, int]
type Update = Callable[[Corpus, Counts], None]
"""A further M step, which rewrites the corpus's `priors` and `roles` in place."""


class Corpus(NamedTuple):
    """Utterances by code. A cell is a word, a position bin and a frame, and is scored once."""

    paths: Rows
    """Each utterance's candidate frames, numbered in the order that they first occur."""
    priors: Floats
    """The weight of each of `paths.values`."""
    cells: Rows
    """Each utterance's cells: its words with its first frame, then with the next."""
    words: Rows
    """The word of each cell, with a row for each frame."""
    bins: Ids
    """The position bin of each cell."""
    fillers: Rows
    """Each frame's fillers, NULL first."""
    roles: Floats
    """For each of `fillers.values`, the share of its frame's words that it produces, by bin."""

    @classmethod
    def encode(
        cls,
        sentences: Sequence[Sequence[str]],
        candidates: Sequence[Mapping[Frame, float]],
        vocabulary: Vocabulary,
        bin_count: int = 1,
    ) -> Corpus:
        """Encode each sentence, and its frames with their priors. NULL follows the last feature."""
        frames: dict[Frame, int] = defaultdict(count().__next__)
        words = add_position_bins(Rows.from_names(sentences, vocabulary.word_codes), bin_count)
        paths = Rows.from_names(candidates, frames)
        priors = np.fromiter(chain.from_iterable(each.values() for each in candidates), float)
        code, null = vocabulary.feature_codes.__getitem__, len(vocabulary.features)
        fillers = Rows.from_lists([null, *map(code, frame.fillers)] for frame in frames)
        sizes = words.lengths * paths.lengths
        cells = Rows.from_lengths(sizes, np.empty(sizes.sum(), np.uint32))
        by_frame = paths.values.argsort(kind="stable")
        token_count = len(vocabulary.words) * bin_count
        lengths, tokens = _find_cells(words, paths, paths.owners, by_frame, cells, token_count)
        cell_words, bins = np.divmod(tokens, bin_count)
        roles = np.repeat(1 / fillers.lengths, fillers.lengths)[:, None].repeat(bin_count, axis=1)
        return cls(
            paths, priors, cells, Rows.from_lengths(lengths, cell_words), bins, fillers, roles
        )


class Counts(NamedTuple):
    """The expected counts of the E step."""

    words: Floats
    """The tokens of each word (row) that each filler produced."""
    frames: Floats
    """For each of `Corpus.priors`, the probability that its utterance means that frame."""
    roles: Floats
    """For each of `Corpus.roles`, the tokens that it produced."""


class Estimate(NamedTuple):
    """Expected counts, and p(word | filler) with a row for every word."""

    counts: Counts
    probabilities: Floats


def add_position_bins(sentences: Rows, bin_count: int) -> Rows:
    """Encode each token as `word * bin_count + bin`. The bins divide a sentence equally."""
    if bin_count == 1:
        return sentences
    owners = sentences.owners
    centres = np.arange(len(owners)) - sentences.offsets[owners] + 0.5
    bins = (bin_count * centres / sentences.lengths[owners]).astype(np.uint32)
    return Rows(sentences.offsets, sentences.values * np.uint32(bin_count) + bins)


def iter_estimates(
    corpus: Corpus,
    shape: Shape,
    smoothing: float,
    held_out: Sequence[int] | Ints = (),
    update: Update | None = None,
) -> Iterator[Estimate]:
    """Yield the estimate after each iteration on all utterances but those `held_out`.

    It starts from a uniform table, under which an utterance's frames have their prior weights.
    """
    utterances = np.delete(np.arange(corpus.paths.size), held_out)
    heard = np.bincount(corpus.words.values, minlength=shape[0]) > 0
    probabilities = np.full(shape, 1 / max(int(heard.sum()), 1))
    while True:
        counts = Counts(np.zeros(shape), np.zeros_like(corpus.priors), np.zeros_like(corpus.roles))
        _run_e_step(corpus, utterances, probabilities, counts)
        probabilities = _run_m_step(counts.words, heard, smoothing)
        if update:
            update(corpus, counts)
        yield Estimate(counts, probabilities)


def fit(
    corpus: Corpus, shape: Shape, smoothing: float, iterations: int, update: Update | None = None
) -> Estimate:
    """Return the estimate after this many iterations on all utterances."""
    estimates = iter_estimates(corpus, shape, smoothing, update=update)
    return next(islice(estimates, iterations - 1, None))


def select_iterations(
    corpus: Corpus,
    held_out: Ints,
    shape: Shape,
    smoothing: float,
    max_iterations: int,
    update: Update | None = None,
) -> int:
    """Count the iterations on the other utterances that improve the held-out ones' likelihood."""
    corpus = corpus._replace(priors=corpus.priors.copy(), roles=corpus.roles.copy())
    estimates = iter_estimates(corpus, shape, smoothing, held_out, update)
    best = -np.inf
    for iteration, estimate in enumerate(islice(estimates, max_iterations)):
        likelihood = _run_e_step(corpus, held_out, estimate.probabilities, None)
        if likelihood <= best:
            return iteration
        best = likelihood
    return max_iterations


@inlined
def get_row_range(rows: Rows, index: int) -> range:
    # Unsigned, so that indexing needs no test for a negative index.
    return range(np.uint64(rows.offsets[index]), np.uint64(rows.offsets[index + 1]))


@kernel
def _find_cells(
    words: Rows, paths: Rows, owners: Ints, by_frame: Ints, cells: Rows, word_count: int
) -> tuple[Ints, Ids]:
    """Fill in `cells`. Return the number of cells of each frame, and the word of each cell."""
    sizes = np.zeros(paths.values[by_frame[-1]] + 1 if len(by_frame) else 0, np.int64)
    cell_words, last_cell = np.empty(len(cells.values), np.uint32), np.full(word_count, -1)
    cell_count = first = 0
    for candidate in by_frame:
        frame, utterance = paths.values[candidate], owners[candidate]
        if not sizes[frame]:
            first = cell_count
        length = words.offsets[utterance + 1] - words.offsets[utterance]
        index = cells.offsets[utterance] + (candidate - paths.offsets[utterance]) * length
        for token in get_row_range(words, utterance):
            word = words.values[token]
            if last_cell[word] < first:
                last_cell[word], cell_words[cell_count] = cell_count, word
                cell_count += 1
            cells.values[index] = last_cell[word]
            index += 1
        sizes[frame] = cell_count - first
    return sizes, cell_words[:cell_count].copy()


@kernel
def _rescale_weights(weights: Floats, priors: Floats, cells: Ids, scores: Floats) -> float:
    """Write an utterance's weights relative to the greatest, and return that one's logarithm."""
    length = len(cells) // len(weights)
    for level in range(len(weights)):
        weights[level] = np.log(priors[level])
        for cell in cells[level * length : (level + 1) * length]:
            weights[level] += np.log(scores[cell, 0])
    max_weight = weights.max()
    for level in range(len(weights)):
        weights[level] = np.exp(weights[level] - max_weight)
    return max_weight


@kernel
def _run_e_step(corpus: Corpus, utterances: Ints, table: Floats, counts: Counts | None) -> float:
    """Add the utterances' expected counts or, given no `counts`, return their log likelihood."""
    paths, priors, cells, words, bins, fillers, roles = corpus
    frames = len(fillers.offsets) - 1
    # Side by side, so that a cell is fetched from memory once: p(word | frame), expected tokens.
    scores = np.zeros((len(words.values), 2))
    for frame in range(frames):
        for cell in get_row_range(words, frame):
            word, position = words.values[cell], bins[cell]
            for role in get_row_range(fillers, frame):
                scores[cell, 0] += roles[role, position] * table[word, fillers.values[role]]

    weights, log_likelihood = np.empty(frames), 0.0
    for utterance in utterances:
        first, levels = paths.offsets[utterance], len(get_row_range(paths, utterance))
        row = cells.values[cells.offsets[utterance] : cells.offsets[utterance + 1]]
        length, log_scale, total = len(row) // levels, 0.0, 0.0
        for level in range(levels):
            product = priors[first + level]
            for token in range(length):
                product *= scores[row[np.uint64(level * length + token)], 0]
            weights[level] = product
            total += product
        # A logarithm costs as much as twenty products, so they are taken only near underflow.
        if total < _NEAR_UNDERFLOW:
            log_scale = _rescale_weights(weights[:levels], priors[first:], row, scores)
            total = weights[:levels].sum()
        if counts is None:
            log_likelihood += log_scale + np.log(total / priors[first : first + levels].sum())
        else:
            for level in range(levels):
                share = counts.frames[first + level] = weights[level] / total
                for token in range(length):
                    scores[row[np.uint64(level * length + token)], 1] += share

    if counts is not None:
        for frame in range(frames):
            for cell in get_row_range(words, frame):
                word, share = words.values[cell], scores[cell, 1] / scores[cell, 0]
                for role in get_row_range(fillers, frame):
                    tokens = share * roles[role, bins[cell]] * table[word, fillers.values[role]]
                    counts.words[word, fillers.values[role]] += tokens
                    counts.roles[role, bins[cell]] += tokens
    return log_likelihood


def _run_m_step(counts: Floats, heard: NDArray[np.bool_], smoothing: float) -> Floats:
    probabilities = counts + smoothing
    probabilities /= np.maximum(counts.sum(axis=0) + smoothing * heard.sum(), _MIN_PROBABILITY)
    np.maximum(probabilities, _MIN_PROBABILITY, out=probabilities)
    probabilities[~heard] = 0
    return probabilities
