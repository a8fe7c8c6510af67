"""The plain Python strategy that tests derive from, and compare with `co-occurrence`."""

import agentlex


class Counting(agentlex.Strategy):
    """Counts co-occurrences."""

    name = "counting"

    def start(self):
        self.counts = {}

    def observe(self, scene):
        for word in scene.words:
            row = self.counts.setdefault(word, {})
            for feature in scene.features:
                row[feature] = row.get(feature, 0) + 1

    def meaning(self, word):
        return self.counts.get(word, {})
