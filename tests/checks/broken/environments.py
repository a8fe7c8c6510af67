"""Environments with one defect each. `breaks` names the check that must detect it."""

import random
import time

import agentlex


class Valid(agentlex.Environment):
    def load(self, files):
        self.vocabulary = agentlex.Vocabulary(list("abcdefgh"), list("ABCDEFGH"))

    def draw_index(self, rng):
        return rng.integers(8)

    def build_block(self, size, rng):
        names, indices = self.vocabulary, [self.draw_index(rng) for _ in range(size)]
        scenes = [agentlex.Scene((names.words[n],), (names.features[n],)) for n in indices]
        return agentlex.Scenes.encode(scenes, names)

    def input(self, learner, rng, measure_every):
        spans = agentlex.checkpoints(60, measure_every)
        return agentlex.Input(agentlex.Lesson(self.build_block(b - a, rng)) for a, b in spans)


class DuplicateName(Valid):
    name, breaks = "speech", "its name is free"


class YieldsBlocks(Valid):
    name, breaks = "yields-blocks", "it runs"

    def input(self, learner, rng, measure_every):
        return agentlex.Input([self.build_block(5, rng)])


class GlobalRandom(Valid):
    name, breaks = "global-random", "no global random state"

    def draw_index(self, rng):
        return random.randrange(8)


class KeepsTheGenerator(Valid):
    name, breaks = "keeps-the-generator", "no state shared between learners"

    def input(self, learner, rng, measure_every):
        self.rng = rng
        return super().input(learner, rng, measure_every)

    def draw_index(self, rng):
        return self.rng.integers(8)


class ReadsClock(Valid):
    name, breaks = "reads-clock", "same seed, same result"

    def draw_index(self, rng):
        return hash(str(time.perf_counter())) % 8


class VocabularyEachLesson(Valid):
    name, breaks = "vocabulary-each-lesson", "lessons are well formed"

    def build_block(self, size, rng):
        return agentlex.Scenes.encode(super().build_block(size, rng))


class DrawsEachLesson(Valid):
    name, breaks = "draws-each-lesson", "measure_every does not change the input"

    def build_block(self, size, rng):
        return super().build_block(size, rng.spawn(1)[0])


class MisspeltMeasure(Valid):
    name, breaks = "misspelt-measure", "its default measures exist"

    def default_measures(self):
        return ["aquisition"]


class Hashed(Valid):
    name, breaks = "hashed", "it can be sent to a worker"

    def draw_index(self, rng):
        return hash(str(rng.random())) % 8
