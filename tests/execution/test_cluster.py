"""A real Dask scheduler on loopback, whose workers start in an empty directory."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from threading import Thread

import pytest

import agentlex
from agentlex.execution.tasks import TaskRunner

cluster = pytest.importorskip("agentlex.execution.cluster")


def find_free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


class DaskCluster(ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory, self.address = directory, find_free_address()
        self.scheduler = self.start_process("scheduler", "--host", self.address)

    def start_process(self, *arguments):
        dashboard = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *dashboard]
        process = self.enter_context(subprocess.Popen(command, cwd=self.directory))
        self.callback(process.kill)
        return process

    def start_worker(self):
        options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
        self.start_process("worker", self.address, *options)


@pytest.fixture
def dask_cluster(counting, tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("remote")) as started:
        started.start_worker()
        with cluster.Client(started.address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
        yield started


def test_a_late_worker_completes_the_run_of_a_dead_one(counting, dask_cluster, assert_same_tables):
    pids = []

    def replace_busy_worker():
        deadline = time.monotonic() + 120
        while not pids and time.monotonic() < deadline:
            pids.extend(int(path.name[4:]) for path in Path("faults").glob("pid-*"))
            time.sleep(0.01)
        os.kill(pids[0], signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
        dask_cluster.start_worker()

    overrides = {"cohort.learners": 40, "cohort.params.pause": 0.05}
    loaded = agentlex.load_scenario(counting, overrides, "plugins")
    # Loading tries the plugin in this process.
    Path(f"faults/pid-{os.getpid()}").unlink()
    thread = Thread(target=replace_busy_worker)
    thread.start()
    remote = agentlex.run(loaded, "cluster", scheduler=dask_cluster.address)
    thread.join()
    assert len(list(Path("faults").glob("pid-*"))) == 2
    assert not Path(f"faults/pid-{os.getpid()}").exists()
    local = agentlex.run(counting, overrides={"cohort.learners": 40}, plugins="plugins", jobs=1)
    assert_same_tables(remote, local)


def test_a_lost_scheduler_gets_a_message(dask_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT", 3)
    runner = TaskRunner(
        lambda *_: time.sleep(0.1),
        None,
        lambda *_: dask_cluster.scheduler.kill(),
        scheduler=dask_cluster.address,
    )
    with pytest.raises(agentlex.AgentlexError, match="was lost"):
        runner.run(range(1000))


def test_a_scheduler_that_does_not_answer_is_named(scenario, cli, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT", 0.2)
    address = find_free_address()
    status, _, message = cli("run", scenario, "--scheduler", address)
    assert (status, address in message) == (2, True)
