import pytest

import agentlex
from agentlex.analysis.episode_explanation import EpisodeExplanation
from agentlex_intention import Anticipating, IntentionLattice, RelaxedLattice
from tests.episodes.kitchen import (
    build_episode,
    kitchen_scenario,  # noqa: F401
    train_learner,
)


@pytest.fixture
def output_directory(kitchen):
    agentlex.run(kitchen, kitchen.parent / "out", jobs=1)
    return kitchen.parent / "out"


def test_the_command_shows_tree_paths_and_lattice(output_directory, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    figure = output_directory / "episode.svg"
    status, shown, _ = cli(
        "explain", output_directory, "--episode", 0, "--action", 1, "--figure", figure
    )
    shown = " ".join(shown.split())
    assert status == 0
    assert "1–2 │ │ fetch(tea) 1 │ │ │ open(cupboard)" in shown
    assert "“pour the tea”" in shown
    assert "0.500 fetch(cocoa) 1 make(cocoa) 1.00" in shown
    assert "0.500 fetch(cocoa) from 1" in figure.read_text()


def test_the_command_says_what_a_sentence_means(output_directory, cli):
    assert (
        "Understood as open(drawer)"
        in cli("explain", output_directory, "--sentence", "Open drawer!")[1]
    )
    assert "none of these words" in cli("explain", output_directory, "--sentence", "zorblat")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--episode", 4], "from 0 to 3"), (["--episode", 0, "--action", 9], "no action 9")],
)
def test_an_index_out_of_range_is_refused(output_directory, cli, arguments, message):
    status, _, errors = cli("explain", output_directory, *arguments)
    assert status == 2
    assert message in " ".join(errors.split())


@pytest.mark.parametrize(
    ("strategy", "params"),
    [(IntentionLattice, {}), (Anticipating, {}), (RelaxedLattice, {"online": True, "window": 1})],
)
def test_an_episode_that_does_not_parse_keeps_its_own_numbering(strategy, params):
    broken = build_episode(
        "take(cup) sneeze take(tea) pour(tea)", (r"$\bless$ you", 1), ("find tea", 2)
    )
    explanation = EpisodeExplanation.of(train_learner(strategy, [broken], **params))
    title, rows = explanation.build_outline()
    assert title.endswith("Actions left out: 1")
    assert ("fetch(tea)", "2") in [(row.text, row.span) for row in rows]
    assert [sum(weights.values()) for weights in explanation.paths] == pytest.approx([1, 1])
    assert not explanation.build_lattice(1, 16).graph
    assert {str(n.frame): n.start for n in explanation.build_lattice(2, 16).graph}[
        "fetch(tea)"
    ] == 2
    explanation.figure(1).draw_without_rendering()


def test_the_command_shows_ties(kitchen, cli):
    line = '{"actions": ["dig(soil)"], "utterances": [{"text": "dig soil", "at": 0}]}\n'
    lines = (
        line
        + line.replace("dig(soil)", "hoe(bed)")
        + line.replace("dig", "cut").replace("soil", "hay")
    )
    (kitchen.parent / "train.jsonl").write_text(lines)
    agentlex.run(kitchen, kitchen.parent / "out", jobs=1)
    output = cli("explain", kitchen.parent / "out", "--sentence", "soil")[1]
    assert "Understood as dig(soil) or hoe(bed)" in output
    assert "bed or dig or hoe or soil" in output
