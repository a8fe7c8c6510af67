"""Test the chains of `iterated-learning`: `python iterated_learning.py RESULTS [FIGURE]`.

The predictions are computed from the model's definition, with none of the strategy's code.
"""

import sys
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from agentlex import Results
from agentlex.plotting import style

type Floats = NDArray[np.float64]


class Outcome(NamedTuple):
    """The word for the object whose original word is the longest. Row g is generation g + 1's."""

    words: list[str]
    prior: Floats
    counts: NDArray[np.int64]
    predicted: Floats
    transition_p: float
    """From a chi-squared test of every object's teacher-to-learner transitions, by the matrix."""


def list_count_vectors(total: int, length: int) -> NDArray[np.int64]:
    heads = np.array([*product(range(total + 1), repeat=length - 1)])
    heads = heads[heads.sum(axis=1) <= total]
    return np.column_stack([heads, total - heads.sum(axis=1)])


def compute_exact_p(counts: NDArray[np.int64], probabilities: Floats) -> float:
    """The exact multinomial test: the probability of the outcomes no likelier than `counts`."""
    distribution = stats.multinomial(counts.sum(), probabilities / probabilities.sum())
    masses = distribution.pmf(list_count_vectors(int(counts.sum()), len(counts)))
    return float(masses[masses <= distribution.pmf(counts) * (1 + 1e-9)].sum())


def compute_transition_matrix(
    prior: Floats, exposure_distribution: Floats, noise: float, params: dict[str, Any]
) -> Floats:
    """Return P(learner's word | teacher's word), summed over all data about one object."""
    identity, other_count = np.eye(len(prior)), len(prior) - 1
    produced, assumed = (
        identity * (1 - rate) + (1 - identity) * rate / other_count
        for rate in (noise, params["error_rate"])
    )
    matrix = np.zeros_like(identity)
    for exposures, probability in enumerate(exposure_distribution):
        for counts in list_count_vectors(exposures, len(prior)):
            choice = prior * (assumed**counts).prod(axis=1)
            if params["decision"] == "maximise":
                choice = np.isclose(choice, choice.max(), rtol=1e-9, atol=0)
            likelihood = [stats.multinomial.pmf(counts, exposures, row) for row in produced]
            matrix += probability * np.outer(likelihood, choice / choice.sum())
    return matrix


def compute_outcome(results: Results, cohort: str) -> Outcome:
    """Use one object from each chain, so that the counts are of independent draws."""
    settings = next(c for c in results.manifest["scenario"]["cohort"] if c["name"] == cohort)
    environment, params = settings["environment"], settings["params"]
    names = results.table("names", cohort=cohort)
    words = sorted(set(names["object"]), key=len)
    prior = np.exp(-params["length_penalty"] * np.array([len(word) for word in words]))
    prior /= prior.sum()
    tracked = names[names["object"] == words[-1]]
    counts = np.column_stack([(tracked["word"] == w).groupby(tracked["time"]).sum() for w in words])
    limit = environment["limit"]
    exposures = stats.binom.pmf(np.arange(limit + 1), limit, 1 / len(words))
    # A chain records the objects that generation 1 heard, and its source speaks without noise.
    first_exposures = np.r_[0, exposures[1:]] / exposures[1:].sum()
    predicted = [compute_transition_matrix(prior, first_exposures, 0.0, params)[-1]]
    matrix = compute_transition_matrix(prior, exposures, environment["production_noise"], params)
    for _ in counts[1:]:
        predicted.append(predicted[-1] @ matrix)
    names = names.sort_values("time")
    teachers = names.groupby(["learner", "object"])["word"].shift()
    observed = np.array(
        [[((teachers == a) & (names["word"] == b)).sum() for b in words] for a in words]
    )
    expected = matrix * observed.sum(axis=1, keepdims=True)
    test = stats.chisquare(observed.ravel(), expected.ravel(), ddof=len(words) - 1)
    return Outcome(words, prior, counts, np.array(predicted), float(test.pvalue))


def main(directory: str, figure_path: str | None = None) -> None:
    results = Results(directory)
    with style.use_figure_style():
        figure, axes = style.create_panel("Generation", "Share with the shortest word")
        for series, cohort in enumerate(results.cohorts):
            words, prior, counts, predicted, transition_p = compute_outcome(results, cohort)
            shares, times = counts / counts[0].sum(), np.arange(len(counts)) + 1
            print(f"{cohort}: {counts[0].sum()} chains, words {words}, prior {prior.round(3)}")
            print(f"  all transitions against the matrix: p = {transition_p:.2g}")
            for row in (0, 2, -1):
                print(
                    f"  generation {times[row]}: {shares[row].round(3)}, "
                    f"predicted {predicted[row].round(3)}, "
                    f"p = {compute_exact_p(counts[row], predicted[row]):.2g} against that, "
                    f"{compute_exact_p(counts[row], prior):.2g} against the prior"
                )
            style.draw_points(axes, times, shares[:, 0], series, cohort)
            axes.plot(times, predicted[:, 0], color=style.get_colour(series))
        axes.axhline(prior[0], color="grey", linestyle=":", label="prior")
        axes.set(ylim=(0, 1), xticks=times[::2])
        style.add_legend(figure)
    if figure_path:
        style.save_figure(figure, Path(figure_path), "FIGURE")


if __name__ == "__main__":
    main(*sys.argv[1:])
