"""Converts the worksheets of an Excel or OpenDocument workbook to CSV text."""

import csv
import io
import unicodedata
import zipfile
from pathlib import Path

lazy import python_calamine as calamine

from agentlex.errors import InputError
from agentlex.io.text import check_size, read_bytes

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_WORKBOOK_BYTES = 1 << 30
MAX_WORKSHEET_CELLS = 20_000_000
INVALID_CELL_PREFIX = "\0"
"""Marks a date or an error value, which is refused only in a column that is read."""


def read_worksheets(path: Path) -> dict[str, str]:
    """Return each visible worksheet by name, as CSV with one line for each row."""
    file = io.BytesIO(read_bytes(path, MAX_WORKBOOK_BYTES))
    try:
        if zipfile.is_zipfile(file):
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_size(f"{path}, decompressed", size, MAX_WORKBOOK_BYTES)
        file.seek(0)
        workbook = calamine.load_workbook(file)
        return {
            sheet.name: _format_csv(
                path, workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            )
            for sheet in workbook.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and sheet.visible == calamine.SheetVisibleEnum.Visible
        }
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: cannot read the workbook ({error}). Save it again as .xlsx, with no password."
        ) from None


def _format_csv(path: Path, sheet: calamine.CalamineSheet) -> str:
    if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_WORKSHEET_CELLS:
        raise InputError(
            f"{path}: worksheet {sheet.name!r} is over the limit of {MAX_WORKSHEET_CELLS:,} cells, "
            "counting empty ones. Delete stray cells far from the table, or save it as CSV."
        )
    text = io.StringIO()
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    csv.writer(text, lineterminator="\n").writerows(map(_format_cell, row) for row in rows)
    return unicodedata.normalize("NFC", text.getvalue())


def _format_cell(value: object) -> str:
    match value:
        case str():
            return " ".join(value.splitlines())
        case bool():
            return str(value).upper()
        case int() | float():
            return str(value).removesuffix(".0")
        case calamine.CellError():
            return value.value if value.value == "#N/A" else INVALID_CELL_PREFIX + value.value
    return f"{INVALID_CELL_PREFIX}{value}"
