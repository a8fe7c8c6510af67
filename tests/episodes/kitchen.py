"""A small kitchen domain that the tests of episodes share."""

import json

import pytest

from agentlex.episodes import Episode, Episodes, Frame, Grammar, Utterance

KITCHEN = """
roles make(drink) fetch(thing)
kind drink = tea cocoa
kind place = cupboard drawer
serve -> make(?drink)
make(?drink) -> fetch(cup) fetch(?drink) pour(?drink)
fetch(?thing) -> open(?place) take(?thing) [3] | take(?thing) [1]
"""


def build_record(drink, container):
    def build_utterance(text, at, frame, noun):
        verbs = {text.split()[0]: frame.partition("(")[0]}
        return {"text": text, "at": at, "frame": frame, "nouns": {noun: noun}, "verbs": verbs}

    fetching = [f"open({container})", f"take({drink})"]
    parts = [["fetch(cup)", "take(cup)"], [f"fetch({drink})", *fetching], f"pour({drink})"]
    return {
        "actions": ["take(cup)", *fetching, f"pour({drink})"],
        "utterances": [
            build_utterance(f"Brew {drink}", 0, f"make({drink})", drink),
            build_utterance("Find the cup", 0, "fetch(cup)", "cup"),
            build_utterance(f"Find the {drink}", 1, f"fetch({drink})", drink),
            build_utterance(f"Open the {container}", 1, f"open({container})", container),
            build_utterance(f"Pour the {drink}", 3, f"pour({drink})", drink),
        ],
        "tree": ["serve", [f"make({drink})", *parts]],
    }


@pytest.fixture(name="kitchen")
def kitchen_scenario(tmp_path):
    """A scenario of the `episodes` environment, beside its files."""
    records = [build_record(d, p) for d in ("tea", "cocoa") for p in ("cupboard", "drawer")]
    (tmp_path / "kitchen.grammar").write_text(KITCHEN)
    (tmp_path / "train.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    (tmp_path / "test.jsonl").write_text(json.dumps(records[1]))
    path = tmp_path / "kitchen.toml"
    path.write_text(
        '[environment]\nkind = "episodes"\npath = "train.jsonl"\ntest = "test.jsonl"\n'
        'grammar = "kitchen.grammar"\n[[cohort]]\nname = "a"\nstrategy = "intention-lattice"\n'
    )
    return path


def build_episode(actions, *utterances):
    """Build an episode from "act act(object)" and pairs of a sentence and its action's index."""
    records = tuple(Utterance(tuple(text.split()), at) for text, at in utterances)
    return Episode(tuple(map(Frame.parse, actions.split())), records)


def train_learner(strategy, episodes, grammar=KITCHEN, **params):
    if not isinstance(episodes, Episodes):
        episodes = Episodes(episodes, Grammar.parse(grammar))
    learner = strategy(episodes.vocabulary, **params)
    learner.observe_block(episodes)
    return learner
