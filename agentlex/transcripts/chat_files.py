"""Finds and decodes CHAT files, in directories and zip files."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from agentlex.errors import InputError
from agentlex.io.data_files import locate_file
from agentlex.io.text import check_size, decode_text, read_text

MAX_TRANSCRIPT_BYTES = 16 << 20


@dataclass(frozen=True)
class ChatFile:
    """A transcript on disk, or the `member` of a zip file."""

    path: Path
    archive: ZipFile | None = None
    member: str = ""

    def __str__(self) -> str:
        return str(self.full_path)

    @property
    def full_path(self) -> Path:
        return self.path / self.member.lstrip("/")

    @cached_property
    def directory(self) -> Path:
        return self.full_path.parent.resolve()

    def read_text(self, encoding: str | None) -> str:
        if self.archive is None:
            return read_text(self.path, MAX_TRANSCRIPT_BYTES, encoding)
        check_size(str(self), self.archive.getinfo(self.member).file_size, MAX_TRANSCRIPT_BYTES)
        try:
            with self.archive.open(self.member) as file:
                return decode_text(str(self), file.read(MAX_TRANSCRIPT_BYTES), encoding)
        except BadZipFile, zlib.error, EOFError, OSError, RuntimeError:
            raise InputError(
                f"{self}: the zip file is damaged or needs a password. Unpack it first."
            ) from None


def find_transcripts(sources: Iterable[Path], archives: ExitStack) -> Iterator[ChatFile]:
    """Yield the files named, and the `.cha` files in directories and zip files, at any depth."""
    for source in sources:
        path = locate_file(str(source))
        paths = [path]
        if path.is_dir():
            paths = [
                p for p in sorted(path.rglob("*")) if _has_suffix(p.name, ".cha", ".cha.gz", ".zip")
            ]
        files = [file for source_path in paths for file in _list_members(source_path, archives)]
        if not files:
            raise InputError(
                f"{source}: there are no .cha files in it. "
                "Download the CHAT version of the corpus, not its XML or its media."
            )
        yield from files


def _list_members(path: Path, archives: ExitStack) -> list[ChatFile]:
    if path.suffix.lower() != ".zip":
        return [ChatFile(path)]
    try:
        archive = archives.enter_context(ZipFile(path))
    except BadZipFile, OSError, NotImplementedError, UnicodeError:
        raise InputError(
            f"{path}: this is not a complete zip file. It may be TalkBank's sign-in page, "
            "saved under that name. Sign in, and download it again."
        ) from None
    names = sorted(archive.namelist())
    return [ChatFile(path, archive, n) for n in names if _has_suffix(PurePosixPath(n).name, ".cha")]


def _has_suffix(name: str, *suffixes: str) -> bool:
    # macOS leaves a hidden `._name.cha` beside each file.
    return name.lower().endswith(suffixes) and not name.startswith(".")
