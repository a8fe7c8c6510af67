import errno
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import agentlex
from agentlex import AgentlexError, InputError, Results
from agentlex.results import parts

# Imports once, and forks a run for each line of input: twenty fresh starts would take a minute.
FORK_SERVER = """
import os, sys
import agentlex
from agentlex.results import writing
agentlex.run("counting.toml", "warm", plugins="plugins", jobs=1)
writing._MAX_BUFFERED_LEARNERS = 2
for line in sys.stdin:
    if (pid := os.fork()) == 0:
        agentlex.run("counting.toml", "out", plugins="plugins", overrides=eval(line), jobs=1)
        os._exit(0)
    print(pid, flush=True)
    print(os.waitpid(pid, 0)[1], flush=True)
"""


def run_counting(out="out", jobs=1, **settings):
    overrides = {f"cohort.{key}".replace("pause", "params.pause"): v for key, v in settings.items()}
    return agentlex.run("counting.toml", out, plugins="plugins", overrides=overrides, jobs=jobs)


def count_finished():
    return len(parts.read_finished_learners(Path("out")))


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def start_slow_run():
    settings = ["--set", "cohort.learners=40", "--set", "cohort.params.pause=0.06"]
    command = ["run", "counting.toml", "--out", "out", "--plugins", "plugins", *settings]
    process = subprocess.Popen(
        [sys.executable, "-m", "agentlex", *command], stderr=subprocess.PIPE, text=True
    )
    wait_until(count_finished)
    return process


@pytest.mark.skipif(sys.platform != "linux", reason="forks, which only Linux does safely")
def test_a_run_killed_twenty_times_gives_the_same_tables(counting, assert_same_tables):
    rng, counts = random.Random(0), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", FORK_SERVER], text=True, **pipes) as server:
        for kill in range(20):
            print({"cohort.learners": 300}, file=server.stdin, flush=True)
            pid, before = int(server.stdout.readline()), len(parts.list_part_names(Path("out")))
            if kill % 4:
                wait_until(lambda before=before: len(parts.list_part_names(Path("out"))) > before)
            time.sleep(rng.uniform(0, 0.03))
            os.kill(pid, signal.SIGKILL)
            assert int(server.stdout.readline()) == signal.SIGKILL
            counts.append(count_finished())
    assert counts == sorted(counts)
    assert 0 < counts[-1] < 300
    with pytest.raises(InputError, match="incomplete"):
        Results("out")
    assert_same_tables(run_counting(learners=300), run_counting("uninterrupted", learners=300))


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_second_run_is_refused_and_ctrl_c_keeps_finished_learners(counting):
    with start_slow_run() as process:
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(InputError, match="another run is writing"):
                run_counting(learners=40, pause=0.06)
        finally:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
        message = process.communicate()[1]
    assert "Traceback" not in message, message
    assert (process.returncode, "kept" in message) == (1, True)
    assert 0 < Results("out", partial=True).missing < 40
    assert len(run_counting(learners=40, pause=0.06).learners) == 40


def test_a_dead_workers_learners_are_run_again(counting, assert_same_tables):
    Path("faults/wait-for-worker").touch()
    Path("faults/crash").write_text(str(os.getpid()))
    results = run_counting(jobs=2, learners=120)
    assert not Path("faults/crash").exists()
    assert_same_tables(results, run_counting("uninterrupted", learners=120))


def test_a_full_disk_loses_nothing_stored(counting, monkeypatch, assert_same_tables):
    run_counting(learners=4)
    write_table = parts.pq.write_table

    def raise_disk_full(table, file, **options):
        if "frequency" in table.column_names:
            file.write(b"PAR1")
            raise OSError(errno.ENOSPC, "No space left on device")
        write_table(table, file, **options)

    with monkeypatch.context() as patch:
        patch.setattr(parts.pq, "write_table", raise_disk_full)
        with pytest.raises(AgentlexError, match="No space left"):
            run_counting()
    assert Results("out", partial=True).missing == 8
    assert_same_tables(run_counting(), run_counting("uninterrupted"))


def test_raising_learners_runs_only_the_new_ones(counting, assert_same_tables):
    run_counting(learners=5)
    stored = {path: path.stat().st_mtime_ns for path in Path("out").glob("*/part-*")}
    assert_same_tables(run_counting(), run_counting("uninterrupted"))
    assert stored == {path: path.stat().st_mtime_ns for path in stored}
    with pytest.raises(InputError, match="had 12 learners"):
        run_counting(learners=5)


def test_an_edited_plugin_is_never_mixed_in(counting):
    run_counting(learners=5)
    plugin = Path("plugins/counting.py")
    plugin.write_text(plugin.read_text().replace("self.step *", "self.step +"))
    with pytest.raises(InputError, match="code of the strategy counting has changed"):
        run_counting()


@pytest.mark.parametrize(
    "use", ["from gains import GAIN", "import gains", "def gain():\n    from relay import GAIN"]
)
def test_an_edited_helper_is_never_mixed_in(counting, use):
    plugin, helper = Path("plugins/counting.py"), Path("plugins/gains.py")
    plugin.write_text(f"{plugin.read_text()}\n{use}\n")
    Path("plugins/relay.py").write_text("from gains import GAIN\n")
    helper.write_text("GAIN = 1\n")
    run_counting(learners=5)
    Path("plugins/notes.py").write_text("UNUSED = 1\n")
    run_counting(learners=6)
    helper.write_text("GAIN = -1\n")
    with pytest.raises(InputError, match="code of the strategy counting has changed"):
        run_counting()


def test_edited_input_is_never_mixed_in(counting):
    corpus = Path("corpus.csv")
    scenario = {
        "environment": {"kind": "corpus", "path": corpus},
        "cohort": [{"strategy": "counting"}],
    }
    corpus.write_text("utterance,scene\nball,toy\n")
    agentlex.run(scenario, "out", plugins="plugins")
    corpus.write_text("utterance,scene\nball,boy\n")
    with pytest.raises(InputError, match=r"input corpus\.csv has changed"):
        agentlex.run(scenario, "out", plugins="plugins")


def test_a_plugin_that_raises_fails_only_its_own_learners(counting, cli, assert_same_tables):
    uninterrupted = run_counting("uninterrupted")
    Path("faults/raise").touch()
    status, _, message = cli("run", counting, "--out", "out", "--plugins", "plugins", "--jobs", 1)
    assert (status, 'counting.py", line' in message, "an odd seed" in message) == (1, True, True)
    kept = Results("out", partial=True).learners["strategy_seed"].tolist()
    assert kept == [seed for seed in uninterrupted.learners["strategy_seed"] if seed % 2 == 0]
    assert cli("export", "out", "curves")[0] == 2
    Path("faults/raise").unlink()
    assert_same_tables(run_counting(), uninterrupted)
    assert not Path("out/failures.txt").exists()


def test_input_that_a_learner_refuses_midway_gets_no_traceback(counting, cli):
    strategy = ["cohort.strategy=rescorla-wagner", "cohort.params.rate=1", "environment.limit=500"]
    status, _, message = cli("run", counting, "--jobs=1", *(f"--set={key}" for key in strategy))
    assert (status, "Traceback" in message, "Lower rate" in message) == (2, False, True)
