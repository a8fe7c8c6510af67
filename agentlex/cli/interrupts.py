"""Makes Ctrl-C take effect wherever it arrives."""

import _thread
import sys
from threading import Timer
from typing import Any


def repeat_ignored_interrupt(unraisable: Any) -> None:
    """A `sys.unraisablehook`. Python discards an exception in a finalizer or a C callback."""
    if unraisable.exc_type is KeyboardInterrupt:
        # Raised at once, it would arrive inside this hook, and be discarded again.
        Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)
