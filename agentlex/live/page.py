"""The Solara components of the page. Each browser tab has its own copy of the reactive values."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import solara
from mesa.visualization.solara_viz import ModelController
from mesa.visualization.utils import update_counter

from agentlex.core.parameters import Configurable, Parameter, parameter
from agentlex.live import settings
from agentlex.live.fields import Field, build_field, parse_value
from agentlex.live.panels import learners, populations, scores
from agentlex.live.panels.panel import Panel
from agentlex.live.run import ENGINE_LOCK, Agent, LiveRun, describe_error
from agentlex.plotting import style
from agentlex.scenario.resolved import Cohort, Scenario
from agentlex.simulation.agents import LearnerAgent

_STYLE_SHEET = (Path(__file__).parent / "templates" / "page.css").read_text("utf-8")

initial_scenario: Scenario | None = None
"""Set by the server before the first request."""


class _PageOptions(Configurable):
    learners_shown: int = parameter(5, "Learners or replicates of each cohort", low=1, high=50)
    checkpoints_per_step: int = parameter(1, "For Step and for Play", low=1, high=100)
    delay: int = parameter(200, "Milliseconds between the steps of Play", low=0, high=2000)


_options = {key: solara.reactive(each.default) for key, each in _PageOptions.parameters.items()}
_changed_scenario: solara.Reactive[Scenario | None] = solara.reactive(None)
_selections: solara.Reactive[dict[str, Any]] = solara.reactive({})
_reset_count = solara.reactive(0)
_use_threads = solara.reactive(False)
# The latest refused input: its field's key, the message, and a count that makes each one distinct.
_refusal = solara.reactive(("", "", 0))


@solara.component_vue("templates/field.vue", vuetify=False)
def _FieldView(field: dict[str, Any], event_commit: Callable[[str], None]) -> None:
    pass


@solara.component_vue("templates/panel.vue", vuetify=False)
def _PanelView(panel: dict[str, Any]) -> None:
    pass


def _get_scenario() -> Scenario:
    scenario = _changed_scenario.value or initial_scenario
    assert scenario
    return scenario


def _add_element(tag: str, class_name: str = "", text: str = "", **attributes: Any) -> Any:
    children = [text] if text else []
    return solara.v.Html(tag=tag, class_=class_name, children=children, attributes=attributes)


def _add_field(key: str, field: Field, apply_text: Callable[[str], None]) -> None:
    """An exception from `apply_text` is shown below the field, which returns to its value."""
    refused_key, message, refusal_count = _refusal.value

    def commit(text: str) -> None:
        try:
            apply_text(text)
        except Exception as error:
            _refusal.set((key, describe_error(error), _refusal.value[2] + 1))
        else:
            _refusal.set(("", "", 0))

    error = {"error": message, "refusal_count": refusal_count} if refused_key == key else {}
    _FieldView(field=asdict(field) | error, event_commit=commit).key(key)


def _select(label: str, value: Any) -> None:
    _selections.set(_selections.value | {label: value})


def _get_selected_name(label: str, names: Sequence[str]) -> str:
    name: str = _selections.value.get(label, names[0])
    return name if name in names else names[0]


def _add_name_field(label: str, names: Sequence[str]) -> str:
    name = _get_selected_name(label, names)
    _add_field(label, Field(label, name, options=names), partial(_select, label))
    return name


def _add_index_field(label: str, count: int) -> int:
    index: int = min(_selections.value.get(label, 0), count - 1)
    declared = replace(parameter(0, low=0, high=count - 1), name=label, type=int)
    if count > 1:
        field = replace(build_field(declared, index), hint=f"From 0 to {count - 1:,}")
        _add_field(label, field, lambda text: _select(label, _parse_checked(declared, text)))
    return index


def _parse_checked(declared: Parameter, text: str) -> Any:
    return declared.default if (value := parse_value(text)) is None else declared.check(value)


def _add_panel(build: Callable[..., Panel], *arguments: Any) -> None:
    try:
        with ENGINE_LOCK:
            panel = build(*arguments)
    except Exception as error:
        panel = Panel(describe_error(error))
    _PanelView(panel=asdict(panel))


@contextmanager
def _add_card(title: str, class_name: str = "") -> Iterator[None]:
    with _add_element("section", f"card {class_name}", **{"aria-label": title}).key(title):
        _add_element("h2", text=title)
        yield


@solara.component
def Layout(children: Sequence[Any] = ()) -> Any:
    """Replaces Solara's layout, whose drawer is wider than a phone."""
    # `solara.Style` would apply it only once the compiler of Vue templates has loaded.
    sheet = _add_element("style", text=_STYLE_SHEET)
    return solara.v.Html(tag="div", class_="live", children=[sheet, *children])


@solara.component
def Page() -> None:
    scenario = _get_scenario()
    name = _get_selected_name("Cohort", [each.name for each in scenario.cohorts])
    cohort = scenario.get_cohort(name)
    cohorts = next(part for part in style.split_into_panels(scenario.cohorts) if cohort in part)
    arguments = scenario, cohorts, _options["learners_shown"].value
    run = solara.use_memo(lambda: LiveRun(*arguments), [*arguments, _reset_count.value])
    solara.use_effect(lambda: run.stop, [run])
    solara.Title(f"{scenario.name} · agentlex")
    with _add_element("div", "columns"):
        # Mesa's controller keeps its state for one model, so each run needs a new one.
        _RunView(run, cohort).key(str(id(run)))
        _SettingsView(scenario, cohort)


