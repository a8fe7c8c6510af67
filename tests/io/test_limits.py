"""Input past each limit is refused by a process that has little memory and CPU time to spare."""

import subprocess
import sys
import zipfile

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

CAPPED = """
import re, resource, sys
from pathlib import Path
from agentlex import DataFiles, InputError, load_scenario
from agentlex.environments.corpus.corpus_files import read_corpus
from agentlex.environments.corpus.lexicon_files import read_lexicon
from agentlex.transcripts.build import build_corpus
import pylangacq, pyarrow

pyarrow.set_memory_pool(pyarrow.system_memory_pool())
in_use = int(re.search(r"VmData:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (in_use + (300 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
readers = {
    "corpus": lambda path: read_corpus(DataFiles(Path()).find(str(path)), True),
    "lexicon": read_lexicon,
    "scenario": load_scenario,
    "chat": lambda path: build_corpus(path, path.parent / "out", words_only=True),
}
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        readers[path.name.partition("-")[0]](path)
        print(path.name, "was read", flush=True)
    except InputError as error:
        print(path.name, error, flush=True)
"""

CHAT = "@Participants:\tMOT Mother\n*MOT:\t{} .\n%mor:\t{} .\n"
MANY = 200_000
CASES = {
    "corpus-bytes.csv": (1 << 40, "limit of 4,096 MB"),
    "corpus-lines.csv": ("utterance,scene\n" + "a,b\n" * 10_000_000, "10,000,000 lines"),
    "corpus-wide.csv": ("utterance,scene\n" + "," * 2_000_000, "1,000,000 characters"),
    "corpus-quote.csv": ('utterance,scene\n"' + "a\n" * MANY, "unmatched quote"),
    "corpus-cell.csv": ("utterance,scene\na," + "b" * 131_073, "field limit (131072)"),
    "corpus-words.csv": ("utterance,scene\n" + "a " * 1_001 + ",b", "limit of 1,000"),
    "corpus-features.dev": ("SENTENCE: a\nSEM_REP: " + "f," * 20_001, "limit of 20,000"),
    "corpus-nested.jsonl": ('{"words": ' + "[" * MANY + "]" * MANY + "}", "recursion limit"),
    "corpus-number.jsonl": ('{"age": ' + "9" * MANY + "}", "not valid JSON"),
    "lexicon-spaces.all": ("a" + " " * MANY + "b", "no header row"),
    "scenario-bytes.toml": (1 << 30, "limit of"),
    "scenario-nested.toml": ("a = " + "[" * MANY + "]" * MANY, "scenario-nested.toml:"),
    "scenario-deep.toml": ("a = " + "[" * 13 + "]" * 13, "12 levels"),
    "chat-bytes.cha": (1 << 30, "limit of 16 MB"),
    "chat-nested.cha": (CHAT.format("<" * 201 + "a" + "> [/]" * 201, "n|a"), "line 2: "),
    "chat-deep.cha": (CHAT.format("<" * 200 + "a " * 49_000 + "> [/]" * 200, "n|a"), "was read"),
    "chat-folded.cha": (CHAT.format("a", "n|a\n\t" * MANY), "limit of"),
    "chat-packed.zip": (None, "limit of 16 MB"),
}


def test_limits_hold_under_a_cap(tmp_path):
    for name, (contents, _) in CASES.items():
        if contents is None:
            with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("a.cha", bytes(20 << 20))
        elif isinstance(contents, int):
            with (tmp_path / name).open("wb") as file:
                file.truncate(contents)  # sparse: it takes no room
        else:
            (tmp_path / name).write_text(contents)
    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    for path in tmp_path.glob("*.*"):
        path.unlink()
    assert done.returncode == 0, done.stdout + done.stderr
    message = dict(line.split(" ", 1) for line in done.stdout.splitlines())
    assert {
        name: message[name]
        for name, (_, expected) in CASES.items()
        if expected not in message[name]
    } == {}
