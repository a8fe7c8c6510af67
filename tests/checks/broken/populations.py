"""Plugins for populations and the closed loop, with one mistake each, which `breaks` names."""

import math
import random
from collections import Counter, defaultdict

import numpy as np

import agentlex
from agentlex.kernels import InventoryStrategy, kernel


class CountAsSentinel(agentlex.Strategy):
    name, breaks = "count-as-sentinel", "the vocabulary can grow"

    def start(self):
        self.guesses = np.full(len(self.vocabulary.words), len(self.vocabulary.features))

    def observe(self, scene):
        for word in map(self.vocabulary.word_codes.get, scene.words):
            if scene.features and self.guesses[word] == len(self.vocabulary.features):
                self.guesses[word] = self.vocabulary.feature_codes[scene.features[0]]

    def meaning(self, word):
        if word not in self.vocabulary.word_codes:
            return {}
        guess = self.guesses[self.vocabulary.word_codes[word]]
        return dict.fromkeys(self.vocabulary.features[guess : guess + 1], 1.0)


class NeverSilent(agentlex.Strategy):
    name, breaks = "never-silent", "it can play in a population"

    def start(self):
        self.counts = defaultdict(Counter)

    def observe(self, scene):
        for word in scene.words:
            self.counts[word].update(scene.features)

    def meaning(self, word):
        return self.counts.get(word, {})

    def choose_word(self, referent, words):
        return max(words, key=lambda word: self.meaning(word).get(referent, 0))


@kernel
def append_word(words, length, word, params, rng):
    words[length] = word
    return length + 1


class RepeatsWords(InventoryStrategy):
    name, breaks = "repeats-words", "update keeps a valid inventory"
    update = append_word


class ExpectsSilence(agentlex.InteractiveEnvironment):
    name, breaks = "expects-silence", "every answer is handled"

    def load(self, files):
        self.lexicon = {"ball": {"BALL": 1.0}, "dog": {"DOG": 1.0}}

    def interact(self, learner, rng):
        while True:
            reply = {None: "ball", "ball": "dog"}[learner.choose_word("BALL")]
            yield agentlex.Scene((reply,), (reply.upper(),))


class Voters(agentlex.Population):
    objects = ("thing",)

    def __init__(self, size, seed):
        self.size = self.word_count = size
        self.words, self.group_indices = np.arange(size), np.zeros(size, int)
        self.rng = np.random.default_rng(seed)

    def advance(self, time):
        for _ in range(self.time, time):
            self.copy_word()
        self.time = time

    def copy_word(self):
        speaker, hearer = self.rng.integers(self.size, size=2)
        self.words[hearer] = self.words[speaker]

    @property
    def names(self):
        return agentlex.Rows.from_lists(self.words[:, None])

    def get_word(self, code):
        return f"word{code}"


class Voting(agentlex.PopulationEnvironment):
    population, duration = Voters, 100

    def create_population(self, groups, replicate, input_seed, seed):
        return self.population(groups[0].size, seed)

    def default_measures(self):
        return ["agreement"]


class NoWordCount(Voting):
    name, breaks = "no-word-count", "populations are well formed"

    def create_population(self, *arguments):
        population = super().create_population(*arguments)
        population.word_count = 0
        return population


class ShufflesEachCall(Voting):
    name, breaks = "shuffles-each-call", "measure_every does not change the population"

    class population(Voters):
        def advance(self, time):
            self.rng.shuffle(self.words)
            super().advance(time)


class GlobalVoters(Voting):
    name, breaks = "global-voters", "no global random state"

    class population(Voters):
        def copy_word(self):
            self.words[random.randrange(self.size)] = self.words[0]


class LearnerMeasures(Voting):
    name, breaks = "learner-measures", "its default measures exist"

    def default_measures(self):
        return ["acquisition"]


class LooksAhead(agentlex.PopulationMeasure):
    name, breaks = "looks-ahead", "the population is left as it was"

    def value(self, population):
        population.advance(population.time + 1)
        return 1.0


class CountAsShare(agentlex.PopulationMeasure):
    name, breaks = "count-as-share", "its declarations are truthful"
    value_range = (0, 1)

    def value(self, population):
        return len(population.names.values)


class InfiniteWithoutNames(agentlex.PopulationMeasure):
    name, breaks = "infinite-without-names", "values are finite"

    def value(self, population):
        return 1.0 if population.names.lengths.all() else math.inf
