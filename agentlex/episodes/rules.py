"""The rules of a behaviour grammar: as written, and with their variables substituted."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agentlex.episodes.frames import Frame


@dataclass(frozen=True)
class Rule:
    """One expansion of `head`. Its `weight` is relative to the other rules that match a frame."""

    head: Frame
    body: tuple[Frame, ...]
    weight: float = 1.0
    line: int | None = field(default=None, compare=False)

    def __str__(self) -> str:
        weight = "" if self.weight == 1 else f" [{float(self.weight)!r}]"
        return f"{self.head} -> {' '.join(map(str, self.body))}{weight}"


class GroundRule(NamedTuple):
    """An instance of `grammar.rules[rule]`.

    A variable that only one frame of a rule uses stays in that frame, which then heads a rule
    for each value (with `rule` -1). So such variables add to the size, and do not multiply it.
    """

    head: Frame
    body: tuple[Frame, ...]
    probability: float
    rule: int
