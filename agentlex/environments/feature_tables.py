"""Reads a table of real values for features, such as embeddings or norms."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agentlex.core.rows import Floats
from agentlex.errors import InputError
from agentlex.io.field_names import describe_unread_names, normalize_name
from agentlex.io.tables import TABLE_SUFFIXES, TextTable, parse_float, read_table
from agentlex.io.text import get_format_suffix, iter_lines, read_text

_NAME_COLUMNS = ("feature", "object", "referent", "concept", "word", "name")
# Normalized names of row numbers, with those that pandas and readr give an unnamed column.
_IDENTIFIER_COLUMN = re.compile(r"(.+_)?id|index|row|unnamed:_\d+|___\d+")
# GloVe's layout, or word2vec's, which adds a first line with the table's shape. After that line
# a name may be a comma, as the first of fastText's is.
_EMBEDDING_START = re.compile(r"(?:(\d+ \d+ *\n)\S+|[^\s,;]+)( -?[\d.]+([eE][+-]?\d+)?)+ *(\n|$)")


class FeatureTable(NamedTuple):
    path: Path
    rows: dict[str, int]
    values: Floats
    notes: list[str]

    def look_up(self, features: Sequence[str]) -> Floats:
        """Return each feature's row, or NaN where the table has none."""
        padded = np.vstack([self.values, np.full(self.values.shape[1], np.nan)])
        return padded[[self.rows.get(feature, -1) for feature in features]]

    def check_coverage(self, features: Sequence[str]) -> list[str]:
        """Return notes on what was not read or not found. Refuse a table that matches nothing."""
        missing = sorted(feature for feature in features if feature not in self.rows)
        examples = ", ".join(map(repr, missing[:4]))
        if len(missing) == len(features):
            raise InputError(
                f"{self.path} has a row for no feature. The scenes have {examples}; the "
                f"table has {', '.join(map(repr, list(self.rows)[:4]))}. Use the same names."
            )
        note = f"{len(missing):,} of {len(features):,} features have no row in {self.path.name}"
        return self.notes + [f"{note}: {examples}."] * bool(missing)


def read_feature_table(path: Path, encoding: str | None = None) -> FeatureTable:
    """Read a table with a column of names and columns of numbers, or an embedding's text file."""
    # Published embeddings are UTF-8, whatever the `encoding` of the user's own tables.
    text = "" if get_format_suffix(path) in TABLE_SUFFIXES else read_text(path)
    if match := _EMBEDDING_START.match(text):
        table = _parse_embedding(path, text, has_shape=bool(match[1]))
    else:
        table = _read_columns(path, encoding)
    key, *others = table.columns
    rows: dict[str, int] = {}
    for row, name in enumerate(table.columns[key]):
        if not name:
            raise table.build_error(row, f"{key} is empty. Give the feature's name.")
        if rows.setdefault(name, row) != row:
            raise table.build_error(row, f"{name!r} has a row already. Keep one.")
    numeric = [
        name
        for name in others
        if not _IDENTIFIER_COLUMN.fullmatch(name) and _is_mostly_numeric(table.columns[name])
    ]
    if not numeric:
        raise InputError(f"{path}: there are no numbers. Add a column for each dimension.")
    values = np.array([table.parse_numbers(name) for name in numeric]).T
    for row, column in np.argwhere(np.isnan(values))[:1]:
        raise table.build_error(row, f"{numeric[column]} is empty. Give a number.")
    unread = [*(name for name in others if name not in numeric), *table.unread_columns]
    return FeatureTable(path, rows, values, describe_unread_names(path, unread))


def _is_mostly_numeric(cells: list[str]) -> bool:
    sample = [cell for cell in cells[:100] if cell not in ("", "NA")]
    return 2 * sum(math.isfinite(parse_float(c.replace(",", "."))) for c in sample) > len(sample)


def _read_columns(path: Path, encoding: str | None) -> TextTable:
    for key in _NAME_COLUMNS:
        try:
            others = read_table(path, [key], encoding=encoding).unread_columns
        except InputError as error:
            if "found no header row" in str(error):
                continue
            raise
        return read_table(path, [key], list(map(normalize_name, others)), encoding)
    raise InputError(
        f"{path}: no column has the features' names. Call it one of {', '.join(_NAME_COLUMNS)}."
    )


def _parse_embedding(path: Path, text: str, has_shape: bool) -> TextTable:
    lines = enumerate(iter_lines(path, text), 1)
    # Only spaces separate: GloVe and fastText have names with other whitespace, such as U+00A0.
    rows = {
        number: list(filter(None, line.rstrip("\n").split(" ")))
        for number, line in lines
        if number > has_shape and line.strip()
    }
    width = len(next(iter(rows.values())))
    for number, cells in rows.items():
        if len(cells) != width:
            raise InputError(
                f"{path}, line {number}: {len(cells) - 1} values, where the first row has "
                f"{width - 1}. Give each name the same number, and write it with no space."
            )
    columns = {
        f"value {at}": list(cells) for at, cells in enumerate(zip(*rows.values(), strict=True))
    }
    return TextTable(path, columns, list(rows), " ")
