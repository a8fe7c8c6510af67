"""The executor for a Dask cluster. Its workers need agentlex installed, and no shared disk."""

import time
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import partial
from importlib import metadata
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin

from agentlex.errors import InputError
from agentlex.execution.workers import Payload, loaded_payloads, run_chunk

_CONNECT_TIMEOUT = 10
_THREAD_COUNT_INTERVAL = 2.0


class _PayloadPlugin(WorkerPlugin):
    """The scheduler keeps this, and sets it up on every present and later worker."""

    _profiler: Any = None

    def __init__(self, payload: Payload) -> None:
        self.payload, self.version = payload, metadata.version("agentlex")

    def setup(self, worker: Any) -> None:
        if metadata.version("agentlex") != self.version:
            raise InputError(f"A Dask worker has another agentlex. Install {self.version} there.")
        self.payload.unpack()
        # Dask's profiler keeps an hour of stack samples: some 400 MB in each worker.
        self._profiler = worker.periodic_callbacks.pop("profile", None)
        if self._profiler:
            self._profiler.stop()

    def teardown(self, worker: Any) -> None:
        loaded_payloads.pop(self.payload.key, None)
        if self._profiler:
            worker.periodic_callbacks["profile"] = self._profiler
            self._profiler.start()


class DaskExecutor:
    worker_errors: tuple[type[Exception], ...] = (KilledWorker,)
    max_retries = 0  # Dask itself retries a dead worker's tasks three times.

    def __init__(self, payload: Payload, address: str) -> None:
        try:
            self._client = Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"--scheduler {address}: no Dask scheduler answered ({error}). "
                "Give the address that it printed, as in tcp://127.0.0.1:8786."
            ) from None
        self._key, self._pool = payload.key, self._client.get_executor(pure=False)
        self._thread_count, self._next_count_time = 0, 0.0
        self._client.register_plugin(_PayloadPlugin(payload), name=payload.key)

    def count_ready_workers(self) -> int:
        if time.monotonic() > self._next_count_time:
            try:
                self._thread_count = sum(self._client.nthreads().values())
            except Exception as error:
                raise CancelledError from error  # As its futures do when the scheduler is lost.
            self._next_count_time = time.monotonic() + _THREAD_COUNT_INTERVAL
        # An adaptive cluster starts workers only for tasks that are waiting.
        return max(1, self._thread_count)

    def submit(self, chunk: Sequence[Any]) -> Future[Any]:
        # As an argument, the chunk would be searched for Dask's keys and nested tasks.
        return self._pool.submit(partial(run_chunk, self._key, chunk))

    def shutdown(self) -> None:
        with suppress(Exception):
            self._pool.shutdown(wait=False)
            self._client.unregister_worker_plugin(self._key)
        self._client.close()
