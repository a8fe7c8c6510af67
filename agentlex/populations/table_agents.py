"""Runs a `KernelStrategy` for one agent of a game, in memory that grows with what it has heard.

An agent codes words in the order first heard. Its block holds five arrays by word (starts, lengths,
scale, floor and the game's code), then any fixed rows, then the strategy's state. Other cells are
packed row after row: inserting one moves the rest, which costs no more than finding its names.
"""

from typing import Any

import numpy as np

from agentlex.core.compilation import inlined, kernel
from agentlex.core.meanings import TIE_RATIO
from agentlex.core.rows import Floats, Ids, Ints
from agentlex.kernels.intrinsics import span
from agentlex.kernels.native import (
    call_kernel,
    free_memory,
    resize_memory,
    unpack_layout,
    view_memory,
)
from agentlex.kernels.pairs import PairDetails, Pairs
from agentlex.kernels.table import Table
from agentlex.populations.state import (
    BUILD_TIER,
    Game,
    append_name,
    begin_change,
    call_python,
    end_change,
    get_slot,
    has_name,
)


@kernel
def call_learn(
    layout: Any, block: int, learn: int, pairs: int, table: int, params: int, rng: int
) -> None:
    """Compiled for each type of state. It takes and passes on every other argument's address."""
    call_kernel(learn, (pairs, table, unpack_layout(layout, block), params, rng))


@kernel
def call_weigh(
    layout: Any, block: int, weigh: int, display: int, table: int, params: int, weights: int
) -> None:
    """As `call_learn`, for the one word of `display`."""
    call_kernel(weigh, (display, np.int64(0), table, unpack_layout(layout, block), params, weights))


@inlined
def get_tier(game: Game, agent: int) -> Any:
    return game.tiers[game.first_tiers[agent] + game.members[agent].level]


@inlined
def get_words(game: Game, agent: int) -> Ints:
    """The game's code for each of the agent's words."""
    member = game.members[agent]
    address = member.block + 32 * get_tier(game, agent).word_capacity
    return view_memory(address, member.word_count, np.int64)


@inlined
def get_category(game: Game, word: int) -> int:
    is_invented = word >= len(game.word_categories)
    return game.status[0].invented_category if is_invented else np.int64(game.word_categories[word])  # type: ignore[return-value]


@inlined
def get_table(game: Game, agent: int) -> Table:
    member, height = game.members[agent], get_tier(game, agent).word_capacity
    return Table(
        view_memory(member.evidence, member.cell_count, np.float64),
        view_memory(member.features, member.cell_count, np.uint32),
        view_memory(member.block, height, np.int64),
        view_memory(member.block + 8 * height, height, np.int64),
        view_memory(member.block + 16 * height, height, np.float64),
        view_memory(member.block + 24 * height, height, np.float64),
    )


@inlined
def find_word(words: Ints, word: int) -> int:
    for index in range(len(words)):
        if words[index] == word:
            return index
    return -1


@kernel
def observe_pair(game: Game, agent: int, words: Ids, categories: Ids, features: Ids) -> None:
    codes = np.empty(len(words), np.uint32)
    if not game.members[agent].block:
        _allocate_block(game, agent)
    for position in range(len(words)):
        codes[position] = _intern_word(game, agent, words[position])
    tier, member = get_tier(game, agent), game.members[agent]
    width = 0 if tier.row_length else len(features)
    cells = np.empty(len(words) * width, np.uint32)
    for position in range(0 if tier.row_length else len(words)):
        _insert_cells(game, agent, codes[position], features, cells[position * width :])
    table = get_table(game, agent)
    for position in range(len(words)):
        for cell in range(position * width, (position + 1) * width):
            cells[cell] += table.starts[codes[position]]
    pairs = _create_pair(codes, categories, features, cells)
    rng = game.agent_rngs[agent : agent + 1]
    call_kernel(
        tier.adapter, (tier.layout, member.block, tier.kernel, pairs, table, tier.params, rng)
    )


@inlined
def _create_pair(words: Ids, categories: Ids, features: Ids, cells: Ids) -> Pairs:
    """A block of one pair. A game's scenes have no guesses and no details."""
    # One allocation holds the offsets of words, features and cells, and then the guesses.
    height = len(words)
    offsets = np.zeros(2 * height + 5, np.int64)
    offsets[1], offsets[3] = height, len(features)
    for position in range(height):
        offsets[position + 5] = (position + 1) * len(cells) // height
        offsets[height + 5 + position] = -1
    guesses = offsets[height + 5 :].view(np.int32)[:height]
    no_ids, no_values = view_memory(0, 0, np.uint32), view_memory(0, 0, np.float64)
    details = PairDetails(no_ids, no_values, no_ids, view_memory(0, (0, 0), np.float64))
    rows = offsets[:2], words, categories, offsets[2:4], features
    return Pairs(*rows, offsets[4 : height + 5], cells, guesses, details, np.int64(0))  # type: ignore[arg-type]


@inlined
def _intern_word(game: Game, agent: int, word: int) -> int:
    member, code = game.members[agent], find_word(get_words(game, agent), word)
    if code >= 0:
        return code
    if member.word_count == get_tier(game, agent).word_capacity:
        member.level += 1
        if not get_tier(game, agent).word_capacity:
            call_python(game, BUILD_TIER, agent, member.level, 0)
        _allocate_block(game, agent)
    code = member.word_count
    member.word_count += 1
    get_words(game, agent)[code] = word
    if not get_tier(game, agent).row_length:
        get_table(game, agent).starts[code] = member.cell_count
    return code


