"""Parameters, declared once on a class and read by validation, `list`, sweeps and fitting."""

import inspect
import typing
from annotationlib import Format, get_annotations
from collections.abc import Container, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from types import NoneType
from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError

from agentlex.errors import InputError, suggest_name

_STRICT = ConfigDict(strict=True, allow_inf_nan=False)
_IMMUTABLE = (int, float, str, NoneType)
_TYPE_NAMES: dict[Any, str] = {
    Any: "a value",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
}


class ParameterError(InputError):
    """A bad value, with its key kept apart so that the caller can say where the key is."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


@dataclass(frozen=True)
class Parameter:
    """One declaration. `default` is `...` where a value must be given."""

    default: Any
    description: str
    low: float | None = None
    high: float | None = None
    log: bool = False
    fit: bool = True
    name: str = ""
    type: Any = None

    @cached_property
    def choices(self) -> tuple[Any, ...]:
        return typing.get_args(self.type) if typing.get_origin(self.type) is Literal else ()

    @property
    def expects(self) -> str:
        """The allowed values, in words."""
        kind = _describe_type(self.type)
        if self.low is not None and self.high is not None:
            return f"{kind} from {_format_bound(self.low)} to {_format_bound(self.high)}"
        if self.low is not None:
            return f"{kind} of at least {_format_bound(self.low)}"
        return kind if self.high is None else f"{kind} of at most {_format_bound(self.high)}"

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.type, config=_STRICT)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_adapter"}

    def check(self, value: Any) -> Any:
        """Return `value` as the declared type, or raise `ParameterError`."""
        if not isinstance(value, _IMMUTABLE):
            # Each instance gets its own copy, or one learner's changes would reach the next.
            is_default, value = value is self.default and value is not ..., deepcopy(value)
            if is_default:
                return value
        elif value is self.default:
            return value
        if getattr(value, "shape", None) == ():
            value = value.item()
        try:
            checked = self._adapter.validate_python(value)
        except ValidationError:
            if self.choices and isinstance(value, str):
                hint = suggest_name(value, map(str, self.choices))
                raise ParameterError(self.name, f"{value!r} is not a choice. {hint}") from None
            raise self._build_error(value) from None
        if isinstance(checked, int | float) and (
            (self.low is not None and checked < self.low)
            or (self.high is not None and checked > self.high)
        ):
            raise self._build_error(value)
        return checked

    def _build_error(self, value: Any) -> ParameterError:
        return ParameterError(self.name, f"{value!r:.80} is not allowed. Give {self.expects}.")


def parameter(
    default: Any = ...,
    description: str = "",
    *,
    low: float | None = None,
    high: float | None = None,
    log: bool = False,
    fit: bool = True,
) -> Any:
    """Declare a parameter: `decay: float = parameter(1.0, "Share kept", low=0, high=1)`.

    The type comes from the annotation, or else from the default. A default of `...` makes the
    parameter required. Bounds are inclusive, and `log` says that they span orders of magnitude.
    Fitting frees a float that has both bounds, unless `fit` is False.
    """
    return Parameter(default, description, low, high, log, fit)


class Configurable:
    """A class whose `parameter` declarations become checked attributes of its instances."""

    name: ClassVar[str] = ""
    parameters: ClassVar[dict[str, Parameter]] = {}

    def __init_subclass__(cls) -> None:
        annotations = get_annotations(cls, format=Format.FORWARDREF)
        declared: dict[str, Parameter] = {}
        for base in reversed(cls.__bases__):
            declared.update(getattr(base, "parameters", {}))
        for key, value in list(vars(cls).items()):
            if isinstance(value, Parameter):
                if key not in declared and any(
                    _defines_attribute(base, key) for base in cls.__bases__
                ):
                    raise TypeError(f"{cls.__name__}: agentlex uses the name {key!r}. Rename it.")
                kind = annotations.get(key, type(value.default))
                if isinstance(kind, str):
                    kind = get_annotations(cls, eval_str=True)[key]
                declared[key] = replace(value, name=key, type=kind)
            elif key in declared:
                declared[key] = replace(declared[key], default=declared[key].check(value))
        cls.parameters = declared

    def __init__(self, /, **values: Any) -> None:
        vars(self).update(self.resolve(values))

    @classmethod
    def resolve(cls, values: Mapping[str, Any], exclude: Container[str] = ()) -> dict[str, Any]:
        """Check `values`, and fill in the defaults."""
        for key in values:
            cls.get_parameter(key)
        resolved = {}
        for key, declared in cls.parameters.items():
            if key in exclude:
                continue
            if key not in values and declared.default is ...:
                purpose = declared.description.rstrip(".")
                raise ParameterError(key, f"a value is required ({declared.expects}). {purpose}.")
            resolved[key] = declared.check(values.get(key, declared.default))
        return resolved

    @classmethod
    def get_parameter(cls, key: str) -> Parameter:
        """Return the parameter called `key`, or raise `ParameterError` with a suggestion."""
        if key not in cls.parameters:
            raise ParameterError(key, f"unknown key. {suggest_name(key, cls.parameters)}")
        return cls.parameters[key]

    @classmethod
    def get_summary(cls) -> str:
        """Return the first paragraph of the class's own docstring."""
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].split())

    @property
    def settings(self) -> dict[str, Any]:
        """Every parameter's value."""
        return {key: getattr(self, key) for key in self.parameters}


def _defines_attribute(owner: type, key: str) -> bool:
    return any(
        key in vars(c) or key in get_annotations(c, format=Format.FORWARDREF) for c in owner.__mro__
    )


def _format_bound(value: float) -> str:
    return f"{value:,.15g}" if abs(value) >= 10_000 else f"{value:.15g}".replace("e-0", "e-")


def _describe_type(kind: Any) -> str:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        return " or ".join(f'"{choice}"' for choice in arguments)
    if origin is typing.Union:
        return " or ".join(_describe_type(option) for option in arguments if option is not NoneType)
    if list in (kind, origin):
        return "a list"
    if dict in (kind, origin):
        return "a table"
    return _TYPE_NAMES.get(kind, str(kind))
