"""A plugin's overrides run, and its faults fail loudly."""

import functools
import itertools
import math
import random
import sys

import numpy as np
import pandas as pd
import pytest

import agentlex
from agentlex_associative import BayesianDecay, CoOccurrence
from agentlex_cross_situational import CrossSituational
from tests.counting import Counting

SPEECH = {"kind": "speech", "limit": 60, "distractors": 1}
DESIGN = {"words": 6, "words_per_trial": 2, "frequency": 5}
EXPERIMENT = {
    "kind": "experiment",
    "designs": [DESIGN, {**DESIGN, "words_per_trial": 3}],
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def build_scenario(strategy, environment=SPEECH, learners=2, **keys):
    cohort = {"name": "only", "strategy": strategy, "learners": learners}
    return {"measure_every": 20, "environment": environment, "cohort": [cohort], **keys}


def run_curves(strategy, environment=SPEECH, **keys):
    results = agentlex.run(build_scenario(strategy, environment, **keys), jobs=1)
    return results.table("curves")["value"].tolist()


def predict_with_two_rules(strategy):
    environments = (EXPERIMENT | {"choice": rule} for rule in ("proportional", "strongest"))
    tables = (agentlex.predict(build_scenario(strategy, each)) for each in environments)
    return [accuracy for table in tables for accuracy in table["predicted"]]


class FirstFeature:
    def observe(self, scene):
        super().observe(agentlex.Scene(scene.words, scene.features[:1]))


class Squared:
    def meaning(self, word):
        return {f: weight**2 for f, weight in super().meaning(word).items() if weight > 1}


class SkipsAlternatePairs:
    def observe_block(self, block):
        for index in range(len(block)):
            self.pair_count = getattr(self, "pair_count", 0) + 1
            if self.pair_count % 2:
                super().observe_block(block.between(index, index + 1))


OVERRIDES = [
    (FirstFeature,),
    (Squared,),
    (SkipsAlternatePairs,),
    (FirstFeature, Squared),
]


@pytest.mark.parametrize(
    "mixins", OVERRIDES, ids=lambda mixins: "+".join(m.__name__ for m in mixins)
)
def test_an_override_of_a_compiled_strategy_acts_as_on_a_plain_one(mixins):
    plain, compiled = (
        type("Derived", (*mixins, base), {"name": "derived"}) for base in (Counting, CoOccurrence)
    )
    measures = ["average_precision", "first_exposure", "f_score"]
    expected = run_curves(plain, measures=measures)
    assert run_curves(compiled, measures=measures) == pytest.approx(expected, abs=1e-12)
    assert expected != run_curves(Counting, measures=measures)
    predictions = [predict_with_two_rules(each) for each in (plain, compiled, Counting)]
    assert predictions[1] == pytest.approx(predictions[0], abs=1e-12)
    assert predictions[0] != predictions[2]


def test_overrides_at_several_levels_each_run_once():
    class Doubling(CoOccurrence):
        def observe(self, scene):
            self.observe_block(agentlex.Scenes.encode([scene, scene], self.vocabulary))

    class Tripling(Doubling):
        def observe(self, scene):
            for _ in range(3):
                super().observe(scene)

    scenes = agentlex.Scenes.encode([agentlex.Scene(("ball",), ("toy",))])
    learner = Tripling(scenes.vocabulary)
    learner.observe_block(scenes)
    assert learner.meaning("ball") == {"toy": 6}


def test_meaning_can_be_overridden_where_the_parent_overrides_meanings():
    class Sparse(Squared, BayesianDecay):
        name = "sparse"

    assert set(run_curves(Sparse, measures=["average_precision"])) == {0}


def test_an_override_does_not_inherit_the_claim_that_unheard_words_are_constant():
    class Overriding(FirstFeature, CrossSituational):
        pass

    class Renamed(CrossSituational):
        name = "renamed"

    assert Overriding.changes_unheard_words
    assert not Renamed.changes_unheard_words


def test_tests_are_answered_by_an_overridden_choose_referent():
    class Contrary(CoOccurrence):
        name = "contrary"

        def choose_referent(self, word, options):
            return min(options, key=lambda option: self.meaning(word).get(option, 0))

    class Sampling(CoOccurrence):
        name = "sampling"

        def choose_referent(self, word, options):
            return super().choose_referent(word, options)

    assert run_curves(Contrary, EXPERIMENT) == [0, 0]
    sampled, expected = (
        agentlex.predict(build_scenario(each, EXPERIMENT, 100))["predicted"]
        for each in (Sampling, CoOccurrence)
    )
    assert 0 < abs(sampled - expected).mean() < 0.1


def test_an_override_that_would_be_bypassed_is_refused():
    both = {"observe": FirstFeature.observe, "observe_block": SkipsAlternatePairs.observe_block}
    with pytest.raises(TypeError, match="both observe and observe_block"):
        type("Both", (CoOccurrence,), both)
    patched = type("Patched", (CoOccurrence,), {})
    patched.observe = FirstFeature.observe
    with pytest.raises(agentlex.InputError, match="replaced after"):
        patched()


def test_each_learner_gets_its_own_copy_of_a_mutable_default():
    class SecondHearing(Counting):
        name = "second-hearing"
        known_words: list[str] = agentlex.parameter([], "Words heard")

        def observe(self, scene):
            known = tuple(word for word in scene.words if word in self.known_words)
            self.known_words.extend(scene.words)
            super().observe(agentlex.Scene(known, scene.features))

    class Explicit(SecondHearing):
        name = "explicit"

        def start(self):
            super().start()
            self.known_words = []

    assert run_curves(SecondHearing) == run_curves(Explicit)


SHARED = {}


class ClassAttribute(Counting):
    name = "class-attribute"
    counts = {}  # noqa: RUF012

    def start(self):
        pass


class DefaultArgument(Counting):
    name = "default-argument"

    def start(self, counts={}):  # noqa: B006
        self.counts = counts


def get_shared_counts():
    return SHARED


class GlobalVariable(Counting):
    name = "global-variable"

    def start(self):
        self.counts = get_shared_counts()


class ClassCounter(Counting):
    name = "class-counter"
    time = 0

    def observe(self, scene):
        ClassCounter.time += 1
        if ClassCounter.time < 10:
            super().observe(scene)


@functools.cache
def load_counts():
    return {}


class CachedFactory(Counting):
    name = "cached-factory"

    def start(self):
        self.counts = load_counts()


class Clock(Counting):
    name = "clock"
    clock = itertools.count()

    def observe(self, scene):
        super().observe(agentlex.Scene(scene.words, scene.features[: 1 + next(self.clock) % 11]))


class FirstGuess(Counting):
    name = "first-guess"
    guesses = {}  # noqa: RUF012

    def observe(self, scene):
        for word in scene.words:
            self.counts[word] = self.guesses.setdefault(word, {self.rng.choice(scene.features): 1})


@pytest.mark.parametrize(
    ("strategy", "label"),
    [
        (ClassAttribute, "ClassAttribute.counts"),
        (DefaultArgument, "default argument of DefaultArgument.start"),
        (GlobalVariable, "global variable SHARED"),
        (ClassCounter, "ClassCounter.time"),
        (CachedFactory, "CachedFactory"),
        (Clock, "Clock"),
        (FirstGuess, "FirstGuess.guesses"),
    ],
)
def test_shared_state_is_refused_by_name(strategy, label, tmp_path):
    with pytest.raises(agentlex.InputError, match=label):
        run_curves(strategy)
    assert not list(tmp_path.rglob("*.parquet"))
    with pytest.raises(agentlex.InputError, match=label):
        agentlex.predict(build_scenario(strategy, EXPERIMENT))


def test_a_learner_that_draws_from_a_global_generator_is_marked_random():
    class Unseeded(Counting):
        name = "unseeded"

        log = []  # noqa: RUF012

        def observe(self, scene):
            self.log.append(scene)
            if random.random() + np.random.default_rng().random() < 1:
                super().observe(scene)

    for strategy in (Unseeded, Counting):
        learners = agentlex.run(build_scenario(strategy, learners=1), jobs=1).learners
        assert learners["random"].tolist() == [strategy is Unseeded]


def test_a_log_or_cache_that_changes_no_result_is_allowed():
    log = []

    class Logging(Counting):
        name = "logging"

        def observe(self, scene):
            log.append(scene)
            super().observe(scene)

    assert run_curves(Logging) == run_curves(Counting)
    assert len(log) == 2 * SPEECH["limit"]


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("measure", ["acquisition", "f_score", "first_exposure"])
def test_a_non_finite_weight_fails_the_learner(value, measure):
    class Plain(Counting):
        name = "plain"

        def meaning(self, word):
            return dict.fromkeys(super().meaning(word), value)

    class Compiled(CoOccurrence):
        name = "compiled"

        def observe_block(self, block):
            super().observe_block(block)
            self.table.evidence[self.table.starts[block.words.values]] = value

    for strategy in (Plain, Compiled):
        with pytest.raises(agentlex.AgentlexError, match=rf"{strategy.name}.*'.+'.* {value}\."):
            run_curves(strategy, measures=[measure])
        with pytest.raises(agentlex.AgentlexError, match=strategy.name):
            agentlex.predict(build_scenario(strategy, EXPERIMENT))


def test_a_non_finite_measure_fails_the_learner():
    class Undefined(agentlex.Measure):
        name = "undefined"

        def value(self, learner):
            return np.nan

    with pytest.raises(agentlex.AgentlexError, match="the measure undefined is nan at time 20"):
        run_curves(Counting, measures=[Undefined])


@pytest.mark.parametrize("method", ["start", "observe", "meaning"])
def test_sys_exit_fails_the_learner(method):
    exiting = type("Exiting", (Counting,), {"name": "exiting", method: lambda *_: sys.exit(0)})
    with pytest.raises(agentlex.AgentlexError, match=r"(?s)2 of 2 .*exiting.*sys.exit\(0\)"):
        run_curves(exiting)
    with pytest.raises(agentlex.AgentlexError, match=r"exiting.*sys.exit\(0\)"):
        agentlex.predict(build_scenario(exiting, EXPERIMENT))


READER = """
from pathlib import Path
import agentlex

def read_step():
    return float(Path(__file__).with_name("step.txt").read_text())

STEP = {at_import}

class Reader(agentlex.Strategy):
    name = "reader"
    def start(self):
        self.step = {at_start}
    def observe(self, scene):
        pass
    def meaning(self, word):
        return {{self.vocabulary.features[0]: self.step or read_step()}}
"""


@pytest.mark.parametrize(
    ("at_import", "at_start"), [("read_step()", "STEP"), (0, "read_step()"), (0, "0")]
)
def test_a_run_is_not_resumed_after_a_strategy_data_file_changes(tmp_path, at_import, at_start):
    (tmp_path / "reader.py").write_text(READER.format(at_import=at_import, at_start=at_start))
    (tmp_path / "step.txt").write_text("1")
    for learners in (1, 2):
        agentlex.run(build_scenario("reader", learners=learners), "out", plugins=".", jobs=1)
    (tmp_path / "step.txt").write_text("2")
    with pytest.raises(agentlex.InputError, match=r"step\.txt"):
        agentlex.run(build_scenario("reader", learners=3), "out", plugins=".", jobs=1)
    results = agentlex.run(build_scenario("reader"), "new", plugins=".", jobs=1)
    assert set(results.table("meanings")["weight"]) == {2}


def test_a_file_that_a_library_reads_in_native_code_is_checksummed(tmp_path):
    source = READER.format(at_import=0, at_start='pd.read_parquet("step.parquet").step[0]')
    (tmp_path / "reader.py").write_text(f"import pandas as pd\n{source}")
    pd.DataFrame({"step": [1.0]}).to_parquet("step.parquet")
    agentlex.run(build_scenario("reader"), "out", plugins=".", jobs=1)
    pd.DataFrame({"step": [2.0]}).to_parquet("step.parquet")
    with pytest.raises(agentlex.InputError, match=r"step\.parquet"):
        agentlex.run(build_scenario("reader", learners=3), "out", plugins=".", jobs=1)


def test_state_in_an_array_of_an_environment_is_refused():
    class Remembering(agentlex.InteractiveEnvironment):
        name = "remembering"

        def load(self, files):
            self.lexicon, self.counts = {"a": {"A": 1.0}, "b": {"B": 1.0}}, np.zeros(1)

        def interact(self, learner, rng):
            for _ in range(10):
                self.counts += 1
                yield agentlex.Scene(("a",), ("A",) if self.counts[0] > 5 else ("B",))

    with pytest.raises(agentlex.InputError, match="All learners share"):
        run_curves(Counting, {"kind": Remembering})


@pytest.mark.parametrize("module", [".strategy", "lazy_package.strategy"])
def test_a_class_that_a_package_imports_lazily_is_found(tmp_path, module, monkeypatch):
    package = tmp_path / "lazy_package"
    package.mkdir()
    (package / "__init__.py").write_text(f"lazy import absent\nlazy from {module} import Lazy\n")
    (package / "strategy.py").write_text(
        "lazy from agentlex import Strategy\nclass Lazy(Strategy):\n    name = 'lazy'\n"
    )
    assert "lazy" in agentlex.catalogue(tmp_path)["name"].tolist()
