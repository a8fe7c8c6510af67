"""Replaces a file atomically, also where another process briefly has it open."""

import sys
import time
from pathlib import Path

# Windows refuses to rename a file that a reader, a virus scanner or a sync client has open.
_RETRY_DELAYS = (0.02, 0.1, 0.5, 1.5) if sys.platform == "win32" else ()


def replace_file(source: Path, target: Path) -> None:
    for delay in (*_RETRY_DELAYS, None):
        try:
            source.move(target)
        except PermissionError as error:
            if delay is None:
                reason = f"{target.name} is read-only, or open in another program"
                raise PermissionError(error.errno, reason, str(target)) from None
            time.sleep(delay)
        else:
            return
