import pickle
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from agentlex import InputError
from agentlex.environments.speech.language import Language
from agentlex.environments.speech.patterns import compile_patterns, sample_utterances
from agentlex.environments.speech.words import Word, generate_words


@pytest.fixture(scope="module")
def language():
    return Language()


def sample_speech(language, count, seed=0):
    return language.speak(count, np.random.default_rng(seed)).named(language.vocabulary.words)


def get_meanings(language):
    vocabulary = language.vocabulary
    return dict(
        zip(vocabulary.words, language.lexicon.features.named(vocabulary.features), strict=True)
    )


@given(count=st.integers(0, 300), more=st.integers(0, 300), seed=st.integers(0, 2**32))
def test_more_speech_starts_the_same(language, count, more, seed):
    assert sample_speech(language, count + more, seed)[:count] == sample_speech(
        language, count, seed
    )


def test_speaking_in_parts_changes_nothing(language):
    rng = np.random.default_rng(0)
    parts = [language.speak(count, rng).values for count in (30_000, 0, 10_000)]
    whole = language.speak(40_000, np.random.default_rng(0))
    assert whole.size == 40_000
    assert np.array_equal(np.concatenate(parts), whole.values)


def test_a_language_is_the_same_when_rebuilt_or_unpickled(language):
    for other in (Language(), pickle.loads(pickle.dumps(language))):
        assert get_meanings(other) == get_meanings(language)
        assert (
            sample_speech(other, 200)
            == sample_speech(language, 200)
            != sample_speech(language, 200, seed=1)
        )


def test_every_word_has_a_meaning_of_its_own(language):
    gold = get_meanings(language)
    assert len({frozenset(features) for features in gold.values()}) == len(gold) == 5000
    assert all(len(set(features)) == len(features) > 1 for features in gold.values())
    assert {"dog", "PET", "MAMMAL", "ANIMAL"} <= set(gold["dog:N"])
    lexicon = language.lexicon
    assert np.allclose(np.bincount(lexicon.features.owners, lexicon.weights), 1)


def test_every_word_can_be_said():
    small = Language(700)
    assert len(np.unique(small.speak(200_000, np.random.default_rng(0)).values)) == 700


def test_a_larger_language_adds_distinct_pronounceable_words():
    words = generate_words(60_000)
    assert words[:5000] == generate_words(5000)
    assert len({(word.lemma, word.tag) for word in words}) == 60_000
    syllables = re.compile("[^aeiou]{1,2}([aeiou][^aeiou]){2,}")
    assert all(syllables.fullmatch(word.lemma) for word in words[700:])


@pytest.mark.parametrize("size", [-1, 0, 100, 10**9])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(InputError, match=r"size: a language has from \d+ to 1,000,000 words"):
        Language(size)


def test_utterances_come_with_the_grammars_probabilities():
    words = [
        Word("a", "N", ("x",), (), 6),
        Word("b", "N", ("x",), (), 1),
        Word("c", "N", ("y",), (), 3),
    ]
    phrases = {"utterance": {"N": 3, "pair c:N": 1}, "pair": {"N.x a:N": 7, "N.y": 3}}
    expected = {(0,): 0.45, (1,): 0.075, (2,): 0.225}
    expected |= {(0, 0, 2): 0.15, (1, 0, 2): 0.025, (2, 2): 0.075}
    lengths, codes = sample_utterances(
        compile_patterns(phrases, words), 20_000, np.random.default_rng(0)
    )
    counts = Counter(tuple(row.tolist()) for row in np.split(codes, lengths.cumsum()[:-1]))
    assert counts.keys() == expected.keys()
    observed = [counts[utterance] for utterance in expected]
    assert chisquare(observed, 20_000 * np.array(list(expected.values()))).pvalue > 0.01
