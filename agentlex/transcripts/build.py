"""`build_corpus`: from CHAT files to `scenes.jsonl` and `lexicon.csv`, one transcript at a time."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TextIO, get_args

import pandas as pd

from agentlex.core.garbage_collection import disable_gc
from agentlex.errors import InputError, suggest_name
from agentlex.io.generated_files import require_replaceable, stage_files
from agentlex.io.tables import write_table
from agentlex.transcripts.chat_files import find_transcripts
from agentlex.transcripts.children import ChildFrom
from agentlex.transcripts.english import EnglishMeanings
from agentlex.transcripts.sessions import Session, SessionReader
from agentlex.transcripts.summary import NO_MEANING, CorpusSummary
from agentlex.transcripts.tags import OTHER, read_tag_map
from agentlex.transcripts.user_lexicon import UserLexicon
from agentlex.transcripts.words import Vocabulary, Word, encode_json, format_scene_fields

type AnyPath = str | os.PathLike[str]
_MAX_LISTED_FILES = 30


def build_corpus(
    sources: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    *,
    speakers: str | Sequence[str] = "Mother",
    lexicon: AnyPath | None = None,
    tags: AnyPath | None = None,
    tier: str = "mor",
    child_from: ChildFrom = "header",
    words_only: bool = False,
    all_languages: bool = False,
    encoding: str | None = None,
    progress: Callable[[Sequence[Session]], Iterable[Session]] = iter,
) -> CorpusSummary:
    """Write scenes and their gold lexicon into the directory `out`, and return the counts.

    `sources` are CHAT files, directories and zip files. `speakers` are roles or codes, or `others`
    for all but the child. A `lexicon` replaces the built-in English meanings, and `tags` adds to
    the map from tags to categories. `words_only` writes just `words.csv`, and needs no meanings.
    `all_languages` keeps words that are marked as foreign. `encoding` applies to every input file.
    """
    if child_from not in get_args(ChildFrom):
        raise InputError(
            f"child_from is {child_from!r}. {suggest_name(child_from, get_args(ChildFrom))}"
        )
    english_only = not lexicon and not words_only
    if english_only and all_languages:
        raise InputError("--all-languages needs --lexicon: the built-in meanings are English.")
    paths = map(_expand_path, [sources] if isinstance(sources, str | os.PathLike) else sources)
    speakers = [speakers] if isinstance(speakers, str) else speakers
    directory = _expand_path(out)
    user_tags, notes = read_tag_map(_expand_path(tags), encoding) if tags else ({}, [])
    user_lexicon = UserLexicon(_expand_path(lexicon), encoding, notes) if lexicon else None
    summary = CorpusSummary(directory, words_only, notes=notes)
    reader = SessionReader(
        summary, speakers, tier.lstrip("%"), encoding, english_only, all_languages
    )
    names = ["words.csv"] if words_only else ["words.csv", "lexicon.csv", "scenes.jsonl"]
    _validate_output(directory, names, user_lexicon)

    with ExitStack() as archives, stage_files(directory) as staging, disable_gc():
        sessions = reader.select_sessions(find_transcripts(paths, archives), child_from)
        if not sessions:
            raise InputError(_describe_skipped_files(summary.skipped_files))
        get_features = EnglishMeanings() if english_only else user_lexicon
        form_categories = user_lexicon.categories if user_lexicon else {}
        # A corpus has a category for every word or for none.
        has_categories = form_categories or any(session.is_tagged for session in sessions)
        vocabulary = Vocabulary(
            get_features, user_tags, form_categories, OTHER if has_categories else ""
        )
        scenes_path = Path(os.devnull) if words_only else staging / "scenes.jsonl"
        with scenes_path.open("w", encoding="utf-8", errors="replace", newline="") as scenes:
            counts = [_write_scenes(scenes, reader, vocabulary, s) for s in progress(sessions)]
        words = [word for word in vocabulary.words.values() if word.count]
        words.sort(key=lambda word: (-word.count, word.lemma, word.category))
        _summarize_build(summary, counts, words)
        summary.unknown_tags = sorted(vocabulary.unknown_tags)
        if user_lexicon and not words_only:
            user_lexicon.check_overlap(words)
        if not summary.kept_tokens:
            dropped = summary.dropped_utterances.items()
            causes = "; ".join(f"{count:,} dropped: {reason}" for reason, count in dropped)
            raise InputError(f"{sessions[0].file}: no utterance is left ({causes}).")
        if not words_only:
            _write_lexicon(staging / "lexicon.csv", words, user_lexicon)
        word_table = summary.words.drop(columns="has_meaning") if words_only else summary.words
        write_table(staging / "words.csv", list(word_table), word_table.itertuples(index=False))
    return summary


def _validate_output(directory: Path, names: list[str], lexicon: UserLexicon | None) -> None:
    if lexicon and lexicon.path.resolve() == (directory / "lexicon.csv").resolve():
        raise InputError(f"{lexicon.path} would be replaced. Choose another directory with --out.")
    if (directory / "manifest.json").exists():
        raise InputError(
            f"{directory} holds results, which you may share, while a corpus often may not be "
            "shared. Choose another directory with --out."
        )
    require_replaceable(directory, names)


def _write_scenes(
    file: TextIO, reader: SessionReader, vocabulary: Vocabulary, session: Session
) -> tuple[str, float | None, int, int]:
    """Return the session's child, its age, and the counts of all utterances and of those kept."""
    age = session.header.age
    rows, utterance_count = reader.read_items(session)
    counts = Counter(chain.from_iterable(rows))
    items = vocabulary.count_items(counts, session.header.language, session.is_tagged)
    if reader.summary.words_only:
        kept_count = sum(any(items[item].words for item in row) for row in rows)
    else:
        age_field = "" if age is None else f', "age": {age}'
        ending = f', "child": {encode_json(session.child)}{age_field}}}\n'
        scenes = (format_scene_fields(map(items.__getitem__, row)) for row in rows)
        records = [f"{{{fields}{ending}" for fields in scenes if fields]
        file.write("".join(records))
        kept_count = len(records)
    reason = "no word" if reader.summary.words_only else "no word that has a meaning"
    reader.summary.dropped_utterances += Counter({reason: len(rows) - kept_count})
    return session.child, age, utterance_count, kept_count


