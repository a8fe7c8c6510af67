"""The grammar file format, which also reads NLTK's PCFG files.

roles get(item)                 # optional names for an action's roles
kind item = axe key             # the values of ?item, ?item2, ...
kind container = chest shelf
escape -> get(?item) leave      # the first head is the start
get(?item) -> go(?container) open(?container) take(?item) [3] | take(?item) [1]
"""

from collections.abc import Iterator
from contextlib import contextmanager

import regex

from agentlex.episodes.frames import FRAME, NAME, Frame, normalize_text
from agentlex.episodes.grammar.pcfg import NONTERMINAL, Production, convert_pcfg, is_pcfg
from agentlex.episodes.rules import Rule
from agentlex.errors import InputError, suggest_name

# An NLTK nonterminal may contain an arrow, and then a space separates it from the real one.
_HEAD = regex.compile(rf"({NONTERMINAL}(?=\s+->)|{FRAME})\s*(?:->|→)")
_TOKEN = regex.compile(rf"#.*|->|\[[^\[\]]*\]|(?=[\w/^<>-]*->){NONTERMINAL}|{FRAME}|\S")
_NAME = regex.compile(NAME)

type NameLists = dict[str, list[str]]


def parse_grammar(text: str, source: str) -> tuple[list[Rule], NameLists, NameLists]:
    """Return the rules (those of the start first), the kinds and the roles."""
    lines = dict(_join_continued_lines(normalize_text(text)))
    productions: list[Production] = []
    kinds: NameLists = {}
    roles: NameLists = {}
    start: tuple[int, str] | None = None

    @contextmanager
    def locate_errors(number: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            location = f"{source}, line {number}"
            raise InputError(f"{location}: in `{lines[number]:.200}`, {error}") from None

    for number, line in lines.items():
        with locate_errors(number):
            match _split_line(line):
                case []:
                    pass
                case [head, "->", *tokens]:
                    productions += _split_alternatives(head, tokens, number)
                case ["|", *tokens] if productions:
                    productions += _split_alternatives(productions[-1].head, tokens, number)
                case ["%", "start", head]:
                    start = number, head
                case ["kind", kind, "=", *names] if names:
                    kinds.setdefault(kind, []).extend(_parse_name(n) for n in names if n != ",")
                case ["roles", *frames] if frames:
                    roles.update(map(_parse_roles, frames))
                case _:
                    raise InputError(
                        "this is not a rule or a declaration. Write `goal -> act act [weight]`, "
                        "`kind name = this that`, `roles act(role, role)` or `%start goal`."
                    )
    if start:
        number, head = start
        head = head.replace(" ", "")
        productions.sort(key=lambda production: production.head.replace(" ", "") != head)
        with locate_errors(number):
            if head not in (heads := {each.head.replace(" ", "") for each in productions}):
                raise InputError(f"no rule has the head {head}. {suggest_name(head, heads)}")
    if is_pcfg(productions):
        return convert_pcfg(productions, source), kinds, roles
    rules, heads = [], {production.head for production in productions}
    for production in productions:
        with locate_errors(production.line):
            rules.append(_parse_rule(production, heads))
    return rules, kinds, roles


def _join_continued_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line and its number, joined to the next one if it ends in a backslash."""
    parts: list[str] = []
    for number, line in enumerate(map(str.strip, [*text.split("\n"), ""]), 1):
        if line.endswith("\\") and _TOKEN.findall(line)[-1] == "\\":
            parts.append(line[:-1].rstrip())
        else:
            yield number - len(parts), " ".join([*parts, line])
            parts = []


def _split_line(line: str) -> list[str]:
    if head := _HEAD.match(line):
        tokens = [head[1], "->", *_TOKEN.findall(line, head.end())]
    else:
        tokens = _TOKEN.findall(line)
    return [token for token in tokens if token[0] != "#"]


def _split_alternatives(head: str, tokens: list[str], line: int) -> list[Production]:
    productions = [Production(head, [], line)]
    for token in tokens:
        if token == "|":
            productions.append(Production(head, [], line))
        else:
            productions[-1].tokens.append(token)
    return productions


def _parse_rule(production: Production, heads: set[str]) -> Rule:
    head, tokens, line = production
    weight = 1.0
    if tokens and tokens[-1].startswith("["):
        *tokens, last = tokens
        try:
            weight = float(last[1:-1])
        except ValueError:
            raise InputError(f"{last:.40} is not a weight. Write a number like [0.25].") from None
    for token in tokens:
        # NLTK's CFG files tell 'a' from a, and here they would be one name.
        if token[0] in "'\"" and token[1:-1] in heads:
            raise InputError(
                f"{token} is quoted like a visible action, and also heads a rule. "
                "Rename one of the two, or remove the quotes."
            )
    return Rule(Frame.parse(head), tuple(map(Frame.parse, tokens)), weight, line)


def _parse_name(token: str) -> str:
    if not _NAME.fullmatch(token):
        raise InputError(f"{token!r:.40} is not a name. Separate plain names with spaces.")
    return Frame.parse(token).action


def _parse_roles(token: str) -> tuple[str, list[str]]:
    action, *names = Frame.parse(token).fillers
    if len(set(names)) < len(names):
        raise InputError(f"{action} has one role twice. Give each role its own name.")
    return action, names
