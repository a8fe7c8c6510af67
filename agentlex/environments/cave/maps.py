"""Cave maps, generated so that whatever opens a lock can be reached before it."""

from dataclasses import dataclass
from random import Random

lazy import networkx as nx

START = 0
WALL_COUNT = 4
TOOLS = ("key", "lockpick", "axe")
CHARACTERS = ("wizard", "goblin", "hermit")

_PASSAGE_WEIGHTS = {"door": 0.66, "archway": 0.14, "tunnel": 0.2}
_SIDE_ROOM_PROBABILITY = 0.7
_CHEST_PROBABILITY = 0.9
_LOCKED_CHEST_PROBABILITY = 0.7
_CHEST_TOOL_PROBABILITY = 0.4
_JAMMED_DOOR_PROBABILITY = 0.5


@dataclass(frozen=True, eq=False)
class Entity:
    """A passage, or an object in a room. `lock` names what opens it, and `prize` what it gives."""

    name: str
    lock: str | None = None
    prize: str | None = None


def generate_cave(rng: Random) -> nx.DiGraph:
    """Return a map. Rooms are numbers with `entities`, and the graph names the room `outside`.

    An edge has its `passage`, and the `wall` that it is in: 0 to 3, clockwise.
    """
    cave = nx.DiGraph()
    cave.add_node(START, entities=[])
    prizes = [*rng.sample([*TOOLS, "lever", "password"], 5), "diamond"]
    zone: list[int] = [START]
    chest_lock = None
    for stage, prize in enumerate(prizes):
        tools = [tool for tool in prizes[:stage] if tool in TOOLS]
        room = zone[-1]
        if chest_lock or rng.random() < _SIDE_ROOM_PROBABILITY:
            room = _add_room(cave, zone, _draw_passage(tools, rng), rng)
            zone.append(room)
        if not chest_lock and tools and rng.random() < _LOCKED_CHEST_PROBABILITY:
            chest_lock = rng.choice(tools)
        cave.nodes[room]["entities"].append(_draw_prize_holder(prize, chest_lock, rng))
        # A tool may unlock the next chest. Any other prize unlocks the next zone.
        chest_follows = prize in TOOLS and prizes[stage + 1] not in ("lever", "password")
        chest_lock = prize if chest_follows and rng.random() < _CHEST_TOOL_PROBABILITY else None
        if not chest_lock:
            name = {"password": "portal", "diamond": "exit"}.get(prize, "door")
            zone = [_add_room(cave, zone, Entity(name, prize), rng)]
    cave.graph["outside"] = zone[0]
    _add_decoys(cave, rng)
    return cave


def _add_room(cave: nx.DiGraph, zone: list[int], passage: Entity, rng: Random) -> int:
    """Add a room behind a free wall of one of the rooms in `zone`, and return it."""
    free_walls = [
        (room, wall)
        for room in zone
        for wall in range(WALL_COUNT)
        if all(edge["wall"] != wall for edge in cave[room].values())
    ]
    (room, wall), new_room = rng.choice(free_walls), len(cave)
    cave.add_node(new_room, entities=[])
    cave.add_edge(room, new_room, passage=passage, wall=wall)
    cave.add_edge(new_room, room, passage=passage, wall=(wall + 2) % WALL_COUNT)
    return new_room


def _draw_passage(tools: list[str], rng: Random) -> Entity:
    (name,) = rng.choices(list(_PASSAGE_WEIGHTS), list(_PASSAGE_WEIGHTS.values()))
    is_jammed = name == "door" and "axe" in tools and rng.random() < _JAMMED_DOOR_PROBABILITY
    return Entity(name, "axe" if is_jammed else None)


def _draw_prize_holder(prize: str, chest_lock: str | None, rng: Random) -> Entity:
    if prize == "password":
        return Entity(rng.choice(CHARACTERS), prize=prize)
    if prize != "lever" and (chest_lock or rng.random() < _CHEST_PROBABILITY):
        return Entity("chest", chest_lock, prize)
    return Entity(prize, prize=prize)


def _add_decoys(cave: nx.DiGraph, rng: Random) -> None:
    """Add an empty chest, a character who knows nothing, and two dead ends."""
    rooms = [room for room in cave if room != cave.graph["outside"]]
    for _ in range(2):
        rooms.append(_add_room(cave, rooms, _draw_passage([], rng), rng))
    for name in ("chest", rng.choice(CHARACTERS)):
        contents = [cave.nodes[room]["entities"] for room in rooms]
        candidates = [each for each in contents if all(entity.name != name for entity in each)]
        rng.choice(candidates).append(Entity(name))
