"""The `experiment` environment: presents each condition to each learner."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from agentlex.core.choices import ChoiceRule
from agentlex.core.environment import Environment, Input
from agentlex.core.parameters import ParameterError, parameter
from agentlex.environments.experiment import r_data, table_files
from agentlex.environments.experiment.conditions import Condition
from agentlex.environments.experiment.corrections import apply_corrections
from agentlex.environments.experiment.designs import Design
from agentlex.environments.experiment.people import People
from agentlex.environments.experiment.response_columns import ExportFormat
from agentlex.environments.experiment.response_files import read_recordings
from agentlex.environments.experiment.sessions import Session, Vocabularies
from agentlex.environments.feature_tables import FeatureTable, read_feature_table
from agentlex.errors import suggest_name
from agentlex.io.data_files import DataFiles
from agentlex.io.text import get_format_suffix
from agentlex.io.workbooks import WORKBOOK_SUFFIXES

_CSV_PATTERN = "t*s.csv"
_R_SUFFIXES = (".rda", ".rdata")
_CONDITION_KEYS = ("order", "choice")
_RESPONSE_KEYS = ("participants", "columns", "rows", "phases", "response_keys")


class Experiment(Environment):
    """Training trials and forced-choice tests, with a fresh learner for each condition."""

    name = "experiment"
    time_unit = "trials"
    factors = ("condition",)
    source_keys = ("path", "designs", "responses", "conditions", "order", "corrections")

    path: str | None = parameter(None, "An .rda file, a workbook, or a directory of two CSV files")
    designs: list[dict[str, Any]] = parameter([], "Conditions to generate, instead of a path")
    responses: str | None = parameter(
        None, "People's choices trial by trial, instead of a path: a table, or a directory of them"
    )
    features: str | None = parameter(None, "A table of real values for objects, such as norms")
    conditions: list[str | int] | None = parameter(None, "The labels to run; by default, all")
    order: Literal["recorded", "shuffled"] = parameter(
        "recorded", "The trials' own order, or a random one for each learner"
    )
    choice: ChoiceRule = parameter(
        "proportional",
        "Choose in proportion to weight, take the strongest, or score a test among all objects "
        "by the target's weight itself",
    )
    corrections: bool = parameter(True, "Apply the authors' later corrections to XSLmodels' data")
    encoding: str | None = parameter(None, "The encoding of CSV files that are not UTF-8")
    participants: list[str | int] | None = parameter(None, "Whose responses; by default, all")
    columns: dict[str, Any] = parameter({}, "An export's column for each field of a responses file")
    rows: dict[str, Any] = parameter({}, "Read only the rows with these values in these columns")
    phases: dict[str, Any] = parameter({}, "An export's labels for train and for test")
    response_keys: list[str | int] = parameter(
        [], "The key or button of each option in turn, where a response is not a name"
    )

    loaded: list[Condition]
    people: People | None = None
    feature_table: FeatureTable | None = None

    def load(self, files: DataFiles) -> None:
        if sum(map(bool, (self.path, self.designs, self.responses))) != 1:
            raise ParameterError(
                "path", "give either a path or designs or responses, and only one."
            )
        for key in _CONDITION_KEYS if self.responses else _RESPONSE_KEYS:
            if getattr(self, key) != self.parameters[key].default:
                relation = "does not apply to" if self.responses else "applies only to"
                raise ParameterError(key, f"it {relation} `responses`. Remove it.")
        self._notes: list[str] = []
        if self.features:
            path = files.find(self.features)
            self.feature_table = files.read_once(read_feature_table, path, self.encoding)
        if self.responses:
            self._load_responses(files, self.responses)
            return
        conditions = (
            self._read_conditions(files, self.path) if self.path else self._generate_conditions()
        )
        by_label = {condition.label: condition for condition in conditions}
        labels = list(by_label if self.conditions is None else map(str, self.conditions))
        if not labels or len(set(labels)) < len(labels):
            raise ParameterError("conditions", "list each label once, or omit the key for all.")
        if unknown := [label for label in labels if label not in by_label]:
            suggestion = suggest_name(unknown[0], by_label)
            raise ParameterError("conditions", f"no condition is {unknown[0]!r}. {suggestion}")
        self.loaded = [by_label[label] for label in labels]
        if self.corrections and get_format_suffix(Path(self.path or "")) in _R_SUFFIXES:
            self.loaded, self._notes = apply_corrections(self.loaded, by_label)
        shared: Vocabularies = {}
        cues = sorted({name for each in conditions for trial in each.cues for name in trial})
        self._sessions = [
            Session.encode(each, self.choice, shared, cues, self.feature_table)
            for each in self.loaded
        ]
        self._check_feature_table(name for _, objects in shared for name in objects)
        vars(self)["simulated"] = self.path is None

    def _load_responses(self, files: DataFiles, name: str) -> None:
        options = self.columns, self.rows, self.phases, self.response_keys, self.encoding
        path, export_format = files.find(name, "*"), ExportFormat.from_options(*options)
        recordings = files.read_once(read_recordings, path, export_format)
        self.people = People(recordings, self.participants, self.conditions, self.feature_table)
        self.loaded, self._notes = [], self.people.list_notes(path.name)
        vars(self).update(simulated=self.people.is_simulated, inference_unit="participant")
        trials = (trial for each in recordings for trial in each.presentations)
        self._check_feature_table(name for trial in trials for name in trial.objects)

    def _check_feature_table(self, objects: Iterable[str]) -> None:
        if self.feature_table:
            self._notes = [*self._notes, *self.feature_table.check_coverage(sorted(set(objects)))]

    @property
    def participant_count(self) -> int | None:
        return len(self.people.recordings) if self.people else None

    def _read_conditions(self, files: DataFiles, name: str) -> list[Condition]:
        path = files.find(name, _CSV_PATTERN)
        if path.is_dir():
            tables = [table_files.find_table(path, stem) for stem in ("trials", "tests")]
            for table in tables:
                if not table.match(_CSV_PATTERN):
                    files.find(f"{name}/{table.name}")  # to record its checksum
        elif get_format_suffix(path) in WORKBOOK_SUFFIXES:
            tables = [path, path]
        elif get_format_suffix(path) in _R_SUFFIXES:
            return files.read_once(r_data.read_conditions, path)
        else:
            raise ParameterError("path", f"{name} is not an .rda file, a workbook or a directory.")
        conditions, self._notes = files.read_once(
            table_files.read_conditions, *tables, self.encoding
        )
        return conditions

    def _generate_conditions(self) -> list[Condition]:
        by_label: dict[str, Condition] = {}
        for index, options in enumerate(self.designs):
            try:
                condition = Design(**options).generate()
                if by_label.setdefault(condition.label, condition) is not condition:
                    raise ParameterError("label", f"{condition.label!r} is in use. Change it.")
            except ParameterError as error:
                raise ParameterError(f"designs.{index}.{error.key}", error.problem) from None
        return list(by_label.values())

    def default_measures(self) -> list[str]:
        return ["log_loss" if self.people else "accuracy"]

    def notes(self) -> list[str]:
        notes = list(self._notes)
        trials = [trial for condition in self.loaded for trial in condition.trials]
        if count := sum(not all(trial) for trial in trials):
            notes.append(f"{count:,} of {len(trials):,} trials have no words or no objects.")
        if count := sum(any(len(set(names)) < len(names) for names in trial) for trial in trials):
            notes.append(f"{count:,} of {len(trials):,} trials repeat a name, which counts once.")
        human = np.array([item.human for condition in self.loaded for item in condition.items])
        if 0 < (count := np.isnan(human).sum()) < len(human):
            notes.append(f"{count:,} of {len(human):,} test items have no human accuracy.")
        for condition in self.loaded:
            words, objects = condition.words, condition.objects
            novel = {name for item in condition.items for name in item.all_words} - words
            novel |= {n for item in condition.items for n in item.all_objects} - objects
            if novel:
                names = ", ".join(sorted(novel)[:8]) + (", …" if len(novel) > 8 else "")
                notes.append(f"Condition {condition.label} tests what it never shows: {names}.")
        return notes

    def input(self, learner: int, rng: np.random.Generator, measure_every: int | None) -> Input:
        if self.people:
            return self.people.build_input(learner)
        sessions = self._sessions
        if self.order == "shuffled":
            sessions = list(
                map(Session.shuffle_trials, sessions, rng.spawn(len(sessions)), strict=True)
            )
        return Input([lesson for each in sessions for lesson in each.get_lessons(measure_every)])
