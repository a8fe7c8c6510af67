import math
import random
from collections import Counter
from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentlex
from agentlex.core.particle_steps import resample_particles
from agentlex.environments.experiment import Condition, Item, Trial, write_conditions
from tests.counting import Counting

pytestmark = pytest.mark.filterwarnings("ignore::agentlex.errors.InputWarning")

MEASURES = [{"name": "log_loss", "particles": 30, "filters": 2, "simulations": 1}]
_numbers = count()


class FirstGuess(agentlex.Strategy):
    """Picks an object at a word's first hearing, with a generator of its own, and keeps it."""

    name = "first-guess"

    def start(self):
        self.guesses, self.generator = {}, random.Random(self.seed)

    def observe(self, scene):
        for word in scene.words:
            self.guesses.setdefault(word, self.generator.choice(scene.features))

    def meaning(self, word):
        return {self.guesses[word]: 1.0} if word in self.guesses else {}


def run_responses(scenario):
    return agentlex.run(scenario, f"out-{next(_numbers)}", jobs=1).table("responses")


def compute_choice(counts, cells, lapse, temperature, evidence):
    """The response model's formula, for options that are (word, object) cells."""
    totals = [sum(n for (_, name), n in counts.items() if name == own) for _, own in cells]
    weights = np.array([counts[cell] for cell in cells], float)
    if evidence == "word_given_object":
        weights /= np.maximum(totals, 1)
    powers = weights ** (1 / temperature) if weights.any() else np.ones(len(cells))
    return (1 - lapse) * powers / powers.sum() + lapse / len(cells)


