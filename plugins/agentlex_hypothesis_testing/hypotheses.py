"""Operations that the hypothesis testers share. Pursuit's table holds the strengths A(w,o)."""

from typing import Any

import numpy as np

from agentlex import parameter
from agentlex.kernels import (
    Floats,
    Ids,
    KernelStrategy,
    Pairs,
    Table,
    choose,
    get_evidence,
    guess_of,
    inlined,
)

NO_GUESS = -1


class HypothesisTester(KernelStrategy):
    """A learner that selects one object for each word that it hears."""

    own_guesses: bool = parameter(
        True, "Take the learner's response on a trial, if any, as its guess", fit=False
    )


@inlined
def get_own_guess(pairs: Pairs, pair: int, position: int, params: Any) -> int:
    """The index of the response among the scene's features, or NO_GUESS."""
    return int(guess_of(pairs, pair, position)) if params.own_guesses else NO_GUESS


@inlined
def reward_cell(table: Table, cell: int, rate: float) -> None:
    table.evidence[cell] += rate * (1 - table.evidence[cell])


@inlined
def find_index(value: int, values: Ids) -> int:
    """The index of a cell or feature in `values`, or −1 if it is absent."""
    index = -1
    for j in range(len(values)):
        index = j if values[j] == value else index
    return index


@inlined
def choose_strongest(strengths: Floats, rng: Any) -> int:
    """The index of the largest strength. Ties are broken at random."""
    best, tie_count = -np.inf, 0
    for k in range(len(strengths)):
        best = max(best, strengths[k])
    for k in range(len(strengths)):
        tie_count += strengths[k] == best
    remaining, index = choose(rng, tie_count) if tie_count > 1 else 0, 0
    for k in range(len(strengths)):
        remaining -= strengths[k] == best
        index += remaining >= 0
    return index


@inlined
def find_top_two(strengths: Floats) -> tuple[float, float]:
    best = second = 0.0
    for k in range(len(strengths)):
        best, second = max(best, strengths[k]), max(second, min(best, strengths[k]))
    return best, second


@inlined
def list_hypotheses(table: Table, word: int, listed: Ids, count: int) -> int:
    """Append the word's cells that have a strength to `listed[:count]`. Return the new count.

    It stops once `listed` is full. Most cells of a row have no strength, and rows grow with the
    input, so learners read such a list in place of rows. It is valid for one block.
    """
    strengths = get_evidence(table, word)
    for k in range(len(strengths)):
        if strengths[k]:
            listed[count] = table.starts[word] + k
            count += 1
            if count == len(listed):
                break
    return count


@inlined
def raise_claims(table: Table, cells: Ids, claims: Floats) -> None:
    """Raise the claim on the feature of each of `cells` to the cell's strength."""
    for cell in cells:
        claims[table.features[cell]] = max(claims[table.features[cell]], table.evidence[cell])


@inlined
def mark_least_claimed(features: Ids, claims: Floats, weights: Floats) -> None:
    """Set `weights` to the probabilities with which `choose_least_claimed` returns each index."""
    weakest, tie_count = np.inf, 0
    for j in range(len(features)):
        weakest = min(weakest, claims[features[j]])
    for j in range(len(features)):
        tie_count += claims[features[j]] == weakest
    for j in range(len(features)):
        weights[j] = (claims[features[j]] == weakest) / tie_count


@inlined
def choose_least_claimed(features: Ids, claims: Floats, rng: Any) -> int:
    """The index of the feature with the weakest claim. Ties are broken at random."""
    weakest, tie_count, index = np.inf, 0, 0
    for j in range(len(features)):
        if claims[features[j]] < weakest:
            weakest, tie_count = claims[features[j]], 0
        if claims[features[j]] == weakest:
            tie_count += 1
            index = j if choose(rng, tie_count) == 0 else index
    return index
