import json
import math
from collections import Counter, defaultdict

import networkx as nx
import nltk
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import agentlex
from agentlex import InputError
from agentlex.episodes import ChartLimitError, Frame, Grammar, Intention, Parser, Rule
from agentlex.episodes.parsing import parser as parser_module
from agentlex.episodes.parsing import tables as tables_module

ERRANDS = """
kind item = axe key
escape -> get(?item) leave [3] | admit leave [1]
get(?item) -> _walk open(door) take(?item)
admit -> _walk open(door) greet
_walk -> step _walk | step
"""


def parse_actions(text, actions):
    parser = Parser(Grammar.parse(text))
    parser.read(actions.split())
    return parser


def score_tree(grammar, tree):
    probabilities = Counter()
    for rule in grammar.ground_rules:
        probabilities[rule.head, rule.body] += rule.probability
    return sum(
        math.log(probabilities[frame, tuple(tree.frames[child] for child in children)])
        for frame, children in zip(tree.frames, tree.list_children(), strict=True)
        if children
    )


@pytest.mark.parametrize("name", ["plain", "ambiguous"])
def test_agrees_with_genlm_and_nltk(reference, name):
    genlm = pytest.importorskip("genlm.grammar")
    text = (reference / "parsing" / f"{name}.pcfg").read_text()
    inputs = json.loads((reference / "parsing" / "inputs.json").read_text())
    pcfg = nltk.PCFG.fromstring(text)

    def convert_grammar(semiring, weight):
        actions = {s for rule in pcfg.productions() for s in rule.rhs() if isinstance(s, str)}
        cfg = genlm.CFG(semiring, str(pcfg.start()), actions)
        for rule in pcfg.productions():
            cfg.add(weight(rule.prob()), str(rule.lhs()), *map(str, rule.rhs()))
        return cfg

    inside = genlm.Earley(convert_grammar(genlm.Float, float))
    prefix = genlm.Earley(convert_grammar(genlm.Float, float).prefix_grammar)
    best = genlm.Earley(convert_grammar(genlm.MaxTimes, genlm.MaxTimes))
    grammar = Grammar.parse(text)
    for actions in inputs.values():
        parser = Parser(grammar)
        expected = [prefix(actions[: stop + 1]) for stop in range(len(actions))]
        np.testing.assert_allclose(np.exp(parser.read(actions)), expected, rtol=1e-7)
        assert parser.log_probability() == pytest.approx(math.log(inside(actions)), abs=1e-9)
        best_log_probability = math.log(best(actions).score)
        assert parser.best_log_probability() == pytest.approx(best_log_probability, abs=1e-9)
        assert score_tree(grammar, parser.best_tree()) == pytest.approx(
            best_log_probability, abs=1e-9
        )

    (tree,) = nltk.ViterbiParser(pcfg, max_time=None).parse(inputs["25"])
    parser = parse_actions(text, " ".join(inputs["25"]))
    assert parser.best_log_probability() == pytest.approx(math.log(tree.prob()), abs=1e-9)
    labels = [node.label() for node in tree.subtrees()] + tree.leaves()
    assert Counter(map(str, parser.best_tree().frames)) == Counter(labels)


@st.composite
def draw_grammar(draw, recursive):
    rules = []
    for index, head in enumerate("SAB"):
        symbols = st.sampled_from("ab" + ("SAB" if recursive else "SAB"[index + 1 :]))
        bodies = draw(st.lists(st.lists(symbols, min_size=1, max_size=3), min_size=1, max_size=2))
        rules.append(Rule(Frame(head), (Frame(draw(st.sampled_from("ab"))),), 6))
        rules += [Rule(Frame(head), tuple(map(Frame, b)), draw(st.integers(1, 3))) for b in bodies]
    return Grammar(rules)