RESPONSES = [
    {"lapse": 0.2, "temperature": 1.0, "evidence": "object_given_word"},
    {"lapse": 0.05, "temperature": 0.4, "evidence": "word_given_object"},
]


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("strategy", ["co-occurrence", Counting])
def test_probabilities_follow_the_formula(design, build_scenario, strategy, response):
    rows = pd.read_csv(design).query("participant < 'p2'").assign(words="", object="")
    reverse = {"trial": 30, "phase": "test", "words": "w0 w1 w2", "object": "o1", "response": "w2"}
    rows = pd.concat([rows, pd.DataFrame([{"participant": "p0", **reverse}])]).fillna("")
    rows.to_csv("people.csv", index=False)
    expected = []
    for _, own in rows.groupby("participant", sort=False):
        counts = Counter()
        for row in own.itertuples():
            options = (row.objects or row.words).split()
            cells = [(row.word, each) if row.word else (each, row.object) for each in options]
            expected.append(compute_choice(counts, cells, **response)[options.index(row.response)])
            counts.update(cells * (row.phase == "train"))
    scenario = build_scenario("people.csv", {"strategy": strategy, "response": response})
    responses = run_responses(scenario)
    assert responses["probability"].tolist() == pytest.approx(expected, abs=1e-12)
    assert not responses["probability_error"].any()


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("strategy", ["co-occurrence", Counting])
def test_a_test_may_have_several_right_answers_or_ask_for_a_word(strategy, response):
    trials = Trial(("a", "b"), ("x", "y")), Trial(("a",), ("x", "z")), Trial(("c", "a"), ("x",))
    items = Item("a", ("x", "z"), 3), Item(("a", "b"), "x", 3, asks_for_word=True)
    write_conditions([Condition("c", trials, items)], "study")
    counts = Counter(
        (word, name) for each in trials for word in each.words for name in each.objects
    )
    expected = [
        compute_choice(counts, [("a", name) for name in "xzy"], **response)[:2].sum(),
        compute_choice(counts, [(word, "x") for word in "abc"], **response)[:2].sum(),
    ]
    cohort = {"strategy": strategy, "response": response}
    scenario = {"environment": {"kind": "experiment", "path": "study"}, "cohort": [cohort]}
    assert agentlex.predict(scenario)["predicted"].tolist() == pytest.approx(expected)
    items = agentlex.run(scenario, "out", jobs=1).table("items")
    assert items["predicted"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("strategy", ["propose-but-verify", "competitive-retrieval", FirstGuess])
def test_no_probability_depends_on_a_target_or_on_this_or_a_later_response(
    design, build_scenario, strategy
):
    def predict(rows):
        rows.to_csv("people.csv", index=False)
        cohort = {"strategy": strategy, "response": {"lapse": 0.2}}
        return run_responses(build_scenario("people.csv", cohort, measures=MEASURES))

    rows = pd.read_csv(design)[:24]
    original, options = predict(rows)["probability"], rows["objects"].str.split()
    assert predict(rows.assign(target=options.str[0]))["probability"].equals(original)
    total = 0.0
    for index in range(3):
        changed = predict(
            rows.assign(response=rows["response"].where(rows.index < 9, options.str[index]))
        )
        assert changed["probability"][:9].equals(original[:9])
        total += changed["probability"][9]
    assert total == pytest.approx(1)


def test_a_python_strategys_filter_agrees_with_the_exact_likelihood(design, build_scenario):
    rows = pd.read_csv(design)[:48]
    rows.to_csv("people.csv", index=False)
    cohort, expected = {"strategy": FirstGuess, "response": {"lapse": 0.5}}, []
    for _, own in rows.groupby("participant"):
        total = 0.0
        for _, trials in own.groupby("word"):
            first, *later = (each.split() for each in trials["objects"])
            terms = [
                math.prod(
                    0.5 * (response == guess) + 0.5 / 3 if guess in shown else 1 / 3
                    for shown, response in zip(later, trials["response"][1:], strict=True)
                )
                for guess in first
            ]
            total += math.log(np.mean(terms) / 3)
        expected.append(total)
    results = agentlex.run(build_scenario("people.csv", cohort), "out", jobs=1)
    found = results.table("likelihoods")
    assert found["error"].between(0.01, 0.3).all()
    assert ((found["log_likelihood"] - expected).abs() < 3 * found["error"]).all()


@given(st.lists(st.floats(0, 1), min_size=3, max_size=30), st.floats(0, 1, exclude_max=True))
def test_resampling_gives_each_particle_its_share(values, uniform):
    original = np.array(values) ** 4 + 1e-12
    original /= original.sum()
    size, weights = len(original), original.copy()
    sources, targets = np.zeros((2, size), np.int64)
    copies = resample_particles(weights, uniform, sources, targets)
    ancestors = np.arange(size)
    ancestors[targets[:copies]] = sources[:copies]
    assert not set(sources[:copies]) & set(targets[:copies])
    assert np.abs(np.bincount(ancestors, weights, size) - original).max() <= 1 / size + 1e-9


def test_a_response_parameter_can_be_swept_and_drawn(design, build_scenario):
    lapse = {"distribution": "uniform", "low": 0.1, "high": 0.9}
    cohort = {"strategy": "co-occurrence", "response": {"lapse": lapse}}
    scenario = build_scenario(design, cohort, sweep={"response": {"temperature": [0.5, 2.0]}})
    results = agentlex.run(scenario, "out", jobs=1)
    assert results.learners["response.lapse"].nunique() == 24
    assert set(agentlex.compare(results)["unit"]) == {"participant"}
    assert results.replay(next(iter(results.cohorts)), 3).strategy.response_model.temperature == 0.5


def test_a_python_strategy_and_its_compiled_equivalent_have_one_fit(design, build_scenario):
    truth = {"strategy": "co-occurrence", "response": RESPONSES[1]}
    people = agentlex.simulate(build_scenario(design, truth), "people.csv")
    fit = ["response.lapse", "response.temperature", "response.evidence"]
    cohorts = ({"strategy": each, "fit": fit} for each in ("co-occurrence", Counting))
    results = agentlex.fit(build_scenario(people, *cohorts, measures=MEASURES), "out", jobs=1)
    compiled, plain = results.table("fits")[["log_loss", "held_out_log_loss"]].to_numpy()
    assert plain == pytest.approx(compiled, abs=1e-4)


class Spelling(Counting):
    """Reads the answer from the names: `w2` means `o2`."""

    name = "spelling"

    def meaning(self, word):
        return {name: 1.0 for name in super().meaning(word) if name[1:] == word[1:]}


@pytest.mark.parametrize("response", RESPONSES)
def test_disguised_names_change_only_a_strategy_that_reads_them(design, build_scenario, response):
    cohorts = [{"strategy": each, "response": response} for each in (Counting, Spelling)]
    real, disguised = (
        run_responses(build_scenario(design, *cohorts, names=names, measures=MEASURES))
        .groupby("cohort")["target_probability"]
        .mean()
        for names in ("real", "disguised")
    )
    assert disguised["counting"] == pytest.approx(real["counting"])
    assert real["spelling"] > 0.7 and disguised["spelling"] == pytest.approx(1 / 3)
