"""The rules of the cave game."""

lazy import networkx as nx

from agentlex.environments.cave.maps import CHARACTERS, START, WALL_COUNT, Entity
from agentlex.episodes import Frame
from agentlex.errors import AgentlexError

TURNS = {"right": 1, "around": 2, "left": 3}
HINGED = ("door", "chest", "exit")
_ALWAYS_OPEN = ("archway", "tunnel")


class IllegalActionError(AgentlexError):
    """An action that the game's state does not allow."""


class Game:
    """One player in a cave, whose state only `perform_action` changes. The map is constant."""

    def __init__(self, cave: nx.DiGraph) -> None:
        self.cave = cave
        self.room, self.facing = START, 0
        self.adjacent: Entity | None = None
        self.inventory: set[str] = set()
        self._unlocked: set[Entity] = set()
        self._opened: set[Entity] = set()
        self._has_greeted = False

    @property
    def is_won(self) -> bool:
        return bool(self.room == self.cave.graph["outside"])

    def is_open(self, entity: Entity) -> bool:
        is_raised = entity.lock == "lever" and "lever" in self.inventory
        return entity.name in _ALWAYS_OPEN or entity in self._opened or is_raised

    def is_locked(self, entity: Entity) -> bool:
        return bool(entity.lock) and entity not in self._unlocked and not self.is_open(entity)

    def list_entities(self, room: int) -> list[Entity]:
        """Return what is in a room, without the items that were taken from its floor."""
        entities = self.cave.nodes[room]["entities"]
        return [
            each for each in entities if each.name == "lever" or each.name not in self.inventory
        ]

    def perform_action(self, action: Frame) -> bool:
        """Return whether the action succeeded: pulling a locked door is legal, and fails.

        Raises `IllegalActionError`, and changes nothing, if a precondition does not hold.
        """
        try:
            _check_state(not self.is_won, "the game is over")
            return self._apply_action(action)
        except IllegalActionError as error:
            raise IllegalActionError(f"{action}: {error}.") from None

    def _apply_action(self, action: Frame) -> bool:
        match action.fillers:
            case "turn", side if side in TURNS:
                self.facing = (self.facing + TURNS[side]) % WALL_COUNT
                self._set_adjacent(None)
            case "move", name:
                visible = *self._get_passages_ahead(), *self.list_entities(self.room)
                in_view = {entity.name: entity for entity in visible}
                _check_state(name in in_view, f"no {name} is in the room or straight ahead")
                self._set_adjacent(in_view[name])
            case "step", name:
                passage, ahead = self._require_adjacent(name), self._get_passages_ahead()
                _check_state(passage in ahead, f"the {name} leads nowhere")
                _check_state(self.is_open(passage), f"the {name} is closed")
                self.room = ahead[passage]
                if name == "door" and passage.lock != "axe":
                    self._opened.discard(passage)  # It closes again, unless it was broken.
                self._set_adjacent(None)
            case "pull", name if name in HINGED:
                entity = self._require_closed(name)
                if self.is_locked(entity):
                    return False
                self._opened.add(entity)
            case "insert", name, ("key" | "lockpick" | "diamond") as tool if name in HINGED:
                return self._apply_tool(name, tool, self._unlocked)
            case "hit", name, "axe" if name in HINGED:
                return self._apply_tool(name, "axe", self._opened)
            case "say", "password":
                return self._apply_tool("portal", "password", self._opened)
            case "flip", "lever":
                self._require_adjacent("lever")
                self._acquire_prize("lever")
            case "greet", name if name in CHARACTERS:
                self._require_adjacent(name)
                self._has_greeted = True
            case "hear", "password":
                _check_state(self._has_greeted, "nobody has been greeted")
                self._acquire_prize("password")
            case "grab", ("key" | "lockpick" | "axe" | "diamond") as item:
                if self.adjacent and self.adjacent.name == "chest":
                    _check_state(self.is_open(self.adjacent), "the chest is closed")
                self._acquire_prize(item)
            case _:
                raise IllegalActionError("the game has no such action")
        return True

    def _get_passages_ahead(self) -> dict[Entity, int]:
        """Return the passage that the player faces, if any, and the room behind it."""
        edges = self.cave.adj[self.room].items()
        return {edge["passage"]: room for room, edge in edges if edge["wall"] == self.facing}

    def _set_adjacent(self, entity: Entity | None) -> None:
        self.adjacent, self._has_greeted = entity, False

    def _require_adjacent(self, name: str) -> Entity:
        if self.adjacent is None or self.adjacent.name != name:
            raise IllegalActionError(f"the player is not beside the {name}")
        return self.adjacent

    def _require_closed(self, name: str) -> Entity:
        entity = self._require_adjacent(name)
        _check_state(not self.is_open(entity), f"the {name} is open already")
        return entity

    def _apply_tool(self, name: str, tool: str, on_success: set[Entity]) -> bool:
        entity = self._require_closed(name)
        _check_state(tool in self.inventory, f"the player does not have the {tool}")
        if entity.lock == tool:
            on_success.add(entity)
        return entity.lock == tool

    def _acquire_prize(self, prize: str) -> None:
        is_adjacent = self.adjacent is not None and self.adjacent.prize == prize
        _check_state(is_adjacent and prize not in self.inventory, f"no {prize} is available here")
        self.inventory.add(prize)


def _check_state(condition: bool, problem: str) -> None:
    if not condition:
        raise IllegalActionError(problem)