def iterate_definitions(grammar, actions):
    """Iterate the definitions of inside, best and prefix probability until nothing changes."""
    length = len(actions)
    inside, best, prefix = defaultdict(float), defaultdict(float), defaultdict(float)
    for index, action in enumerate(actions):
        inside[action, index, index + 1] = best[action, index, index + 1] = 1.0
    prefix[actions[-1], length - 1] = 1.0

    def score_sequence(table, combine, body, start, stop):
        if not body:
            return float(start == stop)
        derivations = (
            table[body[0], start, cut] * score_sequence(table, combine, body[1:], cut, stop)
            for cut in range(start + 1, stop + 1)
        )
        return combine([0.0, *derivations])

    rules = defaultdict(Counter)
    for rule in grammar.ground_rules:
        rules[rule.head][rule.body] += rule.probability
    while True:
        previous_total = sum(inside.values()) + sum(prefix.values()) + sum(best.values())
        for head, bodies in rules.items():
            for start in range(length):
                for stop in range(start + 1, length + 1):
                    for table, combine in ((inside, sum), (best, max)):
                        table[head, start, stop] = combine(
                            p * score_sequence(table, combine, body, start, stop)
                            for body, p in bodies.items()
                        )
                prefix[head, start] = sum(
                    p * score_sequence(inside, sum, body[:dot], start, cut) * prefix[body[dot], cut]
                    for body, p in bodies.items()
                    for dot in range(len(body))
                    for cut in range(start, length)
                )
        if (
            sum(inside.values()) + sum(prefix.values()) + sum(best.values()) - previous_total
            < 1e-15
        ):
            whole = grammar.start, 0, length
            return inside[whole], best[whole], prefix[grammar.start, 0]


def enumerate_trees(grammar, frame, start):
    """Yield the probability, the actions and the spans of every tree of a finite grammar."""
    rules = [rule for rule in grammar.ground_rules if rule.head == frame]
    if not rules:
        yield 1.0, (frame,), {(frame, start, start + 1)}
    for rule in rules:
        derivations = [(rule.probability, (), set())]
        for part in rule.body:
            derivations = [
                (p * q, prefix_actions + next_actions, spans | inner)
                for p, prefix_actions, spans in derivations
                for q, next_actions, inner in enumerate_trees(
                    grammar, part, start + len(prefix_actions)
                )
            ]
        for p, prefix_actions, spans in derivations:
            yield p, prefix_actions, spans | {(frame, start, start + len(prefix_actions))}


action_lists = st.lists(st.sampled_from([Frame("a"), Frame("b")]), min_size=1, max_size=4)


@given(draw_grammar(recursive=True), action_lists)
def test_recursive_grammars_agree_with_the_definitions(grammar, actions):
    inside, best, prefix = iterate_definitions(grammar, actions)
    parser = Parser(grammar)
    assert math.exp(parser.read(actions)[-1]) == pytest.approx(prefix, rel=1e-7)
    if not prefix:
        return
    assert parser.best_tree_so_far().actions == tuple(actions)
    assert math.exp(parser.log_probability()) == pytest.approx(inside, rel=1e-7)
    assert math.exp(parser.best_log_probability()) == pytest.approx(best, rel=1e-9)
    assert parser.intentions()[grammar.start, 0] == pytest.approx(1)
    following = sum(parser.expected().get(Frame(action), 0) for action in "ab")
    assert following + inside / prefix == pytest.approx(1)
    if inside:
        tree = parser.best_tree()
        assert tree.actions == tuple(actions)
        assert score_tree(grammar, tree) == pytest.approx(math.log(best))


