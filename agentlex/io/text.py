"""Decodes users' files to text, lines and JSON records, within size limits."""

import codecs
import gzip
import io
import json
import os
import stat
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from agentlex.errors import InputError

MAX_FILE_BYTES = 4 << 30
MAX_LINES = 10_000_000
MAX_LINE_CHARACTERS = 1_000_000
_CHUNK_CHARACTERS = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES, encoding: str | None = None) -> str:
    """Return the text of a plain or gzip file. See `decode_text`."""
    return decode_text(path, read_bytes(path, max_bytes), encoding)


def read_bytes(path: Path | str, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """Return the contents of a plain or gzip file. `max_bytes` limits the decompressed size."""
    with _open_binary(path, max_bytes) as file:
        return file.read()


@contextmanager
def _open_binary(path: Path | str, max_bytes: int) -> Iterator[Any]:
    try:
        status = os.stat(path)  # noqa: PTH116
        if not stat.S_ISREG(status.st_mode):
            kind = "a directory" if stat.S_ISDIR(status.st_mode) else "a pipe or device"
            raise InputError(f"{path}: this is {kind}. Give the path of a file.")
        check_size(path, status.st_size, max_bytes)
        with io.FileIO(path) as raw_file:
            is_gzip = raw_file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
            raw_file.seek(0)
            if not is_gzip:
                yield raw_file
                return
            with gzip.open(raw_file) as file:
                # Seeking measures the decompressed size in constant memory.
                check_size(f"{path}, decompressed", file.seek(max_bytes + 1), max_bytes)
                file.seek(0)
                yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is corrupt ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def get_format_suffix(path: Path) -> str:
    """Return the suffix that names the format, in lower case: `.csv` for `corpus.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_size(name: Path | str, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        limit = f"{max_bytes >> 20:,} MB" if max_bytes >> 20 else f"{max_bytes >> 10} KB"
        raise InputError(
            f"{name}: the file is over the limit of {limit}. "
            "Check that it is the right file, or split it."
        )


def decode_text(name: Path | str, data: bytes, encoding: str | None = None) -> str:
    """Return `data` as text, with composed accents (NFC) and `\\n` line ends.

    The default `encoding` is UTF-8, or UTF-16 if `data` starts with its byte-order mark.
    """
    encoding = encoding or _detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        preceding = _normalize_line_ends(data[: error.start].decode(encoding, "replace"))
        line, context = preceding.count("\n") + 1, preceding.rpartition("\n")[2][-30:]
        _check_no_nul(name, preceding)
        raise InputError(
            f"{name}, line {line}: the byte 0x{data[error.start]:02X} after {context!r} is not "
            f"valid {encoding}. If the whole file has another encoding, name it with the "
            "`encoding` key or option (cp1252 for Western European Windows, cp1251 for Cyrillic, "
            "mac_roman), or save it as UTF-8. Otherwise retype that character."
        ) from None
    except LookupError, ValueError:
        raise InputError(
            f"{name}: encoding {encoding!r} is not a text encoding that Python knows. "
            "Give a name such as utf-8, cp1252 or shift_jis."
        ) from None
    _check_no_nul(name, text)
    return _normalize_text(text)


def _detect_encoding(data: bytes) -> str:
    return "UTF-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "UTF-8"


def _normalize_text(text: str) -> str:
    # Concatenated files keep their byte-order marks.
    return unicodedata.normalize("NFC", _normalize_line_ends(text.replace("\ufeff", "")))


def _normalize_line_ends(text: str) -> str:
    # A search for one character is vectorized, and one for two is not.
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _check_no_nul(name: Path | str, text: str) -> None:
    if (index := text.find("\0")) >= 0:
        raise InputError(
            f"{name}, line {text.count('\n', 0, index) + 1}: this is not a text file (it has a NUL "
            "byte). Unpack an archive, and give a workbook its own suffix, such as .xlsx. For "
            "UTF-16 without a byte-order mark, set the `encoding` key or option to utf-16-le."
        )


def iter_lines(path: Path, text: str) -> Iterator[str]:
    """Yield a file's lines with their ends, within the limits and with no second copy of it."""
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path}: the file is over the limit of {MAX_LINES:,} lines. Split it.")
    return chain.from_iterable(map(_split_lines, _iter_line_chunks(path, text)))


def _split_lines(text: str) -> list[str]:
    """`str.splitlines` has other line ends, and `io.StringIO` takes several times as long."""
    *lines, last = text.split("\n")
    return [line + "\n" for line in lines] + [last] * bool(last)


def _iter_line_chunks(path: Path, text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_LINE_CHARACTERS:
        stop = text.rfind("\n", start, start + MAX_LINE_CHARACTERS + 1) + 1
        if not stop:
            number = text.count("\n", 0, start) + 1
            raise InputError(
                f"{path}, line {number}: the line is over the limit of "
                f"{MAX_LINE_CHARACTERS:,} characters. Write each record on a line of its own."
            )
        yield text[start:stop]
        start = stop
    yield text[start:]


def _iter_file_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Return what `iter_lines` gives for `read_text`, in constant memory."""
    try:
        line_count = sum(chunk.count("\n") for chunk in _iter_file_chunks(path, encoding))
    except LookupError, ValueError:
        line_count = MAX_LINES + 1
    if line_count > MAX_LINES:
        # The whole text shows the cause and the location of the error.
        return iter_lines(path, read_text(path, encoding=encoding))
    return chain.from_iterable(map(_split_lines, _iter_file_chunks(path, encoding)))


def _iter_file_chunks(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield runs of whole lines. Raise `ValueError` or `LookupError` if they may be invalid."""
    with _open_binary(path, MAX_FILE_BYTES) as file:
        encoding = encoding or _detect_encoding(file.read(2))
        file.seek(0)
        with io.TextIOWrapper(file, encoding) as reader:
            while text := reader.read(_CHUNK_CHARACTERS) + reader.readline(MAX_LINE_CHARACTERS):
                if len(text) >= MAX_LINE_CHARACTERS or "\0" in text:
                    raise ValueError
                yield _normalize_text(text)


def read_json_lines(
    path: Path, encoding: str | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line number and the object of each line that is not blank, keys in lower case."""
    normalized_keys: set[str] = set()
    for number, line in enumerate(_iter_file_lines(path, encoding), 1):
        if not (line := line.strip()):
            continue
        try:
            record = from_json(line)
            if isinstance(record, dict) and line.count(":") > len(record):
                _check_unique_keys(line, record)
            if "\\" in line and "\\u" in line:  # escapes hide decomposed accents
                unescaped = json.dumps(record, ensure_ascii=False)
                record = from_json(unicodedata.normalize("NFC", unescaped))
        except ValueError as error:
            reason = str(error).replace("line 1 ", "")
            raise InputError(
                f"{path}, line {number}: not valid JSON ({reason}). "
                "Write one whole JSON object on each line."
            ) from None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: expected one JSON object, in {{ }}.")
        if not record.keys() <= normalized_keys:
            fields = {key.strip().lower(): value for key, value in record.items()}
            if len(fields) < len(record):
                raise InputError(f"{path}, line {number}: two keys differ only in case. Keep one.")
            record, normalized_keys = fields, set(fields)
        yield number, record


def _check_unique_keys(line: str, record: dict[str, Any]) -> None:
    """JSON parsers keep the last of two equal keys."""
    if any(line.count(f'"{key}"') > 1 for key in record):
        keys = [key for key, _ in json.loads(line, object_pairs_hook=list)]
        if len(keys) > len(record):
            raise ValueError(f"the key {Counter(keys).most_common(1)[0][0]!r} occurs twice")
