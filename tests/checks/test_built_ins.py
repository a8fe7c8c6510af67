import re
import shutil
from pathlib import Path

import pytest

import agentlex
from agentlex.core import hooks
from agentlex.registry.discovery import BASES, Registry

REGISTRY = Registry()
BUILT_INS = [(kind, name) for kind in BASES for name in REGISTRY.get_all(kind)]
GUIDE = (Path(__file__).parents[2] / "docs" / "guides" / "plugins.md").read_text(encoding="utf-8")
FILES = {
    "corpus.csv": "utterance,scene\n" + "the ball,toy round\na dog,pet\nred ball,toy red\n" * 9,
    "episodes.jsonl": '{"actions": ["go(door)"], "utterances": [{"text": "Go", "at": 0}]}\n' * 9,
    "rules.grammar": "leave -> go(door)\n",
}


def write_inputs(directory):
    """Parameters for the environments that have no input by default."""
    for name, text in FILES.items():
        (directory / name).write_text(text)
    corpus, episodes, grammar = (str(directory / name) for name in FILES)
    return {
        "corpus": {"path": corpus, "order": "shuffled", "noise": 0.2, "distractors": 1},
        "episodes": {"path": episodes, "grammar": grammar, "order": "shuffled"},
        "chain": {"source": {"kind": "speech", "words": 1000}, "limit": 20},
        "experiment": {"designs": [{}, {"words_per_trial": 2}], "order": "shuffled"},
    }


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    inputs, plugins = write_inputs(tmp_path_factory.mktemp("inputs")), []
    for kind, name in BUILT_INS:
        plugin = REGISTRY.get(kind, name)
        if name in inputs:
            plugins.append(type("Given", (plugin,), {"name": f"given-{name}", **inputs[name]}))
        elif name != "alfred":
            plugins.append(plugin)
    # In one call, since each call starts a worker.
    try:
        table = agentlex.check(*plugins).table()
    except agentlex.CheckError as error:
        table = error.report.table()
    return table.assign(name=table.name.str.removeprefix("given-"))


def test_all_built_ins_load():
    assert REGISTRY.problems == []


@pytest.mark.parametrize(("kind", "name"), [key for key in BUILT_INS if key[1] != "alfred"])
def test_a_built_in_passes_every_check(findings, kind, name):
    own = findings[(findings.kind == kind) & (findings.name == name)]
    assert set(own.status) == {"ok"}, own[own.status != "ok"].to_dict("records")


def test_alfred_passes_every_check(real_data, tmp_path):
    for split in ("train", "valid_seen"):
        shutil.copytree(real_data / "alfred-full-files", tmp_path / split)
    assert set(agentlex.check("alfred", params={"path": str(tmp_path)}).table().status) == {"ok"}


@pytest.mark.parametrize(("kind", "name"), BUILT_INS)
def test_a_built_in_describes_itself_and_its_parameters(kind, name):
    plugin = REGISTRY.get(kind, name)
    assert plugin.get_summary()
    for declared in plugin.parameters.values():
        assert declared.description, declared.name
        if isinstance(declared.default, int | float):
            assert declared.low is None or declared.default >= declared.low, declared.name
            assert declared.high is None or declared.default <= declared.high, declared.name


@pytest.mark.parametrize("hook", [name for name in vars(hooks) if name.startswith("agentlex_")])
def test_every_hook_is_documented(hook):
    assert getattr(hooks, hook).__doc__
    assert re.search(rf"^\| `{hook}\(\)` \| \w", GUIDE, re.MULTILINE)


def test_every_check_is_documented(findings):
    assert [name for name in findings.check.unique() if name not in GUIDE] == []
