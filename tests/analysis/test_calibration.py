"""False-positive rates of every kind of row in `compare`, on real learners with no true difference.

Each design runs one pool of two identically configured cohorts. Small cohorts are resampled from
it. For the manual's table, set AGENTLEX_CALIBRATION=full and run with -s.
"""

import json
import os
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agentlex
from agentlex.analysis.cohorts import read_cohort_samples
from agentlex.analysis.comparison import Comparison
from agentlex.analysis.curves import CurveMatrix, Curves, compute_area, find_criterion_times
from agentlex.analysis.estimates import correct_p_values, estimate_difference

IS_FULL = os.environ.get("AGENTLEX_CALIBRATION") == "full"
POOL_SIZE = 240 if IS_FULL else 60
CHILD_COUNT = POOL_SIZE // 4
MAX_RATE = 0.07
ROW_KEYS = ["measure", "statistic", "by", "group"]
ANY_ROW = ("", "any, corrected", "", "")

UNIFORM = {"distribution": "uniform", "low": 0.6, "high": 1.0}
BIMODAL = {"distribution": "choice", "values": [0.3, 1.0]}
STRATEGIES = {
    "deterministic": {"strategy": "cross-situational"},
    "stochastic": {"strategy": "pursuit"},
    "drawn": {"strategy": "co-occurrence", "params": {"decay": UNIFORM}},
    "bimodal": {"strategy": "co-occurrence", "params": {"decay": BIMODAL}},
}
CORPUS = {"kind": "corpus", "scenes": "gold", "limit": 80}
EXPERIMENT = {"kind": "experiment", "designs": [{"words": 6, "words_per_trial": n} for n in (2, 3)]}
INPUTS = {
    "fixed": CORPUS,
    "windows": CORPUS | {"order": "window"},
    "children": CORPUS | {"order": "window", "by_child": True},
    "speech": {"kind": "speech", "words": 1000, "limit": 80},
    "experiment": EXPERIMENT,
    "shuffled experiment": EXPERIMENT | {"order": "shuffled"},
}
# The strategy, the input, and whether the cohorts share their input seeds or children.
DESIGNS = [
    ("deterministic", "speech", False),
    ("deterministic", "windows", False),
    ("stochastic", "fixed", False),
    ("stochastic", "windows", True),
    ("drawn", "fixed", False),
    ("drawn", "windows", True),
    ("bimodal", "windows", False),
    ("bimodal", "windows", True),
    ("stochastic", "children", False),
    ("stochastic", "children", True),
    ("stochastic", "experiment", False),
    ("deterministic", "shuffled experiment", False),
    ("drawn", "shuffled experiment", True),
]
SIZES = {False: [(3, 3), (3, 5), (5, 30), (3, 12), (12, 12)], True: [(5, 5), (3, 5), (12, 12)]}


@pytest.fixture(scope="module")
def corpus_files(tmp_path_factory):
    """Each child has a word distribution of its own, so children differ in difficulty."""
    directory, rng = tmp_path_factory.mktemp("calibration"), np.random.default_rng(0)
    categories = {f"w{index}": "NV"[index % 2] for index in range(40)}
    with (directory / "scenes.jsonl").open("w") as file:
        for child in range(CHILD_COUNT):
            weights = np.arange(1, 41) ** -rng.uniform(0.9, 1.3)
            for length in rng.integers(1, 5, 240):
                words = rng.choice(list(categories), length, False, weights / weights.sum())
                record = {"words": list(words), "categories": [categories[w] for w in words]}
                print(json.dumps(record | {"scene": list(words), "child": f"c{child}"}), file=file)
    rows = [f"{word},{tag},{word}" for word, tag in categories.items()]
    (directory / "lexicon.csv").write_text("\n".join(["word,category,feature", *rows]))
    return {"path": str(directory / "scenes.jsonl"), "lexicon": str(directory / "lexicon.csv")}


@pytest.fixture(scope="module")
def get_pool(corpus_files, tmp_path_factory):
    @cache
    def get_pool(strategy, source):
        environment = INPUTS[source]
        scenario = {
            "measure_every": 10,
            "environment": environment | (corpus_files if environment["kind"] == "corpus" else {}),
            "cohort": [STRATEGIES[strategy] | {"name": n, "learners": POOL_SIZE} for n in "ab"],
        }
        if environment["kind"] != "experiment":
            scenario["measures"] = ["acquisition", "first_exposure", "vocabulary"]
        return Pool(agentlex.run(scenario, tmp_path_factory.mktemp("pool"), jobs=1))

    return get_pool


