"""The executor interface, the code that workers run, and the executor for this machine."""

import gc
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import cloudpickle
lazy from loky import ProcessPoolExecutor

from agentlex.errors import InputError
lazy from agentlex.registry.discovery import Registry
lazy from agentlex.registry.plugin_files import read_plugin_sources

type TaskFunction = Callable[[Any, Any, Callable[[], None]], Any]

_CHUNK_SECONDS = 0.2
# Idle BLAS threads would spin on other workers' cores. loky would take 300 MB of growth for a
# leak, and replace the worker with one that lacks the payload.
_WORKER_ENVIRONMENT = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")} | {
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(sys.maxsize)
}
loaded_payloads: dict[str, tuple[TaskFunction, Any]] = {}


class Executor(Protocol):
    """Workers that hold one job's payload, and run chunks of its tasks."""

    worker_errors: tuple[type[Exception], ...]
    """What a future raises if its worker died. The chunk is then retried `max_retries` times."""
    max_retries: int

    def count_ready_workers(self) -> int: ...
    def submit(self, chunk: Sequence[Any]) -> Future[Any]: ...
    def shutdown(self) -> None: ...


@dataclass(frozen=True)
class Payload:
    """What every task of one job needs, sent to each worker once."""

    key: str
    pickled: bytes
    plugin_paths: list[Path]
    plugin_files: dict[str, bytes]

    @classmethod
    def pack(cls, function: TaskFunction, shared: Any, paths: list[Path], remote: bool) -> Payload:
        try:
            pickled = cloudpickle.dumps((function, shared))
        except Exception as error:
            raise InputError(
                f"The scenario cannot be sent to workers ({error}). Keep open files and locks out "
                "of plugin classes and environments, or run with --jobs 1."
            ) from None
        plugins = ([], read_plugin_sources(paths)) if remote else (paths, {})
        return cls(uuid.uuid4().hex, pickled, *plugins)

    def unpack(self) -> None:
        paths = self.plugin_paths
        if self.plugin_files:
            paths = [Path(tempfile.mkdtemp(prefix="agentlex-plugins-"))]
            for name, source in self.plugin_files.items():
                (paths[0] / name).parent.mkdir(parents=True, exist_ok=True)
                (paths[0] / name).write_bytes(source)
        if paths:
            Registry(paths)
        loaded_payloads[self.key] = cloudpickle.loads(self.pickled)


def run_chunk(key: str, chunk: Sequence[Any]) -> tuple[list[Any], int]:
    """Return the results of the chunk's first tasks, and a size for the next chunk.

    Slow tasks end a chunk early, so that other workers can take the rest.
    """
    function, shared = loaded_payloads[key]
    results, start_time = [], time.perf_counter()
    for task in chunk:
        results.append(function(shared, task, lambda: None))
        if (elapsed := time.perf_counter() - start_time) > 2 * _CHUNK_SECONDS:
            break
    return results, int(len(results) * _CHUNK_SECONDS / max(elapsed, 1e-6))


class LokyExecutor:
    """One local process. In a shared pool, one worker's death would discard every running task."""

    worker_errors: tuple[type[Exception], ...] = (BrokenExecutor,)
    max_retries = 3

    def __init__(self, payload: Payload) -> None:
        self._payload = payload
        self._start_process()

    def _start_process(self) -> None:
        self._pool = ProcessPoolExecutor(
            1, initializer=_initialize_worker, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
        )
        self._startup = self._pool.submit(self._payload.unpack)

    def count_ready_workers(self) -> int:
        return int(self._startup.done() and not self._startup.exception())

    def submit(self, chunk: Sequence[Any]) -> Future[Any]:
        try:
            return self._pool.submit(run_chunk, self._payload.key, chunk)
        except BrokenExecutor:
            self._start_process()
            return self._pool.submit(run_chunk, self._payload.key, chunk)

    def shutdown(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _initialize_worker(parent_pid: int) -> None:
    def exit_with_parent() -> None:
        if sys.platform == "win32":
            # There `getppid` never changes. loky gives the worker a handle on its parent.
            multiprocessing.parent_process().join()
        else:
            while os.getppid() == parent_pid:
                time.sleep(0.5)
        os._exit(1)

    # As in the command line: imports make many objects and no garbage.
    gc.set_threshold(50_000)
    # Ctrl-C reaches the whole process group, and the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
