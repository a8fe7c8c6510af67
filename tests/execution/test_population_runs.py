"""A population's results depend neither on a kill nor on where its replicates run."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

import agentlex
from agentlex.results import parts

SCENARIO = """
measures = ["agreement", "time_to_consensus"]
[environment]
kind = "population"
network = { generator = "connected_watts_strogatz_graph", k = 4, p = 0.3 }
limit = 60
[[cohort]]
strategy = "counting"
learners = 6
replicates = 16
params = { pause = 0.02 }
"""


@pytest.fixture
def game(counting):
    path = counting.with_name("game.toml")
    path.write_text(SCENARIO)
    return agentlex.load_scenario(path, plugins="plugins")


def test_a_killed_run_resumes_to_the_same_tables(game, assert_same_tables):
    expected = agentlex.run(game, "uninterrupted", jobs=1)
    script = (
        "import agentlex.results.writing as writing, agentlex; writing._MAX_BUFFERED_LEARNERS = 1;"
        "agentlex.run('game.toml', 'out', plugins='plugins', jobs=1)"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while process.poll() is None and not parts.read_finished_learners(Path("out")):
            time.sleep(0.005)
        process.kill()
    with pytest.raises(agentlex.InputError, match=r"with \d+ of 16 replicates missing"):
        agentlex.Results("out")
    assert_same_tables(agentlex.run(game, "out", jobs=1), expected)


def test_a_dask_cluster_gives_the_same_tables(game, assert_same_tables):
    distributed = pytest.importorskip("distributed")
    local = agentlex.run(game, "local", jobs=1)
    local_markers = set(Path("faults").glob("pid-*"))
    options = {
        "host": "127.0.0.1",
        "processes": True,
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        remote = agentlex.run(game, "remote", scheduler=cluster.scheduler_address)
    assert set(Path("faults").glob("pid-*")) > local_markers
    assert_same_tables(remote, local)


def test_a_failure_names_its_replicate(game):
    Path("faults/raise").touch()
    with pytest.raises(agentlex.AgentlexError, match=r"(?s)of 16 replicates failed.*replicate \d"):
        agentlex.run(game, "out", jobs=1)
