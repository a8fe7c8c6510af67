"""Selects the usable transcripts, and reads their items while counting what is dropped."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from agentlex.errors import InputError
from agentlex.transcripts import chat
from agentlex.transcripts.chat_files import ChatFile
from agentlex.transcripts.children import ChildFrom, name_children
from agentlex.transcripts.languages import LANGUAGE_MARK, find_foreign_items
from agentlex.transcripts.morphology import ENGLISH, parse_item
from agentlex.transcripts.summary import FOREIGN, CorpusSummary

NO_TIER = "none"
_TAGGED_TIER = re.compile(r"\n%(\w+):[ \t]*[a-z][\w:#]*\|")


class Session(NamedTuple):
    file: ChatFile
    participants: chat.Participants
    header: chat.Header
    is_tagged: bool
    child: str = ""


@dataclass
class SessionReader:
    """Records in `summary` each file, utterance and token that it does not return."""

    summary: CorpusSummary
    speakers: Collection[str]
    tier: str
    encoding: str | None
    english_only: bool
    all_languages: bool

    def select_sessions(self, files: Iterable[ChatFile], child_from: ChildFrom) -> list[Session]:
        """Return the usable transcripts in order of the child's age."""
        sessions: dict[bytes, Session] = {}
        for file in files:
            try:
                text = file.read_text(self.encoding)
                participants = chat.parse_participants(file, text, self.speakers)
            except InputError as error:
                self.summary.skipped_files.append(str(error))
                self.summary.unparsed_file_count += 1
                continue
            try:
                if (digest := hashlib.sha256(text.encode()).digest()) in sessions:
                    raise InputError(
                        f"{file}: it is the same as {sessions[digest].file}, which is read once."
                    )
                sessions[digest] = self._create_session(file, text, participants)
            except InputError as error:
                self.summary.skipped_files.append(str(error))
                for code, turn in chat.iter_turns(text):
                    if code in participants.selected or code not in participants.roles:
                        self._drop_turn(turn, "in a skipped file")
        children = name_children({s.file: s.header for s in sessions.values()}, child_from)
        named = [session._replace(child=children[session.file]) for session in sessions.values()]
        self.summary.notes += _describe_sessions(named)
        return sorted(named, key=_get_sort_key)

    def read_items(self, session: Session) -> tuple[list[list[str]], int]:
        """Return the items or word forms of each kept utterance, and the count of all."""
        text, rows, count = session.file.read_text(self.encoding), [], 0
        find_tiers = chat.compile_tier_pattern(self.tier).findall
        has_marks = not self.all_languages and LANGUAGE_MARK.search(text)
        for code, turn in chat.iter_turns(text):
            if code not in session.participants.selected:
                if code not in session.participants.roles:
                    count += 1
                    self._drop_turn(turn, f"the speaker {code!r:.20} is not in @Participants")
                continue
            count += 1
            if not session.is_tagged:
                items = chat.parse_word_forms(chat.get_main_tier(turn))
                reason = "no transcribed word"
            elif len(tiers := find_tiers(turn)) > 1:
                items, reason = [], f"several %{self.tier} tiers"
            else:
                items = tiers[0].split() if tiers else []
                reason = f"no %{self.tier} tier, as when speech is unintelligible"
            if not items:
                self._drop_turn(turn, reason)
                continue
            if has_marks and LANGUAGE_MARK.search(turn):
                items = self._drop_foreign_items(session, turn, items)
            if items:
                rows.append(items)
        return rows, count

    def _create_session(
        self, file: ChatFile, text: str, participants: chat.Participants
    ) -> Session:
        header = chat.parse_header(file, text, participants)
        if self.english_only and header.language != ENGLISH:
            language = repr(header.language) if header.language else "not stated in @Languages"
            raise InputError(
                f"{file}: its language is {language}, and the built-in meanings are English. "
                "Give meanings with --lexicon; --words-only lists the words that need one."
            )
        is_tagged = bool(chat.compile_tier_pattern(self.tier).search(text))
        if not is_tagged:
            problem = f"{file}: it has no %{self.tier} tier, which lemmas come from."
            if self.tier != NO_TIER and (other := _TAGGED_TIER.search(text)):
                raise InputError(f"{problem} Try --tier {other[1]}.")
            if self.english_only:
                raise InputError(
                    f"{problem} Tag it with CLAN's MOR or with Batchalign, or build from its word "
                    "forms with --lexicon or --words-only."
                )
        return Session(file, participants, header, is_tagged)

    def _drop_turn(self, turn: str, reason: str) -> None:
        self.summary.dropped_utterances[reason] += 1
        if forms := chat.parse_word_forms(chat.get_main_tier(turn)):
            self.summary.dropped_tokens[reason] += len(forms)

    def _drop_foreign_items(self, session: Session, turn: str, items: list[str]) -> list[str]:
        main_tier, language = chat.get_main_tier(turn), session.header.language
        foreign = find_foreign_items(main_tier, items, language, session.is_tagged)
        if foreign is None:
            self._drop_turn(turn, f"language marks that do not align with %{self.tier}")
            return []
        sizes = [len(parse_item(item)) if session.is_tagged else 1 for item in items]
        foreign_count = sum(sizes[index] for index in foreign)
        self.summary.dropped_tokens += Counter({FOREIGN: foreign_count})
        if foreign and foreign_count == sum(sizes):
            self.summary.dropped_utterances[FOREIGN] += 1
            return []
        return [item for index, item in enumerate(items) if index not in foreign]


def _get_sort_key(session: Session) -> tuple[float, str, str]:
    age = session.header.age
    return inf if age is None else age, session.child, session.file.full_path.name


def _describe_sessions(sessions: list[Session]) -> list[str]:
    """Return a note for each assumption that applies to some of the transcripts."""
    language = Counter(session.header.language for session in sessions).most_common(1)
    conditions = {
        "with no age, placed last": lambda s: s.header.age is None,
        "built from word forms, not lemmas": lambda s: not s.is_tagged,
        "in another language than most": lambda s: s.header.language != language[0][0],
        "with several target children, assigned to CHI or else the first code alphabetically": (
            lambda s: len(s.participants.target_children) > 1
        ),
    }
    return [
        f"Transcripts {description}: {len(files):,} of {len(sessions):,}, such as {files[0]}."
        for description, condition in conditions.items()
        if (files := [session.file for session in filter(condition, sessions)])
    ]
