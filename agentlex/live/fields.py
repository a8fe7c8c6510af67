"""A declared parameter as a form field, and the text of a field as a value."""

import json
import math
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agentlex.core.parameters import Parameter
from agentlex.scenario.document import parse_overrides

_SLIDER_STEP_COUNT = 100
_MAX_INTEGER_SLIDER_RANGE = 1000


@dataclass(frozen=True)
class Field:
    """What `field.vue` draws: a checkbox, a list of `options`, or text with an optional slider."""

    label: str
    text: str
    hint: str = ""
    options: Sequence[str] = ()
    slider: dict[str, Any] | None = None
    is_checkbox: bool = False
    is_disabled: bool = False


def build_field(parameter: Parameter, value: Any) -> Field:
    """A value that the usual widget cannot show, such as a distribution, gets a text field."""
    text, options = format_value(value), _list_options(parameter.type)
    return Field(
        parameter.name,
        text,
        parameter.description.replace("`", ""),
        options if text in options else (),
        _describe_slider(parameter) if type(value) in (int, float) else None,
        is_checkbox=parameter.type is bool and isinstance(value, bool),
    )


def format_value(value: Any) -> str:
    """Return the text that `parse_value` reads as `value`."""
    if value is None or value is ...:
        return ""
    if isinstance(value, str) and value.isprintable() and parse_value(value) == value:
        return value
    # With these separators, JSON is TOML on one line.
    return json.dumps(value, separators=(", ", " = "), ensure_ascii=False, default=str)


def parse_value(text: str, kind: Any = None) -> Any:
    """Read `text` as `--set` does, for a parameter of the type `kind`. Empty text gives None."""
    if not (text := text.strip()):
        return None
    value = parse_overrides([f"value={text}"])["value"]
    return text if kind in (str, str | None) and not isinstance(value, str | dict) else value


def _list_options(kind: Any) -> list[str]:
    """Return every value of a `Literal`, or of a union of those and None, or else nothing."""
    members = typing.get_args(kind) if typing.get_origin(kind) is typing.Union else [kind]
    values: list[Any] = []
    for member in members:
        if member is not type(None) and typing.get_origin(member) is not Literal:
            return []
        values += typing.get_args(member) or [None]
    return [format_value(value) for value in values]


def _describe_slider(parameter: Parameter) -> dict[str, Any] | None:
    low, high = parameter.low, parameter.high
    if low is None or high is None or not 0 < high - low < math.inf:
        return None
    bounds = {"low": low, "high": high, "is_log": False}
    if parameter.type in (int, int | None):
        is_short = high - low <= _MAX_INTEGER_SLIDER_RANGE
        return bounds | {"step_count": high - low} if is_short else None
    return bounds | {"is_log": parameter.log and low > 0, "step_count": _SLIDER_STEP_COUNT}
