"""Writes a table for other programs: as CSV, or as Parquet or RDS, which store its types."""

from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
lazy import pandas as pd

from agentlex.errors import InputError
from agentlex.io.extras import import_data_extra
from agentlex.io.generated_files import stage_files
from agentlex.results.parts import COMMITTING_TABLE, PART_PATTERN
from agentlex.results.schemas import cast_column

_FORMULA_PREFIX = r"^([=+\-@\t\r])"
_CSV_BATCH_ROWS = 1 << 15


def export_table(table: pa.Table, path: Path) -> None:
    """Write `table` in the format that the suffix of `path` names."""
    if (suffix := path.suffix.lower()) not in (".csv", ".parquet", ".rds"):
        raise InputError(f"--out {path}: end the file name with .csv, .parquet or .rds.")
    if suffix == ".parquet" and any(path.parent.glob(f"{COMMITTING_TABLE}/{PART_PATTERN}")):
        raise InputError(
            f"--out {path}: a Parquet file in a results directory is read as one of its tables. "
            "Choose another directory."
        )
    with stage_files(path.parent) as staging_directory:
        if suffix == ".rds":
            _write_rds(table, staging_directory / path.name)
        else:
            with (staging_directory / path.name).open("wb") as file:
                (write_csv if suffix == ".csv" else pq.write_table)(table, file)


def write_csv(table: pa.Table, file: BinaryIO) -> None:
    """Write CSV whose numbers and booleans polars, DuckDB, pandas and R all infer correctly."""
    names = table.column_names
    if not all(name.replace(".", "_").isidentifier() for name in names):
        names = _format_cells(pa.array(names)).to_pylist()
    file.write(f"{','.join(names)}\n".encode())
    for start in range(0, len(table), _CSV_BATCH_ROWS):
        cells = map(_format_cells, table.slice(start, _CSV_BATCH_ROWS).columns)
        lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace").combine_chunks()
        file.write(
            pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
        )
        file.write(b"\n")


def _format_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow's own CSV writer gives `1` for 1.0, and `true`, which R reads as text."""
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "TRUE", "FALSE")
    text = cast_column(column, pa.string())
    if pa.types.is_integer(column.type):
        return text
    if pa.types.is_floating(column.type):
        looks_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.if_else(looks_whole, pc.binary_join_element_wise(text, ".0", ""), text)
    distinct = text.unique()
    # The apostrophe stops a spreadsheet from evaluating users' text.
    escaped = pc.replace_substring_regex(distinct, _FORMULA_PREFIX, r"'\1")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(escaped, '"', '""'), '"', "")
    return quoted.take(pc.index_in(text, distinct))


def _write_rds(table: pa.Table, path: Path) -> None:
    rdata = import_data_extra("rdata")
    columns = {name: _convert_for_r(table[name]) for name in table.column_names}
    nullable_types = {
        pa.bool_(): pd.BooleanDtype(),
        pa.int32(): pd.Int32Dtype(),
        pa.float64(): pd.Float64Dtype(),
        pa.string(): pd.StringDtype("python"),
    }
    frame = pa.table(columns).to_pandas(types_mapper=nullable_types.get)
    rdata.write_rds(path, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def _convert_for_r(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """R's integers have 32 bits. Wider ones, such as seeds, keep every digit as text."""
    if pa.types.is_integer(column.type) and (pc.max(pc.abs(column)).as_py() or 0) < 1 << 31:
        return column.cast(pa.int32())
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64())
    if pa.types.is_boolean(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.bool_())
    return cast_column(column, pa.string())
