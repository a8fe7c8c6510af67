"""Strategies with one defect each. `breaks` names the check that must detect it."""

import math
import random
import threading
import time
from collections import Counter, defaultdict
from typing import ClassVar

import numpy as np

import agentlex


class Valid(agentlex.Strategy):
    def start(self):
        self.counts = defaultdict(Counter)

    def observe(self, scene):
        for word in scene.words:
            for feature in scene.features:
                self.counts[word][feature] += self.compute_gain(scene)

    def compute_gain(self, scene):
        return 1.0

    def meaning(self, word):
        return self.counts.get(word, {})


class DuplicateName(Valid):
    name, breaks = "pursuit", "its name is free"


class Misspelt(Valid):
    name, breaks = "misspelt", "it runs"

    def compute_gain(self, scene):
        return len(scene.objects)


class ListOfFeatures(Valid):
    name, breaks = "list-of-features", "it runs"

    def meaning(self, word):
        return list(super().meaning(word))


class PythonRandom(Valid):
    name, breaks = "python-random", "no global random state"

    def compute_gain(self, scene):
        return random.random()


class SeedsNumpy(Valid):
    name, breaks = "seeds-numpy", "no global random state"

    def start(self):
        super().start()
        np.random.seed(self.seed)  # noqa: NPY002


class ClassMemory(Valid):
    name, breaks = "class-memory", "no state shared between learners"
    counts: ClassVar = defaultdict(Counter)

    def start(self):
        pass


class ClearedClassMemory(ClassMemory):
    name, breaks = "cleared-class-memory", "no state shared between learners"
    counts: ClassVar = defaultdict(Counter)

    def start(self):
        self.counts.clear()


class ReadsClock(Valid):
    name, breaks = "reads-clock", "same seed, same result"

    def compute_gain(self, scene):
        return time.perf_counter()


class Unseeded(Valid):
    name, breaks = "unseeded", "same seed, same result"

    def compute_gain(self, scene):
        return np.random.default_rng().random()


class NormalisesInPlace(Valid):
    name, breaks = "normalises-in-place", "asking for a meaning changes nothing"

    def meaning(self, word):
        row = super().meaning(word)
        total = sum(row.values())
        for feature in row:
            row[feature] /= total
        return row


class SortsTheScene(Valid):
    name, breaks = "sorts-the-scene", "input is not modified"

    def observe(self, scene):
        scene.features.sort()


class AddsAWord(Valid):
    name, breaks = "adds-a-word", "input is not modified"

    def start(self):
        super().start()
        self.vocabulary.word_codes["NULL"] = -1


class DecaysEachBlock(Valid):
    name, breaks = "decays-each-block", "block size does not matter"

    def observe_block(self, block):
        for row in self.counts.values():
            for feature in row:
                row[feature] *= 0.9
        super().observe_block(block)


class TracesTheEnd(Valid):
    name, breaks = "traces-the-end", "meanings can be traced"

    def trace(self, block, watched):
        indices, meanings = super().trace(block, watched)
        return indices, self.meanings(meanings.words)


class UndeclaredDecay(Valid):
    name, breaks = "undeclared-decay", "changes_unheard_words is truthful"
    changes_unheard_words = False

    def observe(self, scene):
        for row in self.counts.values():
            for feature in row:
                row[feature] *= 0.9
        super().observe(scene)


class Infinite(Valid):
    name, breaks = "infinite", "weights are finite"

    def compute_gain(self, scene):
        return math.inf


class NotANumber(Valid):
    name, breaks = "not-a-number", "weights are finite"

    def compute_gain(self, scene):
        return np.float64(0) / 0 if len(scene.words) == 1 else 1.0


class KnownWordsOnly(Valid):
    name, breaks = "known-words-only", "unknown words are handled"

    def meaning(self, word):
        return dict(self.counts)[word]


class DividesBySize(Valid):
    name, breaks = "divides-by-size", "empty scenes are handled"

    def observe(self, scene):
        self.share = 1 / len(scene.features)
        super().observe(scene)


class FirstOfASet(Valid):
    name, breaks = "first-of-a-set", "it can be sent to a worker"

    def observe(self, scene):
        super().observe(scene._replace(features=tuple(set(scene.features))[:1]))


def create_local_class():
    # A worker cannot import it, so the class itself has to be pickled.
    class Locked(Valid):
        name, breaks = "locked", "it can be sent to a worker"
        lock = threading.Lock()

    return Locked


Locked = create_local_class()


class TwoRules(agentlex.BlockStrategy):
    name, breaks = "two-rules", "observe agrees with observe_block"

    def start(self):
        self.counts = np.zeros((len(self.vocabulary.words), len(self.vocabulary.features)))

    def observe(self, scene):
        pass

    def observe_block(self, block):
        for pair in range(len(block)):
            self.counts[np.ix_(block.words.row(pair), block.features.row(pair))] += 1

    def meanings(self, words):
        return agentlex.Meanings.from_matrix(words, self.counts[words])
