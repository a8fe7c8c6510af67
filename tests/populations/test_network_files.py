import openpyxl
import pytest

from agentlex import InputError
from agentlex.populations.network_files import read_network

PATH_GRAPH = [[1], [0, 2], [1]]


def read_neighbours(path):
    neighbours = read_network(path, None, ignore_weights=False)
    return [
        neighbours.values[neighbours.owners == node].tolist() for node in range(neighbours.size)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "from,to,value\na,b,1\nb,c,1\na,c,0\n",
        '"","Var1","Var2","Freq"\n"1","a","b",1\n"2","b","c",1\n"3","a","c",0\n',
        "a,b,1\nb,a,0\nb,c,0\nc,b,1\n",
        "sep=;\na;b\nb;c\n",
    ],
)
def test_exports_of_one_network_are_read_alike(text, write_file):
    assert read_neighbours(write_file(text)) == PATH_GRAPH


def test_a_workbook_is_read_if_it_has_one_worksheet_with_cells(tmp_path):
    workbook, path = openpyxl.Workbook(), tmp_path / "friends.xlsx"
    for row in (("Source", "Target"), (1, 2), (2, 3)):
        workbook.active.append(row)
    notes = workbook.create_sheet("Notes")
    workbook.save(path)
    assert read_neighbours(path) == PATH_GRAPH
    notes.append(["a", "b"])
    workbook.save(path)
    with pytest.raises(InputError, match="worksheets 'Sheet', 'Notes'"):
        read_neighbours(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target\n", "there are no edges"),
        ("a,b,1\nb,c,#DIV/0!\n", "line 2: the weight is '#DIV/0!'"),
        ("a,b\n" + "c" * 200_000, "line 2: the line is over the limit"),
    ],
    ids=["empty", "weight", "long line"],
)
def test_an_error_names_its_cause(text, message, write_file):
    with pytest.raises(InputError, match=message):
        read_neighbours(write_file(text))
