"""The measure my-name."""

import agentlex


class MyName(agentlex.Measure):
    """The share of words whose strongest feature is a gold one. Tied features share the credit."""

    # Scenarios list this name in `measures`, and `agentlex list` shows the docstring above.
    name = "my-name"
    higher_is_better = True

    # Set in a scenario as measures = [{ name = "my-name", hearings = 5 }].
    hearings: int = agentlex.parameter(1, "Count only words heard this often", low=1)

    def start(self, learner: agentlex.Checkpoint) -> None:
        # Runs for each learner. Asking for the gold lexicon here refuses input that has none.
        self.gold = learner.gold

    def value(self, learner: agentlex.Checkpoint) -> float | None:
        # One point of the curve, or None. Words and features are codes into learner.vocabulary.
        names, scores = learner.vocabulary, []
        for word in learner.scored[learner.frequency[learner.scored] >= self.hearings]:
            meaning = learner.strategy.meaning(names.words[word])
            best = max(meaning.values(), default=0)
            strongest = [names.feature_codes[f] for f, w in meaning.items() if w >= best > 0]
            right = set(strongest) & set(self.gold.features.row(word))
            scores.append(len(right) / len(strongest) if strongest else 0.0)
        return sum(scores) / len(scores) if scores else None
