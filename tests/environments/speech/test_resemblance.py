"""Simulated speech beside the Manchester corpus. `pytest -s` prints the table in the manual."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from agentlex.environments.speech.language import Language

TAGS = ["N", "V", "DET", "OTH", "ADV", "AUX", "PREP", "NEG", "CONJ", "INF", "ADJ"]
WINDOW = 5000


def compute_window_statistics(utterances, meanings):
    counts = Counter(word for utterance in utterances for word in utterance)
    ranked = np.array(sorted(counts.values(), reverse=True))
    lengths = np.array([len(utterance) for utterance in utterances])
    scenes = [set().union(*(meanings.get(word, ()) for word in each)) for each in utterances]
    statistics = {
        "words an utterance": lengths.mean(),
        "its standard deviation": lengths.std(),
        "% one-word utterances": 100 * np.mean(lengths == 1),
        "% of eight words or more": 100 * np.mean(lengths >= 8),
        "Zipf slope, ranks 1-500": np.polyfit(np.log(range(1, 501)), np.log(ranked[:500]), 1)[0],
        **{f"% tokens in top {n}": 100 * ranked[:n].sum() / ranked.sum() for n in (1, 10, 100)},
        "types in 1,000": len(set().union(*utterances[:1000])),
        "types in 5,000": len(counts),
        "% hapaxes": 100 * np.mean(ranked == 1),
        "distinct features": len(set().union(*scenes)),
        "features a gold scene": np.mean([len(scene) for scene in scenes]),
    }
    for tag in TAGS:
        words = [word for word in counts if word.endswith(f":{tag}")]
        statistics[f"{tag} % tokens"] = 100 * sum(counts[word] for word in words) / ranked.sum()
        statistics[f"{tag} % types"] = 100 * len(words) / len(counts)
        statistics[f"{tag} features"] = np.mean([len(meanings[w]) for w in words if w in meanings])
    return statistics


def compute_statistics(utterances, meanings):
    starts = range(0, len(utterances) - WINDOW + 1, WINDOW)
    windows = [
        compute_window_statistics(utterances[start : start + WINDOW], meanings) for start in starts
    ]
    statistics = pd.DataFrame(windows).mean()
    statistics["types in all"] = len(set().union(*utterances))
    return statistics


@pytest.fixture(scope="module")
def table(real_data):
    corpus = (real_data / "fazly/input_wn_fu_cs_scaled_categ.dev").read_text().splitlines()
    utterances = [line.split()[1:] for line in corpus if line.startswith("SENTENCE:")]
    lexicon = (real_data / "fazly/norm_prob_lexicon_cs.all").read_text().splitlines()
    meanings = {
        word: {item.rpartition(":")[0] for item in items.split(",") if item.strip()}
        for word, _, items in (line.partition(" ") for line in lexicon if line.strip())
    }
    language = Language()
    vocabulary = language.vocabulary
    speech = language.speak(len(utterances), np.random.default_rng(0)).named(vocabulary.words)
    gold = dict(
        zip(vocabulary.words, language.lexicon.features.named(vocabulary.features), strict=True)
    )
    both = {
        "real": compute_statistics(utterances, meanings),
        "simulated": compute_statistics(speech, gold),
    }
    print(f"\n{pd.DataFrame(both).round(2).to_string()}")
    return pd.DataFrame(both)


@pytest.mark.parametrize(
    ("rows", "relative", "absolute"),
    [
        ("an utterance|deviation|one-word|Zipf|top 10|types in 5,000", 0.05, 0),
        ("eight words|top 1$|distinct features|gold scene", 0.12, 0),
        # Real talk stays on a topic, which repeats rare words. Simulated utterances do not.
        ("types in 1,000|hapaxes|types in all", 0.2, 0),
        (" % tokens$", 0.05, 0),
        (" % types$", 0.05, 0.7),
        ("^[A-Z]+ features$", 0, 1),
    ],
)
def test_statistics_are_near_the_real_ones(table, rows, relative, absolute):
    chosen = table.filter(regex=rows, axis=0)
    assert len(chosen) >= 3
    expected = pytest.approx(chosen["real"].to_dict(), rel=relative, abs=absolute)
    assert chosen["simulated"].to_dict() == expected
