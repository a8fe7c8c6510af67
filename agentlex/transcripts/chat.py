"""The syntax of CHAT: participants, headers, turns, tiers and word forms.

pylangacq parses participants and main tiers. Turns and ages are parsed here, because it silently
omits those that are mistyped.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from statistics import fmean
from typing import Any, NamedTuple

from agentlex.errors import InputError
from agentlex.io.extras import import_data_extra
from agentlex.transcripts.chat_files import ChatFile
from agentlex.transcripts.morphology import ENGLISH

MAX_TURN_CHARACTERS = 100_000
MAX_TURN_GROUPS = 200

_UNTRANSCRIBED = {"xxx", "yyy", "www"}
_PLACEHOLDER_NAMES = {"chi", "child", "target_child", "mot", "mother", "unknown"}
# Also matches a turn that is indented, or lacks its asterisk or its colon.
_TURN_START = re.compile(r"\n(?:\*|[ \t]+\*(?=\w+:)|(?=\w+:\t)) *([^\s:]*) *:?")
_NEXT_TIER = r"\n(?:[%@]|[ \t]+%\w+ *:)"
_INITIAL_HEADER = re.compile(r"\n(@Begin\b|@Participants|@ID:)")
_AGE = re.compile(r"\s*(\d{1,3}) *[;:] *(\d\d?)?(?:[.;](\d\d?)?)?\.?\s*")


class Participants(NamedTuple):
    """Speaker codes in upper case. `selected` has those of the `speakers` option."""

    roles: dict[str, str]
    selected: frozenset[str]
    target_children: list[str]


class Header(NamedTuple):
    """A transcript's language and target child. Text is in lower case, and empty if unknown."""

    language: str
    corpus: str
    code: str
    name: str
    sex: str
    group: str
    birth_date: str
    mother: str
    age: float | None
    birth_month: float | None
    """`@Date` less the age, in months since the year 0."""


def parse_participants(file: ChatFile, text: str, speakers: Collection[str]) -> Participants:
    """Resolve `speakers`: roles or codes in any case, or `others` for all but the target child."""
    people = []
    if "@Participants" in text:
        _check_limits(file, text)
        people = _parse_chat(_get_header_text(text)).headers()[0].participants
    if not people:
        raise InputError(f"{file}: this is not a CHAT transcript: no @Participants line opens it.")
    # In `CHI Ada Mae Target_Child`, pylangacq takes the second name for a part of the role.
    roles = {person.code.upper(): person.role.rpartition(" ")[2] for person in people}
    children = [code for code, role in roles.items() if role.lower() == "target_child"]
    children = sorted(children or roles.keys() & {"CHI"}, key=lambda code: (code != "CHI", code))
    names = {speaker.upper() for speaker in speakers}
    selected = names | {code for code, role in roles.items() if role.upper() in names}
    if "OTHERS" in names:
        selected |= roles.keys() - children
    return Participants(roles, frozenset(selected), children)


def parse_header(file: ChatFile, text: str, participants: Participants) -> Header:
    """Return the header of a single transcript in which a selected speaker has an utterance."""
    header_text = _get_header_text(text)
    if repeated := _INITIAL_HEADER.search(text, len(header_text)):
        raise InputError(
            f"{_locate(file, text, repeated.end())}: {repeated[1]} follows an utterance, as if a "
            "second transcript began. Save each transcript as a file of its own."
        )
    if not any(turn[1].upper() in participants.selected for turn in _TURN_START.finditer(text)):
        if codes := sorted(participants.selected & participants.roles.keys()):
            raise InputError(f"{file}: it has no utterances by {', '.join(codes)}.")
        present = ", ".join(f"{role} ({code})" for code, role in participants.roles.items())
        raise InputError(
            f"{file}: no speaker is {' or '.join(sorted(participants.selected)).title()}. "
            f"Choose with --speaker from: {present}."
        )
    headers = _parse_chat(header_text).headers()[0]
    people = {person.code.upper(): person for person in headers.participants}
    code = next(iter(participants.target_children), "")
    child, first = people.get(code), headers.participants[0]
    mother = next((person for person in people.values() if person.role == "Mother"), None)
    language = (headers.languages or (first.language or "").split(","))[0].strip().lower()
    birth_date = (child and child.birth) or ""
    age = _parse_age(file, header_text, code) if child else None
    if age is None and headers.date:
        with suppress(ValueError):
            birth_month = _count_months(date.strptime(birth_date, "%d-%b-%Y"))
            age = round(_count_months(headers.date) - birth_month, 2)
    # Anonymised transcripts are dated 1 January.
    is_dated = headers.date and (headers.date.month, headers.date.day) != (1, 1)
    return Header(
        ENGLISH if language == "en" else language,
        ((child or first).corpus or "").lower(),
        code.lower(),
        _get_name(child),
        ((child and child.sex) or "").lower(),
        ((child and child.group) or "").lower(),
        birth_date.lower(),
        _get_name(mother),
        age,
        _count_months(headers.date) - age if is_dated and age is not None else None,
    )