class Pool:
    """Both cohorts as one sample, in which learner i + POOL_SIZE has the input of learner i."""

    def __init__(self, results):
        self.sample, _ = cohorts = read_cohort_samples([results])
        self.learners = pd.concat([each.learners for each in cohorts], ignore_index=True)
        self.points, self.groups = {}, {}
        for measure, curves in self.sample.curves.items():
            points = [each.curves[measure].at(curves.sheets[0].times) for each in cohorts]
            self.points[measure] = pd.concat(points, ignore_index=True)
        if self.sample.words:
            groups = [pd.DataFrame(each.words.by_group, range(POOL_SIZE)) for each in cohorts]
            self.groups = dict(pd.concat(groups, ignore_index=True).items())
        # About half of the learners reach it, so that `reached` and `time` vary.
        self.criterion = next(iter(self.points.values())).max(axis=1).median()
        rows = dict(self.iter_row_values(Comparison(cohorts).breakdowns))
        self.row_keys, self.row_values = list(rows), np.array(list(rows.values()))

    def iter_row_values(self, breakdowns):
        for measure, points in self.points.items():
            yield (measure, "final", "", ""), points.iloc[:, -1]
            if points.shape[1] > 1:
                reached, times = find_criterion_times(self.criterion, points, True)
                yield (measure, "area", "", ""), compute_area(points)
                yield (measure, "reached", "", ""), reached
                yield (measure, "time", "", ""), times
        for (measure, by, group), values in self.groups.items():
            if breakdowns[by] == measure:
                yield (measure, "final", by, group), values

    def draw_cohorts(self, rng, sizes, is_paired):
        """Return each cohort's learners, with a row for each unit. A child has 1 to 3."""
        has_children = "child" in self.learners
        order = rng.permutation(CHILD_COUNT if has_children else POOL_SIZE)[:, None]
        first, second = order[: sizes[0]], order[0 if is_paired else sizes[0] :][: sizes[1]]
        if has_children:
            count = rng.integers(1, 3)
            by_child = rng.permuted(np.arange(POOL_SIZE).reshape(4, -1).T, axis=1)
            first, second = by_child[first[:, 0], :count], by_child[second[:, 0], count:]
        # Partners are exchanged at random, so that the pool itself has no difference.
        side = rng.integers(2, size=POOL_SIZE)
        return first + POOL_SIZE * side[first], second + POOL_SIZE * (1 - side[second])

    def select_cohort(self, name, learners):
        indices = learners.ravel()
        curves = {
            measure: Curves([CurveMatrix(indices, own.columns.to_numpy(), own.to_numpy()[indices])])
            for measure, own in self.points.items()
        }
        groups = {key: values.take(indices) for key, values in self.groups.items()}
        words = self.sample.words and replace(self.sample.words, by_group=groups)
        learners = self.learners.take(indices)
        return replace(
            self.sample, name=name, family=name, learners=learners, curves=curves, words=words
        )

    def compare(self, cohorts):
        samples = list(map(self.select_cohort, "ab", cohorts, strict=True))
        return Comparison(samples, criterion=self.criterion).table

    def compute_p_values(self, cohorts, is_paired):
        """Return what `compare` gives as `p_uncorrected`, several times faster."""
        means, (unit_count, learner_count) = [], np.min([each.shape for each in cohorts], axis=0)
        for learners in cohorts:
            values = self.row_values[
                :, learners[: unit_count if is_paired else None, :learner_count]
            ]
            with np.errstate(invalid="ignore"):
                means.append(np.nansum(values, axis=2) / np.isfinite(values).sum(axis=2))
        if is_paired:
            means = np.where(np.isnan(means).any(axis=0), np.nan, means)
        pairing = "input" if is_paired else "none"
        return [
            estimate_difference(a[a == a], b[b == b], pairing, key[1] == "reached").p_uncorrected
            for key, b, a in zip(self.row_keys, *means, strict=True)
        ]


def measure_rates(pool, sizes, is_paired, rng, comparison_count):
    """Return the tests and the false positives of each kind of row."""
    draws = (pool.draw_cohorts(rng, sizes, is_paired) for _ in range(comparison_count))
    p = np.array([pool.compute_p_values(cohorts, is_paired) for cohorts in draws])
    is_final = np.array([key[1:3] == ("final", "") for key in pool.row_keys])
    corrected = [np.nanmin(correct_p_values(row, is_final)) for row in p]
    p = pd.DataFrame(np.column_stack([p, corrected]), columns=[*pool.row_keys, ANY_ROW])
    return pd.DataFrame({"tests": p.count(), "significant": (p < 0.05).sum()})


@pytest.mark.parametrize(("strategy", "source", "is_paired"), DESIGNS)
def test_cohorts_of_one_or_two_units_get_no_test(get_pool, strategy, source, is_paired):
    pool, rng = get_pool(strategy, source), np.random.default_rng(0)
    for sizes in [(1, 1), (1, 12), (2, 2), (12, 2)]:
        table = pool.compare(pool.draw_cohorts(rng, sizes, is_paired))
        assert table[["p", "p_uncorrected", "low", "high"]].isna().all(axis=None)
        assert table["difference"].notna().all() and "There is no test" in table["note"][0]


@pytest.mark.parametrize(("strategy", "source", "is_paired"), DESIGNS)
def test_the_calibrated_p_values_are_those_of_compare(get_pool, strategy, source, is_paired):
    pool, rng = get_pool(strategy, source), np.random.default_rng(1)
    for sizes in SIZES[is_paired][1:3]:
        cohorts = pool.draw_cohorts(rng, sizes, is_paired)
        actual = pool.compare(cohorts).set_index(ROW_KEYS)["p_uncorrected"].dropna().to_dict()
        expected = zip(pool.row_keys, pool.compute_p_values(cohorts, is_paired), strict=True)
        assert actual == pytest.approx({key: p for key, p in expected if not np.isnan(p)})


@pytest.mark.parametrize(("strategy", "source", "is_paired"), DESIGNS)
def test_no_kind_of_null_row_exceeds_the_maximum_rate(get_pool, strategy, source, is_paired):
    pool, rng = get_pool(strategy, source), np.random.default_rng(2)
    count = 2000 if IS_FULL else 25
    by_size = [measure_rates(pool, sizes, is_paired, rng, count) for sizes in SIZES[is_paired]]
    counts = pd.concat(by_size)
    assert counts.significant.sum() <= MAX_RATE * counts.tests.sum()
    # A rate from few tests can only be checked against its binomial distribution.
    assert (counts.significant <= stats.binom.isf(1e-5, counts.tests, 0.05)).all()
    if IS_FULL:
        rates = (counts.significant / counts.tests)[counts.tests >= count / 2]
        highest = rates.groupby([key[2] or key[1] for key in rates.index]).max()
        print(f"\n{strategy}, {source}, {is_paired=}: {highest.mul(100).round(1).to_dict()}")
        assert rates.max() <= MAX_RATE
