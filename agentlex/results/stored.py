"""A results directory as it is on disk. `reading` adds queries and replay."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from agentlex.errors import InputError, suggest_name
from agentlex.results import parts
from agentlex.results.manifest import (
    format_unit,
    get_learner_counts,
    get_population_sizes,
    read_manifest,
)
from agentlex.results.schemas import concatenate_tables
lazy from agentlex.registry.discovery import Plugin


class StoredResults:
    def __init__(
        self,
        directory: str | Path,
        *,
        partial: bool = False,
        plugins: Iterable[Plugin] | Plugin = (),
    ) -> None:
        self.directory = Path(directory).expanduser()
        self.manifest = read_manifest(self.directory)
        self.cohorts = get_learner_counts(self.manifest)
        self.population_sizes = get_population_sizes(self.manifest)
        self.unit = format_unit(self.manifest)
        self.plugins = plugins
        learner_count = sum(self.cohorts.values())
        self.missing = learner_count - len(parts.read_finished_learners(self.directory))
        if self.missing and not partial:
            raise InputError(
                f"{self.directory}: the run is incomplete, with {self.missing:,} of "
                f"{learner_count:,} {self.unit}s missing. Run the same command again to "
                f"complete it, or pass --partial to use the finished {self.unit}s."
            )

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        # A table about whole cohorts, such as a fit's, is one file.
        cohort_files = {path.stem: [path] for path in self.directory.glob("[!.]*.parquet")}
        return cohort_files | parts.list_part_files(self.directory)

    @property
    def tables(self) -> list[str]:
        """The names of the stored tables."""
        return sorted(self._files)

    def has_table(self, name: str, *columns: str) -> bool:
        """Return whether the table `name` is stored, and has all of `columns`."""
        paths = self._files.get(name, ())
        return any(set(columns) <= set(parts.read_schema(path).names) for path in paths)

    def list_item_tables(self, *columns: str) -> dict[str, str]:
        """Return the score column of each measure's `item_table` that has `item` and `columns`."""
        declared = self.manifest["measures"].values()
        return {
            each["item_table"]: each["item_column"]
            for each in declared
            if self.has_table(each["item_table"], "item", each["item_column"], *columns)
        }

    def iter_record_batches(
        self, name: str, columns: Sequence[str] | None = None, where: pc.Expression | None = None
    ) -> Iterator[pa.Table]:
        """Yield a table in batches of bounded size and no set order. No learner spans two."""
        if name not in self._files:
            raise InputError(
                f"{self.directory}: there is no table {name!r}. {suggest_name(name, self.tables)}"
            )
        if columns is not None:
            columns = list(dict.fromkeys(["cohort", "learner", *columns]))
        return (parts.read_part(path, columns, where) for path in self._files[name])

    def read_rows(
        self, name: str, columns: Sequence[str] | None = None, where: pc.Expression | None = None
    ) -> pa.Table:
        """Return what `iter_record_batches` yields, as one table."""
        return concatenate_tables(self.iter_record_batches(name, columns, where))
