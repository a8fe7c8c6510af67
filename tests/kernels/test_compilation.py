import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import agentlex

HELPER = "from agentlex.kernels import inlined\n@inlined\ndef get_step(): return {}\n"
MAIN = """
from agentlex.kernels import kernel
from helper import get_step

@kernel
def compute_double():
    return 2 * get_step()

print(compute_double(), len(compute_double.stats.cache_hits))
"""


def test_a_kernel_is_cached_until_a_helper_in_another_file_changes(tmp_path):
    def get_result_and_cache_hits():
        command = [sys.executable, "-B", "-c", "import main"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    assert get_result_and_cache_hits() == ["2", "0"]
    assert get_result_and_cache_hits() == ["2", "1"]
    (tmp_path / "helper.py").write_text(HELPER.format(5))
    assert get_result_and_cache_hits() == ["10", "0"]


def test_two_processes_compile_once_in_a_read_only_installation(tmp_path, monkeypatch):
    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    # Unlike a permission, a file with the directory's name also stops root.
    (tmp_path / "__pycache__").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    run = partial(subprocess.check_output, cwd=tmp_path, text=True)
    with ThreadPoolExecutor(2) as threads:
        outputs = threads.map(run, [[sys.executable, "-c", "import main"]] * 2)
    assert sorted(map(str.split, outputs)) == [["2", "0"], ["2", "1"]]


def test_help_imports_no_heavy_library():
    script = "import sys, agentlex.cli as c; c.invoke(['--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "typer" in loaded
    assert not {"numpy", "numba", "pandas", "mesa", "scipy", "matplotlib"} & set(loaded)


def test_kernels_run_as_plain_python_for_a_debugger(scenario, monkeypatch):
    compiled = agentlex.run(scenario, overrides={"cohort.learners": 1}, jobs=1)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    options = ["--set", "cohort.learners=1", "--out", "plain", "--jobs", "1"]
    subprocess.run([sys.executable, "-m", "agentlex", "run", scenario, *options], check=True)
    plain = agentlex.Results("plain")
    assert plain.curves["value"].tolist() == pytest.approx(compiled.curves["value"].tolist())


def test_inventories_and_records_run_as_plain_python_and_populations_say_why_not(monkeypatch):
    script = """
import agentlex, pytest
from agentlex_beyond.noisy_or import NoisyOr
from agentlex_conventions.naming_game import NamingGame
for learner in NamingGame(), NoisyOr():
    learner.observe(agentlex.Scene(("ball",), ("toy",)))
    assert list(learner.meaning("ball")) == ["toy"]
with pytest.raises(agentlex.AgentlexError, match="unset NUMBA_DISABLE_JIT"):
    agentlex.run("try-population", jobs=1)
"""
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    subprocess.run([sys.executable, "-c", script], check=True)


HELPER_AND_ENTRY = """
import numpy as np
from agentlex.kernels import kernel

@kernel
def double(values):
    print(len(values))
    return values + values

@kernel
def get_first(values):
    return double(values)[0]

@kernel
def copy_values(values):
    return values.copy()

@kernel
def get_last(values):
    return copy_values(values)[-1]

values = np.ones(1)
print(get_last(values), copy_values(values), get_first(values), double(values))
"""


def test_a_kernel_that_is_also_a_helper_returns_arrays_when_loaded_after_its_caller(tmp_path):
    (tmp_path / "main.py").write_text(HELPER_AND_ENTRY)
    for _ in "compiled", "cached":
        printed = subprocess.check_output([sys.executable, "main.py"], cwd=tmp_path, text=True)
        assert printed.split() == ["1", "1", "1.0", "[1.]", "2.0", "[2.]"]
