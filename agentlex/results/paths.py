"""Keeps absolute paths out of results, which are shared, and finds the input files again."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from agentlex.io.sources import get_data_directory

_ABSOLUTE_DIRECTORY = re.compile(
    r"""(?<![^\s"'`(\[=])(?:[A-Za-z]:)?[/\\](?:[^\s/\\"']+(?: [^\s/\\"':,]+)*[/\\])+(?=[\w.])"""
)


def redact_paths(text: str) -> str:
    """Shorten each absolute path in a message or traceback to its file name."""
    return _ABSOLUTE_DIRECTORY.sub("", text)


def _get_relative_path(path: Path, start: Path) -> str:
    """Return `path` relative to `start`, unless it is on another drive."""
    path, start = path.absolute(), start.absolute()
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()


def make_paths_relative(manifest: dict[str, Any], scenario_directory: Path) -> dict[str, Any]:
    """Name each input relative to the data directory, or else to the key `input_directory`.

    That directory is relative to the current one, and None if no input needs it.
    """
    inputs = [Path(name) for name in manifest["inputs"] if not name.startswith("~")]
    data_directory = get_data_directory().absolute()

    def is_in_data_directory(path: Path) -> bool:
        if path.is_absolute():
            return path.is_relative_to(data_directory)
        return not os.path.lexists(scenario_directory / _strip_pattern(path))

    local = [scenario_directory / path for path in inputs if not is_in_data_directory(path)]
    base = scenario_directory
    if local and not any(path.is_relative_to(base) for path in local):
        base = _strip_pattern(local[0]).parent

    def convert_path(text: str) -> str:
        path = Path(text)
        is_input = path.is_absolute() and any(each.is_relative_to(path) for each in inputs)
        # In format 1, a swept path is part of its cohort's name, from which seeds derive.
        if not is_input or not path.name or any(text in name for name in manifest["cohorts"]):
            return text
        return _get_relative_path(path, data_directory if is_in_data_directory(path) else base)

    return manifest | {
        "scenario": _map_strings(manifest["scenario"], convert_path),
        "cohorts": _map_strings(manifest["cohorts"], convert_path),
        "notes": [redact_paths(note) for note in manifest["notes"]],
        "inputs": {convert_path(name): checksum for name, checksum in manifest["inputs"].items()},
        "input_directory": _get_relative_path(base, Path()) if local else None,
    }


def relocate_manifest(manifest: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Make `input_directory` relative to the results `directory`, so that both can move."""
    if (input_directory := manifest["input_directory"]) is not None:
        input_directory = _get_relative_path(Path(input_directory).resolve(), directory.resolve())
    return manifest | {"input_directory": input_directory}


def _strip_pattern(name: str | Path) -> Path:
    """Return an input's path. A directory's entry in `inputs` ends in a glob pattern."""
    return Path(*takewhile(lambda part: "*" not in part, Path(name).parts))


def locate_inputs(manifest: dict[str, Any], directory: Path) -> tuple[dict[str, Any], Path]:
    """Return the scenario of the results in `directory`, and the directory with its input files.

    The results may have moved. The caller verifies the checksum of each file that is found.
    """
    inputs = [_strip_pattern(name) for name in manifest["inputs"]]
    local = [path for path in inputs if not os.path.lexists(get_data_directory() / path)]
    recorded, *others = _iter_locations(manifest["input_directory"] or ".", directory.resolve())
    candidates = [recorded, Path.cwd(), *others, *directory.resolve().parents]
    base = max(candidates, key=lambda each: sum(os.path.lexists(each / path) for path in local))

    def locate_outside_input(text: str) -> str:
        if text.startswith("../") and any(path.is_relative_to(text) for path in inputs):
            return str(next(filter(os.path.exists, _iter_locations(text, base)), text))
        return text

    return _map_strings(manifest["scenario"], locate_outside_input), base


def _iter_locations(path: str, start: Path) -> Iterator[Path]:
    """Yield `start / path`, then where that would be if only `start` has moved."""
    yield Path(os.path.normpath(start / path))
    tail = Path(*(part for part in Path(path).parts if part != ".."))
    yield from (ancestor / tail for ancestor in start.parents)


def _map_strings(value: Any, convert: Callable[[str], str]) -> Any:
    """Copy JSON data, with `convert` applied to each string value."""
    match value:
        case dict():
            return {key: _map_strings(item, convert) for key, item in value.items()}
        case list():
            return [_map_strings(item, convert) for item in value]
    return convert(value) if isinstance(value, str) else value
