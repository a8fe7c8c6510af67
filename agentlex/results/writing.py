"""Adds finished learners to a results directory, which one run locks at a time."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa

from agentlex.errors import InputError
from agentlex.io.generated_files import find_user_file, write_files
from agentlex.results import parts, schemas
from agentlex.results.locking import find_other_contents, find_unused_directory, lock_directory
from agentlex.results.manifest import FILE_NAME, Manifest, describe_difference, read_manifest
from agentlex.results.paths import redact_paths, relocate_manifest

_MAX_BUFFERED_BYTES = 16 << 20
_MAX_BUFFERED_LEARNERS = 250


class ResultsWriter:
    """Buffers finished learners briefly, so that many share a file."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.finished_learners = parts.read_finished_learners(directory)
        names = parts.list_part_names(directory)
        self._next_part = max((int(Path(name).stem[5:]) for name in names), default=0) + 1
        self._schemas: dict[str, pa.Schema] = {}
        # A crash may have interrupted a change of schema.
        for name, paths in parts.list_part_files(directory).items():
            self._set_schema(name, schemas.unify_schemas(map(parts.read_schema, paths)))
        self._buffer: list[dict[str, pa.Table]] = []
        self._buffered_bytes = 0
        self._started = self._last_write = time.monotonic()

    def add(self, tables: dict[str, pa.Table]) -> None:
        self._buffer.append(tables)
        self._buffered_bytes += sum(table.get_total_buffer_size() for table in tables.values())
        self.write_if_due()

    def write_if_due(self) -> None:
        # A crash then costs a second, or a hundredth of a long run, and files stay few.
        now = time.monotonic()
        is_due = now - self._last_write > max(1.0, (now - self._started) / 100)
        is_full = self._buffered_bytes > _MAX_BUFFERED_BYTES
        if is_due or is_full or len(self._buffer) >= _MAX_BUFFERED_LEARNERS:
            self.write()

    def write(self) -> None:
        if not self._buffer:
            return
        joined = {}
        for name in dict.fromkeys(name for tables in self._buffer for name in tables):
            table = schemas.concatenate_tables(each[name] for each in self._buffer if name in each)
            own = schemas.get_stored_schema(table.schema)
            schema = schemas.unify_schemas([self._schemas.get(name, own), own])
            self._set_schema(name, schema)
            joined[name] = table if own == schema else schemas.conform_table(table, schema)
        # An interrupt between here and the commit can lose learners, but never store one twice.
        self._buffer, self._buffered_bytes, self._next_part = [], 0, self._next_part + 1
        parts.write_part(self.directory, self._next_part - 1, joined)
        self._last_write = time.monotonic()

    def write_failures(self, text: str) -> Path:
        """Store the tracebacks of failed learners, and return the file's path."""
        names = ("failures.txt" if n == 1 else f"failures-{n}.txt" for n in count(1))
        name = next(name for name in names if not find_user_file(self.directory, [name]))
        write_files(self.directory, {name: redact_paths(text).encode(errors="backslashreplace")})
        return self.directory / name

    def _set_schema(self, name: str, schema: pa.Schema) -> None:
        """Parquet readers take a table's schema from one file, so every file must have it."""
        if schema != self._schemas.get(name):
            for part in parts.list_part_names(self.directory):
                if (path := self.directory / name / part).exists():
                    parts.conform_file(path, schema)
            self._schemas[name] = schema


def get_default_output_directory(manifest: Manifest) -> Path:
    return find_unused_directory(manifest["name"], partial(_validate_directory, manifest))


@contextmanager
def open_results_writer(directory: Path, manifest: Manifest) -> Iterator[ResultsWriter]:
    """Create the directory, or resume the same run in it. Finished learners are always saved."""
    validate = partial(_validate_directory, manifest)
    with lock_directory(directory, directory / ".lock", "run", validate):
        _store_manifest(directory, manifest)
        _discard_uncommitted(directory)
        writer = ResultsWriter(directory)
        try:
            yield writer
        finally:
            writer.write()


def _validate_directory(manifest: Manifest, directory: Path) -> str | None:
    if not (directory / FILE_NAME).exists():
        return find_other_contents(directory)
    try:
        reason = describe_difference(read_manifest(directory), manifest)
    except InputError:
        reason = "they cannot be read"
    return reason and f"it holds other results ({reason})"


def _store_manifest(directory: Path, manifest: Manifest) -> None:
    manifest = relocate_manifest(manifest, directory)
    if (directory / FILE_NAME).exists():
        updated_keys = ("scenario", "input_directory")
        manifest = read_manifest(directory) | {key: manifest[key] for key in updated_keys}
    text = json.dumps(manifest, indent=2, ensure_ascii=False)
    parts.write_atomically(directory / FILE_NAME, lambda file: file.write(text.encode()))


def _discard_uncommitted(directory: Path) -> None:
    committed = set(parts.list_part_names(directory))
    orphans = [p for p in directory.glob(f"*/{parts.PART_PATTERN}") if p.name not in committed]
    unfinished = directory.glob(f"*/.*{parts.UNFINISHED_SUFFIX}")
    logs = [p for p in directory.glob("failures*.txt") if not find_user_file(directory, [p.name])]
    for path in (*orphans, *unfinished, *logs):
        path.unlink(missing_ok=True)
