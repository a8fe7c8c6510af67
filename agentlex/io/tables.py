"""Tables as spreadsheets and R save them. Every cell stays text until it is parsed."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from agentlex.errors import InputError
from agentlex.io.field_names import find_near_miss, find_unread_names, normalize_name
from agentlex.io.text import get_format_suffix, iter_lines, read_text
from agentlex.io.workbooks import INVALID_CELL_PREFIX, WORKBOOK_SUFFIXES, read_worksheets

TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
_SEPARATORS = ",;\t|"
_MAX_HEADER_ROW = 50
_MISSING_NUMBERS = {"", "na", "n/a", "#n/a", "nan"}
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
# A spreadsheet evaluates a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class TextTable:
    """The requested columns of a file, and the line number of each row."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    separator: str = ","
    unread_columns: list[str] = field(default_factory=list)
    has_quoted_text: bool = False
    """The header or the text `"NA"` is quoted, as by R. Unquoted `NA` cells are then empty."""

    def build_error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def get_nullable_column(self, column: str) -> list[str]:
        """Return a text column in which `NA` cells are empty, as are all if it is absent."""
        cells = self.columns.get(column) or [""] * len(self.lines)
        missing = {"#N/A"} if self.has_quoted_text else {"#N/A", "NA"}
        return cells if missing.isdisjoint(cells) else ["" if c in missing else c for c in cells]

    def parse_numbers(self, column: str, missing: float = math.nan) -> list[float]:
        """Parse a column with decimal points or commas. Empty and `NA` cells give `missing`."""
        if not (cells := self.columns.get(column)):
            return [missing] * len(self.lines)
        distinct = dict.fromkeys(cells, missing)
        with_point = next((cell for cell in distinct if "." in cell), None)
        # Semicolons between cells imply decimal commas. The other mark may separate thousands,
        # unless a cell such as 0,25 shows otherwise.
        mark = "." if self.separator == ";" else ","
        is_ambiguous = all(_THOUSANDS.fullmatch(cell) for cell in distinct if mark in cell)
        for cell in distinct:
            if cell.lower() in _MISSING_NUMBERS:
                continue
            distinct[cell] = parse_float(cell.replace(",", "."))
            if with_point and "," in cell:
                problem = (
                    f", and the column also has {with_point!r:.40}. "
                    "Use one decimal mark, and none between thousands."
                )
            elif is_ambiguous and mark in cell:
                decimal = cell.translate(str.maketrans(",.", ".,"))
                problem = f", which could be {cell.replace(mark, '')} or {decimal}. Write one."
            elif not math.isfinite(distinct[cell]):
                problem = ". Write a number, such as 0.25."
            else:
                continue
            raise self.build_error(cells.index(cell), f"{column} is {cell!r:.40}{problem}")
        return [distinct[cell] for cell in cells]


class _Header(NamedTuple):
    separator: str
    row_index: int
    cells: list[str]


