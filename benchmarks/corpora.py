"""Loading a simulated corpus and its lexicon, as both grow tenfold.

The small corpus has 50,000 utterances and 5,000 words; the large one 500,000 and 50,000. A word
has eight features, and a child 1,000 utterances. Time is CPU time, from the files to coded scenes
grouped by child: the best of three for the small corpus, and of two for the large. Memory is the
peak of a process that loads them, less that for ten utterances.
"""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from agentlex import DataFiles
from agentlex.environments.corpus import Corpus
from benchmarks.harness import Row, create_scratch_directory, measure_cpu_time, measure_process

TITLE = "Reading corpora"
_FORMATS = {"scenes.jsonl": "JSON Lines", "scenes.csv": "CSV", "events.tab": "pyndl's events"}


def measure_rows() -> Iterator[Row]:
    with create_scratch_directory() as directory:
        tiny = write_corpus(directory / "tiny", 10, 10)
        small = write_corpus(directory / "small", 50_000, 5_000)
        large = write_corpus(directory / "large", 500_000, 50_000)
        for file_name, format_name in _FORMATS.items():
            small_seconds = measure_cpu_time(partial(load_corpus, small, file_name), 3)
            seconds = measure_cpu_time(partial(load_corpus, large, file_name), 2)
            growth = (large / file_name).stat().st_size / (small / file_name).stat().st_size
            yield Row(
                f"{format_name}, {growth:.1f}× the bytes",
                f"{seconds:.1f} s",
                f"{small_seconds:.2f} s (small)",
                f"{seconds / small_seconds:.1f}× the time",
            )
        megabytes = _measure_peak_memory(large) - _measure_peak_memory(tiny)
        file_megabytes = (large / "scenes.jsonl").stat().st_size / 2**20
    yield Row(
        "Memory, large",
        f"{megabytes:.0f} MB",
        f"{file_megabytes:.0f} MB (the file)",
        f"{megabytes / file_megabytes:.1f}×",
    )


def load_corpus(directory: str | Path, file_name: str = "scenes.jsonl") -> None:
    corpus = Corpus(path=file_name, lexicon="lexicon.csv", by_child=file_name != "events.tab")
    corpus.load(DataFiles(Path(directory)))


def _measure_peak_memory(directory: Path) -> float:
    code = f"from benchmarks.corpora import load_corpus; load_corpus({str(directory)!r})"
    return measure_process(sys.executable, "-c", code).peak_megabytes


def write_corpus(directory: Path, utterance_count: int, word_count: int) -> Path:
    directory.mkdir()
    rng = np.random.default_rng(1)
    shared = (word_count ** rng.random((word_count, 7))).astype(int).tolist()
    meanings = [[f"own{w}", *(f"feature{f}" for f in row)] for w, row in enumerate(shared)]
    lines = (f"word{w},N,{feature}\n" for w, row in enumerate(meanings) for feature in row)
    (directory / "lexicon.csv").write_text("word,category,feature\n" + "".join(lines))
    utterances = (word_count ** rng.random((utterance_count, 4))).astype(int)
    utterances[:word_count, 0] = np.arange(word_count)
    with (
        (directory / "scenes.jsonl").open("w") as jsonl_file,
        (directory / "scenes.csv").open("w") as csv_file,
        (directory / "events.tab").open("w") as events_file,
    ):
        events_file.write("cues\toutcomes\n")
        csv_file.write("utterance,categories,scene,child\n")
        for index, codes in enumerate(utterances.tolist()):
            words, child = [f"word{code}" for code in codes], f"child{index // 1000}"
            scene = [feature for code in codes for feature in meanings[code]]
            record = {"words": words, "categories": ["N"] * 4, "scene": scene, "child": child}
            jsonl_file.write(json.dumps(record) + "\n")
            csv_file.write(f"{' '.join(words)},N N N N,{' '.join(scene)},{child}\n")
            events_file.write(f"{'_'.join(words)}\t{'_'.join(scene)}\n")
    return directory
