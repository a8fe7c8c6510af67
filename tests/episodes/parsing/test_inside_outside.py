import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex.episodes import Frame, Grammar, Parser, Rule
from agentlex.episodes.parsing.inside_outside import compute_expected_counts


@st.composite
def draw_grammar(draw):
    rules = []
    for head in "SAB":
        symbols = st.lists(st.sampled_from("abSAB"), min_size=1, max_size=3)
        bodies = [["a"], ["b"], *draw(st.lists(symbols, min_size=1, max_size=3))]
        rules += [Rule(Frame(head), tuple(map(Frame, b)), draw(st.integers(1, 5))) for b in bodies]
    return Grammar(rules)


def sum_log_probabilities(grammar, episodes):
    parser, total = Parser(grammar), 0.0
    for actions in episodes:
        parser.restart()
        if parser.read(actions)[-1] > -math.inf and parser.log_probability() > -math.inf:
            total += parser.log_probability()
    return total


episode_lists = st.lists(st.lists(st.sampled_from("ab"), min_size=1, max_size=7), max_size=4)


@given(draw_grammar(), episode_lists)
def test_expected_counts_give_the_gradient_of_the_likelihood(grammar, episodes):
    counts, total, _ = compute_expected_counts(grammar, episodes)
    assert total == pytest.approx(sum_log_probabilities(grammar, episodes))
    weights = np.array([rule.weight for rule in grammar.rules], float)
    heads = np.array([rule.head.action for rule in grammar.rules])
    for rule in range(2, len(weights), 2):
        perturbation = np.exp(1e-5 * (np.arange(len(weights)) == rule))
        up, down = (
            grammar.with_weights(weights * step) for step in (perturbation, 1 / perturbation)
        )
        derivative = (
            sum_log_probabilities(up, episodes) - sum_log_probabilities(down, episodes)
        ) / 2e-5
        is_same_head = heads == heads[rule]
        share = weights[rule] / weights[is_same_head].sum()
        assert counts[rule] - share * counts[is_same_head].sum() == pytest.approx(
            derivative, abs=1e-6
        )
    # The gradient leaves each head's total open. Every symbol but the root is some rule's part.
    for symbol in "SAB":
        parts = counts @ [rule.body.count(Frame(symbol)) for rule in grammar.rules]
        roots = sum(sum_log_probabilities(grammar, [each]) < 0 for each in episodes) * (
            symbol == "S"
        )
        assert counts[heads == symbol].sum() == pytest.approx(parts + roots)


@given(draw_grammar(), episode_lists)
def test_no_iteration_lowers_the_likelihood(grammar, episodes):
    steps = [grammar.learned_from(episodes, 1e-9, iterations) for iterations in range(3)]
    likelihoods = [sum_log_probabilities(step, episodes) for step in steps]
    assert np.diff(likelihoods).min() > -1e-6


def test_without_ambiguity_it_counts_as_trees_do():
    grammar = Grammar.parse(
        "kind item = axe key\nkind place = chest shelf\n"
        "errand -> get(?item) leave\n"
        "get(?item) -> go(?place) open(?place) take(?item) | take(?item)"
    )
    episodes = [["take(axe)", "leave"]] * 3 + [["go(shelf)", "open(shelf)", "take(key)", "leave"]]
    learned = grammar.learned_from([*episodes, ["sneeze"], ["take(axe)"], []])
    counted = grammar.estimated_from(Parser(grammar).recognize(each).tree for each in episodes)
    for estimate in (learned, counted):
        assert [rule.weight for rule in estimate.rules] == pytest.approx([4.1, 1.1, 3.1])


def test_an_ambiguous_episode_is_shared_among_its_trees():
    grammar = Grammar.parse("S -> A | B\nA -> x | y\nB -> x x | x")
    (a, b, a_x, a_y, b_xx, b_x), _, _ = compute_expected_counts(grammar, [["x"], ["y"], ["x", "x"]])
    assert (a, b, a_x, a_y, b_xx, b_x) == pytest.approx((1.5, 1.5, 0.5, 1, 1, 0.5))


@pytest.mark.parametrize("text", ["S -> S a | a", "S -> a S | a"])
def test_ten_thousand_actions(text):
    learned = Grammar.parse(text).learned_from([[Frame("a")] * 10_000], smoothing=0)
    assert [rule.weight for rule in learned.rules] == pytest.approx([9_999, 1])


def test_with_nothing_to_learn_from_the_weights_stay():
    grammar = Grammar.parse("S -> a [3] | b")
    assert grammar.learned_from([["c"]]).rules == grammar.rules