@solara.component
def _RunView(run: LiveRun, cohort: Cohort) -> None:
    scenario = run.resolved_scenario
    # After Reset, Play takes one more step of the model that Mesa made. So that model is given no
    # learners, and only signals the reset.
    arguments = {"scenario": scenario, "cohorts": [], "learner_count": 0}
    model = solara.use_reactive(run, lambda _: _reset_count.set(_reset_count.value + 1))
    with _add_element("main"):
        with _add_element("header"):
            _add_element("h1", text=scenario.name)
            _StatusView(run)
            _add_element("a", "jump", "Settings", href="#settings")
            ModelController(
                model,
                model_parameters=arguments,
                play_interval=_options["delay"],
                render_interval=_options["checkpoints_per_step"],
                use_threads=_use_threads,
            )
        _PanelsView(run, cohort)


@solara.component
def _StatusView(run: LiveRun) -> None:
    update_counter.get()
    state = "" if run.running else ", stopped" if run.error else ", finished"
    _add_element("p", "status", f"Step {run.steps:,}{state}", role="status")


@solara.component
def _PanelsView(run: LiveRun, cohort: Cohort) -> None:
    update_counter.get()
    notes = solara.use_memo(run.list_notes, [])
    with _add_element("div", "cards"):
        with _add_element("div", "selectors"):
            _add_name_field("Cohort", [each.name for each in run.resolved_scenario.cohorts])
            number = _add_index_field("Replicate" if cohort.groups else "Learner", cohort.learners)
        agent, error = None, ""
        try:
            with ENGINE_LOCK:
                agent = run.get_agent(cohort, number)
        except Exception as cause:
            error = describe_error(cause)
        if error := run.error or error:
            _add_element("p", "error", error, role="alert")
        for note in notes:
            _add_element("p", "note", note)
        with _add_card("Curves"):
            if measures := [measure.name for measure in cohort.measures]:
                measure = _add_name_field("Measure", measures)
                _add_panel(scores.build_curve_panel, run, cohort, measure)
        if agent:
            _add_agent_cards(run, cohort, agent)
        with _add_card("Scores", "wide" * (len(run.cohorts) > 2)):
            _add_panel(scores.build_score_panel, run)


def _add_agent_cards(run: LiveRun, cohort: Cohort, agent: Agent) -> None:
    if not isinstance(agent, LearnerAgent):
        if agent.population.size > 1:
            with _add_card("Network"):
                target = _add_index_field("Object", len(agent.population.objects))
                _add_panel(populations.build_network_panel, run, cohort, agent, target)
    elif explanation := learners.explain_latest_episode(agent):
        with _add_card("Lattice", "wide"):
            action = _add_index_field("Action", len(explanation.episode.actions))
            _add_panel(learners.build_lattice_panel, explanation, action)
    else:
        with _add_card("Scenes"):
            _add_panel(learners.build_scene_panel, agent)
    with _add_card("Meanings", "wide"):
        text = _selections.value.get("Words", "")
        with _add_element("div", "selectors"):
            field = Field("Words", text, "Any words, separated by spaces")
            _add_field("Words", field, partial(_select, "Words"))
            if not isinstance(agent, LearnerAgent):
                member = _add_index_field("Agent", agent.population.size)
        if isinstance(agent, LearnerAgent):
            _add_panel(learners.build_meaning_panel, agent, text.split())
        else:
            _add_panel(populations.build_member_panel, agent, member, text.split())


@solara.component
def _SettingsView(scenario: Scenario, cohort: Cohort) -> None:
    def apply_text(setting: settings.Setting, text: str) -> None:
        value = parse_value(text, setting.parameter.type)
        with ENGINE_LOCK:
            changed = settings.apply_setting(_get_scenario(), cohort, setting, value)
        _changed_scenario.set(changed)

    def set_option(key: str, text: str) -> None:
        _options[key].set(_parse_checked(_PageOptions.parameters[key], text))

    with _add_element("aside", id="settings"):
        _add_element("h2", text=f"Settings of {cohort.family}")
        _add_element("p", "note", "A change restarts the run. An empty field is the default.")
        _SaveView(scenario)
        for section in settings.iter_sections(scenario, cohort):
            with _add_element("details", **{"open": ""} if section.is_open else {}):
                _add_element("summary", text=section.title)
                _add_element("p", "note", section.summary.replace("`", ""))
                for setting in section.settings:
                    key = repr((cohort.family, setting.keys, setting.parameter.name))
                    _add_field(
                        key, _build_setting_field(section, setting), partial(apply_text, setting)
                    )
        with _add_element("details", open=""):
            _add_element("summary", text="This page")
            for key, declared in _PageOptions.parameters.items():
                _add_field(
                    key, build_field(declared, _options[key].value), partial(set_option, key)
                )


def _build_setting_field(section: settings.Section, setting: settings.Setting) -> Field:
    field = build_field(setting.parameter, setting.value)
    if setting.is_swept:
        return replace(field, hint="The sweep sets this. Choose another cohort.", is_disabled=True)
    if not setting.is_shared and any(each.is_shared for each in section.settings):
        return replace(field, hint=f"{field.hint} (this cohort alone)")
    return field


@solara.component
def _SaveView(scenario: Scenario) -> None:
    (subject, message), set_outcome = solara.use_state((scenario, ""))

    def save() -> None:
        try:
            path = settings.save_scenario(scenario)
        except Exception as error:
            set_outcome((scenario, describe_error(error)))
        else:
            options = [word for each in scenario.plugin_paths for word in ("--plugins", str(each))]
            command = shlex.join(["agentlex", "run", str(path), *options])
            set_outcome((scenario, f"Saved. To run it:\n{command}"))

    with _add_element("div", "save"):
        solara.Button("Save as a scenario file", on_click=save, color="primary", outlined=True)
        if message and subject is scenario:
            _add_element("p", "saved", message, role="status")
