from functools import partial
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex import InputError, Rows, Scene, Scenes, Vocabulary
from agentlex.kernels import limits
from agentlex.kernels.dense_table import DenseTable
from agentlex.kernels.table import GrowingTable
from agentlex_associative import RescorlaWagner

ANY_ORDER = partial(GrowingTable, any_order=True)
DENSE = partial(DenseTable, seen_features_only=False)
LAYOUTS = [GrowingTable, ANY_ORDER, DENSE, partial(DenseTable, seen_features_only=True)]


def generate_scenes(rng, pairs, word_count, feature_count, max_features):
    def generate_rows(count, max_length):
        sizes = rng.integers(0, min(count, max_length) + 1, pairs)
        weights = 1 / np.arange(1, count + 1)
        return Rows.from_lists(rng.choice(count, n, False, weights / weights.sum()) for n in sizes)

    vocabulary = Vocabulary(
        [f"w{n}" for n in range(word_count)], list(map(str, range(feature_count)))
    )
    return Scenes(
        vocabulary, generate_rows(word_count, 5), generate_rows(feature_count, max_features)
    )


def assert_counts_co_occurrences(scenes, block_size, layout):
    shape = len(scenes.vocabulary.words), len(scenes.vocabulary.features)
    rows, expected, counted = layout(*shape), np.zeros(shape), np.zeros(shape)
    for pair in range(len(scenes)):
        expected[np.ix_(scenes.words.row(pair), scenes.features.row(pair))] += 1
    for start in range(0, len(scenes), block_size):
        for pairs in rows.locate(scenes.between(start, start + block_size)):
            np.add.at(rows.table.evidence, pairs.cells, 1)
    table = rows.table
    for word, (start, length) in enumerate(zip(table.starts, table.lengths, strict=True)):
        features = table.features[start : start + length]
        assert len(set(features)) == length
        counted[word, features] = table.evidence[start : start + length]
    np.testing.assert_array_equal(counted, expected)


@given(
    st.integers(0, 1000),
    st.integers(1, 30),
    st.integers(1, 80),
    st.integers(1, 70),
    st.sampled_from(LAYOUTS),
)
def test_each_word_and_feature_keep_one_cell(seed, words, features, block_size, layout):
    scenes = generate_scenes(np.random.default_rng(seed), 60, words, features, 12)
    assert_counts_co_occurrences(scenes, block_size, layout)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_block_too_large_for_one_part(layout):
    scenes = generate_scenes(np.random.default_rng(0), 1200, 200, 3000, 1500)
    assert (scenes.words.lengths * scenes.features.lengths).sum() > 2 << 20
    assert_counts_co_occurrences(scenes, len(scenes), layout)


def test_a_dense_table_is_limited_by_the_words_heard(monkeypatch):
    scenes = generate_scenes(np.random.default_rng(0), 100, 500, 50, 5)
    cell_count = len(np.unique(scenes.words.values)) * 50
    monkeypatch.setattr(limits, "MAX_CELLS", cell_count)
    assert_counts_co_occurrences(scenes, 10, DENSE)
    monkeypatch.setattr(limits, "MAX_CELLS", cell_count - 1)
    with pytest.raises(InputError, match=f"over the limit of {cell_count - 1:,}"):
        assert_counts_co_occurrences(scenes, 10, DENSE)


@given(st.integers(0, 1000), st.integers(1, 70))
def test_a_sparse_table_is_limited_by_distinct_co_occurrences(seed, block_size):
    scenes = generate_scenes(np.random.default_rng(seed), 60, 30, 80, 12)
    cell_count = len({cell for scene in scenes for cell in product(scene.words, scene.features)})
    with patch.object(limits, "MAX_SPARSE_CELLS", cell_count):
        assert_counts_co_occurrences(scenes, block_size, GrowingTable)
    with (
        patch.object(limits, "MAX_SPARSE_CELLS", cell_count - 1),
        pytest.raises(InputError, match=f"over the limit of {cell_count - 1:,}"),
    ):
        assert_counts_co_occurrences(scenes, block_size, GrowingTable)


def test_a_word_without_features_counts_towards_the_dense_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 5)
    words, features = Rows.from_lists([range(3)]), Rows.from_lists([[]])
    scenes = Scenes(Vocabulary(list("xyz"), list("AB")), words, features)
    with pytest.raises(InputError, match="3 words × 2 features"):
        assert_counts_co_occurrences(scenes, 1, DENSE)


def test_optional_full_rows_do_not_exceed_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SPARSE_CELLS", 1000)
    vocabulary = Vocabulary([f"w{n}" for n in range(40)], list(map(str, range(100))))
    words, features = Rows.from_lists([range(40)] * 60), Rows.from_lists([range(5)] * 60)
    assert_counts_co_occurrences(Scenes(vocabulary, words, features), 7, ANY_ORDER)


@given(st.integers(0, 1000), st.integers(1, 70))
def test_rows_over_seen_features_list_them_by_first_occurrence(seed, block_size):
    scenes = generate_scenes(np.random.default_rng(seed), 60, 30, 80, 12)
    storage = DenseTable(30, 80, seen_features_only=True)
    for start in range(0, len(scenes), block_size):
        list(storage.locate(scenes.between(start, start + block_size)))
    table, expected = storage.table, list(dict.fromkeys(scenes.features.values))
    for word in set(scenes.words.values):
        assert table.features[table.starts[word] :][: table.lengths[word]].tolist() == expected


def test_a_subclass_with_its_own_kernel_has_every_feature():
    class OwnKernel(RescorlaWagner):
        learn = staticmethod(lambda *arguments: None)

    learner = OwnKernel(Vocabulary(["x"], list("ABC")))
    learner.observe(Scene(("x",), ("C",)))
    assert learner.table.features[:3].tolist() == [0, 1, 2]
