import re
import tomllib
from pathlib import Path

import pytest

import agentlex
from agentlex.cli import build_app
from agentlex.io.sources import SOURCES

SCENARIOS = Path(__file__).parents[2] / "scenarios"


def test_the_overview_has_every_name_and_its_kind_every_parameter_in_80_columns(command):
    status, overview, errors = command("list")
    assert (status, errors) == (0, "")
    kinds = "strategies", "environments", "measures", "phenomena", "scenarios"
    details = "".join(command(f"list {kind}")[1] for kind in kinds)
    rows = agentlex.catalogue()
    assert all(name in overview for name in rows["name"])
    assert all(name in details for name in {*rows["name"], *rows["parameter"]})
    lines = (overview + details).split("\n")
    assert all(len(line) <= 80 and line == line.rstrip() for line in lines)


def test_a_users_plugins_are_grouped_and_marked_as_they_declare(command, directory):
    (directory / "mine.py").write_text(
        '"""Learners of our lab."""\n'
        "import pathlib, agentlex\n"
        "class Mine(agentlex.Strategy):\n"
        '    "Guesses."\n'
        '    name, needs_categories = "mine", True\n'
        "@agentlex.hookimpl\n"
        "def agentlex_scenarios(): return pathlib.Path(__file__).parent.glob('*.toml')\n"
    )
    about = 'about = { topic = "Our question", data = "diaries", duration = "hours" }'
    (directory / "ours.toml").write_text(about)
    (directory / "invalid.toml").write_text("about = 3")
    _, output, _ = command("list --plugins .")
    assert "Learners of our lab.\n  mine  Guesses. [tags]\n" in output
    assert "Our question\n  ours [diaries, hours]\n" in output
    assert "Others\n  invalid\n" in output


def test_a_kind_selects_among_equal_names(command):
    assert "mutual-exclusivity" in command("list phenomena")[1]
    assert command("list phenomena gaze")[1].startswith("The phenomenon gaze")
    assert command("list scenarios phenomena")[1].startswith("# A scorecard")


def test_help_lists_every_command_under_a_heading(command):
    _, output, _ = command("--help")
    names = [each.name for each in build_app().registered_commands]
    assert [name for name in names if f"\n  {name} " not in output] == []
    assert "Write your own learner:\n  new " in output and "..." not in output.partition("\n")[2]


def test_one_name_is_shown_in_full_and_alone(command):
    _, output, _ = command("list cross-situational")
    assert "Fazly, Alishahi and Stevenson" in output and "pursuit" not in output
    assert "smoothing = 1e-5" in output and "a number from 1 to 1,000,000,000" in output
    assert 'strategy = "category-augmented"' in command("list categories")[1]


def test_one_kind_is_listed_alone(command):
    _, output, _ = command("list measures")
    assert "f_score" in output and "pursuit" not in output


def test_an_unknown_name_gets_a_suggestion(command):
    status, _, errors = command("list persuit")
    assert status == 2 and "Did you mean 'pursuit'?" in errors


def test_markup_and_control_characters_are_escaped(command, directory):
    (directory / "mine.py").write_text(
        "import agentlex\n"
        "class Mine(agentlex.Strategy):\n"
        '    "[red]Loud[/red] \\x1b[2J"\n'
        '    name = "mine"\n'
    )
    for line in ("list --plugins .", "list mine --plugins ."):
        assert "[red]Loud[/red] \\x1b[2J" in command(line)[1]


@pytest.mark.parametrize("file", sorted(SCENARIOS.glob("*.toml")), ids=lambda file: file.stem)
def test_a_listed_scenario_can_be_saved_as_a_file(command, file):
    output = command(f"list {'scenarios ' * (file.stem == 'phenomena')}{file.stem}")[1]
    assert tomllib.loads(output) == tomllib.loads(file.read_text("utf-8"))


@pytest.mark.parametrize("file", sorted(SCENARIOS.glob("*.toml")), ids=lambda file: file.stem)
def test_a_bundled_scenario_declares_its_topic_and_data(file):
    text = file.read_text("utf-8")
    about = tomllib.loads(text)["about"]
    assert about["topic"]
    assert ("data" in about) == bool(re.search(r"^(path|(environment\.)?responses) =", text, re.M))
    assert about.get("data", "responses") in {"responses", *SOURCES}
