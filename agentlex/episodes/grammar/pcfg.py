"""NLTK's PCFG files, which look like agentlex's but give some forms another meaning.

Quotes tell a terminal from a nonterminal, a missing probability is 0, and a body may be empty.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product
from math import prod
from typing import NamedTuple

import regex

from agentlex.episodes.frames import QUOTED_NAME, Frame
from agentlex.episodes.rules import Rule
from agentlex.errors import InputError

NONTERMINAL = r"[\w\p{N}/][\w\p{N}/^<>-]*"
MAX_EXPANDED_RULES = 200_000
_MAX_ITERATIONS = 10_000
_SUM_TOLERANCE = 0.01  # NLTK's PCFG.EPSILON
_NONTERMINAL = regex.compile(NONTERMINAL)
_TOKEN = regex.compile(rf"{NONTERMINAL}|{QUOTED_NAME}|\[(?:\d+\.?\d*|\.\d+)(?:e-\d+)?\]")


class Production(NamedTuple):
    """One alternative of a rule, as the tokens that the file has."""

    head: str
    tokens: list[str]
    line: int

    @property
    def probability(self) -> float:
        return next((float(token[1:-1]) for token in self.tokens[::-1] if token[0] == "["), 0.0)


def is_pcfg(productions: Sequence[Production]) -> bool:
    """Whether they have NLTK's syntax, a terminal, and probabilities that sum to 1 by head."""
    tokens = {token for production in productions for token in production.tokens}
    if not any(token[0] in "'\"" for token in tokens) or not all(map(_TOKEN.fullmatch, tokens)):
        return False
    totals = _sum_probabilities(productions)
    return all(
        _NONTERMINAL.fullmatch(head) and 1 - _SUM_TOLERANCE < total < 1 + _SUM_TOLERANCE
        for head, total in totals.items()
    )


def convert_pcfg(productions: Sequence[Production], source: str) -> list[Rule]:
    """Return rules that give each sequence of terminals the probability that the PCFG gives it."""
    tokens = dict.fromkeys(chain.from_iterable((head, *body) for head, body, _ in productions))
    frames = {token: Frame(token[1:-1]) for token in tokens if token[0] in "'\""}
    terminals = set(frames.values())
    for token in filter(_NONTERMINAL.fullmatch, tokens):
        frames[token] = Frame(token)
        while frames[token] in terminals:
            frames[token] = Frame(f"<{frames[token].action}>")
    rules = []
    for production in productions:
        head, body_tokens, line = production
        if probability := production.probability:
            body = tuple(frames[token] for token in body_tokens if token in frames)
            rules.append(Rule(frames[head], body, probability, line))
    if all(rule.body for rule in rules):
        return rules
    totals = {frames[head]: total for head, total in _sum_probabilities(productions).items()}
    rules = [replace(rule, weight=rule.weight / totals[rule.head]) for rule in rules]
    return _remove_empty_rules(rules, frames[productions[0].head], source)


def _sum_probabilities(productions: Sequence[Production]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for production in productions:
        totals[production.head] += production.probability
    return totals


def _remove_empty_rules(rules: list[Rule], start: Frame, source: str) -> list[Rule]:
    """Write each rule with and without each symbol that can derive the empty sequence."""
    empty = _compute_empty_probabilities(rules, source)
    if sum(2 ** sum(frame in empty for frame in rule.body) for rule in rules) > MAX_EXPANDED_RULES:
        raise InputError(
            f"{source}: without its empty rules it would exceed the limit of "
            f"{MAX_EXPANDED_RULES:,} rules. Split the rules that have many optional symbols."
        )

    def list_options(frame: Frame) -> list[tuple[tuple[Frame, ...], float]]:
        options = [((frame,), 1 - empty.get(frame, 0.0)), ((), empty.get(frame, 0.0))]
        return [(body, p) for body, p in options if p > (1e-12 if body else 0)]

    expanded = []
    for rule in rules:
        for options in product(*map(list_options, rule.body)):
            if body := tuple(chain.from_iterable(frames for frames, _ in options)):
                weight = rule.weight * prod(probability for _, probability in options)
                expanded.append(replace(rule, body=body, weight=weight))
    if start not in empty:
        return expanded
    # An episode is never empty, so an action with an empty name holds that probability.
    root = Frame(f"_optional {start.action}")
    return [Rule(root, body or (Frame(""),), p) for body, p in list_options(start)] + expanded


def _compute_empty_probabilities(rules: list[Rule], source: str) -> dict[Frame, float]:
    """Return the probability of deriving the empty sequence, for each symbol that can."""
    heads = {rule.head for rule in rules}
    candidates = [rule for rule in rules if heads.issuperset(rule.body)]
    empty: dict[Frame, float] = {}
    for _ in range(min(_MAX_ITERATIONS, 100 + 1_000_000 // len(candidates))):
        previous, empty = empty, {}
        for rule in candidates:
            if probability := rule.weight * prod(previous.get(frame, 0) for frame in rule.body):
                empty[rule.head] = empty.get(rule.head, 0) + probability
        if empty == previous:
            return empty
    raise InputError(
        f"{source}: the probabilities of its empty rules do not converge. "
        "Lower the probabilities of the recursive rules that can derive the empty sequence."
    )
