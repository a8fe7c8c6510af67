"""Writes output files without ever replacing one that the user wrote or edited.

Each output directory has a hidden record, in the format of `sha256sum`, of the files that agentlex
wrote there. A file may be replaced only while it has one of its recorded checksums.
"""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from agentlex.errors import AgentlexError, InputError
from agentlex.io.data_files import compute_file_checksum
from agentlex.io.replacing import replace_file

RECORD_NAME = ".agentlex-checksums"


def find_user_file(directory: Path, names: Iterable[str]) -> Path | None:
    """Return the first of `names` that exists in `directory`, and is not as agentlex wrote it."""
    entries = _read_record(directory)
    for name in names:
        path = directory / name
        if path.is_symlink() or (path.exists() and _compute_entry(directory, name) not in entries):
            return path
    return None


def require_replaceable(directory: Path, names: Iterable[str], option: str = "--out") -> None:
    """Raise `InputError` if writing `names` would replace a user's file. `option` sets the path."""
    if path := find_user_file(directory, names):
        raise InputError(
            f"{path} would be replaced, but it was edited, or agentlex has no record of writing "
            f"it. Nothing was changed. Move or delete it, or choose another {option}."
        )


def write_files(directory: Path, contents: Mapping[str, bytes], option: str = "--out") -> None:
    """Write all of `contents`, by relative paths such as `figures/curve.svg`, or none of it."""
    with stage_files(directory, option) as staging_directory:
        for name, content in contents.items():
            (staging_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (staging_directory / name).write_bytes(content)


@contextmanager
def stage_files(directory: Path, option: str = "--out") -> Iterator[Path]:
    """Yield a temporary directory, whose files move into `directory` if the block succeeds.

    Nothing moves if a user's file would be replaced. Call `require_replaceable` before slow work,
    to learn that early. An `OSError` becomes a message.
    """
    is_new = not directory.exists()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(
            prefix=".staging-", dir=directory, ignore_cleanup_errors=True
        ) as staging_directory:
            yield Path(staging_directory)
            _commit_files(Path(staging_directory), directory, option)
    except OSError as error:
        message = f"{directory}: could not write the output ({error.strerror or error})."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise AgentlexError(f"{message} Free some space, or choose another {option}.") from None
        raise InputError(f"{message} Choose another {option}.") from None
    finally:
        if is_new:
            with suppress(OSError):
                directory.rmdir()  # Succeeds only if nothing was written.


def _commit_files(source: Path, directory: Path, option: str) -> None:
    paths = sorted(path for path in source.rglob("*") if path.is_file())
    entries = {
        name: _compute_entry(source, name)
        for name in (path.relative_to(source).as_posix() for path in paths)
    }
    # A file that already has the new content is left as it is, whoever wrote it.
    changed = [name for name, entry in entries.items() if _compute_entry(directory, name) != entry]
    require_replaceable(directory, changed, option)
    for name in changed:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        with (source / name).open("r+b") as file:
            os.fsync(file.fileno())
    # Recorded first and only appended to, so that after a crash old and new files are both known.
    if new_entries := sorted(set(entries.values()) - _read_record(directory)):
        with (directory / RECORD_NAME).open("ab") as record:
            record.write(b"\n" + b"\n".join(new_entries))
    for name in changed:
        replace_file(source / name, directory / name)


def _read_record(directory: Path) -> set[bytes]:
    try:
        return set((directory / RECORD_NAME).read_bytes().splitlines()) - {b""}
    except OSError:
        return set()


def _compute_entry(directory: Path, name: str) -> bytes:
    """Return a file's line in the record, or an empty one if it is not a regular file."""
    path = directory / name
    return os.fsencode(f"{compute_file_checksum(path)}  {name}") if path.is_file() else b""
