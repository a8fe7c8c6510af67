"""The arrays of a game, and each agent's names, with a running count of agreement on them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentlex.core.compilation import inlined, kernel
from agentlex.core.rows import Floats, Ids, Ints
from agentlex.kernels.native import call_c_function, free_memory, resize_memory, view_memory

INVENTORY, TABLE, PYTHON, COMMITTED = range(4)
OBSERVE, SPEAK, GUESS, RESET, BUILD_TIER = range(5)
NO_WORD, CALLBACK_FAILED = -1, -2
LEVEL_COUNT = 24


def _define_record(integers: str, floats: str = "") -> np.dtype[Any]:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype((np.record, np.dtype(fields, align=True)))


STATUS = _define_record(
    "object_count in_view is_guessing has_feedback stops_at_consensus reference_agent callback "
    "invented_category time word_count total_words peak_total_words agreeing_count consensus_time "
    "success_count outcome_index failed_agent callback_result hear guess replace "
    "game",
    "turnover",
)
"""The settings of a game, then its counters. `game` is an address, so that calls copy nothing."""

TIER = _define_record(
    "kind learns_from_success overrides_speech kernel params adapter layout initial byte_count "
    "growth_map word_capacity row_length is_dense changes_unheard_words weigh weigh_adapter"
)
"""How agents of one strategy and parameters are stored at one level of vocabulary size."""

MEMBER = _define_record("level word_count cell_count cell_capacity block evidence features")
"""A table agent's sizes, and the addresses of its memory."""

SLOT = np.dtype((np.record, np.dtype([("address", "i8"), ("length", "i4"), ("capacity", "i4")])))
"""One agent's names for one object."""


class Game(NamedTuple):
    """Objects are the first features. With no `neighbours`, the graph is complete."""

    status: NDArray[Any]
    rng: NDArray[np.uint64]
    neighbour_offsets: Ints
    neighbours: Ids
    slots: NDArray[Any]
    first_tiers: NDArray[np.int32]
    """For each agent, the index in `tiers` of its level 0."""
    tiers: NDArray[Any]
    members: NDArray[Any]
    agent_rngs: NDArray[np.uint64]
    name_weights: Floats
    """For each slot of an agent with weights, the weight of its names."""
    reference_words: Ints
    """For each object, the reference agent's only name for it."""
    agreeing_counts: Ints
    """For each object, how many agents have that name alone."""
    outcomes: NDArray[np.uint8]
    """A ring buffer of the latest interactions' success."""
    word_categories: Ids
    """Of the words that exist before the game."""
    object_order: Ids
    scene: Ids
    weights: Floats
    """Scratch space, for each feature."""
    cell_offsets: Ints
    """Scratch space, for each feature: -1 between uses."""


@inlined
def call_python(game: Game, operation: int, agent: int, value: int, count: int) -> int:
    status = game.status[0]
    # Preset, since Ctrl-C can end a callback before its first statement.
    status.callback_result = CALLBACK_FAILED
    call_c_function(status.callback, operation, agent, value, count)
    if status.callback_result == CALLBACK_FAILED:
        raise RuntimeError
    return status.callback_result


@inlined
def get_slot(game: Game, agent: int, target: int) -> Any:
    return game.slots[np.uint64(agent * game.status[0].object_count + target)]


@inlined
def get_names(slot: Any) -> Ids:
    return view_memory(slot.address, slot.length, np.uint32)


@inlined
def has_name(slot: Any, word: int) -> bool:
    names, is_found = get_names(slot), False
    # No early exit, so that the loop is vectorised.
    for index in range(len(names)):
        is_found |= names[index] == np.uint32(word)
    return is_found


@inlined
def reserve_name(slot: Any) -> Ids:
    """Return the slot's memory, with room for one more name."""
    if slot.length == slot.capacity:
        slot.capacity = 2 * slot.capacity + 6
        slot.address = resize_memory(slot.address, 4 * slot.capacity)
    return view_memory(slot.address, slot.capacity, np.uint32)


@inlined
def append_name(slot: Any, word: int) -> None:
    reserve_name(slot)[slot.length] = word
    slot.length += 1


@inlined
def _is_agreeing(game: Game, slot: Any, target: int) -> bool:
    return slot.length == 1 and get_names(slot)[0] == game.reference_words[target]


@inlined
def begin_change(game: Game, slot: Any, target: int) -> None:
    """Take a slot out of the running counts, before its names change."""
    status, is_agreeing = game.status[0], _is_agreeing(game, slot, target)
    status.total_words -= slot.length
    status.agreeing_count -= is_agreeing
    game.agreeing_counts[target] -= is_agreeing


@inlined
def end_change(game: Game, slot: Any, agent: int, target: int) -> None:
    """Put a slot back in the running counts. There is consensus when all slots agree."""
    status = game.status[0]
    status.total_words += slot.length
    increment = np.int64(_is_agreeing(game, slot, target))
    if agent == status.reference_agent:
        word = np.int64(get_names(slot)[0]) if slot.length == 1 else NO_WORD
        if word != game.reference_words[target]:
            # A pass over all agents, in about one of every `size` interactions.
            game.reference_words[target], increment = word, -game.agreeing_counts[target]
            for other in range(len(game.first_tiers)):
                increment += _is_agreeing(game, get_slot(game, other, target), target)
    status.agreeing_count += increment
    game.agreeing_counts[target] += increment


@kernel
def collect_names(slots: NDArray[Any], total: int) -> tuple[Ints, Ids]:
    offsets, values = np.zeros(len(slots) + 1, np.int64), np.empty(total, np.uint32)
    for index in range(len(slots)):
        names, start = get_names(slots[index]), np.uint64(offsets[index])
        for position in range(np.uint64(len(names))):
            values[start + position] = names[position]
        offsets[index + 1] = offsets[index] + len(names)
    return offsets, values


@inlined
def free_member(member: Any) -> None:
    if member.block:
        free_memory(member.block)
        if member.cell_capacity:
            free_memory(member.evidence)
            free_memory(member.features)
        member.level = member.word_count = member.cell_count = member.cell_capacity = 0
        member.block = member.evidence = member.features = 0


@kernel
def free_game(slots: NDArray[Any], members: NDArray[Any]) -> None:
    for index in range(len(slots)):
        free_memory(slots[index].address)
    for index in range(len(members)):
        free_member(members[index])
