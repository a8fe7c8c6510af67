"""Validates a whole scenario, and loads its input, before anything runs."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from agentlex.core.measure import Measure
from agentlex.core.parameters import Configurable, ParameterError, parameter
from agentlex.core.population import PopulationEnvironment
from agentlex.core.scenes import Scenes
from agentlex.core.shared_state import is_built_in
from agentlex.errors import InputError, InputWarning, translate_exit
from agentlex.io.data_files import DataFiles, compute_file_checksum
from agentlex.registry.about import About
from agentlex.registry.discovery import Plugin, Registry
from agentlex.registry.opened_files import find_other_data_files, record_opened_files
from agentlex.registry.plugin_files import get_data_files
from agentlex.scenario import sections, sweeps, wildcard
from agentlex.scenario.distributions import read_params
from agentlex.scenario.document import apply_override, copy_as_plain_data, read_document
from agentlex.scenario.dry_run import dry_run_cohort
from agentlex.scenario.environments import EnvironmentPool
from agentlex.scenario.groups import read_groups
from agentlex.scenario.resolved import Cohort, Scenario
from agentlex.scenario.schedules import is_schedule, read_schedule

READ_BY_PLUGIN = "(read by a plugin)"

Source = str | Path | Mapping[str, Any]
"""A scenario file, the name of a bundled scenario, or the same keys in a dict."""


class ScenarioKeys(Configurable):
    seed: int = parameter(0, "The seed of every random stream", low=0)
    measure_every: int | None = parameter(None, "Observations between checkpoints", low=1)
    measures: list[Any] | None = parameter(None, "What to measure")
    names: Literal["real", "disguised"] = parameter("real", "The names that strategies see")
    share_draws: bool = parameter(False, "Whether learner n draws alike in every cohort")
    environment: dict[str, Any] = parameter({}, "The input")
    phase: list[dict[str, Any]] = parameter([], "The phases of every cohort")
    sweep: dict[str, Any] | None = parameter(None, "Values to try in every cohort")
    only: list[str] | None = parameter(None, "The names of the cohorts to keep")
    about: dict[str, Any] = parameter({}, "How `agentlex list` groups and marks the scenario")
    cohort: list[dict[str, Any]] = parameter(..., "Start each cohort with the line [[cohort]].")


class CohortKeys(Configurable):
    strategy: Any = parameter(None, 'A name from `agentlex list`, "*" or "user:*"')
    learners: int = parameter(1, "How many learners", low=1, high=10_000_000)
    replicates: int | None = parameter(None, "How many populations", low=1, high=10_000_000)
    group: list[dict[str, Any]] | None = parameter(None, "The groups of a mixed population")
    params: dict[str, Any] = parameter({}, "The strategy's parameters")
    response: dict[str, Any] = parameter({}, "The response model's parameters")
    attention: dict[str, Any] = parameter({}, "The chance of following each cue")
    environment: dict[str, Any] = parameter({}, "Keys of the environment to override")
    measures: list[Any] | None = parameter(None, "What to measure in this cohort")
    names: Literal["real", "disguised"] | None = parameter(None, "The names that it sees")
    share_draws: bool | None = parameter(None, "Whether it draws as other cohorts do")
    phase: list[dict[str, Any]] | None = parameter(None, "This cohort's phases")
    sweep: dict[str, Any] | None = parameter(None, "Values to try in this cohort")
    fit: list[str] | dict[str, Any] | None = parameter(None, "The parameters to fit")


# `name` is taken on every configurable class, so it cannot be declared like the others.
CohortKeys.parameters["name"] = replace(parameter(None), name="name", type=str)


def load_scenario(
    source: Source,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[Plugin] | Plugin = (),
    directory: Path | None = None,
) -> Scenario:
    """Return a validated scenario, or raise `InputError` with every error that was found.

    `overrides` has dotted keys, as `--set` does. Input files are looked for in `directory`: by
    default the scenario's own, or the current one for a dict or a bundled scenario.
    """
    registry = Registry(plugins)
    if isinstance(source, Mapping):
        label = name = "scenario"
        document, default_directory = source, Path()
    else:
        path = Path(source)
        default_directory = path.parent
        if not path.is_file():
            path, default_directory = _find_bundled(str(source), registry), Path()
        label, name, document = str(source), path.stem, read_document(path)
    loader = _Loader(label, registry, DataFiles((directory or default_directory).resolve()))
    with loader.collect_errors(""):
        document = copy_as_plain_data(document)
        for key, value in (overrides or {}).items():
            apply_override(document, key, value, CohortKeys.parameters)
    loader.raise_errors()
    return loader.load(name, dict(document))


def ensure_scenario(
    source: Source | Scenario,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[Plugin] | Plugin = (),
) -> Scenario:
    if not isinstance(source, Scenario):
        return load_scenario(source, overrides, plugins)
    if overrides:
        raise TypeError("Pass overrides to load_scenario: this scenario is already loaded.")
    return source


def _find_bundled(name: str, registry: Registry) -> Path:
    try:
        path: Path = registry.get("scenario", name)
    except InputError as error:
        raise InputError(f"{name}: no such file, and {error}") from None
    return path


class _Loader:
    def __init__(self, label: str, registry: Registry, files: DataFiles) -> None:
        self._label, self._registry, self._files = label, registry, files
        self._errors: dict[str, None] = {}
        self._environments = EnvironmentPool(registry)

    @contextmanager
    def collect_errors(self, location: str) -> Iterator[None]:
        """Record an error at this location in the scenario, and go on to find others."""
        try:
            yield
        except InputError as error:
            problem = str(error)
            if isinstance(error, ParameterError):
                location, problem = f"{location}.{error.key}".lstrip("."), error.problem
            self._errors[": ".join(filter(None, (self._label, location, problem)))] = None

    def raise_errors(self) -> None:
        if self._errors:
            raise InputError("\n".join(list(self._errors)[:10]))

    def load(self, name: str, document: dict[str, Any]) -> Scenario:
        with self.collect_errors(""):
            keys = ScenarioKeys(**document)
            if not keys.cohort:
                raise ParameterError("cohort", "there are none. Add a [[cohort]].")
            axes = sweeps.read_sweep(keys.sweep)
        self.raise_errors()
        with self.collect_errors("about"):
            About(**keys.about)
        cohorts: list[Cohort] = []
        cohort_names: list[str] = []
        with_default_measures: set[str] = set()
        from_wildcard: set[str] = set()
        notes: list[str] = []
        for index, table in enumerate(keys.cohort):
            with self.collect_errors(f"cohort.{table.get('name', index)}"):
                tables: list[wildcard.Table] = [table]
                if is_wildcard := wildcard.is_wildcard(table):
                    tables, notes = wildcard.expand_wildcard(
                        table, keys.cohort, self._registry, keys.only
                    )
                if keys.only is not None:
                    cohort_names += map(wildcard.get_cohort_name, tables)
                    tables = [own for own in tables if wildcard.get_cohort_name(own) in keys.only]
                    is_wildcard = False
                family = [each for own in tables for each in self._expand_family(keys, axes, own)]
                from_wildcard.update(cohort.name for cohort in family if is_wildcard)
                if keys.measures is None and table.get("measures") is None:
                    with_default_measures.update(cohort.name for cohort in family)
                cohorts += family
        if keys.only is not None and not self._errors:
            with self.collect_errors(""):
                wildcard.validate_selection(keys.only, cohort_names, self._registry)
        if not cohorts and not self._errors:
            raise InputError(f"{self._label}: no cohort is left. {' '.join(notes)}")
        for repeated, name_count in Counter(cohort.name for cohort in cohorts).items():
            with self.collect_errors(f"cohort.{repeated}.name"):
                if name_count > 1:
                    raise InputError(f"{name_count} cohorts have this name. Give each its own.")
        self.raise_errors()

        for environment in self._environments.by_settings.values():
            with self.collect_errors("environment"), self._checksum_opened_files():
                environment.load(self._files)
            self.raise_errors()
        for index, cohort in enumerate(cohorts):
            if (count := cohort.environment.participant_count) is not None:
                if cohort.learners not in (1, count):
                    notes.append(
                        f"cohort.{cohort.name}.learners is not used: there is one learner for "
                        f"each of the {count:,} participants."
                    )
                cohorts[index] = replace(cohort, learners=count)
        scenario = Scenario(
            name,
            self._files.base_directory,
            keys.seed,
            keys.measure_every,
            cohorts,
            self._files.checksums,
            self._registry.paths,
            notes,
            document,
        )
        for cohort in list(cohorts):
            with self.collect_errors(f"cohort.{cohort.name}"), self._checksum_opened_files(cohort):
                optional = cohort.name in with_default_measures
                if optional:
                    cohort.measures[:] = self._create_measures(
                        cohort.environment.default_measures()
                    )
                is_wildcard = cohort.name in from_wildcard
                try:
                    cohort.measures[:] = dry_run_cohort(scenario, cohort, optional, is_wildcard)
                except InputError as error:
                    # If every cohort is refused, the fault is the scenario's.
                    if not is_wildcard or len(cohorts) == 1:
                        raise
                    cohorts.remove(cohort)
                    if cohort.strategy.observes is Scenes:
                        notes.append(wildcard.describe_omission(cohort.name, error))
        self.raise_errors()
        input_notes = [
            note for each in self._environments.by_settings.values() for note in each.notes()
        ]
        for note in (*input_notes, *notes):
            warnings.warn(note, InputWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),))
        for plugin in scenario.list_plugins():
            self._add_checksums(get_data_files(plugin))
        return scenario

    @contextmanager
    def _checksum_opened_files(self, cohort: Cohort | None = None) -> Iterator[None]:
        with record_opened_files() as paths, translate_exit():
            yield
        for plugin in cohort.plugins if cohort else ():
            if cohort and not is_built_in(plugin):
                paths |= find_other_data_files(plugin, cohort.params, paths)
        self._add_checksums({path: compute_file_checksum(path) for path in paths})

    def _add_checksums(self, by_path: Mapping[Path, str]) -> None:
        """The key has no directory, so that a plugin can move with its files."""
        checksums = self._files.checksums
        for path, checksum in sorted(by_path.items()):
            if not any(checksum in known for known in checksums.values()):
                key = f"{path.name} {READ_BY_PLUGIN}"
                checksums[key] = checksums.get(key, "") + checksum

    def _expand_family(
        self, scenario: ScenarioKeys, axes: dict[str, list[Any]], table: wildcard.Table
    ) -> Iterator[Cohort]:
        keys = CohortKeys(**table)
        find_strategy = partial(self._registry.resolve_name, "strategy", "strategy")
        strategy = None if keys.group and keys.strategy is None else find_strategy(keys.strategy)
        family = wildcard.get_cohort_name(table)
        measures = self._create_measures(keys.measures or [])
        if keys.measures is None:
            with self.collect_errors(""):
                measures = self._create_measures(scenario.measures or [])
        for point in sweeps.iter_combinations(axes | sweeps.read_sweep(keys.sweep)):
            point = {key: self._make_relative(value) for key, value in point.items()}
            with self.collect_errors(f"cohort.{family}.params"):
                given = keys.params | sweeps.get_section(point, "params")
                if given and not strategy:
                    raise InputError("the cohort has no strategy. Move params to a group.")
                schedules = {
                    key: read_schedule(value, strategy.get_parameter(key))
                    for key, value in given.items()
                    if strategy and is_schedule(value)
                }
                initial = given | {key: steps[0][1] for key, steps in schedules.items()}
                params, distributions = read_params(strategy, initial) if strategy else ({}, {})
            for section, owner in sections.SECTIONS.items():
                with self.collect_errors(f"cohort.{family}.{section}"):
                    values = getattr(keys, section) | sweeps.get_section(point, section)
                    fixed, drawn = read_params(owner, values)
                    if not self._errors:
                        fixed = {key: fixed[key] for key in values if key in fixed}
                        params |= sections.flatten_keys(section, fixed)
                        distributions |= sections.flatten_keys(section, drawn)
                        given = given | sections.flatten_keys(section, values)
            own = keys.environment | sweeps.get_section(point, "environment")
            same_kind = own.get("kind") in (None, scenario.environment.get("kind"))
            shared = scenario.environment if same_kind else {}
            with self.collect_errors(f"cohort.{family}.environment" if own else "environment"):
                try:
                    environment, drawn_input = self._environments.get_drawn(shared | own)
                except ParameterError as error:
                    key = error.key.partition(".")[0]
                    if error.key in own or key in own or key not in shared:
                        raise
                    with self.collect_errors("environment"):
                        raise
            if self._errors:
                return
            size = CohortKeys.get_parameter("learners").check(point.get("learners", keys.learners))
            phase_tables = scenario.phase if keys.phase is None else keys.phase
            phases = self._environments.read_phases(phase_tables, shared | own, strategy)
            shares_draws = scenario.share_draws if keys.share_draws is None else keys.share_draws
            for key in schedules.keys() & {key for phase in phases for key in phase.keys.params}:
                raise ParameterError(f"params.{key}", "a phase also sets it. Remove one of them.")
            count, groups, shares = size, [], sweeps.get_section(point, "group")
            if isinstance(environment, PopulationEnvironment):
                for section in sections.nest_keys(given).keys() - {"params"}:
                    raise ParameterError(section, "a population does not use it. Remove the key.")
                if schedules or phases or drawn_input or shares_draws:
                    raise InputError(
                        "a population takes no schedule, phase, share_draws or drawn environment."
                    )
                tables = keys.group or [{"share": 1}]
                groups = read_groups(tables, size, strategy, given, find_strategy, shares)
                count, first = keys.replicates or 1, next(each for each in groups if each.strategy)
                params, distributions = first.params, first.distributions
            elif keys.replicates or keys.group or shares:
                problem = f"the {environment.name} environment has no populations. Remove the key."
                raise ParameterError("replicates" if keys.replicates else "group", problem)
            own_strategy = first.strategy if groups else strategy
            assert own_strategy
            disguises_names = (keys.names or scenario.names) == "disguised"
            if disguises_names and groups:
                problem = 'a population cannot be disguised. Give the cohort names = "real".'
                raise ParameterError("names", problem)
            yield Cohort(
                sweeps.format_cohort_name(family, point),
                own_strategy,
                params,
                distributions,
                count,
                environment,
                list(measures),
                family,
                point,
                frozenset(given),
                keys.fit,
                groups,
                disguises_names=disguises_names,
                shares_draws=shares_draws,
                schedules=schedules,
                drawn_input=drawn_input,
                phases=phases,
            )

    def _make_relative(self, value: Any) -> Any:
        """A swept value is part of its cohort's name, where no absolute path belongs."""
        if isinstance(value, str) and Path(value).is_absolute() and Path(value).exists():
            return (
                Path(value)
                .resolve()
                .relative_to(self._files.base_directory, walk_up=True)
                .as_posix()
            )
        return value

    def _create_measures(self, entries: list[Any]) -> list[Measure]:
        return self._registry.create_plugins("measure", "measures", entries)
