"""What must never change a learner's results."""

import gc
import json
import weakref

import mesa
import numpy as np
import pytest

import agentlex
from agentlex import WordLearningModel, load_scenario


@pytest.mark.parametrize("block_size", [1, 7, 120])
def test_block_size_changes_nothing(scenario, assert_same_tables, block_size):
    expected = agentlex.run(scenario, "expected", jobs=1)
    other = agentlex.run(scenario, "other", overrides={"measure_every": block_size}, jobs=1)
    assert_same_tables(expected, other, ["learners", "words", "meanings"])
    assert expected.final_scores().equals(other.final_scores())


def test_another_cohort_and_more_learners_change_nothing(scenario):
    before = agentlex.run(scenario, "before", jobs=1)
    extra = '[[cohort]]\nstrategy = "pursuit"\nlearners = 2\n\n[[cohort]]'
    scenario.write_text(scenario.read_text().replace("[[cohort]]", extra, 1))
    after = agentlex.run(scenario, "after", overrides={"cohort.base.learners": 5}, jobs=1)
    for name in before.tables:
        rows = after.table(name).query("cohort != 'pursuit' and learner < 3")
        assert rows.reset_index(drop=True).equals(before.table(name))


def test_learners_with_one_number_share_their_input_and_no_others_do(scenario):
    inputs = agentlex.run(scenario, jobs=1).learners.groupby("input")["learner"].agg(list)
    assert sorted(inputs) == [[0, 0], [1, 1], [2, 2]]


def test_renaming_and_reordering_change_no_score(tmp_path):
    rng = np.random.default_rng(0)
    gold = [rng.choice(40, 4, replace=False) for _ in range(25)]
    utterances = [rng.choice(25, 3, replace=False) for _ in range(200)]

    def compute_scores(name, words, features):
        def build_scene(utterance):
            return sorted({f"f{features[f]}" for word in utterance for f in gold[word]})

        lines = (
            {
                "words": [f"w{words[word]}" for word in utterance],
                "categories": ["NV"[word % 2] for word in utterance],
                "scene": build_scene(utterance),
            }
            for utterance in utterances
        )
        rows = sorted(f"w{words[w]},f{features[f]}" for w in range(25) for f in gold[w])
        corpus, lexicon = tmp_path / f"{name}.jsonl", tmp_path / f"{name}.csv"
        corpus.write_text("\n".join(map(json.dumps, lines)))
        lexicon.write_text("\n".join(["word,feature", *rows]))
        scenario = {
            "environment": {"kind": "corpus", "path": corpus, "lexicon": lexicon, "distractors": 1},
            "measures": ["acquisition", "average_precision", "cosine", "vocabulary", "f_score"],
            "cohort": [{"strategy": "cross-situational"}, {"strategy": "category-augmented"}],
        }
        return agentlex.run(scenario, tmp_path / name, jobs=1).curves["value"]

    renamed = compute_scores("renamed", rng.permutation(25), rng.permutation(40))
    np.testing.assert_allclose(renamed, compute_scores("plain", range(25), range(40)), rtol=1e-12)


def test_a_stepped_mesa_model_gives_the_runs_curves(scenario):
    model = WordLearningModel(load_scenario(scenario))
    reporters = {
        "cohort": "cohort",
        "learner": "number",
        "value": lambda learner: learner.scores["acquisition"],
    }
    collector = mesa.DataCollector(agenttype_reporters={agentlex.LearnerAgent: reporters})
    while model.running:
        model.step()
        collector.collect(model)
    collected = collector.get_agenttype_vars_dataframe(agentlex.LearnerAgent)
    stored = agentlex.run(scenario, jobs=1).curves.query("measure == 'acquisition'")
    in_order = collected.sort_values(["cohort", "learner"], kind="stable")
    assert in_order["value"].tolist() == stored["value"].tolist()


def test_an_unreferenced_model_is_freed(scenario):
    model = WordLearningModel(scenario)
    model.run_model()
    mesa.Agent(model)
    assert [agent.unique_id for agent in model.agents] == list(range(1, len(model.learners) + 3))
    reference = weakref.ref(next(iter(model.learners)).strategy)
    del model
    gc.collect()
    assert reference() is None