@given(draw_grammar(recursive=False), st.data())
def test_lattices_agree_with_enumerating_every_tree(grammar, data):
    assume(sum(len(rule.body) for rule in grammar.rules) <= 13)
    trees = list(enumerate_trees(grammar, grammar.start, 0))
    actions = data.draw(st.sampled_from(trees))[1]
    parser = Parser(grammar)
    for at, action in enumerate(actions):
        (log_prefix,) = parser.read([action])
        matching = [tree for tree in trees if tree[1][: at + 1] == actions[: at + 1]]
        prefix = sum(p for p, _, _ in matching)
        live, expected_frames = Counter(), Counter()
        for p, _, spans in matching:
            for frame, start, stop in spans:
                if start <= at < stop:
                    live[frame, start] += p / prefix
                elif start == at + 1:
                    expected_frames[frame] += p / prefix
        assert math.exp(log_prefix) == pytest.approx(prefix)
        assert parser.intentions() == pytest.approx(dict(live))
        assert parser.expected() == pytest.approx(dict(expected_frames))
        lattice = parser.lattice()
        for node in set(lattice) - {(grammar.start, 0)}:
            assert lattice.in_degree(node, weight="share") == pytest.approx(1)


def test_later_actions_resolve_horizontal_ambiguity():
    parser = parse_actions(ERRANDS, "step step open(door) greet leave")
    door, admit = Intention(Frame.parse("open(door)"), 2), Intention(Frame("admit"), 0)
    lattice = parser.lattice(2)
    assert {str(node.frame): p for node, p in lattice.nodes(data="probability")} == pytest.approx(
        {"escape": 1, "get(axe)": 0.375, "get(key)": 0.375, "admit": 0.25, "open(door)": 1}
    )
    assert lattice.edges[admit, door]["share"] == pytest.approx(0.25)
    assert lattice.nodes[door]["roles"] == {"1": "door"}
    assert parser.lattice(1).in_degree((Frame("step"), 1), weight="share") == pytest.approx(1)
    assert parser.intentions(3)[admit] == pytest.approx(1)
    graph = parser.best_tree().graph()
    assert nx.is_arborescence(graph)
    spans = [(str(node["frame"]), node["start"], node["stop"]) for node in graph.nodes.values()]
    assert spans[:4] == [("escape", 0, 5), ("admit", 0, 4), ("step", 0, 1), ("step", 1, 2)]


@pytest.mark.parametrize(
    "text", ["S -> S a | a", "S -> a S | a", "S -> A\nA -> B a | a\nB -> A", "S -> a T | a\nT -> S"]
)
def test_ten_thousand_actions(text):
    parser = Parser(Grammar.parse(text))
    prefixes = parser.read([Frame("a")] * 10_000)
    assert prefixes[-1] == pytest.approx(9_999 * math.log(0.5))
    assert parser.log_probability() == pytest.approx(10_000 * math.log(0.5))
    tree = parser.best_tree()
    assert len(tree.actions) == 10_000
    assert len(tree.graph()) == len(tree.frames)
    assert max(len(tree.path(0)), len(tree.path(9_999))) > 10_000


def test_an_improbable_prefix_does_not_underflow():
    text = "S -> A b | B c\nA -> A a [9] | a [1]\nB -> B a [1] | a [9]"
    parser = parse_actions(text, "a " * 2000 + "c")
    assert parser.log_probability() == pytest.approx(math.log(0.45) + 1999 * math.log(0.1))
    assert parser.intentions() == pytest.approx({(Frame("S"), 0): 1, (Frame("c"), 2000): 1})


def test_long_chains_of_unit_rules_fit_in_the_tree():
    text = "S -> N0 S | N0\n" + "".join(f"N{n} -> N{n + 1}\n" for n in range(40)) + "N40 -> a"
    assert len(parse_actions(text, "a a a").best_tree().frames) == 3 * 43


@pytest.mark.parametrize("limit", ["MAX_ITEMS", "MAX_STEPS"])
@pytest.mark.parametrize("method", ["read", "follow", "recognize"])
def test_an_episode_over_a_limit_is_refused(monkeypatch, limit, method):
    monkeypatch.setattr(parser_module, limit, 2000)
    parser = Parser(Grammar.parse("S -> S S [1] | a [2]"))
    with pytest.raises(ChartLimitError, match=r"200 actions.*limit of 2,000"):
        getattr(parser, method)(["a"] * 200)
    assert parser.recognize(["a"] * 3).parsed