def parse_float(text: str) -> float:
    """Return NaN for text that is not a number."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    encoding: str | None = None,
    synonyms: Mapping[str, str] = frozendict(),
    keeps_all: bool = False,
) -> TextTable:
    """Read the named columns of delimited text, or of the one worksheet that has them.

    The header is the first row with all `required` columns. A column that is a near miss of an
    absent `optional` one, or that `synonyms` maps to it, is refused. With `keeps_all`, the named
    `unread_columns` are in `columns` too, under their normalized names.
    """
    if get_format_suffix(path) not in WORKBOOK_SUFFIXES:
        text = read_text(path, encoding=encoding)
        return parse_table(path, text, required, optional, synonyms, keeps_all=keeps_all)
    sheets = read_worksheets(path)
    matches = [name for name, text in sheets.items() if _find_header(text, required)]
    if len(matches) > 1:
        raise InputError(
            f"{path}: the worksheets {', '.join(map(repr, matches))} all have the columns "
            f"{', '.join(required)}. Merge them, or hide all but one."
        )
    text = sheets[matches[0]] if matches else "".join(sheets.values())
    table = parse_table(path, text, required, optional, synonyms, keeps_all=keeps_all)
    for column, cells in table.columns.items():
        for row, cell in enumerate(cells):
            if cell.startswith(INVALID_CELL_PREFIX):
                if column not in required and column not in optional:
                    cells[row] = cell[1:]
                    continue
                raise table.build_error(
                    row,
                    f"{column} is the date or error value {cell[1:]}. "
                    "Format the column as Text, and retype the cell.",
                )
    return table


def parse_table(
    path: Path,
    text: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    synonyms: Mapping[str, str] = frozendict(),
    quote: str | None = '"',
    keeps_all: bool = False,
) -> TextTable:
    """Parse delimited `text` that was read from `path`. See `read_table`."""
    header = _find_header(text, required)
    if header is None:
        raise InputError(f"{path}: {_describe_missing_header(text, required)}")
    location, separator = f"{path}, line {header.row_index + 1}", header.separator
    names = list(map(normalize_name, header.cells))
    requested = [*required, *optional, *(filter(None, names) if keeps_all else ())]
    selected = [name for name in dict.fromkeys(requested) if name in names]
    if duplicates := [name for name in selected if names.count(name) > 1]:
        raise InputError(f"{location}: two columns are named {duplicates[0]!r}. Rename one.")
    named = filter(None, map(str.strip, header.cells))
    unread = find_unread_names(location, named, [*required, *optional], synonyms)
    header_line = text[: csv.field_size_limit()].split("\n")[header.row_index]
    first_name = header.cells[names.index(selected[0])]
    has_quoted_text = '"' in text and (f'"{first_name}"' in header_line or '"NA"' in text)
    if has_quoted_text and (f"{separator}NA" in text or "\nNA" in text):
        quoted_or_na = rf'("[^"]*")|(?<=[{separator}\n])NA(?![^{separator}\n])'
        text = re.sub(quoted_or_na, lambda match: match[1] or '""', text)
    # An unnamed first column is the row index of pandas or R.
    unnamed = [index for index, name in enumerate(names) if index and not name]
    lines, cells = _parse_rows(path, text, header, quote, [*map(names.index, selected), *unnamed])
    unread += [
        f"column {index + 1}"
        for index, column in zip(unnamed, cells[len(selected) :], strict=True)
        if any(column)
    ]
    columns = dict(zip(selected, cells, strict=False))
    return TextTable(path, columns, lines, separator, unread, has_quoted_text)


def _parse_rows(
    path: Path, text: str, header: _Header, quote: str | None, indices: list[int]
) -> tuple[list[int], list[list[str]]]:
    """Return the line number of each data row, and the columns at `indices`."""
    rows = _iter_rows(iter_lines(path, text), header.separator, quote)
    names, key_index = list(map(normalize_name, header.cells)), indices[0]
    width, select = len(names), itemgetter(*indices, key_index)  # two or more, to get a tuple
    # Only a row with one of these keys can be empty, or repeat the header.
    special_keys = {"", *(names[key_index].replace("_", mark) for mark in "_ .")}
    special_lengths = set(map(len, special_keys))
    selected: list[str] = []
    lines: list[int] = []
    line, has_row_names = header.row_index + 1, False
    try:
        line = max(last_line for last_line, _ in islice(rows, header.row_index + 1))
        for last_line, cells in rows:
            if last_line > line + 1 and _has_stray_quote(cells, header):
                raise csv.Error(f"a quoted cell runs over the rows up to line {last_line}")
            line = last_line
            if (
                len(cells) != width
                or has_row_names
                or (
                    len(key := cells[key_index].strip()) in special_lengths
                    and key.lower() in special_keys
                )
            ):
                # Concatenated tables repeat their header.
                if not "".join(cells).strip() or list(map(normalize_name, cells)) == names:
                    continue
                if has_row_names := has_row_names if lines else _has_row_name(cells, header, text):
                    del cells[0]
                if "".join(cells[width:]).strip():
                    raise InputError(
                        f"{path}, line {line}: {len(cells)} cells under {width} column names. "
                        f"Name every column, and quote cells that contain {header.separator!r}."
                    )
                cells += [""] * (width - len(cells))
            lines.append(line)
            selected += select(cells)
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line + 1}: {error}. Look for an unmatched quote."
        ) from None
    stride = len(indices) + 1
    columns = [list(map(str.strip, selected[start::stride])) for start in range(len(indices))]
    return lines, list(map(_unescape_cells, columns)) if "'" in text else columns


def _iter_rows(
    lines: Iterator[str], separator: str, quote: str | None
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each row's last line, and its cells, which are not stripped."""
    pending: list[str] = []
    reader = csv.reader(
        iter(lambda: pending.pop() if pending else next(lines), None),
        delimiter=separator,
        quotechar=quote,
        skipinitialspace=True,
        strict=True,
    )
    split_count, max_length = 0, csv.field_size_limit()
    for line in lines:
        if '"' in line or len(line) > max_length:
            pending.append(line)
            cells = next(reader)
        else:  # `csv` takes ten times as long to give the same cells.
            split_count, cells = split_count + 1, line.split(separator)
        yield split_count + reader.line_num, cells


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV that `read_table` reads back unchanged. NaN is empty, and no text is a formula."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows([escape_formula(c) if c == c else "" for c in row] for row in rows)


def escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would evaluate, such as `=1+1`."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape_cells(cells: list[str]) -> list[str]:
    """Remove the apostrophe that `escape_formula` adds."""
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]


def _has_stray_quote(cells: list[str], header: _Header) -> bool:
    """Test whether the first and last line of a multi-line record are both complete rows."""
    lines = header.separator.join(cells).split("\n")
    return all(
        line.count(header.separator) >= len(header.cells) - 1 for line in (lines[0], lines[-1])
    )


def _has_row_name(first_row: list[str], header: _Header, text: str) -> bool:
    """R's `write.table` numbers its rows, in quotes, and gives that column no header cell."""
    return (
        len(first_row) == len(header.cells) + 1
        and first_row[0].isdigit()
        and re.search(rf'\n"{first_row[0]}".*[^{header.separator}\n]$', text, re.MULTILINE)
        is not None
    )


def _find_header(text: str, required: Sequence[str]) -> _Header | None:
    start = text[: csv.field_size_limit()]
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(start), delimiter=separator, skipinitialspace=True)
        for index, cells in enumerate(islice(rows, _MAX_HEADER_ROW)):
            if set(required) <= set(map(normalize_name, cells)):
                return _Header(separator, index, cells)
    return None


def _describe_missing_header(text: str, required: Sequence[str]) -> str:
    first_line = text[:1000].strip().partition("\n")[0]
    cells = [cell.strip('" ') for cell in re.split(f"[{_SEPARATORS}]", first_line)]
    absent = [name for name in required if name not in map(normalize_name, cells)]
    hints = "".join(
        f" For {cell!r}, did you mean {match!r}?"
        for cell in cells
        if normalize_name(cell) not in required and (match := find_near_miss(cell, absent))
    )
    return (
        f"found no header row with the columns {', '.join(required)}. "
        f"The file starts with {first_line[:80]!r}. Add or rename the columns.{hints}"
    )
