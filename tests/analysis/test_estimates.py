import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from agentlex.analysis.curves import (
    CurveMatrix,
    Curves,
    compute_area,
    find_common_times,
    find_criterion_times,
)
from agentlex.analysis.estimates import (
    compute_effect_size,
    correct_p_values,
    estimate_difference,
    widen_for_censoring,
)

samples = st.lists(st.integers(0, 1000), min_size=3, max_size=12, unique=True).map(
    lambda values: np.array(values) / 1000
)


@given(samples, samples)
def test_independent_samples_get_welchs_test_or_a_more_conservative_one(first, second):
    welch, student = (stats.ttest_ind(first, second, equal_var=pooled) for pooled in (False, True))
    estimate = estimate_difference(first, second, "none")
    assert estimate.p_uncorrected >= max(welch.pvalue, student.pvalue) * (1 - 1e-9)
    if min(len(first), len(second)) >= 5 and abs(welch.statistic) <= abs(student.statistic):
        assert estimate[:3] == pytest.approx((*welch.confidence_interval(), welch.pvalue))


@pytest.mark.parametrize("sizes", [(3, 3), (3, 12), (4, 40), (5, 30)])
@pytest.mark.parametrize("deviation", [0.2, 1, 5])
def test_unequal_variances_and_sizes_keep_the_false_positive_rate(sizes, deviation):
    rng = np.random.default_rng(0)
    pairs = zip(
        rng.normal(0, deviation, (2000, sizes[0])), rng.normal(0, 1, (2000, sizes[1])), strict=True
    )
    assert np.mean([estimate_difference(*pair, "none")[2] < 0.05 for pair in pairs]) <= 0.07


def test_the_sign_test_over_words_is_the_exact_binomial_test():
    first, second = np.random.default_rng(3).normal([[1.05], [1]], 0.3, (2, 200)).clip(0, 1)
    expected = stats.binomtest((first > second).sum(), (first != second).sum()).pvalue
    assert estimate_difference(first, second, "word").p_uncorrected == pytest.approx(expected)


def test_a_real_difference_is_found_and_covered_although_few_reach_the_criterion():
    rng, times = np.random.default_rng(2), np.arange(1, 21) * 100
    levels = 0.74 + rng.normal(0, 0.04, (1000, 1, 20)) + rng.normal(0, 0.02, (1000, 2, 20))
    levels[:, 0] += 0.03
    is_below = levels[..., None] * (1 - np.exp(-times / 500)) < 0.82
    arrivals = times[is_below.sum(axis=-1).clip(max=19)].astype(float)
    reached = 1.0 - is_below[..., -1]
    estimators = [
        (levels, lambda pair: estimate_difference(*pair, "input")),
        (reached, lambda pair: estimate_difference(*pair, "input", True)),
        (arrivals, lambda p: widen_for_censoring(estimate_difference(*p, "input"), p, 2000)),
    ]
    for values, estimate in estimators:
        truth = (values[:, 0] - values[:, 1]).mean()
        low, high, p = np.array([estimate(pair)[:3] for pair in values]).T
        assert ((low <= truth) & (truth <= high)).mean() >= 0.93
        assert values is not levels or (p < 0.05).mean() > 0.9


@given(samples, samples, st.sampled_from(["none", "input", "word"]))
def test_swapping_the_cohorts_mirrors_the_estimate(first, second, pairing):
    first, second = first[: len(second)], second[: len(first)]
    low, high, p, _ = estimate_difference(first, second, pairing)
    assert estimate_difference(second, first, pairing)[:3] == pytest.approx((-high, -low, p))


def test_holm_gives_the_main_tests_half_the_weight():
    # The weights are 3, 1, 1 and 1, so the order is 0.001, 0.03 / 3, 0.02, 0.5.
    corrected = correct_p_values(
        np.array([0.03, 0.02, 0.001, 0.5]), np.array([True, False, False, False])
    )
    assert corrected == pytest.approx([0.01 * 5, 0.05, 0.001 * 6, 0.5])


def test_holm_on_a_worked_example():
    corrected = correct_p_values(np.array([0.01, 0.04, np.nan, 0.03, 0.005]), np.ones(5, bool))
    assert corrected == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


def test_hedges_g_on_a_worked_example():
    assert compute_effect_size(np.array([3.0, 4, 5]), np.array([1.0, 2, 3])) == pytest.approx(
        2 * 0.8
    )


def test_rounding_error_is_no_difference():
    scores = np.linspace(0.1, 0.9, 50)
    assert estimate_difference(scores * (1 + 1e-13), scores, "input")[:3] == (0, 0, 1)


def test_a_time_that_nobody_reached_is_not_known_exactly():
    never = np.full(20, 1000.0)
    estimate = widen_for_censoring(estimate_difference(never, never, "input"), [never, never], 1000)
    assert estimate.high == -estimate.low == pytest.approx(1.96 * 25 * 2**0.5, rel=1e-3)


def test_time_to_a_criterion_is_censored_at_the_last_checkpoint():
    points = pd.DataFrame([[0.1, 0.7, 0.6], [0.1, 0.2, 0.3], [0.1, 0.2, 0.9]], columns=[10, 20, 40])
    reached, when = find_criterion_times(0.7, points, is_rising=True)
    assert (reached.tolist(), when.tolist()) == ([1, 0, 1], [20, 40, 40])
    assert find_criterion_times(0.1, points, is_rising=False)[1].tolist() == [10, 10, 10]
    assert compute_area(points)[0] == pytest.approx((0.4 * 10 + 0.65 * 20) / 30)


def test_a_longer_or_more_often_measured_curve_gains_nothing():
    def build_line(times):
        return Curves([CurveMatrix(np.array([0]), times, times[None] / 100)])

    curves = build_line(np.arange(5, 101, 5)), build_line(np.array([20, 40, 60]))
    times = find_common_times(*curves)
    assert times.tolist() == [20, 40, 60]
    assert [compute_area(each.at(times))[0] for each in curves] == pytest.approx([0.4, 0.4])


def test_the_permutation_test_agrees_with_scipys():
    cohort, baseline = np.array([3.0, 9, 14, 20]), np.array([1.0, 2, 4, 5, 5, 8, 11])

    def compute_t(first, second):
        return abs(stats.ttest_ind(first, second, equal_var=False).statistic)

    expected = stats.permutation_test((cohort, baseline), compute_t, alternative="greater").pvalue
    estimate = estimate_difference(cohort, baseline, "none", permutes=True)
    assert estimate.p_uncorrected == pytest.approx(expected)
    assert estimate.low < 0 < estimate.high and expected > 0.05
    distant = estimate_difference(cohort + 1000, baseline, "none", permutes=True)
    assert distant.p_uncorrected < 1e-4 and distant.low > 0


@pytest.mark.parametrize("size", [6, 12, 50])
def test_a_skewed_sample_against_its_own_mean_is_rarely_significant(size):
    rng = np.random.default_rng(0)
    for pool in (rng.exponential(size=5000), (rng.random(5000) < 0.1) * 1.0):
        constant = np.full(size, pool.mean())
        samples = rng.choice(pool, (500, size))
        p = [estimate_difference(each, constant, "constant").p_uncorrected for each in samples]
        assert np.mean(np.array(p) < 0.05) <= 0.07
    assert (
        estimate_difference(rng.normal(3, 0.5, 12), np.zeros(12), "constant").p_uncorrected < 0.01
    )
