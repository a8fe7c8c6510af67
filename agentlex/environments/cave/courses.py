"""The games of one pair of players."""

from functools import cache, lru_cache
from pathlib import Path
from random import Random

from agentlex.environments.cave.expert import Expert
from agentlex.environments.cave.maps import generate_cave
from agentlex.environments.cave.novice import play_game
from agentlex.episodes import Course, Episode, Grammar


@cache
def read_cave_grammar() -> Grammar:
    """Return the rules of behaviour in a cave, all with the same weight."""
    return Grammar.read(Path(__file__).with_name("behaviour.grammar"))


@lru_cache(maxsize=1)  # The cohorts of a scenario request the same course consecutively.
def generate_course(
    games: int, test_games: int, expert_seed: int, training_seed: int, test_seed: int
) -> Course:
    """Play each game in a new cave. A larger number of games leaves the first ones unchanged."""
    expert = Expert(expert_seed)
    training = [_generate_episode(expert, Random(training_seed + game)) for game in range(games)]
    test = [_generate_episode(expert, Random(test_seed + game)) for game in range(test_games)]
    grammar = read_cave_grammar().estimated_from(game.tree for game in training if game.tree)
    return Course(tuple(training), tuple(test), grammar)


def _generate_episode(expert: Expert, rng: Random) -> Episode:
    tree = play_game(generate_cave(rng), rng)
    return Episode(tree.actions, expert.generate_utterances(tree, rng.getrandbits(64)), tree)
