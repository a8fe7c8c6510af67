"""10,000 and 100,000 learners on a local Dask cluster of two workers, one run each.

There are two cohorts of `pursuit`. A learner hears 100 simulated pairs and is scored five times,
so that the cost of a learner as such shows. Times are wall-clock times of whole commands, and
memory is each process's peak. The last column is not measured: it extends the straight line through
the other two. For longer input, add the time of learning from "Large cohorts"."""

import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client

from benchmarks.harness import AGENTLEX, Row, create_scratch_directory, measure_process, measure_run

TITLE = "A cluster"
HEADER = "Job", "10,000 learners", "100,000 learners", "A million, extrapolated"
_SIZES = 10_000, 100_000
_WORKER_COUNT = 2


def build_scenario(learner_count: int) -> dict[str, object]:
    cohort = {"strategy": "pursuit", "learners": learner_count // 2}
    return {
        "measure_every": 20,
        "measures": ["average_precision"],
        "environment": {"kind": "speech", "words": 1000, "limit": 100, "distractors": 1},
        "cohort": [cohort | {"name": name} for name in ("first", "second")],
    }


@contextmanager
def start_cluster() -> Iterator[tuple[str, list[int]]]:
    """Yield the scheduler's address, and the process ids of the scheduler and the workers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        pids = []
        for arguments in [["scheduler", "--host", address], *[worker] * _WORKER_COUNT]:
            dashboard = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *arguments, *dashboard]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            pids.append(process.pid)
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(_WORKER_COUNT, timeout=120)
        yield address, pids


def read_peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def measure_size(learner_count: int, directory: Path) -> dict[tuple[str, str], float]:
    """Return each figure by its job and unit."""
    with start_cluster() as (address, pids):
        usages = {
            "run": measure_run(build_scenario(learner_count), directory, "--scheduler", address)
        }
        scheduler, *workers = map(read_peak_megabytes, pids)
    disk = sum(path.stat().st_size for path in directory.glob("out/*/*.parquet")) / 2**20
    for command in "compare", "report":
        usages[command] = measure_process(AGENTLEX, command, directory / "out")
    return {
        **{(f"`{name}`", "s"): usage.wall_seconds for name, usage in usages.items()},
        **{(f"Memory of `{name}`", "MB"): usage.peak_megabytes for name, usage in usages.items()},
        ("Memory of the scheduler", "MB"): scheduler,
        ("Memory of a worker", "MB"): max(workers),
        ("Results on disk", "MB"): disk,
        ("The report's page", "MB"): (directory / "out" / "report.html").stat().st_size / 2**20,
    }


def measure_rows() -> Iterator[Row]:
    with create_scratch_directory() as directory:
        measure_run(build_scenario(2), directory)  # Compiles the kernels.
        small, large = (measure_size(size, directory) for size in _SIZES)
    for (job, unit), value in large.items():
        slope = (value - small[job, unit]) / (_SIZES[1] - _SIZES[0])
        figures = small[job, unit], value, value + max(slope, 0) * (10**6 - _SIZES[1])
        yield Row(job, *(f"{each:,.{int(each < 100)}f} {unit}" for each in figures))
