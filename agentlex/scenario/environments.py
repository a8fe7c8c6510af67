"""Creates the environments that a scenario's tables describe, each distinct one only once."""

from typing import Any

from agentlex.core.environment import Environment
from agentlex.core.parameters import ParameterError
from agentlex.core.population import PopulationEnvironment
from agentlex.errors import InputError
from agentlex.registry.discovery import Registry
from agentlex.scenario.distributions import read_distributions
from agentlex.scenario.drawn_input import DrawnInput
from agentlex.scenario.phases import MAX_PHASES, Phase, PhaseKeys


class EnvironmentPool:
    """The caller loads `by_settings`, in its order."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self.by_settings: dict[str, Environment] = {}

    def get_drawn(self, table: dict[str, Any]) -> tuple[Environment, DrawnInput | None]:
        if not (distributions := read_distributions(self._resolve_kind(table), table)):
            return self._get(table), None
        drawn = DrawnInput.create(distributions, lambda own: self._get(table | own))
        return drawn.first_variant, drawn

    def read_phases(
        self, tables: list[dict[str, Any]], environment: dict[str, Any], strategy: Any
    ) -> list[Phase]:
        if len(tables) > MAX_PHASES:
            raise ParameterError("phase", f"there are over {MAX_PHASES}. Use a schedule.")
        phases: list[Phase] = []
        for number, table in enumerate(tables, 1):
            name, section = str(table.get("name") or number), ""
            try:
                keys, section = PhaseKeys(**table), "params."
                if name in [phase.name for phase in phases]:
                    raise InputError(f"two phases are called {name!r}. Give each its own name.")
                keys.params = {
                    k: strategy.get_parameter(k).check(v) for k, v in keys.params.items()
                }
                section, kind = "environment.", keys.environment.get("kind")
                inherited = environment if kind in (None, environment.get("kind")) else {}
                own_kind = self._resolve_kind(inherited | keys.environment)
                for key in read_distributions(own_kind, keys.environment):
                    raise ParameterError(key, "a phase cannot draw it. Draw it in [environment].")
                phases.append(Phase(name, keys, *self.get_drawn(inherited | keys.environment)))
            except ParameterError as error:
                raise ParameterError(f"phase.{name}.{section}{error.key}", error.problem) from None
        return phases

    def _resolve_kind(self, table: dict[str, Any]) -> Any:
        return self._registry.resolve_name("environment", "kind", table.get("kind"))

    def _get(self, table: dict[str, Any]) -> Environment:
        """Cohorts with equal settings share one environment, and so one copy of each input."""
        kind = self._resolve_kind(table)
        values = {key: value for key, value in table.items() if key != "kind"}
        # A sweep names a key of an inner table, such as `source` or `network`, with a dot.
        for key in list(values):
            parent, _, inner = key.partition(".")
            is_table = isinstance(values.get(parent), dict) or parent in kind.nested_environments
            if inner and is_table:
                values[parent] = values.get(parent, {}) | {inner: values.pop(key)}
        environment = kind(**values)
        environment.create_plugins(self._registry.create_plugins)
        environment.nested = {}
        for key in kind.nested_environments:
            if (nested_table := getattr(environment, key)) is not None:
                try:
                    nested_kind = self._resolve_kind(nested_table)
                    if issubclass(nested_kind, PopulationEnvironment):
                        raise ParameterError("kind", "give a corpus or a simulated language.")
                    defaults = environment.get_nested_defaults().items()
                    defaults = {k: value for k, value in defaults if k in nested_kind.parameters}
                    nested = environment.nested[key] = self._get(defaults | nested_table)
                except ParameterError as error:
                    raise ParameterError(f"{key}.{error.key}", error.problem) from None
                setattr(environment, key, {"kind": nested.name, **nested.settings})
        return self.by_settings.setdefault(f"{kind.name} {environment.settings}", environment)
