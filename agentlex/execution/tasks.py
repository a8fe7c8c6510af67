"""Runs independent tasks in this process and on executors, in any order."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

lazy from loky import cpu_count

from agentlex.errors import AgentlexError, InputError
from agentlex.execution.workers import Executor, LokyExecutor, Payload, TaskFunction
lazy from agentlex.core.compilation import call_before_compiling
lazy from agentlex.execution.cluster import DaskExecutor

_WORKER_START_DELAY = 0.2
_POLL_INTERVAL = 0.01
_MAX_QUEUE_LENGTH = 4096


@dataclass
class TaskRunner:
    """Calls `function(shared, task, tick)` for each task, and `on_result(task, result)` here.

    On this machine `jobs` processes run tasks, this one among them: it serves the others whenever
    its own task calls `tick`. With a `scheduler`, only the cluster's workers run tasks.
    """

    function: TaskFunction
    shared: Any
    on_result: Callable[[Any, Any], None]
    jobs: int | None = None
    scheduler: str | None = None
    plugin_paths: list[Path] = field(default_factory=list)
    on_poll: Callable[[], None] = lambda: None

    def run(self, tasks: Iterable[Any]) -> None:
        """Run all `tasks`. Only a bounded number of them are in memory at a time."""
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs {self.jobs}: give at least 1, or omit it to use all cores.")
        self._tasks, self._queue = iter(tasks), deque[Any]()
        self._pending: dict[Executor, dict[Future[Any], tuple[list[Any], int]]] = {}
        self._first_poll_time = self._last_poll_time = 0.0
        self._chunk_size = 1
        try:
            if self.scheduler and self._refill_queue():
                self._connect_cluster(self.scheduler)
            while self._refill_queue() or any(self._pending.values()):
                if self._queue and not self.scheduler:
                    task = self._queue.popleft()
                    with call_before_compiling(self._share_compilation):
                        result = self.function(self.shared, task, self._poll)
                    self.on_result(task, result)
                else:
                    time.sleep(_POLL_INTERVAL)
                self._poll()
        except CancelledError:
            raise AgentlexError(
                f"The Dask scheduler {self.scheduler} was lost, or cancelled the tasks. Finished "
                "work is kept: run the same command to complete it."
            ) from None
        finally:
            for executor in self._pending:
                executor.shutdown()

    def _refill_queue(self) -> int:
        self._queue += islice(self._tasks, max(0, _MAX_QUEUE_LENGTH - len(self._queue)))
        return len(self._queue)

    def _connect_cluster(self, address: str) -> None:
        payload = Payload.pack(self.function, self.shared, self.plugin_paths, remote=True)
        try:
            self._pending = {DaskExecutor(payload, address): {}}
        except ModuleNotFoundError as error:
            raise InputError(f'--scheduler needs the "cluster" extra: {error}.') from None

    def _start_workers(self) -> None:
        self.jobs = self.jobs or cpu_count()
        if worker_count := min(self.jobs - 1, len(self._queue)):
            payload = Payload.pack(self.function, self.shared, self.plugin_paths, remote=False)
            self._pending = {LokyExecutor(payload): {} for _ in range(worker_count)}

    def _ensure_workers(self) -> None:
        if self._queue and self.jobs != 1 and not self._pending:
            # Ctrl-C reaches only the main thread, and would leave loky half initialised.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(self._start_workers).result()

    def _share_compilation(self) -> None:
        """While this process compiles a kernel, workers compile those of other tasks."""
        # Here the error would count as the task's. `_poll` raises it again.
        with suppress(InputError):
            self._ensure_workers()
        for executor in self._pending:
            self._submit_chunks(executor)

    def _poll(self) -> None:
        if (now := time.monotonic()) - self._last_poll_time < _POLL_INTERVAL:
            return
        self._first_poll_time, self._last_poll_time = self._first_poll_time or now, now
        if now - self._first_poll_time > _WORKER_START_DELAY:
            self._ensure_workers()
        self.on_poll()
        for executor, futures in self._pending.items():
            for future in [future for future in futures if future.done()]:
                self._collect_chunk(executor, future)
            self._submit_chunks(executor)

    def _submit_chunks(self, executor: Executor) -> None:
        futures, worker_count = self._pending[executor], executor.count_ready_workers()
        while queue_length := self._refill_queue():
            # A second chunk keeps a worker busy between polls, but near the end it idles others.
            spare_count = queue_length // (2 * (worker_count + len(self._pending)))
            if len(futures) >= worker_count * (2 if spare_count else 1):
                return
            size = max(1, min(self._chunk_size, spare_count // 2))
            chunk = [self._queue.popleft() for _ in range(size)]
            futures[executor.submit(chunk)] = chunk, 0

    def _collect_chunk(self, executor: Executor, future: Future[Any]) -> None:
        chunk, retry_count = self._pending[executor].pop(future)
        try:
            results, self._chunk_size = future.result()
        except executor.worker_errors:
            if retry_count == executor.max_retries:
                raise AgentlexError(
                    "Workers keep dying, as they do when memory runs out or a kernel crashes. "
                    "Finished work is kept: try the same command with fewer --jobs."
                ) from None
            self._pending[executor][executor.submit(chunk)] = chunk, retry_count + 1
            return
        self._queue.extendleft(reversed(chunk[len(results) :]))
        for task, result in zip(chunk, results, strict=False):
            self.on_result(task, result)
