"""The counts of what a build read and dropped, with the reasons."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

FOREIGN = "another language"
NO_MEANING = "no meaning"
_MAX_LISTED_WORDS = 10


@dataclass
class CorpusSummary:
    """Prints as a report. Totals cover the selected speakers in all files, skipped ones too.

    Tokens are the words of the morphology tier, with clitics split, or else of the main tier.
    """

    output_directory: Path
    words_only: bool = False
    children: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each child: transcripts, first_age, last_age, utterances, kept_utterances."""
    words: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each word, the most frequent first: word, category, count, has_meaning."""
    kept_tokens: int = 0
    dropped_utterances: Counter[str] = field(default_factory=Counter)
    dropped_tokens: Counter[str] = field(default_factory=Counter)
    skipped_files: list[str] = field(default_factory=list)
    unparsed_file_count: int = 0
    """The skipped files whose utterances could not be counted."""
    unknown_tags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def utterances(self) -> int:
        return self.kept_utterances + self.dropped_utterances.total()

    @property
    def kept_utterances(self) -> int:
        return int(self.children["kept_utterances"].sum())

    @property
    def tokens(self) -> int:
        return self.kept_tokens + self.dropped_tokens.total()

    @property
    def foreign_tokens(self) -> int:
        return self.dropped_tokens[FOREIGN]

    def __str__(self) -> str:
        lines = [f"Skipped {reason}" for reason in self.skipped_files]
        count = self.children["transcripts"].sum()
        lines += [
            f"Read {count:,} of {count + len(self.skipped_files):,} transcripts.",
            *self.notes,
        ]
        if self.unknown_tags:
            lines.append(
                f"These tags have no category, and became OTH: {', '.join(self.unknown_tags)}. "
                "Give them one with --tags."
            )
        names = {"first_age": "from month", "last_age": "to month", "kept_utterances": "kept"}
        table = self.children.rename(columns=names).to_string(
            index=False, na_rep="unknown", float_format="%.1f", max_rows=40
        )
        lines += ["", table, ""]
        lines += self._format_counts("utterances", self.kept_utterances, self.dropped_utterances)
        lines += self._format_counts("tokens", self.kept_tokens, self.dropped_tokens)
        if self.unparsed_file_count:
            lines.append(f"Skipped files that could not be counted: {self.unparsed_file_count:,}.")
        if self.words_only:
            lines.append(
                f"Listed {len(self.words):,} words in {self.output_directory / 'words.csv'}."
            )
        else:
            lines.append(
                f"Wrote scenes.jsonl, lexicon.csv ({self.words['has_meaning'].sum():,} words) "
                f"and words.csv to {self.output_directory}."
            )
        return "\n".join(lines)

    def _format_counts(self, unit: str, kept: int, dropped: Counter[str]) -> list[str]:
        total = kept + dropped.total()
        unknown = self.words[~self.words["has_meaning"]]
        names = (unknown["word"] + ":" + unknown["category"]).str.rstrip(":")
        details = {
            NO_MEANING: f" for {len(unknown):,} of the words, above all "
            + ", ".join(names.head(_MAX_LISTED_WORDS)),
            FOREIGN: " (kept with --lexicon and --all-languages)",
        }
        return [f"Kept {kept:,} of {total:,} {unit} ({kept / total:.1%})."] + [
            f"  {count:,} dropped: {reason}{details.get(reason, '')}"
            for reason, count in dropped.most_common()
        ]
