import pickle
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex import InputError
from agentlex.episodes import Frame, Grammar, Parser, Rule, Tree

TEXT = """# Café
roles get(item)
kind item = axe 'crème pot'
kind container = chest, shelf
escape -> get(?item) leave
get(?item) -> go(?container) open(?container) take(?item) [3]
    | take(?item)  # It may lie about.
"""


def list_probabilities(grammar):
    return {
        f"{rule.head} -> {' '.join(map(str, rule.body))}": rule.probability
        for rule in grammar.ground_rules
    }


def test_variables_are_bound_throughout_a_rule_and_share_its_probability():
    grammar = Grammar.parse(TEXT)
    probabilities = list_probabilities(grammar)
    assert probabilities["get(axe) -> go(shelf) open(shelf) take(axe)"] == pytest.approx(3 / 8)
    assert probabilities["get('crème pot') -> take('crème pot')"] == pytest.approx(1 / 4)
    assert not Parser(grammar).recognize(["go(chest)", "open(shelf)", "take(axe)", "leave"]).parsed
    parser = Parser(grammar)
    parser.read(["take(axe)"])
    assert parser.lattice().nodes[Frame("get", ("axe",)), 0]["roles"] == {"item": "axe"}


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("->", "→").encode("utf-16"),
        TEXT.replace("è", "e\u0300").replace(" -> ", "\t->").replace("\n", " \n\n").encode(),
    ],
    ids=["windows", "classic-mac", "utf-16", "spacing"],
)
def test_a_file_as_people_save_it(tmp_path, content):
    (tmp_path / "g").write_bytes(content)
    assert str(Grammar.read(tmp_path / "g")) == str(Grammar.parse(TEXT))


def test_a_legacy_encoding_must_be_named(tmp_path):
    path = tmp_path / "g"
    path.write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(InputError, match=r"line 1.*`encoding`"):
        Grammar.read(path)
    assert str(Grammar.read(path, encoding="cp1252")) == str(Grammar.parse(TEXT))


names = st.text("ab_ .-é'#|(?>/", min_size=1, max_size=4).filter(lambda name: name[0] != "_")


@given(names, st.lists(names.filter(lambda name: name[0] != "?"), max_size=2), st.floats(1e-9, 1e9))
def test_a_written_grammar_reads_back(action, objects, weight):
    grammar = Grammar([Rule(Frame("S"), (Frame(action, tuple(objects)),), weight)])
    assert Grammar.parse(str(grammar)).rules == grammar.rules
    assert pickle.loads(pickle.dumps(grammar)).rules == grammar.rules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "there are no rules"),
        ("S -> a\nS = b", "line 2: in `S = b`, this is not a rule"),
        ("S -> a |", "line 1.*nothing follows the arrow"),
        ("S -> a [0,5]", r"\[0,5\] is not a weight"),
        ("S -> a [0]", "above 0"),
        ("S -> a [nan]", "above 0"),
        ("S -> a(b", "is not a frame"),
        ("S(?x) -> a(?x)", "cannot have variables"),
        ("S -> a(?x)", r"\?x is not in the head and has no kind"),
        ("S -> a(x)\nS -> a", "line 2.*a has 0 roles, and elsewhere 1"),
        ("S -> _wlak\n_walk -> a", "helper _wlak has no rule.*_walk"),
        ("S -> a | L\nL -> L a", "L can never end"),
        ("S -> get(axe)\nget(key) -> a", r"no rule's head matches get\(axe\)"),
        ("S -> 'A'\nA -> 'b'", "quoted like a visible action"),
        ("%start Mael\nMeal -> a", "line 1.*no rule has the head Mael.*Meal"),
        ("%begin S\nS -> a", "line 1.*not a rule or a declaration"),
        ("S -> a \\\n b\nS -> a [3] b", "line 3.*is not a frame"),
        ("S->a B->c", "is not a frame"),
        ("S -> '_a' [1.0]", "cannot start with _"),
        ("S -> S S [0.5] | [0.5]\nT -> 'a' [1.0]", "do not converge"),
        (f"S -> {'A ' * 30}[1.0]\nA -> 'a' [0.5] | [0.5]", "limit of 200,000 rules"),
        ("roles a(x, x)\nS -> a(b, c)", "one role twice"),
        (
            f"kind x = {' '.join(f'n{n}' for n in range(200))}\nS -> a(?x, ?x2, ?x3)",
            "line 2.*limit of 1,000,000",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_grammar_is_refused_with_its_rule(text, message):
    with pytest.raises(InputError, match=f"my.grammar.*{message}"):
        Grammar.parse(text, "my.grammar")


@pytest.mark.parametrize(
    "name",
    ["पानी", "น้ำ", "தண்ணீர்", "שָׁלוֹם", "क्\u200dष", "می\u200cروم", "བོད་ཡིག", "col·legi", "𑀓𑀸", "m²"],
)
def test_names_in_any_script(name):
    grammar = Grammar.parse(f"kind {name} = {name}\n{name}1 -> {name}(?{name}) pour('{name}')")
    decomposed = unicodedata.normalize("NFD", name)
    assert Parser(grammar).recognize([f"{name}({decomposed})", f"pour(\u200f{name})"]).parsed
    assert "'" not in str(grammar)


def test_a_weight_of_one_is_not_read_back_as_nltks_missing_probability():
    grammar = Grammar.parse("S -> 'a b' | c | d").with_weights([0.5, 0.5, 1])
    assert Grammar.parse(str(grammar)).rules == grammar.rules


def test_a_comment_does_not_continue_a_line():
    assert len(Grammar.parse("S -> a # C:\\\nS -> b").rules) == 2


def test_the_start_cannot_be_dropped():
    with pytest.raises(InputError, match="every rule of the start has weight 0"):
        Grammar.parse("S -> A\nA -> a").with_weights([0, 1])


def test_weights_are_counted_in_trees():
    grammar = Grammar.parse(TEXT)
    tree = Parser(grammar).recognize(["take(axe)", "leave"]).tree
    weights = [rule.weight for rule in grammar.estimated_from([tree] * 2).rules]
    assert weights == pytest.approx([2.1, 0.1, 2.1])
    assert len(grammar.estimated_from([tree], smoothing=0).rules) == 2
    with pytest.raises(InputError, match="a tree uses escape -> leave, which no rule matches"):
        grammar.estimated_from([Tree.from_children(Frame("escape"), [Frame("leave")])])


def test_the_prior_is_each_frames_mean_count():
    counts = Grammar.parse("S -> a S [3] | b [1]").tables.expected_counts
    assert counts == pytest.approx({Frame("S"): 4, Frame("a"): 3, Frame("b"): 1})
    with pytest.raises(InputError, match="no finite mean length"):
        _ = Grammar.parse("S -> S S [3] | a [1]").tables.expected_counts
