"""Turns a failure to write standard output into a message."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentlex.errors import AgentlexError


@contextmanager
def guard_standard_output() -> Iterator[None]:
    """Wrap code that does nothing but write to `sys.stdout`, which may be full or closed."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        # Otherwise the interpreter flushes the rest at exit, and prints a second error.
        with suppress(OSError), open(os.devnull, "wb") as null:  # noqa: PTH123
            os.dup2(null.fileno(), sys.stdout.fileno())
        raise AgentlexError(
            f"standard output is incomplete ({error.strerror or error}). The results are "
            "unchanged. Repeat the command with another destination."
        ) from None
