"""Reads a corpus: JSON Lines, a table, pyndl's events or the Fazly lab's text format."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agentlex.environments.corpus.annotations import (
    ANNOTATION_KEYS,
    Annotation,
    is_annotation_column,
    parse_json_annotation,
    parse_table_annotations,
)
from agentlex.environments.corpus.items import CELL_CHUNK_SIZE
from agentlex.environments.corpus.lexicon_files import CATEGORY_TERMS, find_list
from agentlex.environments.corpus.records import (
    CorpusFile,
    create_encoders,
    encode_records,
    merge_category_spellings,
)
from agentlex.errors import InputError
from agentlex.io.field_names import (
    PARTICIPANT_TERMS,
    describe_unread_names,
    find_unread_names,
    normalize_name,
)
from agentlex.io.tables import TABLE_SUFFIXES, TextTable, parse_table, read_table
from agentlex.io.text import MAX_LINES, get_format_suffix, iter_lines, read_json_lines, read_text
from agentlex.io.workbooks import WORKBOOK_SUFFIXES

_ITEM_SEPARATOR = "\0"
_OPTIONAL = ("categories", "child", "age")
_SYNONYMS = {
    **dict.fromkeys(["category", *CATEGORY_TERMS], "categories"),
    **dict.fromkeys([*PARTICIPANT_TERMS, "children", "kid"], "child"),
    **dict.fromkeys(["months", "month", "agemonths", "agemos"], "age"),
    **dict.fromkeys(["utterance", "sentence", "tokens"], "words"),
    **dict.fromkeys(["objects", "features"], "scene"),
    **dict.fromkeys(["freq", "count"], "frequency"),
}
_EVENT_HEADER = re.compile(r"(?im)^(?!SENTENCE:|.*utterance)(?=.*\bcues\b)(?=.*\boutcomes\b)")


def read_corpus(path: Path, with_scenes: bool, encoding: str | None = None) -> CorpusFile:
    """Read a corpus in the format that its suffix or its text shows."""
    suffix = get_format_suffix(path)
    required = ["utterance", "scene"] if with_scenes else ["utterance"]
    if suffix in (".jsonl", ".ndjson", ".json"):
        corpus = _read_json_lines(path, with_scenes, encoding)
    elif suffix in WORKBOOK_SUFFIXES:
        corpus = _encode_table(
            _read_columns(partial(read_table, path, required, synonyms=_SYNONYMS))
        )
    elif _EVENT_HEADER.search(text := read_text(path, encoding=encoding), 0, 500):
        corpus = _parse_events(path, text, with_scenes)
    elif suffix not in TABLE_SUFFIXES and "SENTENCE:" in text:
        corpus = _parse_lab_format(path, text, with_scenes)
    else:
        table = _read_columns(partial(parse_table, path, text, required, synonyms=_SYNONYMS))
        del text  # lowers the peak memory
        corpus = _encode_table(table)
    if not corpus.lemmas:
        raise InputError(f"{path}: the corpus has no words. Add utterances.")
    merge_category_spellings(corpus)
    return corpus


def _parse_lab_format(path: Path, text: str, with_scenes: bool) -> CorpusFile:
    sentences: list[str] = []
    scenes: list[str] = []
    lines, notes = [], []
    for number, line in enumerate(iter_lines(path, text), 1):
        if line.startswith("SENTENCE:") and len(sentences) == len(scenes):
            sentences.append(line[9:])
            lines.append(number)
        elif line.startswith("SEM_REP:") and len(sentences) > len(scenes):
            scenes.append(line[8:] if with_scenes else "")
        elif line.strip("0123456789- \t\n"):
            if lines or line.upper().lstrip().startswith(("SENTENCE:", "SEM_REP:")):
                raise InputError(
                    f"{path}, line {number}: unexpected {line.rstrip()[:40]!r}. A record is a "
                    "separator line such as 1-----, a SENTENCE: line and a SEM_REP: line."
                )
            notes = [f"{path.name}: lines 1 to {number} precede the first record: not read."]
    table = TextTable(
        path, {"utterance": sentences} | ({"scene": scenes} if with_scenes else {}), lines
    )
    if len(sentences) > len(scenes):
        raise table.build_error(-1, "no SEM_REP: line follows. Add one.")
    corpus = encode_records(table, create_encoders(scene_separator=","))
    parts = [word.rpartition(":") for word in corpus.lemmas]
    is_tagged = [bool(lemma and tag) for lemma, _, tag in parts]
    if any(is_tagged):
        if not all(is_tagged):
            code = is_tagged.index(False)
            row = corpus.words.owners[np.argmax(corpus.words.values == code)]
            problem = f"{corpus.lemmas[code]!r} has no category. Write it as lemma:CATEGORY."
            raise table.build_error(row, problem)
        corpus.lemmas, _, corpus.tags = map(list, zip(*parts, strict=True))
    corpus.notes += notes
    return corpus


def _read_columns(read: Callable[[Sequence[str]], TextTable]) -> TextTable:
    """Only the header names the cues, so a table that has annotations is read twice."""
    table = read(_OPTIONAL)
    if names := list(filter(is_annotation_column, table.unread_columns)):
        return read([*_OPTIONAL, *map(normalize_name, names)])
    return table


def _encode_table(table: TextTable) -> CorpusFile:
    annotations = parse_table_annotations(table)
    for column in table.columns.keys() & {"categories", "scene", "child"}:
        table.columns[column] = table.get_nullable_column(column)
    if "parts" in table.columns and (scenes := table.columns.get("scene")):
        table.columns["scene"] = [
            " ".join([cell, *each.list_features()])
            for cell, each in zip(scenes, annotations, strict=True)
        ]
    corpus = encode_records(table, create_encoders(), table.parse_numbers("age"))
    corpus.annotations = annotations
    features = corpus.scenes.names if corpus.scenes else []
    names = {"utterance": corpus.lemmas, "scene": features, "categories": corpus.tags}
    for column, items in names.items():
        if item := find_list(items):
            row = next(row for row, cell in enumerate(table.columns[column]) if item in cell)
            raise table.build_error(
                row, f"{column} has the item {item!r:.40}. Separate by spaces alone."
            )
    unread = [name for name in table.unread_columns if name.lower() != "scene"]
    corpus.notes += describe_unread_names(table.path, unread)
    if not table.has_quoted_text and (count := table.columns["utterance"].count("NA")):
        corpus.notes.append(
            f"{count:,} of {len(table.lines):,} utterances are read as the word NA."
        )
    return corpus


def _parse_events(path: Path, text: str, with_scenes: bool) -> CorpusFile:
    """Parse pyndl's events: cues are words, outcomes are features, and `_` separates them."""
    # pyndl writes no quoting, so a quotation mark in its own layout is part of a cue.
    quote = None if text[:13].lower() == "cues\toutcomes" else '"'
    table = parse_table(path, text, ["cues", "outcomes"], ["frequency"], _SYNONYMS, quote)
    counts = np.array(
        table.parse_numbers("frequency", math.nan if "frequency" in table.columns else 1)
    )
    if (is_invalid := (counts < 0) | (counts % 1 != 0)).any():
        raise table.build_error(
            is_invalid.argmax(), "frequency must be a whole number of 0 or more."
        )
    if counts.sum() > MAX_LINES:
        raise InputError(f"{path}: the frequencies sum to over the limit of {MAX_LINES:,} events.")
    lines, cues, outcomes = (
        np.array(column, object).repeat(counts.astype(int)).tolist()
        for column in (table.lines, table.columns["cues"], table.columns["outcomes"])
    )
    columns = {"utterance": cues} | ({"scene": outcomes} if with_scenes else {})
    corpus = encode_records(TextTable(path, columns, lines), create_encoders("_"))
    corpus.notes += describe_unread_names(path, table.unread_columns)
    if count := np.count_nonzero(counts == 0):
        corpus.notes.append(f"{count:,} of {len(counts):,} events have frequency 0: left out.")
    return corpus


