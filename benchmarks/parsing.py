"""The Earley parser and EM, on grammars and role–word pairs counted from ALFRED.

Each side starts from action names and a grammar that it has already compiled, with nothing cached
from the run before. agentlex builds the best tree; genlm-grammar only scores it. IBM Model 1 runs
five iterations from strings. systran-align, which is timed where it is installed, reads and writes
files and trains both directions, so its time is halved. Times are CPU time, best of several runs.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

lazy import nltk
lazy import systran_align
lazy from genlm import grammar as genlm

from agentlex import Vocabulary
from agentlex.episodes import Frame, Grammar, Parser
from agentlex_intention import em
from benchmarks.harness import (
    Row,
    create_scratch_directory,
    get_reference_directory,
    measure_cpu_time,
)

TITLE = "Parsing and EM"
_ITERATIONS = 5


def measure_rows() -> Iterator[Row]:
    directory = get_reference_directory() / "parsing"
    actions = json.loads((directory / "inputs.json").read_text())["100"]
    for grammar_name in "plain", "ambiguous":
        yield from _measure_parsers(directory / f"{grammar_name}.pcfg", actions)
    yield from _measure_model_one(directory / "role-word-pairs.txt")


def _build_row(job: str, seconds: float, baseline_name: str, baseline_seconds: float) -> Row:
    baseline = f"{baseline_name}: {baseline_seconds * 1e3:,.0f} ms"
    ratio = f"{baseline_seconds / seconds:,.1f}× as fast"
    return Row(job, f"{seconds * 1e3:.2f} ms", baseline, ratio)


def _measure_parsers(grammar_path: Path, actions: list[str]) -> Iterator[Row]:
    text = grammar_path.read_text()
    grammar, rules = Grammar.parse(text), nltk.PCFG.fromstring(text)

    def parse_actions() -> Parser:
        parser = Parser(grammar)
        parser.read(actions)
        return parser

    def run_genlm(parser: Any, sequences: Sequence[list[str]]) -> None:
        parser.clear_cache()
        for sequence in sequences:
            parser(sequence)

    viterbi_parser = genlm.Earley(_convert_grammar(rules, genlm.MaxTimes, genlm.MaxTimes))
    yield _build_row(
        f"Best tree, 100 actions, {grammar_path.stem} grammar",
        measure_cpu_time(lambda: parse_actions().best_tree(), 50),
        "genlm-grammar",
        measure_cpu_time(partial(run_genlm, viterbi_parser, [actions])),
    )
    prefix_parser = genlm.Earley(_convert_grammar(rules, genlm.Float, float).prefix_grammar)
    prefixes = [actions[: stop + 1] for stop in range(len(actions))]
    yield _build_row(
        f"All prefix probabilities, 100 actions, {grammar_path.stem} grammar",
        measure_cpu_time(parse_actions, 50),
        "genlm-grammar",
        measure_cpu_time(partial(run_genlm, prefix_parser, prefixes), 3),
    )


def _convert_grammar(rules: nltk.PCFG, semiring: Any, weight_type: Any) -> Any:
    actions = {part for rule in rules.productions() for part in rule.rhs() if isinstance(part, str)}
    converted = genlm.CFG(semiring, str(rules.start()), actions)
    for rule in rules.productions():
        converted.add(weight_type(rule.prob()), str(rule.lhs()), *map(str, rule.rhs()))
    return converted


def _measure_model_one(path: Path) -> Iterator[Row]:
    pairs = [line.split(" ||| ") for line in path.read_text().splitlines()]

    def fit_with_agentlex() -> None:
        sentences = [words.split() for _, words in pairs]
        names = {roles: roles.split() for roles, _ in pairs}
        frames = {
            roles: {Frame(action, tuple(rest)): 1.0} for roles, (action, *rest) in names.items()
        }
        vocabulary = Vocabulary(list(set(chain(*sentences))), list(set(chain(*names.values()))))
        corpus = em.Corpus.encode(sentences, [frames[roles] for roles, _ in pairs], vocabulary)
        em.fit(corpus, (len(vocabulary.words), len(vocabulary.features) + 1), 0, _ITERATIONS)

    def fit_with_nltk() -> None:
        corpus = [nltk.AlignedSent(words.split(), roles.split()) for roles, words in pairs]
        nltk.IBMModel1(corpus, _ITERATIONS)

    job, seconds = f"IBM Model 1, {len(pairs):,} pairs", measure_cpu_time(fit_with_agentlex, 20)
    yield _build_row(job, seconds, "NLTK", measure_cpu_time(fit_with_nltk, 3))
    if not find_spec("systran_align"):
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        note = f"systran-align: not installed (3.5.0 has no build for Python {version})"
        yield Row(job, f"{seconds * 1e3:.2f} ms", note, "not measured")
        return
    with create_scratch_directory() as directory:
        files = map(str, (path, directory / "forward", directory / "backward"))
        fit_both_directions = partial(
            systran_align.generate_alignment_probabilities, *files, iterations=_ITERATIONS
        )
        baseline_seconds = measure_cpu_time(fit_both_directions) / 2
    yield _build_row(job, seconds, "systran-align, one direction", baseline_seconds)