def test_a_tree_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(parser_module, "MAX_TREE_NODES", 100)
    parser = Parser(Grammar.parse("S -> a S | a"))
    assert len(parser.recognize(["a"] * 50).tree.frames) == 100
    with pytest.raises(ChartLimitError, match="limit of 100 tree nodes"):
        parser.recognize(["a"] * 51)


def test_a_cubic_episode_is_refused_before_it_reaches_the_step_limit():
    grammar, actions = Grammar.parse("s -> s s | a"), ["a"] * 10_000
    parser, message = Parser(grammar), r"10,000 actions.*limit of 200,000,000 steps"
    with pytest.raises(ChartLimitError, match=message):
        parser.recognize(actions)
    assert parser.length < 500  # The limit itself is reached after 1,000 actions.
    with pytest.raises(ChartLimitError, match=message):
        grammar.learned_from([actions])


def test_run_refuses_an_episode_over_the_limit(tmp_path):
    (tmp_path / "g").write_text("s -> s s | a")
    episode = {"actions": ["a"] * 10_000, "utterances": [{"text": "go", "at": 0}]}
    (tmp_path / "e.jsonl").write_text(json.dumps(episode))
    (tmp_path / "s.toml").write_text(
        '[environment]\nkind = "episodes"\npath = "e.jsonl"\ngrammar = "g"\n'
        '[[cohort]]\nstrategy = "intention-lattice"\n'
    )
    with pytest.raises(InputError, match="limit of 200,000,000 steps"):
        agentlex.run(tmp_path / "s.toml", out=tmp_path / "out", jobs=1)


def test_a_costly_prefix_within_the_limit_is_parsed():
    parser = Parser(Grammar.parse("T -> S W\nS -> S S | a\nW -> b W | b"))
    assert parser.recognize(["a"] * 320 + ["b"] * 2000).parsed


def test_left_recursion_takes_linear_steps(monkeypatch):
    monkeypatch.setattr(parser_module, "MAX_STEPS", 10 * 50_000)
    assert Parser(Grammar.parse("S -> S a | a")).recognize(["a"] * 50_000).parsed


def test_a_closure_is_the_same_in_blocks_and_is_refused_over_its_limits(monkeypatch):
    text = "".join(f"N{n} -> N{(n + 1) % 20} a | N{n * 7 % 20} b | a\n" for n in range(20))
    expected = parse_actions(text, "a b a a").log_probability()
    monkeypatch.setattr(tables_module, "MAX_CLOSURE", 500)
    assert parse_actions(text, "a b a a").log_probability() == pytest.approx(expected)
    monkeypatch.setattr(tables_module, "MAX_CLOSURE", 300)
    with pytest.raises(InputError, match="limit of 300 pairs"):
        parse_actions(text, "a")
    monkeypatch.setattr(tables_module, "MAX_CLOSURE_MULTIPLICATIONS", 400)
    with pytest.raises(InputError, match="limit of 400 multiplications"):
        parse_actions(text, "a")


def test_an_episode_that_does_not_parse_is_explained_as_far_as_it_can_be():
    parser = Parser(Grammar.parse(ERRANDS))
    with_unknown = parser.recognize(["step", "sneeze", "open(door)", "take(key)", "leave"])
    assert not with_unknown.parsed
    assert with_unknown.path(1) == ()
    assert list(map(str, with_unknown.path(2))) == ["escape", "get(key)", "open(door)"]
    truncated = parser.recognize(["step", "open(door)", "greet"])
    assert not truncated.parsed
    assert list(map(str, truncated.path(0))) == ["escape", "admit", "step"]
    assert parser.recognize(["sneeze"]) == (None, [-1], False)
    assert parser.recognize([]) == (None, [], False)
    assert parser.recognize(["step", "open(door)", "greet", "leave"]).parsed


def test_an_index_out_of_range_is_refused():
    with pytest.raises(InputError, match="no action 3"):
        parse_actions(ERRANDS, "step").lattice(3)
