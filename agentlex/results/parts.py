"""The layout of tables on disk: `TABLE/part-N.parquet`, each with the rows of some learners.

The `learners` file of a part is written last, and commits the part.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from agentlex.errors import InputError
from agentlex.io.replacing import replace_file
from agentlex.results.schemas import conform_table, get_stored_schema

COMMITTING_TABLE = "learners"
UNFINISHED_SUFFIX = ".unfinished"
PART_PATTERN = f"part-{'[0-9]' * 6}.parquet"


def list_part_names(directory: Path) -> list[str]:
    """Return the file names of the committed parts."""
    return sorted(path.name for path in (directory / COMMITTING_TABLE).glob(PART_PATTERN))


def _read_table_names(directory: Path, part: str) -> list[str]:
    """Return the tables that a part was written with, which shows when one of its files is lost."""
    path = directory / COMMITTING_TABLE / part
    with _report_damage(path, KeyError, TypeError):
        names = pq.read_metadata(path).metadata[b"tables"].decode().split()
    return [name for name in names if name.isidentifier()]


def read_part(
    path: Path, columns: Sequence[str] | None = None, where: pc.Expression | None = None
) -> pa.Table:
    with _report_damage(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        if where is None or not file.metadata.num_rows:
            return file.read(columns, use_threads=False).replace_schema_metadata()
        batches = file.iter_batches(columns=columns, use_threads=False)
        filtered = (pa.table(batch).filter(where) for batch in batches)
        return pa.concat_tables(filtered).replace_schema_metadata()


def write_part(directory: Path, number: int, tables: dict[str, pa.Table]) -> None:
    for name in sorted(tables, key=lambda name: name == COMMITTING_TABLE):
        (directory / name).mkdir(exist_ok=True)
        _write_file(directory / name / f"part-{number:06}.parquet", tables[name], tables)


def list_part_files(directory: Path) -> dict[str, list[Path]]:
    """Return the files of the committed parts, by table name."""
    files: dict[str, list[Path]] = {}
    for part in list_part_names(directory):
        for name in _read_table_names(directory, part):
            files.setdefault(name, []).append(directory / name / part)
    return files


def read_schema(path: Path) -> pa.Schema:
    with _report_damage(path):
        return get_stored_schema(pq.read_schema(path))


def conform_file(path: Path, schema: pa.Schema) -> None:
    """Rewrite a committed file with a wider `schema`, unless it has that already."""
    if read_schema(path) != schema:
        table = conform_table(read_part(path), schema)
        _write_file(path, table, _read_table_names(path.parent.parent, path.name))


def _write_file(path: Path, table: pa.Table, table_names: Iterable[str]) -> None:
    table = table.replace_schema_metadata({"tables": " ".join(table_names)})
    # Without Arrow's own schema, dictionary-coded columns are read back as plain text.
    options = {"write_page_checksum": True, "store_schema": path.parent.name == COMMITTING_TABLE}
    write_atomically(path, partial(pq.write_table, table, **options))


def write_atomically(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """Write a file that is either whole or absent, even after a crash or on a full disk."""
    unfinished = path.with_name(f".{path.name}{UNFINISHED_SUFFIX}")
    try:
        with unfinished.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        replace_file(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)


def read_finished_learners(directory: Path) -> set[tuple[str, int]]:
    finished: set[tuple[str, int]] = set()
    for part in list_part_names(directory):
        rows = read_part(directory / COMMITTING_TABLE / part, ["cohort", "learner"]).to_pydict()
        finished.update(zip(rows["cohort"], rows["learner"], strict=True))
    return finished


@contextmanager
def _report_damage(path: Path, *other_errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException, *other_errors) as error:
        marker = path.parent.parent / COMMITTING_TABLE / path.name
        raise InputError(
            f"{path}: the file is missing or damaged ({error}). Restore it, or delete {marker} "
            "and run the same command again to redo its learners."
        ) from None
