"""Locks an output directory that is unused, or that holds the same run or fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from agentlex.errors import AgentlexError, InputError

type Validator = Callable[[Path], str | None]
"""Returns why a directory cannot be used, or None."""


def find_other_contents(directory: Path) -> str | None:
    if directory.is_file():
        return "it is a file"
    if directory.exists() and any(not path.name.startswith(".") for path in directory.iterdir()):
        return "it is not empty"
    return None


def find_unused_directory(name: str, validate: Validator) -> Path:
    """Return the first of results/NAME, results/NAME-2, … that can be used."""
    directories = (Path("results", name if n == 1 else f"{name}-{n}") for n in count(1))
    return next(directory for directory in directories if validate(directory) is None)


@contextmanager
def lock_directory(
    directory: Path, lock_file: Path, job: str, validate: Validator
) -> Iterator[None]:
    def refuse_other_contents() -> None:
        if reason := validate(directory):
            raise InputError(f"{directory}: {reason}. Nothing was changed. Choose another --out.")

    refuse_other_contents()
    lock = FileLock(lock_file, timeout=0)
    try:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{directory}: another {job} is writing here. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"{directory}: {error.strerror}. Choose another --out.") from None
    try:
        # Another process may have written here since the first check.
        refuse_other_contents()
        yield
    except OSError as error:
        raise AgentlexError(
            f"{directory}: could not save the {job} ({error.strerror or error}). Finished work is "
            "kept. Fix that, and run the same command to complete it."
        ) from None
    finally:
        lock.release()