def _read_json_lines(path: Path, with_scenes: bool, encoding: str | None) -> CorpusFile:
    columns: dict[str, list[str]] = defaultdict(list, utterance=[])
    table, ages = TextTable(path, columns, []), []
    expected = ["words", *_OPTIONAL, *["scene"] * with_scenes]
    known, unread = {"scene", *expected, *ANNOTATION_KEYS}, []
    annotations: dict[int, Annotation] = {}
    encoders = create_encoders(_ITEM_SEPARATOR)
    for line, record in read_json_lines(path, encoding):
        # Cells are encoded while they are in the cache, and their memory is used again.
        if len(columns["utterance"]) == CELL_CHUNK_SIZE:
            for column in encoders.keys() & columns.keys():
                encoders[column].add(columns[column])
                columns[column].clear()
        table.lines.append(line)
        if not record.keys() <= known:
            keys = [key for key in record if key not in ANNOTATION_KEYS]
            names = find_unread_names(f"{path}, line {line}", keys, expected, _SYNONYMS)
            unread += [name for name in names if name not in known]
            known |= record.keys()
        columns["utterance"].append(_join_items(table, "words", record.get("words")))
        columns["categories"].append(
            _join_items(table, "categories", record.get("categories") or [])
        )
        if with_scenes:
            columns["scene"].append(_join_items(table, "scene", record.get("scene")))
        if not record.keys().isdisjoint(ANNOTATION_KEYS):
            annotations[line] = parse_json_annotation(table, record)
            if with_scenes:
                names = [columns["scene"][-1], *annotations[line].list_features()]
                columns["scene"][-1] = _ITEM_SEPARATOR.join(names)
        age, child = record.get("age"), record.get("child")
        if age is not None and (type(age) not in (int, float) or abs(age) > 1e300):
            raise table.build_error(-1, f'"age" is {age!r:.40}. Give a number of months.')
        if type(child) in (list, dict):
            raise table.build_error(-1, f'"child" is {child!r:.40}. Give one name.')
        columns["child"].append("" if child is None else sys.intern(str(child).strip()))
        ages.append(math.nan if age is None else age)
    corpus = encode_records(table, encoders, ages)
    if annotations:
        corpus.annotations = [annotations.get(line) or Annotation() for line in table.lines]
    corpus.notes += describe_unread_names(path, unread, "keys")
    return corpus


def _join_items(table: TextTable, key: str, items: Any) -> str:
    """Join a list of the last record: a string takes less memory and garbage collection."""
    if type(items) is list:
        try:
            return _ITEM_SEPARATOR.join(items)
        except TypeError:
            pass
    value = "missing" if items is None else f"{items!r:.60}"
    raise table.build_error(
        -1, f'"{key}" is {value}. Give a list of text, as in "{key}": ["a", "7"].'
    )
