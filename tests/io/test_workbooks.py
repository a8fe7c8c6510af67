import datetime

import openpyxl
import pytest

from agentlex import InputError
from agentlex.io import workbooks
from agentlex.io.tables import read_table

ROWS = [["Title"], [], ["Word", "Weight", "Added"], [7, 0.125, datetime.date(2020, 1, 2)]]


@pytest.fixture
def write_workbook(tmp_path):
    def write(*sheets):
        workbook = openpyxl.Workbook()
        for rows in sheets:
            sheet = workbook.create_sheet()
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return write


def test_worksheet_with_the_required_columns_is_read(write_workbook):
    path = write_workbook([["notes"]], [*ROWS, ["007", "#N/A"], ["nin\u0303o\nx", 1200], ["NA", 1]])
    table = read_table(path, ["word"], ["weight"])
    assert table.columns["word"] == ["7", "007", "niño x", "NA"]
    assert table.parse_numbers("weight", missing=-1) == [0.125, -1, 1200, 1]
    assert (table.lines, table.unread_columns) == ([4, 5, 6, 7], ["Added"])


@pytest.mark.parametrize("value", [datetime.date(2020, 3, 1), "#NAME?"])
def test_date_or_error_in_a_read_column_is_refused(write_workbook, value):
    with pytest.raises(InputError, match="line 5: word is the date or error value"):
        read_table(write_workbook([*ROWS, [value]]), ["word"])


def test_two_matching_worksheets_are_refused(write_workbook):
    with pytest.raises(InputError, match="'Sheet1', 'Sheet2' all have the columns"):
        read_table(write_workbook(ROWS, ROWS), ["word"])


def test_workbook_without_the_columns_is_refused(write_workbook):
    with pytest.raises(InputError, match="no header row with the columns feature"):
        read_table(write_workbook(ROWS, ROWS), ["feature"])


def test_corrupt_workbook_is_refused(write_file):
    with pytest.raises(InputError, match="cannot read the workbook"):
        read_table(write_file("word\na", "text.xlsx"), ["word"])


@pytest.mark.parametrize(
    ("name", "limit"), [("MAX_WORKSHEET_CELLS", 11), ("MAX_WORKBOOK_BYTES", 9000)]
)
def test_workbook_limits(write_workbook, monkeypatch, name, limit):
    monkeypatch.setattr(workbooks, name, limit)
    with pytest.raises(InputError, match="over the limit"):
        read_table(write_workbook(ROWS), ["word"])
