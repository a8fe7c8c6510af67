"""False-positive rates of `compare` on real replicates with no true difference.

Each design runs a pool of two identically configured cohorts, from which small ones are resampled.
For the manual's table, set AGENTLEX_CALIBRATION=full and run with -s.
"""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import agentlex
from agentlex.analysis.cohorts import read_cohort_samples
from agentlex.analysis.comparison import Comparison
from agentlex.analysis.curves import (
    CurveMatrix,
    Curves,
    compute_area,
    find_common_times,
    find_criterion_times,
)
from agentlex.analysis.estimates import estimate_difference

IS_FULL = os.environ.get("AGENTLEX_CALIBRATION") == "full"
POOL_SIZE, DRAW_COUNT = (400, 4000) if IS_FULL else (80, 1000)
SIZES = (
    [(3, 3), (5, 5), (12, 12), (50, 50), (3, 5), (5, 30), (20, 50)]
    if IS_FULL
    else [(12, 12), (20, 30)]
)
CRITERION = 0.5

GAME = {"kind": "population", "until": "consensus", "limit": 200_000}
RANDOM = {"network": {"generator": "connected_watts_strogatz_graph", "k": 6, "p": 0.3}}
PLAYERS = {"strategy": "naming-game", "learners": 40}
CHAIN = {"kind": "chain", "source": {"kind": "speech", "words": 1000}, "generations": 3}
DESIGNS = {
    "complete": (GAME, PLAYERS),
    "complete, censored": (GAME | {"limit": 650}, PLAYERS),
    "complete, lightly censored": (GAME | {"limit": 900}, PLAYERS),
    "random": (GAME | RANDOM, PLAYERS),
    "random, censored": (GAME | RANDOM | {"limit": 1200}, PLAYERS),
    "chain": (CHAIN | {"limit": 60}, {"strategy": "pursuit"}),
}


def compute_statistics(sample, measures):
    """Return a row for each replicate, and a column for each row of the comparison."""
    final, curve = (sample.curves[name] for name in measures)
    points = curve.at(find_common_times(curve))
    return {
        (measures[0], "final"): final.final.to_numpy(),
        (measures[1], "area"): compute_area(points).to_numpy(),
        (measures[1], "time"): find_criterion_times(CRITERION, points, True)[1].to_numpy(),
    }


def take_replicates(sample, indices):
    curves = {
        name: Curves([CurveMatrix(indices, times, each.at(times).to_numpy()[indices])])
        for name, each in sample.curves.items()
        for times in [each.sheets[0].times]
    }
    return replace(sample, learners=sample.learners.loc[indices], curves=curves)


def measure_rates(samples, measures, sizes):
    rng = np.random.default_rng(0)
    pools = [compute_statistics(each, measures) for each in samples]
    subsets = [take_replicates(each, np.arange(n)) for each, n in zip(samples, sizes, strict=True)]
    table = Comparison(subsets, criterion=CRITERION).table.set_index(["measure", "statistic"])
    rates = {}
    for key in pools[0]:
        row, values = table.loc[key], np.array([pool[key] for pool in pools])
        assert (row.unit, row.baseline_n, row.n) == ("replicate", *sizes)

        def compute_p(baseline, cohort, pairing=row.pairing):
            samples = cohort[: sizes[1]], baseline[: sizes[0]]
            return estimate_difference(*samples, pairing, permutes=True).p_uncorrected

        # The resampling below uses the very test that `compare` reports.
        assert compute_p(*values) == pytest.approx(row.p_uncorrected)
        significant_count = 0
        for _ in range(DRAW_COUNT):
            # As in a run, the smaller cohort has the first seeds of the larger.
            numbers, sides = (
                rng.permutation(POOL_SIZE)[: max(sizes)],
                rng.integers(2, size=max(sizes)),
            )
            significant_count += (
                compute_p(values[sides, numbers], values[1 - sides, numbers]) < 0.05
            )
        rates[key[1]] = significant_count / DRAW_COUNT
    return rates


@pytest.mark.parametrize("design", DESIGNS if IS_FULL else ["complete", "random, censored"])
def test_null_comparisons_are_significant_at_the_nominal_rate(design, tmp_path):
    environment, members = DESIGNS[design]
    measures = ["survival", "fidelity"] if design == "chain" else ["time_to_consensus", "agreement"]
    cohorts = [members | {"name": name, "replicates": POOL_SIZE} for name in "ab"]
    scenario = {"measures": measures, "environment": environment, "cohort": cohorts}
    samples = read_cohort_samples([agentlex.run(scenario, tmp_path / "pool", jobs=1)])
    rates = pd.DataFrame({sizes: measure_rates(samples, measures, sizes) for sizes in SIZES})
    censored = np.mean([own for each in samples for own in each.censored.values()] or 0)
    print(f"\n{design}, {censored:.0%} censored\n{(100 * rates).round(1).to_string()}")
    assert (0.1 < censored < 0.9) == ("censored" in design)
    assert (rates <= 0.07).all(axis=None)
    # Where most times are censored, a few replicates mostly tie, and no test can reject often.
    statistics = ["area"] if censored > 0.5 else ["final", "area"]
    # With 56 assignments of 3 and 5 replicates, the level is at most 2/56, and less with ties.
    sizes = [each for each in SIZES if each != (3, 5)]
    assert (rates.loc[statistics, sizes] >= 0.03).all(axis=None)
