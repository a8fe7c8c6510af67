"""The errors that reach users as one message, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
lazy from difflib import get_close_matches
lazy from traceback import extract_tb


class AgentlexError(Exception):
    """A failure that the message explains in full. Commands exit with status 1."""


class InputError(AgentlexError, ValueError):
    """Bad input. The message names the file, the location and the fix. The exit status is 2."""


class NonFiniteError(AgentlexError):
    """A plugin produced NaN or infinity."""


class InputWarning(UserWarning):
    """A note on the input, such as a count of records that were left out."""


def suggest_name(unknown_name: str, known_names: Iterable[str], max_count: int = 20) -> str:
    """Return a sentence that offers the closest known name, or else lists the choices."""
    by_folded = {name.casefold(): name for name in known_names}
    if close := get_close_matches(unknown_name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    names = sorted(by_folded.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:max_count])}{', …' if names[max_count:] else '.'}"


@contextmanager
def translate_exit() -> Iterator[None]:
    """Turn a plugin's `sys.exit` into an error, so that it cannot end a run as a success."""
    try:
        yield
    except SystemExit as stop:
        frame = extract_tb(stop.__traceback__)[-1]
        raise AgentlexError(
            f"sys.exit({stop.code!r}) was called in {Path(frame.filename).name}, line "
            f"{frame.lineno}. Raise an exception instead."
        ) from None
