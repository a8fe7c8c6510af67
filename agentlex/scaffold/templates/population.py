"""The strategy my-name, which speaks in a population."""

from collections import defaultdict
from collections.abc import Sequence

import agentlex


class MyName(agentlex.Strategy):
    """Strengthens the word just heard for an object, and weakens that object's other words."""

    # Scenarios use this name, and `agentlex list` shows the docstring above.
    name = "my-name"

    inhibition: float = agentlex.parameter(0.3, "What each rival word loses", low=0, high=1)

    # A speaker that is understood observes its own word. Set this to False if only hearers learn.
    learns_from_success = True

    def start(self) -> None:
        # Each agent's own memory, by name, since words are invented during the game.
        self.scores: dict[str, dict[str, float]] = defaultdict(dict)

    def observe(self, scene: agentlex.Scene) -> None:
        # In a naming game, a scene has one word and the object that the speaker pointed at.
        for feature in scene.features:
            scores = self.scores[feature]
            for word in list(scores):
                if word not in scene.words:
                    scores[word] -= self.inhibition
                    if scores[word] <= 0:
                        del scores[word]
            for word in scene.words:
                scores[word] = min(1.0, scores.get(word, 0.0) + 0.5)

    def meaning(self, word: str) -> dict[str, float]:
        # Measures take the words with the greatest weight on an object as the agent's names for it.
        return {feature: own[word] for feature, own in self.scores.items() if word in own}

    def choose_word(self, referent: str | tuple[str, ...], words: Sequence[str]) -> str | None:
        # The speaking rule: any word, in proportion to its score. Without this method, an agent
        # says the word with the greatest weight. In a chain, a referent may have several features.
        features = (referent,) if isinstance(referent, str) else referent
        weights = [sum(self.scores.get(f, {}).get(word, 0.0) for f in features) for word in words]
        if not any(weights):
            return None  # In a game, the agent then invents a word.
        total = sum(weights)
        return words[self.rng.choice(len(words), p=[weight / total for weight in weights])]
