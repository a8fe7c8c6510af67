"""Every command takes a learner through its input by one engine."""

import inspect
from dataclasses import replace

import mesa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentlex
from agentlex.environments.experiment import Experiment
from agentlex.fitting.means.participants import Participants
from agentlex.registry.discovery import Registry
from agentlex_associative import CoOccurrence
from agentlex_hypothesis_testing import Pursuit
from tests.counting import Counting

STRATEGIES = Registry().get_all("strategy")
SCENE_STRATEGIES = [cls for cls in STRATEGIES.values() if cls.observes is agentlex.Scenes]
DESIGNS = [
    {"label": "small", "words": 6, "words_per_trial": 2, "frequency": 3},
    {"label": "large", "words": 9, "words_per_trial": 3, "frequency": 3},
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Truncated(Experiment):
    """Odd learners see half of each condition's trials, then each trial again."""

    name = "truncated"

    def input(self, learner, rng, measure_every):
        lessons = super().input(learner, rng, measure_every).lessons
        if learner % 2 == 0:
            return agentlex.Input(lessons)
        return agentlex.Input([replace(each, block=repeat_half(each.block)) for each in lessons])


def repeat_half(block):
    scenes = list(block)
    return agentlex.Scenes.encode((scenes[: len(scenes) // 2] * 3)[: len(scenes)], block.vocabulary)


class TestedNaming(agentlex.SceneEnvironment):
    """A user's environment with tags, distractors, noise and tests."""

    __test__ = False
    name = "tested-naming"

    def load(self, files):
        self.vocabulary = agentlex.Vocabulary([*"abcdef"], [*"FBDCAE"], [*"NNNVVV"])
        gold = {word: {word[0].upper(): 1.0} for word in self.vocabulary.words}
        self.lexicon = agentlex.GoldLexicon.encode(gold, self.vocabulary)
        trials = [agentlex.ChoiceTrial(word, word[0].upper()) for word in gold]
        self.tests = agentlex.ChoiceTests.encode(trials, self.vocabulary)

    def input(self, learner, rng, measure_every):
        words = rng.choice(self.vocabulary.words, 40)
        scenes = [agentlex.Scene((word,), (word[0].upper(),)) for word in words]
        encoded = agentlex.Scenes.encode(scenes, self.vocabulary)
        lessons = self.build_lessons(
            agentlex.Utterances.from_scenes(encoded, self.lexicon), rng, 10
        )
        return agentlex.Input(agentlex.add_tests(lessons, self.tests))

    def default_measures(self):
        return ["accuracy"]


class SeededStart(CoOccurrence):
    name = "seeded-start"

    def start(self):
        self.decay = 0.5 + self.seed % 100 / 200
        super().start()


class StatefulPrepare(Pursuit):
    name = "stateful-prepare"

    def prepare(self, scenes):
        self.is_used, was_used = True, hasattr(self, "is_used")
        return agentlex.add_noise(scenes, float(was_used), np.random.default_rng(0))


TESTED_ENVIRONMENTS = {
    "experiment": {"kind": "experiment", "designs": DESIGNS},
    "shuffled": {
        "kind": "experiment",
        "designs": DESIGNS,
        "order": "shuffled",
        "choice": "strongest",
    },
    "subclass": {"kind": Truncated, "designs": DESIGNS},
    "own": {"kind": TestedNaming, "distractors": 1, "noise": 0.2},
    "hidden-tags": {"kind": TestedNaming, "distractors": 1, "tags": "hidden"},
}


@pytest.mark.parametrize("name", TESTED_ENVIRONMENTS)
def test_run_predict_fit_and_replay_agree(name):
    strategies = [*SCENE_STRATEGIES, SeededStart, StatefulPrepare]
    cohorts = [
        {"strategy": cls, "learners": 2}
        for cls in strategies
        if name == "own" or not cls.needs_categories
    ]
    scenario = agentlex.load_scenario({"environment": TESTED_ENVIRONMENTS[name], "cohort": cohorts})
    results, predicted = agentlex.run(scenario, jobs=1), agentlex.predict(scenario)
    items = results.table("items")
    # The mean of two learners is exact in floating point, so no tolerance is needed.
    assert predicted["predicted"].tolist() == items["predicted"].tolist()
    for cohort in scenario.cohorts:
        stored = results.table("items", cohort=cohort.name, learner=1)["predicted"].tolist()
        assert Participants(scenario, cohort, range(1, 2)).predict().tolist() == stored
        (accuracy,) = results.replay(cohort.name, 1).measures
        assert np.concatenate(accuracy.answers).tolist() == stored


def write_corpus(path):
    path.write_text(
        "utterance,categories,scene\n" + "a b,N V,A B\nb c,V N,B C D\na c,N N,C A\n" * 4
    )
    path.with_name("lexicon.csv").write_text("word,category,feature\na,N,A\nb,V,B\nc,N,C\n")
    return {"kind": "corpus", "path": path.name, "lexicon": "lexicon.csv"}


@pytest.mark.parametrize("kind", ["speech", "corpus", "cave", "alfred"])
def test_run_replay_and_the_model_agree_without_tests(kind, tmp_path, request):
    environment = {"kind": kind, "limit": 4 if kind in ("cave", "alfred") else 40}
    if kind == "corpus":
        environment = write_corpus(tmp_path / "corpus.csv")
    elif kind == "cave":
        del environment["limit"]
    elif kind == "alfred":
        request.getfixturevalue("real_data")
    has_episodes = kind in ("cave", "alfred")
    cohorts = [
        {"strategy": name}
        for name, cls in STRATEGIES.items()
        if (not cls.needs_categories if has_episodes else cls in SCENE_STRATEGIES)
    ]
    document = {"measure_every": 10, "measures": ["first_choice"], "environment": environment}
    scenario = agentlex.load_scenario(document | {"cohort": cohorts})
    results, model = agentlex.run(scenario, jobs=1), agentlex.WordLearningModel(scenario)
    model.run_model()
    for agent in model.learners:
        stored = results.table("curves", cohort=agent.cohort)["value"].tolist()
        assert [point["value"] for point in agent.curve] == stored
        if kind != "alfred" or STRATEGIES[agent.cohort] not in SCENE_STRATEGIES:
            assert results.replay(agent.cohort, 0).curve == agent.curve


SMALL = {
    "measure_every": 20,
    "environment": {"kind": "speech", "limit": 40},
    "cohort": [{"strategy": "cross-situational", "learners": 2}],
}


def test_batch_run_gives_each_seed_the_scores_of_a_run():
    rows = mesa.batch_run(agentlex.WordLearningModel, {"scenario": [SMALL]}, rng=[1, 2])
    for seed in (1, 2):
        scores = agentlex.run(SMALL | {"seed": seed}, jobs=1).table("curves")
        scores = scores.query("time == 40 and measure == 'acquisition'")["value"]
        assert [row["acquisition"] for row in rows if row["rng"] == seed] == scores.tolist()


def test_agent_reporters_read_every_agent():
    model = agentlex.WordLearningModel(SMALL)
    assert all(agent.strategy.meaning("you") == {} for agent in model.learners)
    reporters = {"cohort": "cohort", "score": lambda agent: agent.scores["acquisition"]}
    collector = mesa.DataCollector(agent_reporters=reporters)
    model.step()
    collector.collect(model)
    scores = collector.get_agent_vars_dataframe().dropna()["score"]
    assert scores.tolist() == [agent.scores["acquisition"] for agent in model.learners]


def test_a_model_is_reset_from_the_defaults_of_its_mesa_scenario():
    # SolaraViz's reset calls the scenario's class with no argument, and passes it by this name.
    assert "scenario" in inspect.signature(agentlex.WordLearningModel).parameters
    model = agentlex.WordLearningModel(SMALL, rng=5)
    reset = type(model)(scenario=type(model.scenario)())
    for each in (model, reset):
        each.run_model()
    assert [a.curve for a in reset.learners] == [a.curve for a in model.learners]


class Echo(agentlex.InteractiveEnvironment):
    """Each scene records the learner's answers, and names a new word and feature."""

    name = "echo"
    limit = 12

    def load(self, files):
        self.lexicon = {word: {word.upper(): 1.0} for word in "abc"}

    def interact(self, learner, rng):
        for time in range(self.limit):
            word = rng.choice([*"abc"])
            answer = learner.choose_referent(word, [*"ABC"])
            focus = learner.choose_focus([*"ABC"])
            yield agentlex.Scene((word, f"new{time}"), (word.upper(), answer, focus, f"NEW{time}"))
            assert learner.choose_word(f"NEW{time}") in (word, f"new{time}")


def test_a_closed_loop_is_independent_of_checkpoints_and_compilation():

    tables = []
    for strategy, every in ((Counting, 1), (CoOccurrence, 5), (CoOccurrence, 100)):
        measures = ["acquisition", "first_exposure", "vocabulary", "f_score", "cosine"]
        cohort = {"name": "only", "strategy": strategy, "learners": 3}
        document = {"measure_every": every, "measures": measures, "environment": {"kind": Echo}}
        results = agentlex.run(document | {"cohort": [cohort]}, jobs=1)
        assert results.replay("only", 2).meaning("new11")["NEW11"] == 1
        assert results.learners["input"].nunique() == 3
        tables.append(results.words)
    for table in tables[1:]:
        assert table["word"].tolist() == tables[0]["word"].tolist()
        np.testing.assert_allclose(table.iloc[:, 4:], tables[0].iloc[:, 4:], atol=1e-12)


def test_the_default_choices_follow_the_weights():
    learner = CoOccurrence()
    for words, features in [("a", "XY"), ("a", "X"), ("a", "X"), ("b", "Y"), ("b", "Y")]:
        learner.observe(agentlex.Scene(tuple(words), tuple(features)))
    assert [learner.choose_word(each, ["a", "b"]) for each in "XYZ"] == ["a", "b", None]
    choices = [learner.choose_referent("a", ["X", "Y"]) for _ in range(1000)]
    assert choices.count("X") == pytest.approx(750, abs=50)
    assert {learner.choose_referent("unknown", ["X", "Y"]) for _ in range(50)} == {"X", "Y"}


SCENES = st.lists(
    st.builds(
        agentlex.Scene,
        st.lists(st.sampled_from(["a:N", "b:N", "c:N", "d:V", "e:V"]), unique=True).map(tuple),
        st.lists(st.sampled_from("ABCDEF"), unique=True).map(tuple),
        st.just(()),
    ),
    max_size=8,
)


@pytest.mark.parametrize(
    ("cls", "params"),
    [(cls, {}) for cls in SCENE_STRATEGIES]
    + [(STRATEGIES["cross-situational"], {"dummy_word": True})],
)
@given(scenes=SCENES)
def test_a_growing_vocabulary_gives_the_meanings_of_a_complete_one(cls, params, scenes):
    first = agentlex.Scene(("a", "d"), ("A",), ("N", "V"))
    growing = cls(None, 7, **params)
    for scene in (first, *scenes):
        growing.observe(scene)
    complete = cls(growing.vocabulary, 7, **params)
    complete.observe_block(agentlex.Scenes.encode([first, *scenes], growing.vocabulary))
    for word in growing.vocabulary.words:
        assert growing.meaning(word) == pytest.approx(complete.meaning(word), rel=1e-6)


def test_a_lesson_that_changes_codes_is_refused():
    class Recoding(agentlex.Environment):
        name = "recoding"

        def input(self, learner, rng, measure_every):
            blocks = (agentlex.Scenes.encode([agentlex.Scene((w,), (w,))]) for w in "ab")
            return agentlex.Input(map(agentlex.Lesson, blocks))

    with pytest.raises(agentlex.InputError, match="changes the codes"):
        agentlex.run({"environment": {"kind": Recoding}, "cohort": [{"strategy": "pursuit"}]})


def test_distractors_and_noise_compose():
    scenes = agentlex.Scenes.encode(agentlex.Scene((w,), (w.upper(), "X")) for w in "abcde")
    mixed = agentlex.add_distractors(scenes, 1)
    assert [(s.words, set(s.features)) for s in mixed] == [(("a",), {*"ABX"}), (("c",), {*"CDX"})]
    noisy = agentlex.add_noise(mixed, 0.5, np.random.default_rng(0))
    kept_count = (np.random.default_rng(0).random(6) >= 0.5).sum()
    assert sum(len(scene.features) for scene in noisy) == kept_count
