import subprocess
import sys

# The interrupt arrives in a finalizer. If it is lost, the command ends with status 0.
PROGRAM = """
import signal, time
from agentlex import cli

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def invoke():
    try:
        Finalized()
        for _ in range(2000):
            time.sleep(0.01)
    except KeyboardInterrupt:
        return 7
    return 0

signal.signal(signal.SIGINT, signal.default_int_handler)
cli.invoke = invoke
cli.main()
"""


def test_ctrl_c_in_a_finalizer_stops_the_command():
    process = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (7, "")
