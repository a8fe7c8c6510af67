import json
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentlex
from agentlex import Vocabulary
from agentlex.episodes import Frame, Interpretation, WordTable, word_table

FILLERS = ["P", "Q", "x", "y"]
FRAMES = st.builds(
    Frame, st.sampled_from("PQ"), st.lists(st.sampled_from("xy"), max_size=2).map(tuple)
)


@given(
    st.lists(st.integers(1, 2), min_size=10, max_size=10),
    st.lists(FRAMES, min_size=1, max_size=6, unique=True),
    st.lists(st.sampled_from("ab"), min_size=1, max_size=3),
    st.sampled_from([1, 1 << 20]),
)
def test_ties_match_exact_enumeration(counts, frames, sentence, chunk_size):
    counts = np.reshape(counts, (2, 5))
    weights = {
        word: dict(zip([*FILLERS, None], row, strict=True))
        for word, row in zip("ab", counts.tolist(), strict=True)
    }

    def compute_likelihood(frame):
        roles = (None, *frame.fillers)
        # 12 is a multiple of every number of roles, so the products are exact integers.
        return np.prod([12 * sum(map(weights[w].get, roles)) // len(roles) for w in sentence])

    max_likelihood = max(map(compute_likelihood, frames))
    expected_frames = {frame for frame in frames if compute_likelihood(frame) == max_likelihood}
    table = WordTable(Vocabulary(["a", "b"], FILLERS), counts / 7)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word_table, "_CELL_CHUNK_SIZE", chunk_size)
        (actual,) = table.interpret([sentence], frames)
        assert table.interpret([sentence], frames[::-1]) == [actual]
    assert set(actual.tied_frames) == expected_frames
    for position, word in enumerate(sentence):
        expected_shares = Counter()
        for frame in expected_frames:
            options = {filler: weights[word][filler] for filler in (None, *frame.fillers)}
            best = [filler for filler in options if options[filler] == max(options.values())]
            expected_shares.update(dict.fromkeys(best, 1 / len(best) / len(expected_frames)))
        assert actual.get_filler_shares(position) == pytest.approx(dict(expected_shares))


def test_a_tied_interpretation_is_still_a_pair():
    frames = (Frame("dig"), Frame("hoe"))
    plain = Interpretation(frames[0], ("dig",))
    tied = pickle.loads(pickle.dumps(plain.with_ties(frames, [{"dig": 0.5, "hoe": 0.5}])))
    assert tuple(tied) == (frames[0], ("dig",))
    assert (tied.tied_frames, tied.get_filler_shares(0)) == (frames, {"dig": 0.5, "hoe": 0.5})
    assert (plain.tied_frames, plain.get_filler_shares(0)) == (frames[:1], {"dig": 1})
    with pytest.raises(ValueError, match="sum of 1"):
        plain.with_ties(frames, [{"dig": 1, "hoe": 1}])


def run_on_sentences(directory, strategy, frames_by_sentence, test_count=None):
    """Train and test on one-action episodes, and return the final value of each measure."""
    lines = []
    for text, frame in frames_by_sentence:
        (verb, noun), (action, name) = text.split(), Frame.parse(frame).fillers
        utterance = {"text": text, "at": 0, "frame": frame}
        utterance |= {"nouns": {noun: name}, "verbs": {verb: action}}
        lines.append(json.dumps({"actions": [frame], "utterances": [utterance]}) + "\n")
    (directory / "train.jsonl").write_text("".join(lines) * 10)
    (directory / "test.jsonl").write_text("".join(lines[:test_count]))
    alternatives = " | ".join(dict.fromkeys(frame for _, frame in frames_by_sentence))
    (directory / "task.grammar").write_text(f"_start -> {alternatives}")
    (directory / "study.toml").write_text(
        'measure_every = 100\n[environment]\nkind = "episodes"\npath = "train.jsonl"\n'
        f'test = "test.jsonl"\ngrammar = "task.grammar"\n[[cohort]]\nstrategy = "{strategy}"\n'
    )
    curves = agentlex.run(directory / "study.toml", directory / "out", jobs=1).curves
    return dict(zip(curves["measure"], curves["value"], strict=True))


@pytest.mark.parametrize("strategy", ["intention-lattice", "anticipating", "co-occurrence"])
def test_symmetric_nouns_and_verbs_share_the_credit(tmp_path, strategy):
    pairs = [("dig soil", "dig(soil)"), ("open shed", "open(shed)"), ("turn tap", "turn(tap)")]
    scores = run_on_sentences(tmp_path, strategy, pairs)
    assert scores["frame_accuracy"] == 1
    assert scores["noun_accuracy"] == scores["verb_accuracy"] == 0.5


@pytest.mark.parametrize("strategy", ["intention-lattice", "anticipating", "co-occurrence"])
def test_indistinguishable_frames_share_the_credit(tmp_path, strategy):
    pairs = [("dig soil", "dig(soil)"), ("dig soil", "hoe(bed)"), ("turn tap", "turn(tap)")]
    scores = run_on_sentences(tmp_path, strategy, pairs, test_count=1)
    assert scores["frame_accuracy"] == 0.5


def test_scores_match_a_worked_example():
    names = Vocabulary(["go", "door", "the"], ["move", "open", "door"])
    #                          move open door NULL
    probabilities = np.array([[0.8, 0.5, 0.1, 0.2], [0.1, 0.2, 0.8, 0.2], [0.1, 0.3, 0.1, 0.6]])
    options = [Frame.parse("move(door)"), Frame.parse("open(door)")]
    sentence = ["go", "the", "door", "zorblat"]
    table = WordTable(names, probabilities)
    scores = np.exp(table.compute_log_likelihoods([sentence], options))[0]
    assert scores == pytest.approx([1.1 * 0.8 * 1.1 / 27, 0.8 * 1.0 * 1.2 / 27])
    best = np.exp(
        WordTable(names, probabilities, True).compute_log_likelihoods([sentence], options)
    )[0]
    assert best == pytest.approx([0.8 * 0.6 * 0.8 / 27, 0.5 * 0.6 * 0.8 / 27])
    assert table.interpret([sentence, ["zorblat"]], options) == [
        Interpretation(options[0], ("move", None, "door", None)),
        Interpretation(None, (None,)),
    ]
    assert table.interpret([sentence], options, np.log([1, 2]))[0].frame == options[1]