def iter_turns(text: str) -> Iterator[tuple[str, str]]:
    """Yield each turn's speaker code in upper case, and the text of its tiers."""
    parts = _TURN_START.split(text)
    return zip(map(str.upper, parts[1::2]), parts[2::2], strict=True)


def compile_tier_pattern(tier: str) -> re.Pattern[str]:
    """Return a pattern that captures a dependent tier, such as `mor`, and its continuation."""
    return re.compile(rf"\n[ \t]*%(?i:{re.escape(tier)}) *:(.*(?:(?!{_NEXT_TIER})\n.*)*+)")


def get_main_tier(turn: str) -> str:
    return " ".join(re.split(_NEXT_TIER, turn, maxsplit=1)[0].split())


def parse_word_forms(main_tier: str) -> list[str]:
    """Return the words in lower case, without retracings, fillers, punctuation or prosody."""
    tokens = _parse_chat(f"*MOT:\t{main_tier}").utterances()[0].tokens
    forms = (
        "".join(filter(_is_orthographic, token.word.partition("$")[0].lower())) for token in tokens
    )
    return [form for form in forms if any(map(str.isalnum, form)) and form not in _UNTRANSCRIBED]


def _is_orthographic(character: str) -> bool:
    # Co is private use, with which `languages` marks a word. The escapes are zero-width joiners.
    category = unicodedata.category(character)
    return category[0] in "LMN" or category == "Co" or character in "'\u2019-_\u200c\u200d"


def _parse_age(file: ChatFile, header_text: str, code: str) -> float | None:
    """Return the participant's age in months: the midpoint, if it is a range."""
    code = re.escape(code)
    pattern = rf"^@(?:ID:(?:[^|\n]*\|){{2}} *{code} *\||Age of {code}:)[ \t]*([^|\s][^|\n]*)"
    if not (field := re.search(pattern, header_text, re.MULTILINE | re.IGNORECASE)):
        return None
    months = []
    for bound in re.split("[-\N{EN DASH}]", field[1], maxsplit=1):
        if not (age := _AGE.fullmatch(bound)):
            raise InputError(
                f"{_locate(file, header_text, field.end())}: the age is {field[1]!r:.40}. "
                "Write years;months.days, as in 2;06.15, or leave it empty."
            )
        months.append(12 * int(age[1]) + int(age[2] or 0) + int(age[3] or 0) / 30)
    return round(fmean(months), 2)


def _count_months(day: date) -> float:
    return 12 * day.year + day.month - 1 + (day.day - 1) / 30


def _get_name(person: Any) -> str:
    name = person.name.lower() if person else ""
    return "" if name in _PLACEHOLDER_NAMES else name


def _get_header_text(text: str) -> str:
    return text[: turn.start()] if (turn := _TURN_START.search(text)) else text


def _locate(file: ChatFile, text: str, offset: int) -> str:
    return f"{file}, line {text.count('\n', 0, offset) + 1}"


def _check_limits(file: ChatFile, text: str) -> None:
    """pylangacq copies an utterance for each `<group>` that it nests, until memory runs out."""
    offset = 0
    for turn in text.split("\n*"):
        if len(turn) > MAX_TURN_CHARACTERS or turn.count("<") > MAX_TURN_GROUPS:
            raise InputError(
                f"{_locate(file, text, offset)}: this utterance and its tiers are over the limit "
                f"of {MAX_TURN_CHARACTERS:,} characters or {MAX_TURN_GROUPS} <groups>. Split it."
            )
        offset += len(turn) + 2


def _parse_chat(text: str) -> Any:
    return import_data_extra("pylangacq").CHAT.from_strs(
        [text], parallel=False, strict=False, mor_tier=None, gra_tier=None
    )
