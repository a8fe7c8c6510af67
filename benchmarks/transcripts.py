"""`agentlex corpus` on the six Manchester children, against pylangacq alone.

Each side is the CPU time of one whole process. pylangacq reads one file at a time, which takes it
the least time and memory, and yields the tag and lemma of the mother's tokens. Memory is the peak.
The last row builds the same transcripts under three names each, so that the files triple and the
lexicon stays the same.
"""

import sys
from collections.abc import Iterator

from agentlex.io.data_files import locate_file
from benchmarks.harness import AGENTLEX, Row, create_scratch_directory, measure_process

TITLE = "Building a corpus from transcripts"

_PYLANGACQ_SCRIPT = """
import sys, warnings
from pathlib import Path
from pylangacq import CHAT
warnings.simplefilter("ignore")
for path in Path(sys.argv[1]).rglob("*.cha"):
    mother = CHAT.from_files([path], strict=False, parallel=False).filter(participants="MOT")
    tokens = [(token.pos, token.mor) for token in mother.tokens()]
"""


def measure_rows() -> Iterator[Row]:
    source = locate_file("childes/Manchester")
    with create_scratch_directory() as directory:
        copies = directory / "copies"
        copies.mkdir()
        for path in source.rglob("*.cha"):
            for index in range(3):
                # Identical files would be read once.
                (copies / f"{index}{path.name}").write_bytes(path.read_bytes() + b"\n" * index)
        tripled = measure_process(AGENTLEX, "corpus", copies, "--out", directory / "tripled")
        usage = measure_process(AGENTLEX, "corpus", source, "--out", directory / "single")
    baseline = measure_process(sys.executable, "-c", _PYLANGACQ_SCRIPT, source)
    yield Row(
        "Manchester, from CHAT to scenes",
        f"{usage.cpu_seconds:.1f} s",
        f"{baseline.cpu_seconds:.1f} s (pylangacq, tokens only)",
        f"{usage.cpu_seconds / baseline.cpu_seconds:.2f}× the time",
    )
    yield Row(
        "Memory with three times the files",
        f"{tripled.peak_megabytes:.0f} MB",
        f"{usage.peak_megabytes:.0f} MB (each file once)",
        f"{tripled.peak_megabytes / usage.peak_megabytes:.2f}×",
    )
