import re
from pathlib import Path

import pandas as pd
import pytest

import agentlex
from agentlex.reporting.sections.summary import _merge_notes

PLUGIN = """
from matplotlib.figure import Figure

import agentlex
from agentlex.reporting import Folded, Paragraph, Plot, Section


class Items(agentlex.Measure):
    name = "own_items"

    def value(self, learner):
        return None

    def build_tables(self, learner):
        return {"items": {"size": [learner.time]}}


def build_blocks(study):
    yield Paragraph(f"<b>{study.results.table('items')['size'].sum()}</b> items")
    figure = Figure((1, 1))
    figure.add_subplot().plot([1], [2], label="=own")
    yield Folded("More", [Plot("../Own figure", figure, "A caption")])


@agentlex.hookimpl
def agentlex_report_sections():
    return [
        Section("Own", build_blocks, 5, lambda study: "An own finding."),
        Section("Words", lambda study: []),
    ]
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := Path("own_sections.py")).write_text(PLUGIN)
    scenario = {
        "measures": ["own_items"],
        "environment": {"kind": "speech", "limit": 4},
        "cohort": [{"strategy": "co-occurrence", "learners": 2}],
    }
    agentlex.run(scenario, "out", plugins=path, jobs=1)
    return path


def read_titles():
    return re.findall("<h2>(.*)</h2>", Path("out/report.html").read_text("utf-8"))


def test_a_plugin_adds_and_replaces_sections(plugin):
    assert agentlex.report("out").figures == {}
    assert read_titles() == ["Words", "Provenance"]
    report = agentlex.report(agentlex.Results("out"), plugins=plugin)
    assert read_titles() == ["Own", "Provenance"]
    assert (report.finding, list(report.figures)) == ("An own finding.", ["own-figure"])
    assert "&lt;b&gt;8&lt;/b&gt; items" in report.path.read_text("utf-8")
    assert "report repeat --plugins=own_sections.py" in report.path.read_text("utf-8")
    assert Path("out/figures/own-figure.csv").read_text().endswith(""""'=own","point",1.0,2.0\n""")


@pytest.mark.parametrize(
    ("old", "new", "expected_status", "expected_message"),
    [
        ("yield Paragraph(", "yield str(", 2, "section 'Own' yielded"),
        ('Section("Words", lambda study: [])', "build_blocks", 2, "Section objects"),
        ('"A caption"', '"A caption", data=[1]', 2, "Give a pandas data frame"),
        ("import agentlex\n", "import missing\n", 0, "failed to load"),
    ],
)
def test_a_broken_plugin_is_named(plugin, cli, old, new, expected_status, expected_message):
    plugin.write_text(PLUGIN.replace(old, new))
    status, _, message = cli("report", "out", "--plugins", plugin)
    assert (status, expected_message in message) == (expected_status, True)


def test_a_sentence_that_all_notes_share_is_given_once():
    notes = pd.Series(["Paired. Has 4 agents. Simulated.", "Paired. Simulated."] * 2)
    assert list(_merge_notes(pd.Series(list("abcd")), notes)) == [
        "Paired. Simulated.",
        "For a, c: Has 4 agents.",
    ]
