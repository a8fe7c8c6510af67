"""The word-learning strategy my-name."""

from collections import defaultdict

import agentlex


class MyName(agentlex.Strategy):
    """Moves each word's weights towards the features in view when it is heard."""

    # Scenarios use this name, and `agentlex list` shows the docstring above.
    name = "my-name"

    # Declared once. It is then self.rate, and scenarios can set, sweep or fit it.
    rate: float = agentlex.parameter(0.1, "How far one scene moves a weight", low=0, high=1)

    # Scoring is faster if a meaning changes only when its word is heard. If so, set this to False.
    changes_unheard_words = True

    def start(self) -> None:
        # Each learner's own memory. For random numbers, use self.rng, a NumPy generator.
        self.weights: dict[str, dict[str, float]] = defaultdict(dict)

    def observe(self, scene: agentlex.Scene) -> None:
        # scene.words and scene.features are tuples of distinct strings. Either may be empty.
        for word in scene.words:
            weights = self.weights[word]
            for feature in weights:
                weights[feature] *= 1 - self.rate
            for feature in scene.features:
                weights[feature] = weights.get(feature, 0.0) + self.rate

    def meaning(self, word: str) -> dict[str, float]:
        # A weight for each feature that there is evidence for. Asking must change nothing.
        return self.weights.get(word, {})
