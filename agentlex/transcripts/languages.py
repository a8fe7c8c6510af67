"""Finds the words of an utterance that are marked as another language than the transcript's."""

import re
from itertools import compress

from agentlex.transcripts.chat import parse_word_forms
from agentlex.transcripts.morphology import parse_item

# CHAT marks an utterance `[- spa]`, a word `pan@s` or `pan@s:spa`, and a group `<el pan> [@s]`.
LANGUAGE_MARK = re.compile(r"\[- *[a-z]|@s\b|[lL]2\|")
_UTTERANCE_LANGUAGE = re.compile(r"\[- *([a-z]{2,3}) *\]")
_WORD_LANGUAGE = re.compile(r"@s\b(?::([\w+&]+))?")
_MAIN_TIER_TOKEN = re.compile(r"\[[^\[\]]*\]|\+<|[<>]|[^\s<>\[\]]+")
_TRANSCRIBED_WORD = re.compile(r"(?<![\w@:$])(?!xxx|yyy|www)\w+")
_SENTINEL = "\ue000"


def find_foreign_items(
    main_tier: str, items: list[str], language: str, is_tagged: bool
) -> set[int] | None:
    """Return the indices of the foreign `items`, or None if the marks do not align with them."""
    if (code := _UTTERANCE_LANGUAGE.search(main_tier)) and not language.startswith(code[1]):
        return set(range(len(items)))
    is_foreign = [_SENTINEL in form for form in parse_word_forms(_mark_words(main_tier, language))]
    indices = [index for index, item in enumerate(items) if not is_tagged or parse_item(item)]
    tagged_l2 = {index for index in indices if items[index].lower().startswith("l2|")}
    if len(indices) == len(is_foreign):
        return tagged_l2 | set(compress(indices, is_foreign))
    return tagged_l2 if len(tagged_l2) >= sum(is_foreign) else None


def _mark_words(main_tier: str, language: str) -> str:
    """Append a sentinel to each foreign word, since pylangacq removes CHAT's own marks."""
    tokens = _MAIN_TIER_TOKEN.findall(main_tier)
    group_starts: list[int] = []
    marked: set[int] = set()
    scope_start = 0
    for index, token in enumerate(tokens):
        if token == "<":
            group_starts.append(index)
        elif token == ">":
            scope_start = group_starts.pop() if group_starts else 0
        elif not token.startswith("["):
            scope_start = index
        mark = _WORD_LANGUAGE.search(token)
        if (mark and mark[1] != language) or (token.startswith("[:") and index - 1 in marked):
            marked.update(range(scope_start, index + 1))
    for index in marked:
        if not tokens[index].startswith("[") or tokens[index].startswith("[:"):
            tokens[index] = _TRANSCRIBED_WORD.sub(rf"\g<0>{_SENTINEL}", tokens[index])
    return "".join(token if token == "<" else f"{token} " for token in tokens).replace(" >", ">")
