"""NLTK's PCFG files, against NLTK's own reader."""

import math
from collections import defaultdict
from itertools import product

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentlex.episodes import Frame, Grammar, Parser

NONTERMINALS = ["S", "a", "NP/PP", "/x", "VP^<S-NP>", "X<-LRB->", "A->B", "_h", "kind", "é1"]
TERMINALS = ["a", "S", "it's", "New York", "#", "|", "[0.5]", "->", "?", "f(x)", "\\", "%", '"']


def compute_probability(grammar, actions):
    parser = Parser(grammar)
    is_read = parser.read(actions)[-1] > -math.inf
    return math.exp(parser.log_probability()) if is_read else 0.0


def enumerate_language(pcfg, max_length):
    """Return the probability of each short string, by iterating NLTK's productions."""
    languages = defaultdict(dict)
    for _ in range(2000):
        previous, languages = languages, defaultdict(lambda: defaultdict(float))
        for rule in pcfg.productions():
            parts = [{(s,): 1.0} if isinstance(s, str) else previous[s] for s in rule.rhs()]
            for choice in product(*(part.items() for part in parts)):
                if len(string := sum((each for each, _ in choice), ())) <= max_length:
                    languages[rule.lhs()][string] += rule.prob() * math.prod(p for _, p in choice)
        if all(
            previous[head] == pytest.approx(languages[head], abs=1e-13, rel=0) for head in languages
        ):
            return languages[pcfg.start()]
    raise AssertionError("The probabilities did not converge.")


@st.composite
def draw_pcfg_file(draw):
    heads = draw(st.lists(st.sampled_from(NONTERMINALS), min_size=1, max_size=3, unique=True))
    terminals = draw(st.lists(st.sampled_from(TERMINALS), min_size=2, max_size=2, unique=True))
    quoted = [f'"{name}"' if "'" in name else f"'{name}'" for name in terminals]
    separators = st.sampled_from([" ", "\t", " \\\n  ", "\\\n"])
    bodies = st.lists(st.sampled_from(heads + quoted), max_size=3)
    lines = ["", "# a 'comment \\"]
    for head in heads:
        alternatives = [[quoted[0], "[0.7]"], [*draw(bodies), draw(st.sampled_from(["[0]", ""]))]]
        for probability in ("[.2]", "[0.10]"):
            body = draw(bodies)
            body.insert(draw(st.integers(0, len(body))), probability)
            alternatives.append(body)
        texts = [draw(separators).join(tokens) for tokens in alternatives]
        texts[1] += " "
        split = draw(st.integers(2, 3))
        for group in (texts[:split], texts[split:]):
            lines.append(f" {head} ->{draw(st.sampled_from(['|', ' | '])).join(group)} \n")
    if draw(st.booleans()):
        lines.append(draw(st.sampled_from(["%start ", "% start\t"])) + draw(st.sampled_from(heads)))
    return "\n".join(draw(st.permutations(lines))), terminals


@settings(max_examples=100)
@given(draw_pcfg_file())
def test_strings_have_the_probabilities_of_nltks_productions(file):
    text, terminals = file
    expected = enumerate_language(nltk.PCFG.fromstring(text), 3)
    grammar = Grammar.parse(text)
    copy = Grammar.parse(str(grammar))
    for length in (1, 2, 3):
        for string in product(terminals, repeat=length):
            for each in (grammar, copy):
                actual = compute_probability(each, map(Frame, string))
                assert actual == pytest.approx(expected.get(string, 0))


@pytest.mark.parametrize(
    ("text", "actions", "probability"),
    [
        (
            "STEP -> 'stir' [0.5] | 'pour' [0.5]\n%start MEAL\nMEAL -> STEP STEP [1.0]",
            ["stir", "pour"],
            0.25,
        ),
        ("S -> TO 'go' [1.0]\nTO -> 'TO' [0.25] | 'to' [0.75]", ["TO", "go"], 0.25),
        ("S -> 'a''b'[1.]|'c'", ["a", "b"], 1),
        ("S -> 'New York' \"it's\" [1.0]", ["New York", "it's"], 1),
        ("S -> '' '.' [0.9] [1]", ["", "."], 1),
    ],
)
def test_agrees_with_nltks_viterbi_parser(text, actions, probability):
    (tree,) = nltk.ViterbiParser(nltk.PCFG.fromstring(text)).parse(actions)
    assert tree.prob() == probability
    assert compute_probability(Grammar.parse(text), actions) == pytest.approx(probability)


def test_a_nonterminal_with_a_terminals_name_is_renamed():
    tree = Parser(Grammar.parse("S -> TO [1.0]\nTO -> 'TO' [1.0]")).recognize(["TO"]).tree
    assert tree.path(0) == (Frame("S"), Frame("<TO>"), Frame("TO"))
