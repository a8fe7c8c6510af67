"""The documented diagnostics for a defective kernel."""

import os
import subprocess
import sys

import pytest

import agentlex
from agentlex import kernels

OUT_OF_BOUNDS = """
import numpy as np
from agentlex import kernels

@kernels.kernel
def get_value(values, index):
    return values[index]

get_value(np.zeros(8)[:2], 4)
"""


def run_script(directory, code, **variables):
    (directory / "script.py").write_text(code)
    command = [sys.executable, "script.py"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_bounds_are_checked_on_request_even_in_a_cached_kernel(directory):
    assert run_script(directory, OUT_OF_BOUNDS).returncode == 0
    assert "IndexError" in run_script(directory, OUT_OF_BOUNDS, NUMBA_BOUNDSCHECK="1").stderr


def test_a_misspelt_parameter_is_named():
    class Misspelt(kernels.KernelStrategy):
        name = "misspelt"
        rate = agentlex.parameter(0.1)

        @kernels.kernel
        def learn(pairs, table, state, params, rng):
            table.scale[0] = params.rat

    with pytest.raises(agentlex.CheckError, match=r"reads params\.rat, .* Did you mean 'rate'"):
        agentlex.check(Misspelt)
