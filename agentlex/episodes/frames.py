"""Frames, which are the meanings of utterances, and trees of them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import regex
lazy import networkx as nx

from agentlex.errors import InputError

# Unlike re's, this \w includes combining marks and joiners. The rest is punctuation that occurs
# within words: in NLTK's nonterminals, and in Catalan, Hebrew, Tibetan and Japanese.
_BARE = r"[\w\p{N}/](?:[\w\p{N}./^<>\u00b7\u05be\u05f3\u05f4\u0f0b\u30fb]|-(?!>))*+"
QUOTED_NAME = r"""'[^'\n]*'|"[^"\n]*\""""
NAME = rf"(?:{_BARE}|{QUOTED_NAME})"
FRAME = rf"{NAME}(?:\(\s*(?:\??{NAME}(?:\s*,\s*\??{NAME})*\s*)?\))?"
_BARE_NAME, _VARIABLE = regex.compile(_BARE), regex.compile(rf"\?{_BARE}")
_FRAME, _FILLER = regex.compile(FRAME), regex.compile(rf"\??{NAME}")
_BIDI_CONTROL = regex.compile(r"\p{Bidi_Control}")


class Frame(NamedTuple):
    """An action and the objects that fill its roles, in order: `put(egg, table)`.

    An action that starts with `_` is a helper: it shapes a grammar, and is not an intention.
    In a rule, an object that starts with `?` is a variable.
    """

    action: str
    objects: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Frame:
        """Read `put(egg, table)` or `wait`."""
        text = normalize_text(text)
        if not _FRAME.fullmatch(text.strip()):
            raise InputError(
                f"{text!r:.80} is not a frame. Write it as action or action(object, object), "
                "with quotes around a name that has spaces or punctuation."
            )
        names = _FILLER.findall(text)
        action, *objects = (name[1:-1] if name[0] in "'\"" else name for name in names)
        return cls(action, tuple(objects))

    @property
    def fillers(self) -> tuple[str, ...]:
        """The possible meanings of a word: the action, then each object."""
        return (self.action, *self.objects)

    @property
    def is_helper(self) -> bool:
        return self.action.startswith("_")

    @property
    def is_open(self) -> bool:
        """Whether it has a variable."""
        return any(map(is_variable, self.objects))

    def __str__(self) -> str:
        action = quote_name(self.action)
        objects = [name if _VARIABLE.fullmatch(name) else quote_name(name) for name in self.objects]
        return f"{action}({', '.join(objects)})" if objects else action


def normalize_text(text: str) -> str:
    """Compose accents, and remove the invisible marks of right-to-left editors."""
    return text if text.isascii() else unicodedata.normalize("NFC", _BIDI_CONTROL.sub("", text))


def is_variable(name: str) -> bool:
    return name.startswith("?")


def quote_name(name: str) -> str:
    """Return a name in the syntax of a grammar file: quoted only if it must be."""
    if _BARE_NAME.fullmatch(name):
        return name
    return f'"{name}"' if "'" in name else f"'{name}'"


@dataclass(frozen=True)
class Tree:
    """Intentions over visible actions. Node `i` has `frames[i]` and the parent `parents[i]`.

    Nodes are in preorder: the root, whose parent is -1, then each child's subtree. The
    leaves are the actions. It is flat so that no depth overflows the stack.
    """

    frames: tuple[Frame, ...]
    parents: tuple[int, ...]

    @classmethod
    def from_children(cls, frame: Frame, children: Iterable[Tree | Frame]) -> Tree:
        """Return the tree with the root `frame`, whose children are subtrees or visible actions."""
        frames, parents = [frame], [-1]
        for child in children:
            first = len(frames)
            parents.append(0)
            if isinstance(child, Frame):
                frames.append(child)
            else:
                frames += child.frames
                parents += [first + parent for parent in child.parents[1:]]
        return cls(tuple(frames), tuple(parents))

    @cached_property
    def leaves(self) -> list[int]:
        """The node of each action."""
        return [
            node for node, next_parent in enumerate((*self.parents[1:], -1)) if next_parent != node
        ]

    @property
    def actions(self) -> tuple[Frame, ...]:
        return tuple(self.frames[leaf] for leaf in self.leaves)

    def list_children(self) -> list[list[int]]:
        """Return the child nodes of each node."""
        children: list[list[int]] = [[] for _ in self.frames]
        for node, parent in enumerate(self.parents[1:], 1):
            children[parent].append(node)
        return children

    def spans(self) -> tuple[list[int], list[int]]:
        """Return the index of each node's first action, and of the action after its last."""
        starts, stops = [0] * len(self.frames), [0] * len(self.frames)
        for index, leaf in enumerate(self.leaves):
            starts[leaf], stops[leaf] = index, index + 1
        for node in range(len(self.frames) - 1, 0, -1):
            parent = self.parents[node]
            starts[parent], stops[parent] = starts[node], stops[parent] or stops[node]
        return starts, stops

    def list_path_nodes(self, action: int) -> list[int]:
        """Return the nodes from the root to the action with this index, without helpers."""
        node, nodes = self.leaves[action], []
        while node >= 0:
            if not self.frames[node].is_helper:
                nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]

    def path(self, action: int) -> tuple[Frame, ...]:
        """Return the vertical path to an action: the frames of the nodes above it."""
        return tuple(map(self.frames.__getitem__, self.list_path_nodes(action)))

    def graph(self) -> nx.DiGraph:
        """Return the tree without helpers. Nodes have a `frame`, and cover `start` up to `stop`."""
        starts, stops = self.spans()
        graph = nx.DiGraph()
        visible_ancestors = {-1: -1}
        for node, (frame, parent) in enumerate(zip(self.frames, self.parents, strict=True)):
            visible_ancestors[node] = visible_ancestors[parent] if frame.is_helper else node
            if not frame.is_helper:
                graph.add_node(node, frame=frame, start=starts[node], stop=stops[node])
                if visible_ancestors[parent] >= 0:
                    graph.add_edge(visible_ancestors[parent], node)
        return graph


def recurrence(
    paths: Iterable[tuple[Frame, ...]] | Mapping[tuple[Frame, ...], int],
) -> tuple[float | None, float | None]:
    """Return how many times, on average, an action and an object appear on a path that has it.

    Give the paths, or the count of each.
    """
    actions = distinct_actions = objects = distinct_objects = 0
    for path, count in Counter(paths).items():
        names = [name for frame in path for name in frame.objects]
        actions += count * len(path)
        distinct_actions += count * len({frame.action for frame in path})
        objects += count * len(names)
        distinct_objects += count * len(set(names))
    action_recurrence = actions / distinct_actions if actions else None
    return action_recurrence, objects / distinct_objects if objects else None
