import pytest

# Text that would be markup in HTML, Markdown, a Vue template or Matplotlib.
PLUGIN = '''
import os
import time
from collections import Counter, defaultdict
from typing import Literal

import agentlex


class Tally(agentlex.Strategy):
    """Counts <i>pairs</i>, {{ 7 * 6 }} and **more**."""

    name = "tally"
    rate: float = agentlex.parameter(0.5, "A <b>noisy</b> step", low=0.001, high=1, log=True)
    is_noisy: bool = agentlex.parameter(True, "Whether to add noise")
    fault: Literal["none", "raise"] = agentlex.parameter("none", "What to do wrong")

    def start(self):
        self.counts = defaultdict(Counter)

    def observe(self, scene):
        if self.fault == "raise" and self.counts:
            raise ValueError("a <b>fault</b>")
        if os.path.exists(f"sleep-{os.getpid()}"):
            print("sleeping", flush=True)
            time.sleep(600)
        for word in scene.words:
            for feature in scene.features:
                self.counts[word][feature] += self.rate + self.is_noisy * self.rng.random()

    def meaning(self, word):
        return self.counts.get(word, {})


class Markup(agentlex.Environment):
    """Words that look like markup."""

    name = "markup"
    limit: int = agentlex.parameter(12, "Scenes", low=1)

    def input(self, learner, rng, measure_every):
        words = ["<img/src=x>", "{{7*6}}", "**b**", "$x$", "猫"]
        lexicon = {word: {word.upper() + "!": 1.0} for word in words}
        scenes = agentlex.Scenes.encode(
            agentlex.Scene(spoken, tuple(word.upper() + "!" for word in spoken))
            for spoken in (tuple(rng.choice(words, 2, False).tolist()) for _ in range(self.limit))
        )
        truth = agentlex.Truth(agentlex.GoldLexicon.encode(lexicon, scenes.vocabulary))
        starts = range(0, self.limit, 3)
        return agentlex.Input(
            agentlex.Lesson(scenes.between(start, min(start + 3, self.limit)), truth)
            for start in starts
        )
'''

SCENARIOS = {
    "plugin": """
        measures = ["average_precision", "cosine"]
        environment = { kind = "markup" }
        [[cohort]]
        name = "<u>{{7*6}}</u>"
        strategy = "tally"
        learners = 8
        [[cohort]]
        name = "drawn"
        strategy = "tally"
        learners = 2
        params.rate = { distribution = "uniform", low = 0.1, high = 0.2 }
    """,
    "episodes": """
        [[cohort]]
        name = "episodes"
        strategy = "intention-lattice"
        environment = { kind = "cave", games = 1, test_games = 1 }
    """,
    "experiment": """
        [[cohort]]
        name = "experiment"
        strategy = "tally"
        learners = 2
        environment.kind = "experiment"
        environment.designs = [{ words_per_trial = 2 }, { words_per_trial = 3 }]
    """,
    "population": """
        [[cohort]]
        name = "population"
        strategy = "naming-game"
        learners = 12
        replicates = 2
        measures = ["agreement"]
        environment = { kind = "population", limit = 40, network = { generator = "cycle_graph" } }
        group = [
            { name = "few", share = 0.25, word = "A", committed = true },
            { name = "many", share = 0.75 },
        ]
    """,
    "chain": """
        [[cohort]]
        name = "chain"
        strategy = "tally"
        replicates = 2
        measures = ["survival"]
        environment.kind = "chain"
        environment.source = { kind = "naming", objects = 3 }
        environment.generations = 3
        environment.limit = 8
    """,
}


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    """It has plugins/, a scenario of each kind, and kinds.toml with all that are not `plugin`."""
    directory = tmp_path_factory.mktemp("live")
    (directory / "plugins").mkdir()
    (directory / "plugins" / "live_plugin.py").write_text(PLUGIN, "utf-8")
    for name, text in SCENARIOS.items():
        (directory / f"{name}.toml").write_text(text, "utf-8")
    (directory / "kinds.toml").write_text("".join(list(SCENARIOS.values())[1:]), "utf-8")
    return directory
