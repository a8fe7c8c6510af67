"""The rules of the naming and guessing games, for every kind of agent.

The loop calls optional steps by address, so that a game compiles only those that it uses.
"""

from typing import Any

import numpy as np

from agentlex.core.compilation import inlined, kernel
from agentlex.core.rows import Ids, Ints
from agentlex.kernels.intrinsics import span
from agentlex.kernels.native import call_kernel
from agentlex.kernels.random import choose, choose_weighted, uniform
from agentlex.populations import table_agents
from agentlex.populations.state import (
    COMMITTED,
    GUESS,
    INVENTORY,
    NO_WORD,
    OBSERVE,
    PYTHON,
    RESET,
    SPEAK,
    TABLE,
    Game,
    append_name,
    begin_change,
    call_python,
    end_change,
    free_member,
    get_names,
    get_slot,
    has_name,
    reserve_name,
)


@kernel
def play(game: Game, stop_time: int) -> None:
    """Run interactions up to `stop_time`, or to consensus if the game stops there.

    A game that stops fills its window of outcomes with interactions that teach nothing, so that
    its success is that of the final state, and not of the way there.
    """
    status, test_count = game.status[0], 0
    while test_count < len(game.outcomes):
        status.peak_total_words = max(status.peak_total_words, status.total_words)
        if status.agreeing_count == len(game.slots) and status.consensus_time < 0:
            status.consensus_time = status.time
        is_test = status.stops_at_consensus > 0 and status.consensus_time >= 0
        if status.time >= stop_time and not is_test:
            return
        _record_outcome(game, _interact(game, is_test))
        if is_test:
            test_count += 1
            continue
        status.time += 1
        if status.turnover > 0 and uniform(game.rng) < status.turnover:
            call_kernel(status.replace, (status.game, choose(game.rng, len(game.first_tiers))))


@inlined
def _interact(game: Game, is_test: bool) -> bool:
    status, scene = game.status[0], game.scene
    speaker, hearer = _draw_pair(game)
    topic = _draw_scene(game)
    word = _speak(game, speaker, topic)
    is_invented = word == NO_WORD
    if is_invented:
        word = status.word_count
        status.word_count += 1
    if status.is_guessing:
        is_success = call_kernel(status.guess, (status.game, hearer, word)) == topic
    else:
        is_success = has_name(get_slot(game, hearer, topic), word)
    if is_test:
        return is_success
    if status.has_feedback:
        scene[0] = topic
    _hear(game, hearer, word, 1 if status.has_feedback else status.in_view)
    is_confirmed = is_success and status.has_feedback
    if is_invented or (is_confirmed and game.tiers[game.first_tiers[speaker]].learns_from_success):
        scene[0] = topic
        _hear(game, speaker, word, 1)
    return is_success


@inlined
def _draw_pair(game: Game) -> tuple[int, Any]:
    size = len(game.first_tiers)
    speaker = choose(game.rng, size)
    if not len(game.neighbours):
        other = choose(game.rng, size - 1)
        return speaker, other + (other >= speaker)
    start, stop = game.neighbour_offsets[speaker], game.neighbour_offsets[speaker + 1]
    return speaker, np.int64(game.neighbours[start + choose(game.rng, stop - start)])


@inlined
def _draw_scene(game: Game) -> Any:
    """Put distinct objects in `game.scene` in random order, and return the one spoken about."""
    status, order = game.status[0], game.object_order
    if status.object_count == 1:
        return 0
    for index in range(status.in_view):
        other = index + choose(game.rng, status.object_count - index)
        order[index], order[other] = order[other], order[index]
        game.scene[index] = order[index]
    return np.int64(game.scene[choose(game.rng, status.in_view)])


@inlined
def _speak(game: Game, agent: int, topic: int) -> Any:
    if game.tiers[game.first_tiers[agent]].overrides_speech:
        return call_python(game, SPEAK, agent, topic, 0)
    names = get_names(get_slot(game, agent, topic))
    return np.int64(names[choose(game.rng, len(names))]) if len(names) else NO_WORD


@kernel
def guess_object(game: Game, agent: int, word: int) -> Any:
    """Choose an object in view in proportion to its weight, or uniformly if all are zero."""
    count, kind = game.status[0].in_view, game.tiers[game.first_tiers[agent]].kind
    scene, weights = span(game.scene, 0, count), span(game.weights, 0, count)
    weights[:] = 0.0
    if kind == PYTHON:
        call_python(game, GUESS, agent, word, count)
    elif kind != TABLE:
        for index in range(count):
            weights[index] = has_name(get_slot(game, agent, scene[index]), word)
    else:
        table_agents.read_weights(game, agent, word, scene, weights)
    if weights.sum() <= 0:
        weights[:] = 1.0
    return np.int64(scene[choose_weighted(game.rng, weights)])


