"""`TaskRunner` with real worker processes, on tasks that only sleep."""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import agentlex
from agentlex.execution import tasks, workers
from agentlex.execution.tasks import TaskRunner
from agentlex.execution.workers import LokyExecutor, Payload

ORPHANING_PARENT = """
import os, time
from agentlex.execution.tasks import TaskRunner
parent_pid = os.getpid()
def print_worker(task, pid):
    if pid != parent_pid:
        print(pid, flush=True)
def get_pid(shared, task, tick):
    time.sleep(0.02)
    return os.getpid()
TaskRunner(get_pid, None, print_worker, jobs=2).run(range(10_000))
"""


def run_after_worker_starts(function, task_count, shared=None, jobs=2):
    """Return each task's result. Every process holds its first task until all have one."""
    parent_pid, results = os.getpid(), []

    def run_task(shared, task, tick):
        Path(f"pid-{os.getpid()}").touch()
        deadline = time.monotonic() + 120
        while len(list(Path().glob("pid-*"))) < jobs:
            assert time.monotonic() < deadline
            time.sleep(0.01)
            tick()
        return function(shared, task, os.getpid() != parent_pid)

    TaskRunner(run_task, shared, lambda *pair: results.append(pair), jobs).run(range(task_count))
    assert sorted(task for task, _ in results) == list(range(task_count))
    return dict(results)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_worker_count_changes_no_table(counting, assert_same_tables):
    Path("faults/wait-for-worker").touch()
    options = {"overrides": {"cohort.learners": 120}, "plugins": "plugins"}
    parallel = agentlex.run(counting, "two", jobs=2, **options)
    assert len(list(Path("faults").glob("pid-*"))) == 2
    assert_same_tables(parallel, agentlex.run(counting, "one", jobs=1, **options))


def test_short_job_starts_no_worker_however_long_compilation_takes(monkeypatch):
    monkeypatch.setattr(tasks, "LokyExecutor", lambda payload: pytest.fail("A worker started"))
    results = []
    runner = TaskRunner(
        lambda _, task, tick: time.sleep(task), None, lambda t, _: results.append(t), 4
    )
    runner.run([0.5, 0, 0])
    assert results == [0.5, 0, 0]


def test_job_never_waits_for_a_worker_to_start():
    class SlowToLoad:
        def __reduce__(self):
            return time.sleep, (600,)

    def get_pid(shared, task, tick):
        time.sleep(0.05)
        return os.getpid()

    pids = set()
    TaskRunner(get_pid, SlowToLoad(), lambda task, pid: pids.add(pid), jobs=2).run(range(20))
    assert pids == {os.getpid()}


def test_every_process_works_and_loads_the_payload_once():
    def count_calls(calls, task, in_worker):
        time.sleep(0.005)
        calls[os.getpid()] += 1
        return os.getpid(), calls[os.getpid()]

    results = run_after_worker_starts(count_calls, 200, Counter(), jobs=3).values()
    task_counts = Counter(pid for pid, _ in results)
    assert len(task_counts) == 3
    assert all((pid, task_count) in results for pid, task_count in task_counts.items())


def test_tasks_are_generated_as_they_are_needed():
    generated, queue_lengths = [], []

    def record_queue_length(task, result):
        queue_lengths.append(len(generated) - task)

    runner = TaskRunner(lambda *_: None, None, record_queue_length, jobs=1)
    runner.run(generated.append(task) or task for task in range(20_000))
    assert len(queue_lengths) == 20_000
    assert max(queue_lengths) < 5000


def test_slow_tasks_end_a_chunk_early_and_the_rest_still_run(monkeypatch):
    monkeypatch.setitem(workers.loaded_payloads, "key", (lambda _, t, tick: time.sleep(t), None))
    results, next_size = workers.run_chunk("key", [0, 0.41, 60])
    assert (len(results), next_size) == (2, 0)

    def sleep_once(calls, task, in_worker):
        calls["total"] += 1
        time.sleep(0.5 if in_worker and calls["total"] == 3 else 0.005)
        return in_worker

    assert sum(run_after_worker_starts(sleep_once, 300, Counter()).values()) > 3


@pytest.mark.parametrize("crash_count", [3, 4])
def test_dead_workers_task_is_retried_three_times(crash_count):
    def crash(shared, task, in_worker):
        if in_worker and len(list(Path().glob("crash-*"))) < crash_count:
            Path(f"crash-{os.getpid()}").touch()
            os._exit(9)

    if crash_count == 3:
        run_after_worker_starts(crash, 3)
    else:
        with pytest.raises(agentlex.AgentlexError, match="Workers keep dying"):
            run_after_worker_starts(crash, 3)
    assert len(list(Path().glob("crash-*"))) == crash_count


def test_error_in_a_worker_is_raised_in_the_parent():
    def refuse(shared, task, in_worker):
        if in_worker:
            raise agentlex.InputError("refused in a worker")

    with pytest.raises(agentlex.InputError, match="refused in a worker"):
        run_after_worker_starts(refuse, 3)


def test_worker_exits_with_a_killed_parent():
    command = [sys.executable, "-c", ORPHANING_PARENT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_worker_whose_memory_grows_keeps_its_payload():
    def allocate(buffers, megabytes, tick):
        buffers.append(b"x" * (megabytes << 20))
        time.sleep(0.6)  # loky checks a worker's memory once a second.
        return os.getpid(), len(buffers)

    executor = LokyExecutor(Payload.pack(allocate, [], [], remote=False))
    try:
        results = [executor.submit([size]).result()[0][0] for size in (350, 0, 0)]
    finally:
        executor.shutdown()
    assert results == [(results[0][0], buffer_count) for buffer_count in (1, 2, 3)]
