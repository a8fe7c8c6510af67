import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentlex
from agentlex.results.export import export_table, write_csv

# Past the rows from which polars and DuckDB infer types by default.
ROW_COUNT = 25_000
INFERABLE = pa.table(
    {
        "whole": [1.0] * ROW_COUNT + [None, -2.0],
        "late_fraction": [0.0] * ROW_COUNT + [0.5, 1e-20],
        "flag": [True] * ROW_COUNT + [None, False],
        "count": [7] * ROW_COUNT + [None, -1],
        "text": ['a "b",\nc'] * ROW_COUNT + ["null", "猫"],
    }
)
AMBIGUOUS = (
    INFERABLE.append_column("word", [["NA"] * ROW_COUNT + [None, "=1"]])
    .append_column("digits", [["007"] * ROW_COUNT + ["1e3", ""]])
    .append_column("late", [[None] * ROW_COUNT + [None, 0.5]])
    .append_column("seed", [[2**62 + 1] * (ROW_COUNT + 2)])
)
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript")


def evaluate_in_r(expression):
    return subprocess.check_output(["Rscript", "-e", f"cat({expression})"], text=True).split()


@pytest.mark.parametrize(("table", "suffix"), [(INFERABLE, "csv"), (AMBIGUOUS, "parquet")])
@pytest.mark.parametrize("library", ["polars", "duckdb"])
def test_types_survive_default_readers(tmp_path, table, suffix, library):
    export_table(table, path := tmp_path / f"table.{suffix}")
    read = pa.table(getattr(pytest.importorskip(library), f"read_{suffix}")(str(path)))
    assert json.dumps(read.to_pydict()) == json.dumps(table.to_pydict())


@needs_r
def test_r_infers_the_types_of_csv(tmp_path):
    export_table(INFERABLE, path := tmp_path / "table.csv")
    types = evaluate_in_r(f"sapply(read.csv('{path.as_posix()}'), class)")
    assert types == ["numeric", "numeric", "logical", "integer", "character"]


@needs_r
def test_r_reads_exact_types_from_rds(tmp_path):
    pytest.importorskip("rdata")
    export_table(AMBIGUOUS[-3:], path := tmp_path / "table.rds")
    checks = [
        "identical(whole, c(1, NA, -2))",
        "identical(flag, c(TRUE, NA, FALSE))",
        "identical(count, c(7L, NA, -1L))",
        "identical(word, c('NA', NA, '=1'))",
        "identical(digits, c('007', '1e3', ''))",
        "identical(late, c(NA, NA, 0.5))",
        "utf8ToInt(text[3]) == 0x732b",
        f"seed[1] == '{2**62 + 1}'",
    ]
    answers = evaluate_in_r(f"with(readRDS('{path.as_posix()}'), c({', '.join(checks)}))")
    assert dict(zip(checks, answers, strict=True)) == dict.fromkeys(checks, "TRUE")


@given(st.lists(st.tuples(st.floats(allow_nan=False), st.text().map("x{}".format)), min_size=1))
def test_csv_values_are_exact(rows):
    file = io.BytesIO()
    write_csv(pa.table(list(zip(*rows, strict=True)), ["a b", "text"]), file)
    header, *cells = csv.reader(io.StringIO(file.getvalue().decode(), newline=""))
    assert (header, [(float(number), text) for number, text in cells]) == (["a b", "text"], rows)


def test_a_formula_is_escaped_in_csv(document, awkward_words, cli):
    agentlex.run(document, "out", jobs=1)
    rows = csv.DictReader(io.StringIO(cli("export", "out", "meanings")[1]))
    assert {row["word"] for row in rows} == {*awkward_words, "'=1+1"} - {"=1+1"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["curvs"], "curves"),
        (["words", "--cohort", "[bold]"], "[bold]="),
        (["meanings", "--learner", "3"], "from 0 to 2"),
        (["meanings", "--word", "yuo"], "never heard"),
        (["words", "--out", "words.xlsx"], ".parquet"),
        (["words", "--out", "lexicon.csv"], "would be replaced"),
        (["words", "--out", "out/mine.parquet"], "one of its tables"),
    ],
)
def test_a_bad_export_is_refused(document, cli, arguments, expected):
    agentlex.run(document, "out", jobs=1)
    status, _, message = cli("export", "out", *arguments)
    assert (status, expected in message) == (2, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [(["export", "out", "words"], "No space"), (["explain", "out", "--word=NA"], "Broken pipe")],
)
def test_unwritable_standard_output_gets_one_message(document, arguments, reason):
    agentlex.run(document, "out", jobs=1)
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as pipe, Path("/dev/full").open("wb") as full:
        process = subprocess.run(
            [sys.executable, "-m", "agentlex", *arguments],
            stdout=full if reason == "No space" else pipe,
            stderr=subprocess.PIPE,
            text=True,
        )
    (message,) = process.stderr.splitlines()
    assert (process.returncode, reason in message) == (1, True)
