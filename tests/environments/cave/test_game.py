from contextlib import suppress
from random import Random

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex.environments.cave.game import Game, IllegalActionError
from agentlex.environments.cave.maps import Entity, generate_cave
from agentlex.environments.cave.novice import play_game
from agentlex.episodes import Frame

seeds = st.integers(0, 2**32)


def build_game(passage, *entities, lock=None):
    """Two rooms. The exit is straight ahead."""
    cave = nx.DiGraph(outside=1)
    cave.add_node(0, entities=[Entity(t, prize=t) if isinstance(t, str) else t for t in entities])
    cave.add_edge(0, 1, passage=Entity(passage, lock), wall=0)
    return Game(cave)


def run_script(game, script):
    return [game.perform_action(Frame.parse(action)) for action in script.split()]


KEY = "move(key) grab(key) "
WIZARD = Entity("wizard", prize="password")
ASK = "move(wizard) greet(wizard) hear(password) "


@pytest.mark.parametrize(
    ("game", "script"),
    [
        (build_game("archway"), "turn(left) turn(around) turn(left) move(archway) step(archway)"),
        (build_game("door"), "move(door) pull(door) step(door)"),
        (
            build_game("door", "key", lock="key"),
            KEY + "move(door) insert(door,key) pull(door) step(door)",
        ),
        (
            build_game("door", Entity("chest", prize="axe"), lock="axe"),
            "move(chest) pull(chest) grab(axe) move(door) hit(door,axe) step(door)",
        ),
        (
            build_game("door", "lever", lock="lever"),
            "move(lever) flip(lever) move(door) step(door)",
        ),
        (
            build_game("portal", WIZARD, lock="password"),
            ASK + "move(portal) say(password) step(portal)",
        ),
    ],
)
def test_each_lock_has_a_solution_that_needs_all_its_steps(game, script):
    assert all(run_script(game, script))
    assert game.is_won
    actions = script.split()
    for omitted in range(len(actions)):
        replay = Game(game.cave)
        with suppress(IllegalActionError):
            run_script(replay, " ".join(actions[:omitted] + actions[omitted + 1 :]))
        assert not replay.is_won


def test_a_locked_door_and_a_wrong_tool_are_legal_and_fail():
    game = build_game("door", "key", lock="lockpick")
    run_script(game, KEY + "move(door)")
    assert run_script(game, "pull(door) insert(door,key) pull(door)") == [False] * 3


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("fly", "no such action"),
        ("turn(up)", "no such action"),
        ("pull(door)", "not beside the door"),
        ("turn(left) move(door)", "no door is in the room or straight ahead"),
        ("move(door) step(door)", "the door is closed"),
        ("move(door) hit(door,axe)", "does not have the axe"),
        ("move(chest) grab(axe)", "the chest is closed"),
        ("move(chest) pull(chest) grab(key)", "no key is available here"),
        ("move(chest) pull(chest) grab(axe) grab(axe)", "no axe is available here"),
        ("move(chest) pull(chest) step(chest)", "leads nowhere"),
        (KEY + "move(key)", "no key is in the room"),
        ("move(goblin) greet(goblin) hear(password)", "no password is available here"),
        ("move(door) pull(door) step(door) turn(left)", "the game is over"),
    ],
)
def test_an_impossible_action_is_refused(script, problem):
    game = build_game("door", "key", Entity("chest", prize="axe"), Entity("goblin"))
    allowed, _, last = script.rpartition(" ")
    run_script(game, allowed)
    with pytest.raises(IllegalActionError, match=problem):
        run_script(game, last)


@given(seeds)
def test_a_map_is_connected_and_its_entities_have_distinct_names(seed):
    cave = generate_cave(Random(seed))
    assert nx.is_tree(cave.to_undirected())
    for room, entities in cave.nodes(data="entities"):
        assert len({edge["wall"] for edge in cave[room].values()}) == len(cave[room])
        assert len({entity.name for entity in entities}) == len(entities)


@given(seeds)
def test_replaying_the_novices_actions_wins_and_needs_every_prize(seed):
    cave = generate_cave(Random(seed))
    actions = play_game(cave, Random(seed)).actions
    game = Game(cave)
    for action in actions:
        game.perform_action(action)
    assert game.is_won
    gains = [action for action in actions if action.action in ("grab", "flip", "hear")]
    assert len(gains) == 6
    for gain in gains:
        game = Game(cave)
        with pytest.raises(IllegalActionError):
            [game.perform_action(action) for action in actions if action != gain]


def test_novices_make_errors_and_take_detours():
    failures, intentions = set(), set()
    for seed in range(30):
        cave = generate_cave(Random(seed))
        tree, game = play_game(cave, Random(seed)), Game(cave)
        failures |= {action.action for action in tree.actions if not game.perform_action(action)}
        intentions |= {frame.action for frame in tree.frames}
    assert failures == {"pull", "insert"}
    assert {"explore", "search"} <= intentions