@kernel
def _allocate_block(game: Game, agent: int) -> None:
    """Give the agent its tier's initial block, with the contents of its previous one."""
    tier, member = get_tier(game, agent), game.members[agent]
    address = resize_memory(0, tier.byte_count)
    block = view_memory(address, tier.byte_count, np.uint8)
    initial = view_memory(tier.initial, tier.byte_count, np.uint8)
    previous = view_memory(member.block, tier.byte_count, np.uint8)
    sources = view_memory(tier.growth_map, tier.byte_count, np.int32)
    for index in range(len(block)):
        block[index] = previous[sources[index]] if sources[index] >= 0 else initial[index]
    free_memory(member.block)
    member.block = address
    if tier.row_length:
        member.cell_count = tier.word_capacity * tier.row_length
        member.evidence = address + 40 * tier.word_capacity
        member.features = member.evidence + 8 * member.cell_count


@inlined
def _insert_cells(game: Game, agent: int, code: int, features: Ids, found: Ids) -> None:
    """Give a row a cell for each of `features`, and put their offsets in the row in `found`."""
    member, table, offsets = game.members[agent], get_table(game, agent), game.cell_offsets
    start, length, is_dense = (
        table.starts[code],
        table.lengths[code],
        get_tier(game, agent).is_dense,
    )
    for offset in range(length):
        offsets[table.features[start + offset]] = offset
    required = np.arange(len(offsets)).astype(np.uint32) if is_dense and not length else features
    count = 0
    for feature in required:
        count += offsets[feature] < 0
    if count:
        member.cell_count += count
        if member.cell_count > member.cell_capacity:
            member.cell_capacity = member.cell_count * 3 // 2 + 2
            member.evidence = resize_memory(member.evidence, 8 * member.cell_capacity)
            member.features = resize_memory(member.features, 4 * member.cell_capacity)
        table = get_table(game, agent)
        for cell in range(member.cell_count - 1, start + length + count - 1, -1):
            table.evidence[cell] = table.evidence[cell - count]
            table.features[cell] = table.features[cell - count]
        for later in range(code + 1, member.word_count):
            table.starts[later] += count
        for feature in required:
            if offsets[feature] < 0:
                table.evidence[start + length], table.features[start + length] = 0.0, feature
                offsets[feature], length = length, length + 1
        table.lengths[code] = length
    for index in range(len(features)):
        found[index] = offsets[features[index]]
    for offset in range(length):
        offsets[table.features[start + offset]] = -1


@inlined
def read_weights(game: Game, agent: int, word: int, options: Ids, weights: Floats) -> None:
    """Put the word's weight on each of `options` in `weights`, unless the word is unknown."""
    row, table = find_word(get_words(game, agent), word), get_table(game, agent)
    if row < 0:
        return
    for index in range(len(options)):
        weights[index] = table.floor[row]
        for cell in range(table.starts[row], table.starts[row] + table.lengths[row]):
            if table.features[cell] == options[index]:
                weights[index] += max(table.evidence[cell], 0.0) * table.scale[row]
    tier = get_tier(game, agent)
    if tier.weigh:
        codes = np.empty(2, np.uint32)
        codes[0], codes[1] = row, get_category(game, word)
        display = _create_pair(codes[:1], codes[1:], options, codes[:0])
        arguments = tier.layout, game.members[agent].block, tier.weigh, display, table, tier.params
        call_kernel(tier.weigh_adapter, (*arguments, weights))


@inlined
def confirm_names(game: Game, agent: int, word: int) -> bool:
    """Return whether the agent's names still hold, given that only `word`'s weights changed."""
    table, row = get_table(game, agent), find_word(get_words(game, agent), word)
    object_count = game.status[0].object_count
    for cell in range(table.starts[row], table.starts[row] + table.lengths[row]):
        target, evidence = table.features[cell], table.evidence[cell]
        weight = evidence * table.scale[row] + table.floor[row]
        if not np.isfinite(weight):
            return False
        if target >= object_count:
            continue
        slot, index = get_slot(game, agent, target), agent * object_count + target
        if not has_name(slot, word):
            if evidence > 0 and weight >= game.name_weights[index] * TIE_RATIO:
                return False
        elif evidence > 0 and slot.length == 1 and weight >= game.name_weights[index]:
            game.name_weights[index] = weight
        else:
            return False
    return True


@kernel
def refresh_names(game: Game, agent: int, table: Table, words: Ints) -> None:
    """An object's names are the words with the greatest weight on it. Row i is `words[i]`'s."""
    status = game.status[0]
    best = span(game.name_weights, agent * status.object_count, status.object_count)
    for target in range(status.object_count):
        slot = get_slot(game, agent, target)
        begin_change(game, slot, target)
        best[target], slot.length = 0.0, 0
    for is_second_pass in (False, True):
        for row in range(len(words)):
            for cell in range(table.starts[row], table.starts[row] + table.lengths[row]):
                target, evidence = table.features[cell], table.evidence[cell]
                weight = evidence * table.scale[row] + table.floor[row]
                if not np.isfinite(weight):
                    status.failed_agent = agent
                    raise RuntimeError
                if evidence > 0 and target < status.object_count:
                    if not is_second_pass:
                        best[target] = max(best[target], weight)
                    elif weight > 0 and weight >= best[target] * TIE_RATIO:
                        append_name(get_slot(game, agent, target), words[row])
    for target in range(status.object_count):
        end_change(game, get_slot(game, agent, target), agent, target)


@kernel
def view_table(game: Game, agent: int) -> tuple[Table, Ints]:
    """Return views of the agent's table and words, which are valid until it next observes."""
    return get_table(game, agent), get_words(game, agent)
