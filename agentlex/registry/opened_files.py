"""Records the data files that plugin code reads, so that a run can checksum them."""

import ast
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

_opened: ContextVar[set[Path] | None] = ContextVar("opened", default=None)
_CODE_SUFFIXES = (".py", ".pyc", ".nbi", ".nbc", ".lock")
_NATIVE_SUFFIXES = (".parquet", ".feather", ".arrow", ".sqlite", ".db", ".h5", ".hdf5", ".xlsx")
_earlier_reads: WeakKeyDictionary[type, dict[str, set[Path]]] = WeakKeyDictionary()


@contextmanager
def record_opened_files() -> Iterator[set[Path]]:
    """Yield a set that gains each file that plugin code opens for reading in this block."""
    _install_audit_hook()
    paths: set[Path] = set()
    with _opened.set(paths):
        yield paths


def find_other_data_files(plugin: type, params: Mapping[str, Any], opened: set[Path]) -> set[Path]:
    """Return the data files of a plugin that no `open` call of this load may have shown.

    Those are the files that it has cached since an earlier load in this process, and the files
    that its source or `params` name in a format that libraries read without Python's `open`.
    """
    known = _earlier_reads.setdefault(plugin, {}).setdefault(repr(params), set())
    known |= opened
    paths = {Path(value) for value in params.values() if isinstance(value, str)}
    source = getattr(sys.modules.get(plugin.__module__), "__file__", None)
    if source and Path(source).is_file():
        paths |= _parse_string_literals(Path(source).read_bytes())
    named = [path for path in paths if path.suffix.lower() in _NATIVE_SUFFIXES]
    candidates = {
        base / path for path in named for base in (Path.cwd(), Path(source or "").absolute().parent)
    }
    # Unlike `Path`, `os.path` does not raise on an impossible name.
    return {path for path in known | candidates if os.path.isfile(path)}  # noqa: PTH113


@lru_cache(maxsize=32)
def _parse_string_literals(source: bytes) -> frozenset[Path]:
    constants = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    return frozenset(Path(node.value) for node in constants if isinstance(node.value, str))


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_handle_audit_event)


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or (paths := _opened.get()) is None:
        return
    name, _, flags = arguments
    if isinstance(name, int) or flags & (os.O_WRONLY | os.O_TRUNC | os.O_CREAT):
        return
    # This comes first, since a built-in may open thousands of files and `Path` is slow.
    if (source := _find_reading_plugin()) is None:
        return
    path = Path(os.fsdecode(name)).absolute()
    is_system_file = path.parts[1:2] in (("proc",), ("sys",), ("etc",))
    is_own_file = path.is_relative_to(Path(source).parent) and "site-packages" in source
    is_library_file = "site-packages" in path.parts and not is_own_file
    if not (path.suffix in _CODE_SUFFIXES or is_system_file or is_library_file) and path.is_file():
        paths.add(path)


def _find_reading_plugin() -> str | None:
    """Return the source file of the plugin that opens a file: None for agentlex or an import."""
    frame: Any = sys._getframe(2)
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = frame.f_code.co_filename
        is_library = package in sys.stdlib_module_names or "site-packages" in file
        if package.lstrip("_").startswith("agentlex_") or not (is_library or package == "agentlex"):
            return str(file)
        if package == "agentlex" or frame.f_code.co_name == "<module>":
            return None
        frame = frame.f_back
    return None
