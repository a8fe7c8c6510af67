"""Measures with one defect each. `breaks` names the check that must detect it."""

import math
import random
import time

import agentlex

calls = []


def list_meanings(learner):
    return [learner.strategy.meaning(word) for word in learner.vocabulary.words[learner.heard]]


class DuplicateName(agentlex.Measure):
    name, breaks = "cosine", "its name is free"

    def value(self, learner):
        return 1.0


class NoValue(agentlex.Measure):
    name, breaks = "no-value", "it runs"


class Sampled(agentlex.Measure):
    name, breaks = "sampled", "no global random state"

    def value(self, learner):
        return random.random()


class CountsCalls(agentlex.Measure):
    name, breaks = "counts-calls", "no state shared between learners"

    def value(self, learner):
        calls.append(learner.time)
        return len(calls)


class ReadsClock(agentlex.Measure):
    name, breaks = "reads-clock", "same seed, same result"

    def value(self, learner):
        return time.perf_counter()


class NanAtFirst(agentlex.Measure):
    name, breaks = "nan-at-first", "values are finite"

    def value(self, learner):
        return math.nan if learner.time < 10 else 1.0


class MeanPeak(agentlex.Measure):
    name, breaks = "mean-peak", "empty meanings are handled"

    def value(self, learner):
        return sum(max(meaning.values()) for meaning in list_meanings(learner))


class UsesLearnerRng(agentlex.Measure):
    name, breaks = "uses-learner-rng", "the learner is left as it was"

    def value(self, learner):
        return learner.strategy.rng.random()


class ScalesTheGold(agentlex.Measure):
    name, breaks = "scales-the-gold", "the truth is not modified"

    def value(self, learner):
        learner.gold.weights[:] *= 2
        return 1.0


class FirstOfATie(agentlex.Measure):
    name, breaks = "first-of-a-tie", "the order of features does not matter"

    def value(self, learner):
        return sum(len(max(each, key=each.get, default="")) for each in list_meanings(learner))


class HashOfAWord(agentlex.Measure):
    name, breaks = "hash-of-a-word", "it can be sent to a worker"

    def value(self, learner):
        return hash("word") % 1_000_003
