"""A validated set of rules, and the matching of their patterns against frames."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from agentlex.episodes.frames import Frame, is_variable
from agentlex.episodes.rules import Rule
from agentlex.errors import InputError, suggest_name

type Bindings = dict[str, str]


class RuleSet:
    """The part of a `Grammar` that grounding needs. `intentions` are the actions of its heads."""

    def __init__(
        self,
        rules: Iterable[Rule],
        kinds: Mapping[str, Sequence[str]] | None = None,
        roles: Mapping[str, Sequence[str]] | None = None,
        source: str = "the grammar",
    ) -> None:
        self.rules, self.source = tuple(rules), source
        if not self.rules:
            raise InputError(f"{source}: there are no rules. Write one as `goal -> act act`.")
        self._domains = {kind: dict.fromkeys(names) for kind, names in (kinds or {}).items()}
        self.kinds = {kind: tuple(names) for kind, names in self._domains.items()}
        self.roles = {action: tuple(names) for action, names in (roles or {}).items()}
        self.start = self.rules[0].head
        self.intentions = frozenset(rule.head.action for rule in self.rules)
        self._validate_rules()
        self._indices_by_head: dict[Frame, list[int]] = defaultdict(list)
        for index, rule in enumerate(self.rules):
            self._indices_by_head[rule.head].append(index)
        # Heads with variables are indexed by their action and their first constant, if any.
        self._open_heads: dict[tuple[str | int, ...], list[tuple[int, Frame]]] = defaultdict(list)
        for order, head in enumerate(self._indices_by_head):
            if head.is_open:
                constants = (pair for pair in enumerate(head.objects) if not is_variable(pair[1]))
                self._open_heads[head.action, *next(constants, ())].append((order, head))

    def get_domain(self, variable: str) -> Collection[str]:
        """Return the values of a variable's kind: none if it has no kind."""
        kind = variable[1:]
        return self._domains.get(kind) or self._domains.get(kind.rstrip("0123456789")) or ()

    def match_heads(self, frame: Frame) -> Iterator[tuple[int, Bindings]]:
        """Yield the index of each rule whose head matches `frame`, and its variables' values."""
        keys = [(frame.action,), *((frame.action, *pair) for pair in enumerate(frame.objects))]
        candidates = sorted(pair for key in keys for pair in self._open_heads.get(key, ()))
        for head in (frame, *(head for _, head in candidates)):
            if (bindings := self.match_frames([head], [frame], {})) is not None:
                yield from ((index, bindings) for index in self._indices_by_head.get(head, ()))

    def match_frames(
        self, patterns: Sequence[Frame], frames: Sequence[Frame], bindings: Bindings
    ) -> Bindings | None:
        """Return `bindings` extended so that `patterns` equal `frames`, or None if none can."""
        if len(patterns) != len(frames):
            return None
        bindings = dict(bindings)
        for pattern, frame in zip(patterns, frames, strict=True):
            if pattern.action != frame.action or len(pattern.objects) != len(frame.objects):
                return None
            for expected, name in zip(pattern.objects, frame.objects, strict=True):
                if is_variable(expected) and name in (self.get_domain(expected) or (name,)):
                    expected = bindings.setdefault(expected, name)
                if expected != name:
                    return None
        return bindings

    def build_error(self, rule: Rule, problem: str) -> InputError:
        """Return an error that quotes `rule`, with its file and line."""
        line = f", line {rule.line}" if rule.line else ""
        return InputError(f"{self.source}{line}: in `{rule!s:.200}`, {problem}")

    def _validate_rules(self) -> None:
        if self.start.is_open:
            raise self.build_error(
                self.rules[0],
                f"the start cannot have variables. Put `_start -> {self.start}` above it.",
            )
        role_counts = {action: len(names) for action, names in self.roles.items()}
        for rule in self.rules:
            if problem := next(self._iter_problems(rule, role_counts), None):
                raise self.build_error(rule, problem)

    def _iter_problems(self, rule: Rule, role_counts: dict[str, int]) -> Iterator[str]:
        if not rule.body:
            yield "nothing follows the arrow. Give at least one frame."
        if not 0 < rule.weight < math.inf:
            yield "the weight must be a number above 0."
        for frame in (rule.head, *rule.body):
            action, objects = frame
            if (expected := role_counts.setdefault(action, len(objects))) != len(objects):
                yield (
                    f"{action} has {len(objects)} roles, and elsewhere {expected}. "
                    "Give it the same number everywhere, or use two names."
                )
            if frame.is_helper and action not in self.intentions:
                yield (
                    f"the helper {action} has no rule. {suggest_name(action, self.intentions)} "
                    "A visible action's name cannot start with _."
                )
            for name in objects:
                if is_variable(name) and not (name in rule.head.objects or self.get_domain(name)):
                    yield (
                        f"{name} is not in the head and has no kind. "
                        f"List its values: `kind {name[1:]} = this that`."
                    )
