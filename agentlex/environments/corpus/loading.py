"""Joins a corpus to its gold lexicon, and counts or refuses what does not match."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from agentlex.core.codes import shuffle_names
from agentlex.core.environment import GoldLexicon
from agentlex.core.garbage_collection import disable_gc
from agentlex.core.rows import Rows
from agentlex.core.scene_details import SceneDetails, find_values, freeze_details
from agentlex.core.vocabulary import MAX_CUES, Vocabulary, format_word
from agentlex.environments.corpus.annotations import describe_unseen_names, encode_annotations
from agentlex.environments.corpus.corpus_files import read_corpus
from agentlex.environments.corpus.lexicon_files import Entries, read_lexicon
from agentlex.environments.corpus.records import CorpusFile
from agentlex.environments.feature_tables import FeatureTable, read_feature_table
from agentlex.environments.scene_pipeline import Utterances, deduplicate_rows
from agentlex.errors import InputError

_MIN_OVERLAP = 0.2


@disable_gc()
def load_corpus(
    path: Path,
    lexicon: Path | None,
    gold_scenes: bool,
    encoding: str | None,
    lexicon_encoding: str | None,
    feature_table: Path | None = None,
    keeps_repeats: bool = False,
) -> tuple[Utterances, CorpusFile]:
    """Read and join both files. Codes depend on first appearance, so names affect no score."""
    corpus = read_corpus(path, with_scenes=not gold_scenes, encoding=encoding)
    words = deduplicate_rows(corpus.words, len(corpus.lemmas))
    entries = read_lexicon(lexicon, lexicon_encoding, corpus.notes) if lexicon else {}
    if encoding and encoding == lexicon_encoding:
        _check_shared_encoding(f"{path} and {lexicon}", corpus, entries, encoding)
    meanings = _look_up_meanings(corpus, entries)
    gold_features = chain.from_iterable(meanings)
    features = corpus.scenes.names if corpus.scenes else list(dict.fromkeys(gold_features))
    table = read_feature_table(feature_table, lexicon_encoding) if feature_table else None
    vocabulary = _create_vocabulary(path, corpus, shuffle_names(features), table)
    gold = None
    if lexicon:
        gold = GoldLexicon.encode(dict(zip(vocabulary.words, meanings, strict=True)), vocabulary)
        corpus.notes += _check_overlap(f"{path} and {lexicon}", corpus, vocabulary, entries, gold)
    corpus.notes += _describe_incomplete(corpus)
    if corpus.scenes:
        codes = np.array([vocabulary.feature_codes[name] for name in features], np.uint32)
        offsets, values = corpus.scenes.rows
        scenes = deduplicate_rows(Rows(offsets, codes[values]), len(features))
        source = Utterances(vocabulary, words, scenes, gold)
    else:
        assert gold is not None
        source = Utterances.with_gold_scenes(vocabulary, words, gold)
    details = SceneDetails()
    if corpus.annotations:
        details = encode_annotations(corpus.annotations, source.scenes, vocabulary)
        corpus.notes += describe_unseen_names(corpus.annotations, source.scenes, vocabulary)
    if keeps_repeats:
        positions = find_values(corpus.words, words) - words.offsets[corpus.words.owners]
        details = details._replace(tokens=Rows.from_lengths(corpus.words.lengths, positions))
    return replace(source, details=freeze_details(details, words, source.scenes)), corpus


def _create_vocabulary(
    path: Path, corpus: CorpusFile, features: list[str], table: FeatureTable | None
) -> Vocabulary:
    cues = sorted({cue for each in corpus.annotations for cue in each.cues})
    if len(cues) > MAX_CUES:
        raise InputError(
            f"{path}: {len(cues)} cue names are over the limit of {MAX_CUES}. Merge some."
        )
    speakers, vectors = sorted({each.speaker for each in corpus.annotations} - {""}), None
    if table:
        corpus.notes += table.check_coverage(features)
        vectors = table.look_up(features)
    return Vocabulary(
        corpus.lemmas, features, corpus.tags, cues=cues, speakers=speakers, vectors=vectors
    )


def _look_up_meanings(corpus: CorpusFile, entries: Entries) -> list[dict[str, float]]:
    """Where either file gives no category, an entry holds for every sense of its lemma."""
    by_sense: Entries = {}
    for (lemma, category), meaning in entries.items():
        by_sense.setdefault((lemma, category.casefold() if corpus.tags else ""), {}).update(meaning)
    return [
        by_sense.get((lemma, tag.casefold())) or by_sense.get((lemma, ""), {})
        for lemma, tag in zip(corpus.lemmas, corpus.tags or [""] * len(corpus.lemmas), strict=True)
    ]


def _check_overlap(
    files: str, corpus: CorpusFile, vocabulary: Vocabulary, entries: Entries, gold: GoldLexicon
) -> Iterator[str]:
    """Yield a note on each kind of unmatched name. Refuse files that hardly overlap."""
    is_unknown = gold.features.lengths == 0
    tokens, known_count = is_unknown[corpus.words.values], np.count_nonzero(~is_unknown)
    unknown = _format_examples(vocabulary.words[is_unknown])
    lemmas = set(corpus.lemmas)
    senses = set(zip(corpus.lemmas, map(str.casefold, corpus.tags), strict=False))
    unused = [
        format_word(lemma, tag)
        for lemma, tag in entries
        if not ((lemma, tag.casefold()) in senses if tag and senses else lemma in lemmas)
    ]
    # A short list of test words is a valid lexicon for recorded scenes, but cannot make gold ones.
    overlap = (
        known_count / min(len(is_unknown), len(entries)) if corpus.scenes else (~tokens).mean()
    )
    if overlap < _MIN_OVERLAP:
        raise InputError(
            f"{files} hardly overlap: {known_count} of the corpus's {len(is_unknown)} words have "
            f"an entry. The corpus has {unknown}; the lexicon has {_format_examples(unused)}. "
            "Use the same spelling, letter case and categories."
        )
    gold_count = len(np.unique(gold.features.values))
    unseen_count = gold.feature_count - len(vocabulary.features)
    if gold_count - unseen_count < _MIN_OVERLAP * max(1, min(gold_count, len(vocabulary.features))):
        unseen = sorted(set().union(*entries.values()) - set(vocabulary.features))
        raise InputError(
            f"{files} hardly overlap: {unseen_count} of {gold_count} gold features occur in no "
            f"scene. Scenes have {_format_examples(sorted(vocabulary.features))}; the lexicon "
            f'has {_format_examples(unseen)}. Use the same names, or scenes = "gold".'
        )
    if is_unknown.any():
        yield (
            f"{is_unknown.sum():,} of the corpus's {len(is_unknown):,} words have no gold meaning, "
            f"and are not scored ({tokens.sum():,} of {len(tokens):,} tokens): {unknown}."
        )
    if unused:
        yield (
            f"{len(unused):,} of the lexicon's {len(entries):,} entries match no word of the "
            f"corpus: {_format_examples(unused)}."
        )
    if unseen_count:
        yield f"{unseen_count:,} of the words' {gold_count:,} gold features occur in no scene."


def _check_shared_encoding(files: str, corpus: CorpusFile, entries: Entries, encoding: str) -> None:
    """Refuse two files that disagree on a name because only one of them is in `encoding`."""
    in_corpus = {*corpus.lemmas, *(corpus.scenes.names if corpus.scenes else ())}
    in_lexicon = {lemma for lemma, _ in entries}.union(*entries.values())
    for names, others, fix in (
        (in_corpus, in_lexicon, 'Set lexicon_encoding = "utf-8"'),
        (in_lexicon, in_corpus, "Rename the key encoding to lexicon_encoding"),
    ):
        for name in sorted(names - others):
            if (garbled := name.encode().decode(encoding, "replace")) in others:
                raise InputError(
                    f"{files} differ in encoding: {name!r} is also {garbled!r}. {fix}."
                )


def _describe_incomplete(corpus: CorpusFile) -> Iterator[str]:
    masks = {"words": corpus.words.lengths == 0}
    if corpus.scenes:
        masks["scene"] = corpus.scenes.rows.lengths == 0
    if corpus.children:
        masks["child"] = ~np.fromiter(map(bool, corpus.children), bool)
    if corpus.ages is not None:
        masks["age"] = np.isnan(corpus.ages)
    for field, is_missing in masks.items():
        if is_missing.any():
            yield f"{is_missing.sum():,} of {len(is_missing):,} utterances have no {field}."
    lemmas = dict.fromkeys(corpus.lemmas)
    if found := [w for w in lemmas if w[-1] in ".?!" and w.rstrip(".?!") in lemmas]:
        yield (
            f"{len(found):,} of {len(lemmas):,} lemmas differ from another only by final "
            f"punctuation, and are separate words: {_format_examples(found)}."
        )
    features = corpus.scenes.names if corpus.scenes else ()
    kinds = {"lemmas": lemmas, "features": features, "children": corpus.children or ()}
    for kind, names in kinds.items():
        spellings: dict[str, str] = {}
        if found := [n for n in dict.fromkeys(names) if spellings.setdefault(n.casefold(), n) != n]:
            yield (
                f"{len(found):,} of {len(spellings) + len(found):,} {kind} differ from another "
                f"only in letter case, and are kept apart: {_format_examples(found)}."
            )


def _format_examples(names: Iterable[str]) -> str:
    return ", ".join(repr(name) for name in islice(names, 4)) or "none"
