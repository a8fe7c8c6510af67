"""The novice, who acts. Each method performs one intention, and returns its tree."""

from collections.abc import Iterator, Sequence
from random import Random

lazy import networkx as nx

from agentlex.environments.cave.game import TURNS, Game
from agentlex.environments.cave.maps import CHARACTERS, WALL_COUNT, Entity
from agentlex.episodes import Frame, Tree

_SUBGOAL_PROBABILITY = 0.65
_DETOUR_PROBABILITY = 0.2
_INSPECTION_PROBABILITY = 0.5
_WRONG_TURN_PROBABILITY = 0.08
_LOCKED_PULL_PROBABILITY = 0.25
_WRONG_TOOL_PROBABILITY = 0.3
_SIDES = {turn_count: side for side, turn_count in TURNS.items()}

type Step = Tree | Frame


def play_game(cave: nx.DiGraph, rng: Random) -> Tree:
    """Play to the exit, with detours and errors. The tree follows behaviour.grammar."""
    return _Novice(Game(cave), rng).escape_cave()


class _Novice:
    """Python evaluates arguments from left to right, so a tree's actions happen in its order."""

    def __init__(self, game: Game, rng: Random) -> None:
        self.game, self.cave, self.rng = game, game.cave, rng
        self.visited = {game.room}
        self.inspected: set[Entity] = set()

    def escape_cave(self) -> Tree:
        goals: list[Tree] = []
        while "diamond" not in self.game.inventory:
            goal = self._fetch_prize(*self.rng.choice(self._list_available_prizes()))
            if goals and _is_subgoal(goals[-1], goal) and self.rng.random() < _SUBGOAL_PROBABILITY:
                goal = _prepend_subgoal(goals.pop(), goal)
            goals.append(goal)
        leave = _build_tree("leave", ["exit"], *self._walk_route(self.cave.graph["outside"]))
        return _build_tree("escape", [], _build_chain("_goals", goals), leave)

    def _list_available_prizes(self) -> list[tuple[int, Entity, str]]:
        """Return the room, holder and name of each prize that is obtainable now."""
        passable = nx.subgraph_view(
            self.cave, filter_edge=lambda *rooms: self._can_open(self.cave.edges[rooms]["passage"])
        )
        return [
            (room, entity, entity.prize)
            for room in sorted(nx.dfs_preorder_nodes(passable, self.game.room))
            for entity in self.game.list_entities(room)
            if entity.prize and entity.prize not in self.game.inventory and self._can_open(entity)
        ]

    def _fetch_prize(self, room: int, entity: Entity, prize: str) -> Tree:
        steps = self._walk_route(room)
        if prize == "lever":
            actions = self._perform("move", prize), self._perform("flip", prize)
            return _build_tree("unbar", ["door"], *steps, _build_tree("operate", [prize], *actions))
        if prize == "password":
            talk = self._greet_character(entity)
            ask = _build_tree("ask", [entity.name, prize], talk, self._perform("hear", prize))
            return _build_tree("learn", [prize], *steps, ask)
        if entity.name == "chest":
            parts = self._open_entity(entity), self._take_item(prize)
            fetch = _build_tree("loot", ["chest", prize], *parts)
        else:
            fetch = self._take_item(prize, self._perform("move", prize))
        return _build_tree("get", [prize], *steps, fetch)

    def _walk_route(self, goal: int) -> list[Tree]:
        """Go to a room. The list is empty if the player is there already."""
        steps: list[Step] = []
        route = nx.shortest_path(self.cave, self.game.room, goal)
        for room in route[1:]:
            steps += self._make_detours(route)
            steps += self._cross_passage(room)
        return [_build_chain("_route", steps)] if steps else []

    def _make_detours(self, route: list[int]) -> Iterator[Tree]:
        yield from self._inspect_decoys()
        origin = self.game.room
        for room, edge in self.cave.adj[origin].items():
            is_new = room not in self.visited and room not in route
            if is_new and not edge["passage"].lock and self.rng.random() < _DETOUR_PROBABILITY:
                steps = [*self._cross_passage(room), *self._inspect_decoys()]
                steps += self._cross_passage(origin)
                yield _build_tree("explore", [], _build_chain("_route", steps))

    def _inspect_decoys(self) -> Iterator[Tree]:
        for entity in self.game.list_entities(self.game.room):
            if not entity.prize and entity not in self.inspected:
                self.inspected.add(entity)
                if self.rng.random() < _INSPECTION_PROBABILITY:
                    if entity.name in CHARACTERS:
                        yield self._greet_character(entity)
                    else:
                        yield _build_tree("search", ["chest"], self._open_entity(entity))

    def _cross_passage(self, room: int) -> Iterator[Step]:
        edge = self.cave.edges[self.game.room, room]
        if self.rng.random() < _WRONG_TURN_PROBABILITY:
            yield self._perform("turn", self.rng.choice(list(TURNS)))
        if turn_count := (edge["wall"] - self.game.facing) % WALL_COUNT:
            yield self._perform("turn", _SIDES[turn_count])
        passage, name = edge["passage"], edge["passage"].name
        if self.game.is_open(passage):
            steps: list[Step] = [self._perform("move", name)]
        elif name == "portal":
            steps = [self._perform("move", name), self._perform("say", "password")]
        else:
            steps = [self._open_entity(passage)]
        self.visited.add(room)
        intention = {"portal": "teleport", "tunnel": "follow"}.get(name, "go")
        yield _build_tree(intention, [name], *steps, self._perform("step", name))

    def _open_entity(self, entity: Entity) -> Tree:
        name, tool = entity.name, entity.lock
        steps = [self._perform("move", name)]
        if tool is None or not self.game.is_locked(entity):
            return _build_tree("open", [name], *steps, self._perform("pull", name))
        if self.rng.random() < _LOCKED_PULL_PROBABILITY:
            steps.append(self._perform("pull", name))
        if tool == "axe":
            bash = _build_tree("bash", [name, tool], *steps, self._perform("hit", name, tool))
            return _build_tree("open", [name], bash)
        other = {"key": "lockpick", "lockpick": "key"}.get(tool)
        if other and other in self.game.inventory and self.rng.random() < _WRONG_TOOL_PROBABILITY:
            steps.append(self._perform("insert", name, other))
        unlock = _build_tree("unlock", [name, tool], *steps, self._perform("insert", name, tool))
        return _build_tree("open", [name], unlock, self._perform("pull", name))

    def _take_item(self, item: str, *approach: Frame) -> Tree:
        return _build_tree("take", [item], *approach, self._perform("grab", item))

    def _greet_character(self, character: Entity) -> Tree:
        name = character.name
        return _build_tree(
            "talk", [name], self._perform("move", name), self._perform("greet", name)
        )

    def _can_open(self, entity: Entity) -> bool:
        return entity.lock is None or entity.lock in self.game.inventory

    def _perform(self, action: str, *objects: str) -> Frame:
        self.game.perform_action(frame := Frame(action, objects))
        return frame


def _build_tree(action: str, objects: list[str], *steps: Step) -> Tree:
    return Tree.from_children(Frame(action, tuple(objects)), steps)


def _is_subgoal(earlier: Tree, goal: Tree) -> bool:
    """Whether both get an item, and the first is a tool that is used to get the second."""
    first = earlier.frames[0]
    tools = {action.objects[1:] for action in goal.actions}
    return first.action == goal.frames[0].action == "get" and first.objects in tools


def _prepend_subgoal(subgoal: Tree, goal: Tree) -> Tree:
    """Return `goal` with `subgoal` as its first step."""
    head = Tree.from_children(goal.frames[0], [subgoal])
    parents = (parent and parent + len(subgoal.frames) for parent in goal.parents[1:])
    return Tree(head.frames + goal.frames[1:], (*head.parents, *parents))


def _build_chain(helper: str, steps: Sequence[Step]) -> Tree:
    """Return a sequence as the grammar has it: `_route -> _route_item _route | _route_item`."""
    rest: list[Tree] = []
    for step in reversed(steps):
        rest = [_build_tree(helper, [], _build_tree(f"{helper}_item", [], step), *rest)]
    return rest[0]