@inlined
def _hear(game: Game, agent: int, word: int, count: int) -> None:
    """The agent observes `word` with the first `count` objects of `game.scene`."""
    kind = game.tiers[game.first_tiers[agent]].kind
    if kind == INVENTORY:
        for index in range(count):
            _update_inventory(game, agent, word, game.scene[index])
    elif kind == TABLE:
        status = game.status[0]
        call_kernel(status.hear, (status.game, np.int64(agent), np.int64(word), np.int64(count)))
    elif kind == PYTHON:
        call_python(game, OBSERVE, agent, word, count)


@inlined
def _update_inventory(game: Game, agent: int, word: int, target: int) -> None:
    slot, tier = get_slot(game, agent, target), game.tiers[game.first_tiers[agent]]
    begin_change(game, slot, target)
    rng = span(game.agent_rngs, agent, 1)
    arguments = reserve_name(slot), np.int64(slot.length), np.int64(word), tier.params, rng
    length = call_kernel(tier.kernel, arguments)
    if not 0 <= length <= slot.length + 1:
        raise ValueError("update must return a length from 0 to the previous length plus 1.")
    slot.length = length
    end_change(game, slot, agent, target)


@kernel
def hear_with_table(game: Game, agent: int, word: int, count: int) -> None:
    pair = np.empty(2, np.uint32)
    pair[0], pair[1] = word, table_agents.get_category(game, word)
    table_agents.observe_pair(game, agent, pair[:1], pair[1:], game.scene[:count])
    tier = game.tiers[game.first_tiers[agent]]
    # A fixed row may drop a cell, which `confirm_names` would not see.
    if (
        tier.changes_unheard_words
        or tier.row_length
        or not table_agents.confirm_names(game, agent, word)
    ):
        _refresh_table_agent(game, agent)


@inlined
def _refresh_table_agent(game: Game, agent: int) -> None:
    table, words = table_agents.get_table(game, agent), table_agents.get_words(game, agent)
    table_agents.refresh_names(game, agent, table, words)


@inlined
def _record_outcome(game: Game, is_success: bool) -> None:
    status = game.status[0]
    index = status.outcome_index
    status.success_count += np.int64(is_success) - game.outcomes[index]
    game.outcomes[index] = is_success
    status.outcome_index = index + 1 if index + 1 < len(game.outcomes) else 0


@kernel
def replace_agent(game: Game, agent: int) -> None:
    """Replace the agent by one of its group that has heard nothing. Committed agents stay."""
    kind = game.tiers[game.first_tiers[agent]].kind
    if kind == COMMITTED:
        return
    for target in range(game.status[0].object_count):
        slot = get_slot(game, agent, target)
        begin_change(game, slot, target)
        slot.length = 0
        game.name_weights[agent * game.status[0].object_count + target] = 0.0
        end_change(game, slot, agent, target)
    free_member(game.members[agent])
    game.agent_rngs[agent] = choose(game.rng, 1 << 53)
    if kind == PYTHON:
        call_python(game, RESET, agent, 0, 0)


@kernel
def introduce_word(game: Game, agents: Ints, word: int, target: int, exposures: int) -> None:
    """Give `agents` a word for an object before the game."""
    game.scene[0] = target
    for agent in agents:
        if game.tiers[game.first_tiers[agent]].kind == COMMITTED:
            slot = get_slot(game, agent, target)
            append_name(slot, word)
            end_change(game, slot, agent, target)
        for _ in range(exposures):
            _hear(game, agent, word, 1)


@kernel
def train_agent(
    game: Game,
    agent: int,
    word_offsets: Ints,
    words: Ids,
    categories: Ids,
    feature_offsets: Ints,
    features: Ids,
) -> None:
    """Show pairs to a compiled agent before the game."""
    is_table = game.tiers[game.first_tiers[agent]].kind == TABLE
    for pair in range(len(word_offsets) - 1):
        start, stop = word_offsets[pair], word_offsets[pair + 1]
        scene = features[feature_offsets[pair] : feature_offsets[pair + 1]]
        if is_table:
            table_agents.observe_pair(game, agent, words[start:stop], categories[start:stop], scene)
            continue
        for feature in scene:
            for word in words[start : stop if feature < game.status[0].object_count else start]:
                _update_inventory(game, agent, word, feature)
    if is_table:
        _refresh_table_agent(game, agent)