def _summarize_build(
    summary: CorpusSummary, counts: list[tuple[str, float | None, int, int]], words: list[Word]
) -> None:
    summary.children = (
        pd.DataFrame(counts, columns=["child", "age", "read", "kept"])
        .astype({"age": float})
        .groupby("child", as_index=False)
        .agg(
            transcripts=("read", "size"),
            first_age=("age", "min"),
            last_age=("age", "max"),
            utterances=("read", "sum"),
            kept_utterances=("kept", "sum"),
        )
    )
    summary.words = pd.DataFrame(
        [(word.lemma, word.category, word.count, bool(word.features)) for word in words],
        columns=["word", "category", "count", "has_meaning"],
    )
    summary.kept_tokens = sum(word.count for word in words if word.features or summary.words_only)
    token_count = sum(word.count for word in words)
    summary.dropped_tokens += Counter({NO_MEANING: token_count - summary.kept_tokens})


def _write_lexicon(path: Path, words: list[Word], user_lexicon: UserLexicon | None) -> None:
    rows = ((word.lemma, word.category, feature) for word in words for feature in word.features)
    if user_lexicon and user_lexicon.is_weighted:
        weighted = ((*row, user_lexicon(*row[:2])[row[2]]) for row in rows)
        write_table(path, ["word", "category", "feature", "weight"], weighted)
    else:
        write_table(path, ["word", "category", "feature"], rows)


def _describe_skipped_files(skipped: list[str]) -> str:
    if len(skipped) == 1:
        return skipped[0]
    lines = ["No transcript can be used.", *skipped[:_MAX_LISTED_FILES]]
    if len(skipped) > _MAX_LISTED_FILES:
        lines.append(f"… and {len(skipped) - _MAX_LISTED_FILES:,} more.")
    return "\n".join(lines)


def _expand_path(path: AnyPath) -> Path:
    return Path(path).expanduser()
