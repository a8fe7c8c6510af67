import math
from collections import defaultdict
from itertools import chain

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex import Vocabulary
from agentlex.episodes import Frame, WordTable
from agentlex_intention import em


def encode_corpus(sentences, candidates):
    fillers = {name for frame in chain(*candidates) for name in frame.fillers}
    names = Vocabulary(sorted(set(chain(*sentences))), sorted(fillers))
    shape = len(names.words), len(names.features) + 1
    return em.Corpus.encode(sentences, candidates, names), shape, names


def test_with_one_frame_it_is_nltks_ibm_model_1(reference):
    lines = (reference / "parsing" / "role-word-pairs.txt").read_text().splitlines()
    # NLTK counts a word that is repeated in one sentence once.
    pairs = [
        (roles.split(), list(dict.fromkeys(words.split())))
        for roles, words in (line.split(" ||| ") for line in lines)
    ]
    expected = nltk.IBMModel1([nltk.AlignedSent(words, roles) for roles, words in pairs], 5)
    frames = [{Frame(action, tuple(objects)): 1.0} for (action, *objects), _ in pairs]
    corpus, shape, names = encode_corpus([words for _, words in pairs], frames)
    actual = em.fit(corpus, shape, 0, 5).probabilities
    columns = names.feature_codes | {None: len(names.features)}
    cells = {(word, role) for roles, words in pairs for word in words for role in (*roles, None)}
    np.testing.assert_allclose(
        [actual[names.word_codes[word], columns[role]] for word, role in cells],
        [expected.translation_table[word][role] for word, role in cells],
        rtol=1e-6,
        atol=1e-11,  # NLTK raises every probability to 1e-12.
    )


def fit_by_definition(sentences, candidates, smoothing, iterations):
    words = set(chain(*sentences))
    table = defaultdict(lambda: 1 / len(words))
    for _ in range(iterations):
        counts, totals = defaultdict(float), defaultdict(float)
        for sentence, priors in zip(sentences, candidates, strict=True):
            roles = {frame: (None, *frame.fillers) for frame in priors}
            sums = {(w, f): sum(table[w, r] for r in roles[f]) for w in sentence for f in priors}
            logs = {
                f: math.log(prior) + sum(math.log(sums[w, f] / len(roles[f])) for w in sentence)
                for f, prior in priors.items()
            }
            for frame, log in logs.items():
                weight = math.exp(log - np.logaddexp.reduce(list(logs.values())))
                for word in sentence:
                    for role in roles[frame]:
                        count = weight * table[word, role] / sums[word, frame]
                        counts[word, role] += count
                        totals[role] += count
        table = {
            (word, role): (counts[word, role] + smoothing) / (totals[role] + smoothing * len(words))
            for word in words
            for role in {None, *chain(*(frame.fillers for frame in chain(*candidates)))}
        }
    return table


frames = st.builds(
    Frame, st.sampled_from("PQR"), st.lists(st.sampled_from("xyz"), max_size=2).map(tuple)
)
utterances = st.tuples(
    st.lists(st.sampled_from("abcdef"), min_size=1, max_size=5),
    st.dictionaries(frames, st.floats(0.1, 2), min_size=1, max_size=3),
    st.sampled_from([1, 1, 1, 400]),
)


@given(st.lists(utterances, min_size=1, max_size=5), st.integers(1, 3))
def test_extended_em_follows_its_definition_even_where_products_underflow(drawn, iterations):
    sentences = [words * repeats for words, _, repeats in drawn]
    candidates = [priors for _, priors, _ in drawn]
    corpus, shape, names = encode_corpus(sentences, candidates)
    actual = em.fit(corpus, shape, 0.01, iterations).probabilities
    columns = names.feature_codes | {None: len(names.features)}
    for (word, role), value in fit_by_definition(sentences, candidates, 0.01, iterations).items():
        assert actual[names.word_codes[word], columns[role]] == pytest.approx(value, rel=1e-6)


def test_em_stops_when_the_held_out_likelihood_does():
    rng = np.random.default_rng(0)
    meant = rng.integers(6, size=(60, 2))
    sentences = [[f"w{a}", f"w{b + 6}", f"w{rng.integers(30)}"] for a, b in meant]
    candidates = [{Frame(f"a{a}", (f"o{b}",)): 1.0} for a, b in meant]
    corpus, shape, names = encode_corpus(sentences, candidates)
    held_out = np.arange(15)
    estimates = em.iter_estimates(corpus, shape, 0.01, held_out)
    likelihoods = [
        WordTable(names, next(estimates).probabilities)
        .compute_log_likelihoods(sentences[:15], list(chain(*candidates[:15])))
        .trace()
        for _ in range(30)
    ]
    peak = 1 + int(np.argmax(np.diff(likelihoods) <= 0))
    assert 1 < peak < 29
    assert em.select_iterations(corpus, held_out, shape, 0.01, 50) == peak
    assert em.select_iterations(corpus, held_out, shape, 0.01, peak - 1) == peak - 1
