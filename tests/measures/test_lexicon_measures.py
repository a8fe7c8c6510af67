import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

import agentlex
from agentlex import GoldLexicon, Meanings, Vocabulary
from agentlex.measures.commitments import match_gold
from agentlex.measures.cosine import Cosine
from agentlex.measures.ranking import Acquisition, AveragePrecision

FEATURES = [f"f{n}" for n in range(90)]
NAMES = Vocabulary(["word"], FEATURES)
weights = st.dictionaries(st.sampled_from(FEATURES), st.integers(1, 5).map(float), max_size=90)
golds = st.sets(st.sampled_from(FEATURES), min_size=1, max_size=8).map(sorted)


def compute_score(measure, meaning, gold):
    meanings = Meanings.from_mappings(np.array([0]), [meaning], NAMES)
    lexicon = GoldLexicon.encode({"word": dict.fromkeys(gold, 1.0)}, NAMES)
    return measure().score(meanings, lexicon)[0]


@given(weights, golds)
def test_average_precision_is_scikit_learns(meaning, gold):
    hits = [feature in gold for feature in meaning]
    expected = average_precision_score(hits, list(meaning.values())) if any(hits) else 0
    assert compute_score(AveragePrecision, meaning, gold) == pytest.approx(
        expected * sum(hits) / len(gold)
    )


@given(weights, golds)
def test_acquisition_is_mean_precision_down_to_the_last_gold_feature(meaning, gold):
    hits = [f in gold for f in sorted(meaning, key=lambda f: (-meaning[f], f in gold))]
    while hits and not hits[-1]:
        hits.pop()
    precisions = [sum(hits[:cut]) / cut for cut in range(1, len(hits) + 1)]
    expected = np.mean(precisions or [0]) * sum(hits) / len(gold)
    assert compute_score(Acquisition, meaning, gold) == pytest.approx(expected)


@given(weights, golds)
def test_cosine_is_that_of_the_dense_vectors(meaning, gold):
    actual, truth = [meaning.get(f, 0) for f in FEATURES], [f in gold for f in FEATURES]
    norms = np.linalg.norm(actual) * np.linalg.norm(truth)
    assert compute_score(Cosine, meaning, gold) == pytest.approx(
        np.dot(actual, truth) / (norms or 1)
    )


@given(weights, golds, st.sampled_from([Acquisition, AveragePrecision, Cosine]))
def test_a_full_row_scores_like_a_sparse_one(meaning, gold, measure):
    full = {feature: meaning.get(feature, 0.0) for feature in FEATURES}
    assert compute_score(measure, full, gold) == pytest.approx(
        compute_score(measure, meaning, gold)
    )


def test_weights_within_rounding_are_tied():
    assert compute_score(AveragePrecision, {"f0": 1 + 1e-12, "f1": 1.0}, ["f0"]) == 0.5
    assert compute_score(AveragePrecision, {"f0": 1 + 1e-6, "f1": 1.0}, ["f0"]) == 1.0


def test_a_small_corpus_with_worked_values(tmp_path):
    utterances = ["the ball", "the dog", "ball", "red dog ball"]
    lines = [json.dumps({"words": u.split(), "scene": u.upper().split()}) for u in utterances]
    (tmp_path / "corpus.jsonl").write_text("\n".join(lines))
    (tmp_path / "gold.csv").write_text("word,feature\nthe,THE\nball,BALL\ndog,DOG\nred,RED\n")
    files = {"path": tmp_path / "corpus.jsonl", "lexicon": tmp_path / "gold.csv"}
    scenario = {
        "environment": {"kind": "corpus", **files},
        "measures": ["first_exposure", "vocabulary", "precision", "recall", "f_score"],
        "measure_every": 2,
        "cohort": [{"strategy": "co-occurrence"}],
    }
    results = agentlex.run(scenario, tmp_path / "out")
    words = results.words.set_index("word").loc[["the", "ball", "dog", "red"]]
    assert words["frequency"].tolist() == [2, 3, 2, 1]
    assert words["first_heard"].tolist() == [1, 1, 2, 4]
    assert words["context_familiarity"].tolist() == [0, 0, 1, 1.5]
    assert words["novel_neighbours"].tolist() == [1, 1, 0, 0]
    # Gold comes last in a tie: precisions 0 and 1/2 among two, and 0, 0 and 1/3 among three.
    assert words["first_exposure"].tolist() == pytest.approx([1 / 4, 1 / 4, 1 / 4, 1 / 9])
    assert words["age_of_acquisition"].fillna(-1).tolist() == [2, 3, 4, -1]
    # Half the best weight commits: three features for "the", one, four, and three for "red".
    final = results.final_scores().set_index("measure")["value"]
    assert final[["vocabulary", "precision", "recall", "f_score"]].tolist() == pytest.approx(
        [3, 4 / 11, 1, 8 / 15]
    )


@pytest.mark.parametrize("strategy", ["co-occurrence", "cross-situational"])
def test_vocabulary_counts_the_words_known_now_unless_count_is_ever(tmp_path, strategy):
    params = {"decay": 0.5} if strategy == "co-occurrence" else {}
    scenario = {
        "environment": {"kind": "speech", "words": 1000, "limit": 300, "noise": 0.3},
        "cohort": [
            {"name": name, "strategy": strategy, "params": params, "measures": ["acquisition", own]}
            for name, own in [
                ("now", "vocabulary"),
                ("ever", {"name": "vocabulary", "count": "ever"}),
            ]
        ],
    }
    results = agentlex.run(scenario, tmp_path, jobs=1)
    now, ever = (results.table("words", cohort=name) for name in ("now", "ever"))
    sizes = results.final_scores().query("measure == 'vocabulary'")["value"].tolist()
    assert now["vocabulary"].tolist() == (now["acquisition"] >= 0.7 - 1e-9).tolist()
    assert ever["vocabulary"].tolist() == ever["age_of_acquisition"].notna().tolist()
    assert now["age_of_acquisition"].equals(ever["age_of_acquisition"])
    assert sizes == [now["vocabulary"].sum(), ever["vocabulary"].sum()]
    assert sizes[0] < sizes[1]


def test_format_1_vocabulary_replays_as_cumulative():
    results = agentlex.Results(Path(__file__).parents[1] / "stored" / "format-1" / "scenes")
    learner = results.replay("forgetful (noise=0.3)", 1)
    assert [each.count for each in learner.measures if each.name == "vocabulary"] == ["ever"]


def test_the_feature_of_an_unlisted_cell_is_never_looked_up():
    features = np.array([-1, 0, 1]).astype(np.uint32)
    meanings = Meanings.from_rows(np.array([0]), np.array([3]), features, np.array([0, 0.5, 1]))
    gold = GoldLexicon.encode({"word": {"f0": 1.0}}, NAMES)
    assert [each.tolist() for each in match_gold(meanings, gold)] == [[1], [2], [0.5]]
