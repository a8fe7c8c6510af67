"""Chains against the by-name rule for speaking."""

import pytest

import agentlex
from agentlex_cross_situational import CrossSituational


def run_chain(strategy, **keys):
    source = {"kind": "speech", "words": 1000, "distractors": 1}
    environment = {"kind": "chain", "source": source, "generations": 3, "limit": 40, **keys}
    model = agentlex.WordLearningModel(
        {"environment": environment, "cohort": [{"strategy": strategy}]}
    )
    model.run_model()
    (replicate,) = model.learners
    return replicate


def test_a_generation_says_the_word_that_choose_word_would():
    class ByName(CrossSituational):
        name = "by-name"

        def choose_word(self, referent, words):
            return super().choose_word(referent, words)

    chains = [run_chain(each, generations=1).population for each in (CrossSituational, ByName)]
    assert len(chains[0].objects) > 30
    for codes in zip(chains[0].lexicons[1], chains[1].lexicons[1], strict=True):
        # The two paths break ties with different draws, so the words may differ.
        first, second = (chains[0].strategy.meaning(chains[0].get_word(code)) for code in codes)
        assert first == pytest.approx(second)


def test_a_wider_bottleneck_keeps_more_words():
    narrow, wide = (
        run_chain("cross-situational", limit=limit, source={"kind": "speech", "words": 1000})
        for limit in (30, 1500)
    )
    assert wide.scores["survival"] > narrow.scores["survival"]
    first = [point["value"] for point in wide.curve if point["time"] == 1]
    assert first[0] == first[1], "in generation 1 the teacher is the source"


def test_production_noise_of_1_leaves_no_fidelity():
    noisy, clean = (
        run_chain("cross-situational", production_noise=noise, limit=300) for noise in (1.0, 0.0)
    )
    assert noisy.scores["fidelity"] < 0.02
    assert clean.scores["fidelity"] > 0.2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"source": {"kind": "speech", "limit": 10}}, "gives 10 pairs, fewer than limit"),
        ({"source": {"kind": "chain"}}, "source.kind"),
    ],
)
def test_an_unusable_source_is_refused(keys, message):
    with pytest.raises(agentlex.InputError, match=message):
        run_chain("cross-situational", **keys)


def test_a_sweep_reaches_the_keys_of_the_source():
    environment = {"kind": "chain", "source": {"kind": "speech", "words": 1000}, "limit": 20}
    sweep = {"environment": {"source": {"noise": [0.0, 0.5]}}}
    document = {"environment": environment, "sweep": sweep, "cohort": [{"strategy": "pursuit"}]}
    cohorts = agentlex.load_scenario(document).cohorts
    assert [each.environment.nested["source"].noise for each in cohorts] == [0.0, 0.5]
