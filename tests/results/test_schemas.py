import errno
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentlex
from agentlex.results import parts
from agentlex.results.schemas import concatenate_tables
from agentlex.results.writing import ResultsWriter

VALUES = [None, 1, 0.5, True, "NA", [1, 2], 2**62]


def write_learner(writer, learner, **columns):
    table = pa.Table.from_pylist([{"cohort": "a", "learner": learner, **columns}])
    writer.add({"learners": table, "extra": table})
    writer.write()


def read_schemas(directory):
    return {pq.read_schema(path).remove_metadata() for path in directory.glob("part-*")}


def test_every_reader_sees_a_column_that_only_a_later_cohort_has(tmp_path):
    duckdb, polars = pytest.importorskip("duckdb"), pytest.importorskip("polars")
    decay = {"distribution": "uniform", "low": 0.9, "high": 1.0}
    scenario = {
        "measures": ["acquisition"],
        "environment": {"kind": "speech", "limit": 2},
        "cohort": [
            {"name": "base", "strategy": "co-occurrence", "learners": 251},
            {
                "name": "drawn",
                "strategy": "co-occurrence",
                "learners": 3,
                "params": {"decay": decay},
            },
        ],
    }
    expected = sorted(agentlex.run(scenario, tmp_path, jobs=1).learners["params.decay"].dropna())
    files = str(tmp_path / "learners" / "*.parquet")
    for table in (
        ds.dataset(tmp_path / "learners").to_table(),
        polars.read_parquet(files).to_arrow(),
        pa.table(duckdb.read_parquet(files)),
    ):
        assert (
            len(expected) == 3 and sorted(table["params.decay"].drop_null().to_pylist()) == expected
        )


@pytest.mark.parametrize("is_resumed", [False, True])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, "x"], [None, "x"]),
        ([1, 0.5, 2], [1.0, 0.5, 2.0]),
        ([1, "two", True], ["1", "two", "true"]),
        ([[1], None, [0.5]], [[1.0], None, [0.5]]),
    ],
)
def test_all_parts_get_the_widest_type(tmp_path, values, expected, is_resumed):
    writer = ResultsWriter(tmp_path)
    for learner, value in enumerate(values):
        write_learner(ResultsWriter(tmp_path) if is_resumed else writer, learner, label=value)
    for name in ("learners", "extra"):
        assert len(read_schemas(tmp_path / name)) == 1
        assert repr(ds.dataset(tmp_path / name).to_table()["label"].to_pylist()) == repr(expected)


def test_an_interrupted_change_of_schema_is_completed_on_resuming(tmp_path, monkeypatch):
    writer, write_table = ResultsWriter(tmp_path), pq.write_table
    for learner in range(3):
        write_learner(writer, learner, label=learner)

    def fail_at_the_second_part(table, file, **options):
        if "000002" in Path(file.name).name:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_table(table, file, **options)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(parts.pq, "write_table", fail_at_the_second_part)
        write_learner(writer, 3, label=3, late=0.5)
    assert len(read_schemas(tmp_path / "learners")) == 2
    assert len(ResultsWriter(tmp_path).finished_learners) == 3
    assert len(read_schemas(tmp_path / "learners")) == 1
    assert ds.dataset(tmp_path / "learners").to_table()["label"].to_pylist() == [0, 1, 2]


@given(st.lists(st.sampled_from(VALUES), min_size=1, max_size=5))
def test_the_type_does_not_depend_on_the_order_and_no_value_is_lost(values):
    tables = [pa.table({"label": [value]}) for value in values]
    table = concatenate_tables(tables)
    assert table.schema == concatenate_tables(reversed(tables)).schema
    assert table["label"].is_null().to_pylist() == [value is None for value in values]
