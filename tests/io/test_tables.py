import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex import InputError
from agentlex.io.tables import read_table, write_table

odd_words = st.sampled_from(["NA", "null", "None", "true", "007", "1e3", "'s", "niño"])
cells = odd_words | st.text('a",;\t |é', min_size=1).filter(lambda cell: cell == cell.strip())


@given(
    rows=st.lists(st.tuples(cells, cells), max_size=5),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    above=st.sampled_from([[], [["Words of 2024"], []], [["", "", ""]]]),
    numbered=st.booleans(),
)
def test_tables_as_people_save_them(
    write_file, rows, separator, quoting, encoding, above, numbered
):
    lines = [["WORD", " Lexical Class"], *map(list, rows)]
    if numbered:
        lines = [[number or "", *line] for number, line in enumerate(lines)]
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator, quoting=quoting).writerows([*above, *lines, ["", ""]])
    table = read_table(write_file(saved.getvalue().encode(encoding)), ["word", "lexical_class"])
    assert list(zip(*table.columns.values(), strict=True)) == rows


@given(st.lists(st.tuples(cells | st.text("'=+-@1", min_size=1), cells), max_size=5))
def test_written_tables_round_trip_and_hold_no_formula(write_file, rows):
    path = write_file("")
    write_table(path, ["word", "feature"], rows)
    assert list(zip(*read_table(path, ["word", "feature"]).columns.values(), strict=True)) == rows
    with path.open(newline="", encoding="utf-8") as file:
        assert not any(cell[0] in "=+-@" for row in csv.reader(file) for cell in row)


@pytest.mark.parametrize(
    "saved",
    [
        '"word"\t"weight"\n"1"\t"a"\t0.5\n"2"\t"b"\t2\n',
        "sep=;\nword;weight\na;0,5\nb;2\n",
        "word,weight\na,0.5\n\ufeffWord,Weight\nb,2\n",
    ],
    ids=["write.table", "decimal commas", "joined files"],
)
def test_layouts(write_file, saved):
    table = read_table(write_file(saved), ["word"], ["weight"])
    assert (table.columns["word"], table.parse_numbers("weight")) == (["a", "b"], [0.5, 2])


@pytest.mark.parametrize("saved", ["w;n\na;1,125\nb;NaN", "w\tn\na\t1,125\nb\t#N/A\nc\t0,5"])
def test_commas_that_must_be_decimal(write_file, saved):
    assert read_table(write_file(saved), ["w", "n"]).parse_numbers("n", missing=0)[:2] == [1.125, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("007,0,5", "line 2: 3 cells under 2"),
        ('a,1\n\n"b,2\nc,3', "line 4: .*unmatched quote"),
        ('a,0.5\nb,"1,234"', "line 3: .*one decimal mark"),
        ('a,567\nb,"1,234"', "line 3: .*could be 1234 or 1.234"),
        ("a,inf", "line 2: weight is 'inf'"),
    ],
)
def test_ambiguous_rows_are_refused(write_file, rows, message):
    with pytest.raises(InputError, match=message):
        read_table(write_file(f"word,weight\n{rows}\n"), ["word", "weight"]).parse_numbers("weight")


@pytest.mark.parametrize("name", ["weights", "Wieght", "weight (g)", "featureWeight", "prob"])
def test_near_miss_of_optional_column_is_refused(write_file, name):
    with pytest.raises(InputError, match=r"line 1: .* Did you mean 'weight'"):
        read_table(
            write_file(f"word,{name}\na,1"), ["word"], ["weight"], synonyms={"prob": "weight"}
        )


def test_unread_columns_are_named(write_file):
    table = read_table(
        write_file(",Word,weight,weights,Note,,\n0,a,1,2,x,y,"), ["word"], ["weight"]
    )
    assert table.unread_columns == ["weights", "Note", "column 6"]


@pytest.mark.parametrize("row_names", [("", ""), ('"1",', '"2",')])
def test_unquoted_na_is_missing_where_text_is_quoted(write_file, row_names):
    text = '"a","b"\n{}"NA",NA\n{}NA,"x,NA,y"\n'.format(*row_names)
    assert read_table(write_file(text), ["a", "b"]).columns == {
        "a": ["NA", ""],
        "b": ["", "x,NA,y"],
    }


def test_stray_quotes_do_not_merge_rows(write_file):
    with pytest.raises(InputError, match=r"line 2: .*up to line 4. Look for an unmatched quote"):
        read_table(write_file('a\tb\n"no\tx\nthe\ty\nyes"\tz\n'), ["a", "b"])
    table = read_table(write_file('a,b,c\n1,2,"x, y\nz, w"\n3,4,5'), ["a", "c"])
    assert table.columns["c"] == ["x, y\nz, w", "5"]


def test_point_beside_semicolons_may_separate_thousands(write_file):
    with pytest.raises(InputError, match=r"line 2: .*could be 1200 or 1,200"):
        read_table(write_file("w;n\na;1.200\nb;900"), ["w", "n"]).parse_numbers("n")
    assert read_table(write_file("w;n\na;1.200\nb;0.5"), ["w", "n"]).parse_numbers("n") == [
        1.2,
        0.5,
    ]
