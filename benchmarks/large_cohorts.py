"""Whole processes on a cohort of each scene learner, one run each. A learner has a random window of
500 Manchester pairs. Memory is the peak of the largest process. The last row is the whole command
on learners with 5,000 pairs each. It includes start-up, a few seconds that no worker shortens."""

from collections.abc import Iterator

from benchmarks.harness import AGENTLEX, Row, create_scratch_directory, measure_process, measure_run
from benchmarks.whole_run import build_scenario

TITLE = "Large cohorts"
_UNITS = {"Memory of `run`": " MB", "Files": "", "`compare`": " s", "`report`": " s"}


def measure_rows() -> Iterator[Row]:
    columns = []
    with create_scratch_directory() as directory:
        output_directory = directory / "out"
        for cohort_size in 500, 5000:
            usage = measure_run(build_scenario(cohort_size, limit=500, order="window"), directory)
            file_count = len(list(output_directory.glob("*/*.parquet")))
            times = [
                measure_process(AGENTLEX, command, output_directory).wall_seconds
                for command in ("compare", "report")
            ]
            columns.append([usage.peak_megabytes, file_count, *times])
        for (job, unit), small, large in zip(_UNITS.items(), *columns, strict=True):
            yield Row(
                f"{job}, 10,000 learners",
                f"{large:.3g}{unit}",
                f"{small:.3g}{unit} for 1,000",
                f"{large / small:.2f}×",
            )

        scenario = build_scenario(1000, limit=5000, order="window")
        serial, parallel = (
            measure_run(scenario, directory, f"--jobs={jobs}").wall_seconds for jobs in (1, 2)
        )
    ratio = f"{serial / parallel:.2f}× as fast"
    yield Row("Two workers, 2,000 learners", f"{parallel:.1f} s", f"{serial:.1f} s on one", ratio)
