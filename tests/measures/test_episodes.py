import pytest

import agentlex
from agentlex import InputError
from agentlex.episodes import EpisodeStrategy, Frame, Interpretation, recurrence
from tests.episodes.kitchen import kitchen_scenario  # noqa: F401


class AlwaysFetch(EpisodeStrategy):
    """Takes every sentence for fetch(tea), its first word for the action, its last for tea."""

    name = "always-fetch"

    def observe(self, episode):
        pass

    def meaning(self, word):
        return {}

    def interpret(self, questions):
        frame = Frame("fetch", ("tea",))
        return [
            Interpretation(frame, ("fetch", *[None] * (len(question.words) - 2), "tea"))
            for question in questions
        ]


def run_kitchen(kitchen, **overrides):
    overrides = {key.replace("__", "."): value for key, value in overrides.items()}
    out = kitchen.parent / "out"
    return agentlex.run(kitchen, out, overrides=overrides, plugins=[AlwaysFetch], jobs=1)


def get_final_scores(results):
    return results.curves.groupby("measure", observed=True)["value"].last().to_dict()


def test_scores_match_a_worked_example(kitchen):
    results = run_kitchen(kitchen, cohort__strategy="always-fetch")
    # The test episode's paths have 4, 4, 4, 4 and 3 frames; their objects are tea cup cup (twice),
    # tea tea drawer (twice), and tea tea.
    assert get_final_scores(results) == pytest.approx(
        {
            "frame_accuracy": 1 / 5,
            "noun_accuracy": 3 / 5,
            "verb_accuracy": 2 / 5,
            "action_recurrence": 1,
            "object_recurrence": 14 / 9,
        }
    )
    assert results.curves.query("measure == 'frame_accuracy'")["time"].tolist() == [1, 2, 3, 4]
    columns = ["train", "test", "correct", "accuracy"]
    verbs = results.table("verbs").set_index("word")[columns]
    assert verbs.loc["find"].tolist() == [8, 2, 2, 1]
    assert verbs.loc["brew"].tolist() == [4, 1, 0, 0]
    assert results.table("nouns").set_index("word").loc["tea", columns].tolist() == [6, 3, 3, 1]


def test_recurrence_counts_repeats_on_a_path():
    path = tuple(map(Frame.parse, ["get(axe)", "get(key)", "open(door)", "pull(door)"]))
    assert recurrence([path]) == pytest.approx((4 / 3, 4 / 3))
    assert recurrence([(Frame("wait"),)]) == (1, None)


def test_told_the_level_a_learner_gets_everything_right(kitchen):
    scores = get_final_scores(
        run_kitchen(kitchen, environment__reveal="levels", cohort__params__held_out=0)
    )
    assert scores["frame_accuracy"] == scores["noun_accuracy"] == 1


@pytest.mark.parametrize("strategy", ["cross-situational", "co-occurrence"])
def test_scene_strategies_learn_from_the_visible_actions(kitchen, strategy):
    measures = ["frame_accuracy", "noun_accuracy", "verb_accuracy", "average_precision"]
    results = run_kitchen(kitchen, cohort__strategy=strategy, measures=measures)
    assert set(results.meaning("a", "pour")) == {"pour", "tea", "cocoa"}
    assert set(results.meaning("a", "cup")) == {"take", "cup"}
    verbs = results.table("verbs").set_index("word")["accuracy"]
    assert verbs[["pour", "find", "brew"]].tolist() == [1, 0, 0]
    assert 0 < get_final_scores(results)["average_precision"] < 1


def test_what_cannot_run_is_refused_before_the_run(kitchen):
    with pytest.raises(InputError, match="categor"):
        run_kitchen(kitchen, cohort__strategy="category-augmented")
    with pytest.raises(InputError, match="episodes"):
        run_kitchen(kitchen, environment={"kind": "speech"})
    speech = {"environment": {"kind": "speech"}, "cohort__strategy": "cross-situational"}
    with pytest.raises(InputError, match="needs episodes"):
        run_kitchen(kitchen, measures=["verb_accuracy"], **speech)
