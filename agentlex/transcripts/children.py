"""Decides which transcripts belong to the same child, and names the children."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Literal

from agentlex.transcripts.chat import Header
from agentlex.transcripts.chat_files import ChatFile

ChildFrom = Literal["header", "folder", "file"]
type Headers = Mapping[ChatFile, Header]

# Fields in which a difference shows another child. One named child may have several codes.
_NAMED_FIELDS = ("corpus", "sex", "birth_date", "birth_year")
_UNNAMED_FIELDS = ("corpus", "code", "sex", "group", "birth_date", "mother", "birth_month")
# The largest gap in months between one child's implied dates of birth. A year may be mistyped.
_MAX_BIRTH_GAPS = {"birth_month": 3, "birth_year": 15}


def name_children(headers: Headers, child_from: ChildFrom) -> dict[ChatFile, str]:
    """Return each transcript's child. Namesakes are qualified by the field that differs."""
    directories: dict[Path, dict[ChatFile, Header]] = defaultdict(dict)
    for file, header in headers.items():
        directories[file.directory][file] = header
    namesakes: dict[str, dict[ChatFile, Header]] = defaultdict(dict)
    for directory, siblings in directories.items():
        for file, header in _infer_names(siblings).items():
            name = directory.name.lower().removesuffix(".zip")
            if child_from == "file":
                name = Path(file.full_path.name.lower().removesuffix(".gz")).stem
            elif child_from == "header":
                name = header.name or name
            namesakes[unicodedata.normalize("NFC", name)][file] = header
    children: dict[ChatFile, str] = {}
    for name, group in namesakes.items():
        is_named = [bool(header.name) for header in group.values()]
        fields: Sequence[str] = _NAMED_FIELDS if all(is_named) else _UNNAMED_FIELDS
        if child_from != "header":
            fields = ["directory" if child_from == "file" else "corpus"]
        elif not any(is_named):
            fields = [*fields, "parent_directory"]
        children.update(_qualify_name(name, group, fields))
    return children


def _infer_names(siblings: Headers) -> Headers:
    """Give the only name in a directory to the unnamed headers that do not contradict it."""
    named = {file: header for file, header in siblings.items() if header.name}
    if len(names := {header.name for header in named.values()}) != 1:
        return siblings
    name = names.pop()
    candidates = {
        file: header._replace(name=name)
        for file, header in siblings.items()
        if not header.name and any(_is_one_child({file: header, f: h}) for f, h in named.items())
    }
    return {**siblings, **candidates} if _is_one_child(candidates) else siblings


def _is_one_child(headers: Headers) -> bool:
    return not any(name for _, name in _qualify_name("", headers, _UNNAMED_FIELDS))


def _qualify_name(
    name: str, headers: Headers, fields: Sequence[str]
) -> Iterator[tuple[ChatFile, str]]:
    """Split `headers` by each of the `fields` that has several values, and name each part."""
    if not fields:
        yield from dict.fromkeys(headers, name).items()
        return
    values = _get_values(headers, fields[0])
    parts: dict[str, dict[ChatFile, Header]] = defaultdict(dict)
    is_prefix = fields[0] in ("corpus", "directory", "parent_directory")
    is_split = len(set(values) - {""}) > 1
    for (file, header), value in zip(headers.items(), values, strict=True):
        qualified = f"{value or 'unknown'}/{name}" if is_prefix else f"{name}/{value or 'unknown'}"
        parts[qualified if is_split else name][file] = header
    for part_name, part in parts.items():
        yield from _qualify_name(part_name, part, fields[1:])


def _get_values(headers: Headers, field: str) -> list[str]:
    if field in _MAX_BIRTH_GAPS:
        labels: dict[float | None, str] = {None: ""}
        label, previous = "", -inf
        for month in sorted(h.birth_month for h in headers.values() if h.birth_month is not None):
            if month - previous > _MAX_BIRTH_GAPS[field]:
                label = f"born-{month // 12:.0f}-{int(month % 12) + 1:02}"
            labels[month], previous = label, month
        return [labels[header.birth_month] for header in headers.values()]
    if field.endswith("directory"):
        paths = [f.directory if field == "directory" else f.directory.parent for f in headers]
        # The shortest suffixes that tell the paths apart, so that no absolute path is stored.
        depth = 1
        while len({path.parts[-depth:] for path in paths}) < len(set(paths)):
            depth += 1
        return ["/".join(path.parts[-depth:]) for path in paths]
    return [getattr(header, field) for header in headers.values()]
