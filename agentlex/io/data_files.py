"""Locates data files, and checksums those that a run reads."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentlex.errors import InputError
from agentlex.io.sources import describe_download, get_data_directory
from agentlex.io.text import MAX_FILE_BYTES, check_size, read_bytes

_MAX_LINK_DEPTH = 2

# Finder, Explorer and Excel leave these in a directory that is only looked at.
_SYSTEM_FILE_PREFIXES = (".DS_Store", "._", "Thumbs.db", "desktop.ini", "~$")


def locate_file(name: str, beside: Path = Path()) -> Path:
    """Return the path `name` in `beside`, or else in the data directory."""
    # Unlike `Path`, `os.path` does not raise on an unknown user or an impossible name.
    expanded = os.path.expanduser(name)  # noqa: PTH111
    candidates = dict.fromkeys(directory / expanded for directory in (beside, get_data_directory()))
    for candidate in candidates:
        # A file that came from a Mac may have decomposed accents in its name.
        for spelling in (str(candidate), unicodedata.normalize("NFD", str(candidate))):
            if os.path.exists(spelling):  # noqa: PTH110
                return Path(spelling)
    searched = " and ".join(map(str, candidates))
    raise InputError(f"{name!r} not found. Looked for {searched}. {describe_download(name)}")


@dataclass(eq=False)
class DataFiles:
    """Locates input files, and records the checksum of each."""

    base_directory: Path
    checksums: dict[str, str] = field(default_factory=dict)
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def find(self, name: str, pattern: str = "**/*") -> Path:
        """Return the file or directory beside the scenario, or else in the data directory.

        A directory's checksum covers the files in it that match `pattern`.
        """
        path = locate_file(name, self.base_directory)
        if path.is_file():
            check_size(path, path.stat().st_size, MAX_FILE_BYTES)
        key = name if path.is_file() else f"{name}/{pattern}"
        if key not in self.checksums:
            self.checksums[key] = _compute_checksum(path, pattern)
        return path

    def find_all(self, name: str, file_name: str, max_bytes: int) -> dict[str, str]:
        """Return the checksum of each `file_name` under the directory `name`, by its path.

        The directory's checksum is recorded as by `find`.
        """
        root = f"{locate_file(name, self.base_directory)}{os.sep}"
        checksums = {
            path: hashlib.sha256(read_bytes(path, max_bytes)).hexdigest()
            for path in _iter_named_files(root, file_name)
        }
        self.checksums[f"{name}/**/{file_name}"] = _combine_checksums(
            {path[len(root) :].replace(os.sep, "/"): each for path, each in checksums.items()}
        )
        return checksums

    def read_once[T](self, read: Callable[..., T], *arguments: Hashable) -> T:
        """Call `read(*arguments)`, or share what it returned for another cohort."""
        key = (read, arguments)
        if key not in self._shared:
            self._shared[key] = read(*arguments)
        return self._shared[key]


def compute_file_checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check its permissions.") from None


def _compute_checksum(root: Path, pattern: str) -> str:
    if root.is_file():
        return compute_file_checksum(root)
    paths = [
        p
        for p in root.glob(pattern)
        if p.is_file() and not p.name.startswith(_SYSTEM_FILE_PREFIXES)
    ]
    return _combine_checksums(
        {path.relative_to(root).as_posix(): compute_file_checksum(path) for path in paths}
    )


def _combine_checksums(checksums: Mapping[str, str]) -> str:
    lines = sorted(f"{name} {checksum}" for name, checksum in checksums.items())
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _iter_named_files(root: str, file_name: str) -> Iterator[str]:
    """Faster than `Path.glob`: a directory that has the file is not listed, and paths are text.

    Symbolic links are followed near `root` alone, which bounds any cycle.
    """
    directories = [(root, 0)]
    for directory, depth in directories:
        if os.path.isfile(directory + file_name):  # noqa: PTH113
            yield directory + file_name
            continue
        try:
            with os.scandir(directory) as entries:
                directories += [
                    (entry.path + os.sep, depth + 1)
                    for entry in entries
                    if entry.is_dir(follow_symlinks=depth < _MAX_LINK_DEPTH)
                ]
        except OSError as error:
            raise InputError(f"{directory}: {error.strerror}. Check the path.") from None
