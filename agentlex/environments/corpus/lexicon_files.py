"""Reads a gold lexicon: the Fazly lab's text format or a table."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from agentlex.errors import InputError
from agentlex.io.field_names import describe_unread_names
from agentlex.io.tables import TABLE_SUFFIXES, TextTable, parse_float, read_table
from agentlex.io.text import get_format_suffix, iter_lines, read_text

type Entries = dict[tuple[str, str], dict[str, float]]
"""Each feature's weight, by lemma and category. The category is empty where none is given."""

CATEGORY_TERMS = ("pos", "upos", "xpos", "postag", "part_of_speech", "tag", "tags", "cat", "class")
LIST_PUNCTUATION = re.compile(r"\S[,;](?!\d)|[^\s\d][,;]")
"""Matches a name that is, or comes from, a list with commas or semicolons. `1,000` is neither."""

_SYNONYMS = {
    **dict.fromkeys(["categories", *CATEGORY_TERMS], "category"),
    **dict.fromkeys(["probability", "prob", "p", "value", "strength", "score"], "weight"),
}
_LAB_ENTRY = re.compile(r"\s*+\S++[ \t]++[^,:\n]++:[\d.eE+-]++[ \t]*+(?:,|$)", re.MULTILINE)


def find_list(names: Iterable[str]) -> str | None:
    """Return the first of `names` that `LIST_PUNCTUATION` matches."""
    candidates = (name for name in names if "," in name or ";" in name)
    return next(filter(LIST_PUNCTUATION.search, candidates), None)


def read_lexicon(
    path: Path, encoding: str | None = None, notes: list[str] | None = None
) -> Entries:
    """Read a lexicon in the format that its suffix or its text shows.

    `notes` is extended with the names of unread columns.
    """
    text = "" if get_format_suffix(path) in TABLE_SUFFIXES else read_text(path, encoding=encoding)
    if _LAB_ENTRY.match(text):
        entries = _parse_lab_format(path, text)
    else:
        table = read_table(path, ["word", "feature"], ["category", "weight"], encoding, _SYNONYMS)
        entries = _parse_rows(table)
        if notes is not None:
            notes += describe_unread_names(path, table.unread_columns)
    if not entries:
        raise InputError(f"{path}: the lexicon has no entries. Add a row for each feature.")
    return entries


def _parse_rows(table: TextTable) -> Entries:
    words, features = table.columns["word"], table.columns["feature"]
    if feature := find_list(features):
        problem = f"feature is {feature!r:.40}. Give each feature a row of its own."
        raise table.build_error(features.index(feature), problem)
    categories, weights = table.get_nullable_column("category"), table.parse_numbers("weight")
    tags = dict.fromkeys(categories)
    if len(spellings := {tag.casefold(): tag for tag in reversed(tags)}) < len(tags):
        categories = [spellings[tag.casefold()] for tag in categories]
    if all(map(math.isnan, weights)):
        weights = [1.0] * len(words)
    entries: Entries = {}
    rows = zip(words, categories, features, weights, strict=True)
    for row, (word, category, feature, weight) in enumerate(rows):
        if not word or not feature:
            raise table.build_error(row, "the word or the feature is empty. Fill in both.")
        if math.isnan(weight):
            raise table.build_error(row, "the weight is missing. Give one on every row or on none.")
        if weight < 0:
            raise table.build_error(row, f"the weight is {weight:g}. Give a number of at least 0.")
        if entries.setdefault((word, category), {}).setdefault(feature, weight) != weight:
            raise table.build_error(row, f"{word!r} has another weight for {feature!r}. Keep one.")
    return entries


def _parse_lab_format(path: Path, text: str) -> Entries:
    entries: Entries = {}
    spellings: dict[str, str] = {}
    for number, line in enumerate(iter_lines(path, text), 1):
        if not line.strip():
            continue
        location = f"{path}, line {number}"
        word, *rest = line.split(None, 1)
        lemma, _, category = word.rpartition(":") if ":" in word else (word, "", "")
        meaning: dict[str, float] = {}
        for item in filter(str.strip, "".join(rest).split(",")):
            feature, _, digits = item.rpartition(":")
            feature, weight = feature.strip(), parse_float(digits)
            if not feature or not 0 <= weight < math.inf:
                raise InputError(
                    f"{location}: {item.strip()[:40]!r} is not a feature with a weight. "
                    "An entry looks like ball:N toy:0.6,round:0.4,"
                )
            if meaning.setdefault(feature, weight) != weight:
                raise InputError(f"{location}: {word!r} has two weights for {feature!r}. Keep one.")
        category = spellings.setdefault(category.casefold(), category)
        if entries.setdefault((lemma, category), meaning) != meaning:
            raise InputError(f"{location}: {word!r} has another entry. Merge the two lines.")
    return entries
