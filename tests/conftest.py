import gc
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings
lazy from playwright.sync_api import sync_playwright

from agentlex.cli import invoke

# As `agentlex.cli.main` does: idle BLAS threads spin, and collections rescan every import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)
# xdist's workers occupy every core, so only a test that sets `jobs` starts more processes.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Start with the longest tests: at the end, one of them would leave the other workers idle."""
    items.sort(key=lambda item: item.path.name not in ("test_docs.py", "test_real_transcripts.py"))


def _get_directory(variable, contents):
    directory = os.environ.get(variable)
    if directory and Path(directory).is_dir():
        return Path(directory)
    if os.environ.get("AGENTLEX_REQUIRE_DATA"):
        pytest.fail(f"{variable} is not a directory")
    pytest.skip(f"set {variable} to the directory of {contents}")


@pytest.fixture(scope="session")
def real_data():
    return _get_directory("AGENTLEX_DATA", "real corpora")


@pytest.fixture(scope="session")
def reference():
    return _get_directory("AGENTLEX_REFERENCE", "other implementations' results")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium or not find_spec("playwright"):
        stop = pytest.fail if os.environ.get("AGENTLEX_REQUIRE_DATA") else pytest.skip
        stop("needs chromium on PATH, and playwright")
    features = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--no-first-run", *(f"--disable-{feature}" for feature in features)]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def cli(capfd):
    def run_cli(*arguments):
        status = invoke([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return run_cli


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """An empty current directory. Modules imported from it are unloaded afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def command(directory, capsys):
    """Run `agentlex ...` in the directory, and return its exit status, output and error output."""
    return lambda line: (invoke(line.split()), *capsys.readouterr())


SCENARIO = """
seed = 3
measure_every = 40
measures = ["acquisition", "average_precision", "cosine", "first_exposure", "vocabulary"]

[environment]
kind = "speech"
limit = 120
distractors = 1
noise = 0.1

[[cohort]]
name = "base"
strategy = "cross-situational"
learners = 3

[[cohort]]
name = "categories"
strategy = "category-augmented"
learners = 3
"""

COUNTING = """
import os, time
from collections import Counter, defaultdict
from pathlib import Path

import agentlex


class Counting(agentlex.Strategy):
    "Counts, with noise. Files in the directory that FAULTS names inject faults."

    name = "counting"
    pause: float = agentlex.parameter(0.0, "Seconds to wait", low=0)
    step: float = agentlex.parameter(1.0, "What a count adds", low=0.1, high=10)

    def start(self):
        self.counts, self.scene_count = defaultdict(Counter), 0

    def observe(self, scene):
        self.scene_count += 1
        if self.scene_count == 1:
            self.inject_faults(Path(os.environ.get("FAULTS", "no-faults")))
        for word in scene.words:
            for feature in scene.features:
                self.counts[word][feature] += self.step * self.rng.random()

    def inject_faults(self, directory):
        time.sleep(self.pause)
        if directory.exists():
            (directory / f"pid-{os.getpid()}").touch()
        if (directory / "wait-for-worker").exists() and len(list(directory.glob("pid-*"))) < 2:
            time.sleep(0.5)
        if (directory / "crash").exists() and (directory / "crash").read_text() != str(os.getpid()):
            (directory / "crash").unlink()
            os._exit(9)
        if (directory / "raise").exists() and self.seed % 2:
            raise ValueError("an odd seed")

    def meaning(self, word):
        return self.counts.get(word, {})
"""


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "study.toml"
    path.write_text(SCENARIO)
    return path


@pytest.fixture
def counting(tmp_path, monkeypatch):
    """A scenario with a single-file plugin beside it, which needs no kernel compilation."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAULTS", str(tmp_path / "faults"))
    (tmp_path / "faults").mkdir()
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "counting.py").write_text(COUNTING)
    path = tmp_path / "counting.toml"
    path.write_text(
        'measures = ["average_precision"]\nmeasure_every = 5\n'
        '[environment]\nkind = "speech"\nlimit = 10\n'
        '[[cohort]]\nname = "a"\nstrategy = "counting"\nlearners = 12\n'
    )
    return path


@pytest.fixture
def assert_same_tables():
    def assert_equal(first, second, names=None):
        assert first.tables == second.tables
        for name in names or first.tables:
            assert first.table(name).equals(second.table(name)), name

    return assert_equal


@pytest.fixture(scope="session")
def write_file(tmp_path_factory):
    """Write text or bytes to a temporary file. Hypothesis's examples share one directory."""
    directory = tmp_path_factory.mktemp("files")

    def write(contents, name="file.csv"):
        path = directory / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write
