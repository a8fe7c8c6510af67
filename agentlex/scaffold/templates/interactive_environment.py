"""The interactive environment my-name."""

from collections.abc import Iterator

import numpy as np

import agentlex


class MyName(agentlex.InteractiveEnvironment):
    """A simulated tutor that tests the learner on the objects in view, and names one it missed."""

    # A scenario's [environment] has this name as its kind, and the parameters as its other keys.
    # `limit`, the number of scenes, is inherited.
    name = "my-name"
    simulated = True

    objects: int = agentlex.parameter(50, "Objects in the world", low=4, high=10_000)
    responsive: bool = agentlex.parameter(True, "Let the learner's answers pick the topic")

    def load(self, files: agentlex.DataFiles) -> None:
        # Runs once, before any learner. Measures see the lexicon, and learners never do.
        self.object_of = {f"word{index}": f"object{index}" for index in range(self.objects)}
        self.lexicon = {word: {name: 1.0} for word, name in self.object_of.items()}

    def interact(
        self, learner: agentlex.LearnerProxy, rng: np.random.Generator
    ) -> Iterator[agentlex.Scene]:
        # Runs for each learner. Draw from rng alone, and store nothing on self.
        object_of = self.object_of
        while True:
            words = rng.choice(list(object_of), 4, replace=False).tolist()
            # Sorted, so that the order does not reveal the topic.
            in_view = sorted(object_of[word] for word in words)
            if self.responsive:
                # The other questions are learner.choose_word(object) and choose_focus(options).
                missed = [w for w in words if learner.choose_referent(w, in_view) != object_of[w]]
                words = missed or words
            # The learner has learned from this scene by the time that the loop resumes.
            yield agentlex.Scene((words[0],), tuple(in_view))
