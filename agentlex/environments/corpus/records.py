"""Encodes the text records of a corpus, in any file format, as rows of integer codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
lazy import pyarrow as pa

from agentlex.core.rows import Floats, Rows
from agentlex.environments.corpus.annotations import Annotation
from agentlex.environments.corpus.items import EncodedColumn, ItemEncoder
from agentlex.io.tables import TextTable

MAX_WORDS = 1_000
MAX_FEATURES = 20_000
_MAX_AGE_MONTHS = 10_000


@dataclass
class CorpusFile:
    """The contents of a corpus file. Rows may repeat a value, and unknown `ages` are NaN."""

    words: Rows
    lemmas: list[str]
    tags: list[str]
    scenes: EncodedColumn | None
    children: list[str]
    ages: Floats | None
    notes: list[str]
    annotations: list[Annotation] = field(default_factory=list)
    """One for each utterance, or none if the file has none."""


def create_encoders(
    separator: str | None = None, scene_separator: str | None = None
) -> dict[str, ItemEncoder]:
    """Cells are split at `separator`, or else at whitespace. `scene_separator` overrides it."""
    encoders = {column: ItemEncoder(separator) for column in ("utterance", "categories")}
    return encoders | {"scene": ItemEncoder(scene_separator or separator)}


def encode_records(
    table: TextTable,
    encoders: Mapping[str, ItemEncoder],
    ages: Sequence[float] = (),
) -> CorpusFile:
    """Encode the column `utterance` and, where present, `categories`, `scene` and `child`.

    `encoders` are those of `create_encoders`. They may have had the cells of earlier rows.
    """
    words, lemmas = _encode_column(table, "utterance", encoders, MAX_WORDS)
    cues, tags = _encode_column(table, "categories", encoders, MAX_WORDS)
    if tags:
        if (is_unequal := words.lengths != cues.lengths).any():
            row = int(is_unequal.argmax())
            raise table.build_error(
                row,
                f"{words.lengths[row]} words and {cues.lengths[row]} categories. "
                "Give one category for each word, on every line or on none.",
            )
        pairs = words.values.astype(np.int64) * len(tags) + cues.values
        senses = pa.array(pairs).dictionary_encode()
        words = Rows.from_lengths(words.lengths, senses.indices)
        lemma_codes, tag_codes = np.divmod(senses.dictionary.to_numpy(), len(tags))
        lemmas, tags = [lemmas[code] for code in lemma_codes], [tags[code] for code in tag_codes]
    months = np.array(ages, float)
    if (is_invalid := (months < 0) | (months > _MAX_AGE_MONTHS)).any():
        row = int(is_invalid.argmax())
        raise table.build_error(row, f"the age is {months[row]:g}. Give it in months.")
    scenes, children = None, table.columns.get("child", [])
    if "scene" in table.columns:
        scenes = _encode_column(table, "scene", encoders, MAX_FEATURES)
    known_ages = None if np.isnan(months).all() else months
    return CorpusFile(words, lemmas, tags, scenes, children * any(children), known_ages, [])


def merge_category_spellings(corpus: CorpusFile) -> None:
    """Make `det` and `DET` one category, spelled as it first appears."""
    spellings: dict[str, str] = {}
    tags = [spellings.setdefault(tag.casefold(), tag) for tag in corpus.tags]
    if tags != corpus.tags:
        senses: dict[tuple[str, str], int] = {}
        codes = [senses.setdefault(s, len(senses)) for s in zip(corpus.lemmas, tags, strict=True)]
        corpus.words = Rows(corpus.words.offsets, np.array(codes, np.uint32)[corpus.words.values])
        corpus.lemmas, corpus.tags = map(list, zip(*senses, strict=True))


def _encode_column(
    table: TextTable, column: str, encoders: Mapping[str, ItemEncoder], max_items: int
) -> EncodedColumn:
    encoders[column].add(table.columns.get(column, []))
    rows, names = encoders[column].build_column()
    if (count := rows.lengths.max(initial=0)) > max_items:
        raise table.build_error(
            int(rows.lengths.argmax()),
            f"{column} has {count:,} items, over the limit of {max_items:,}. "
            "Put each utterance on a line of its own.",
        )
    return EncodedColumn(rows, names)
