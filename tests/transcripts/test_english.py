import pytest
lazy from nltk.corpus import wordnet

from agentlex.transcripts.english import EnglishMeanings, read_closed_class


@pytest.fixture(scope="module")
def get_features(real_data):
    return EnglishMeanings()


def test_ball_has_the_chain_of_the_papers_figure(get_features):
    chain = ["game equipment#1", "equipment#1", "instrumentality#3", "artifact#1"]
    assert get_features("ball", "N")[:5] == ["ball#1", *chain]


def test_nouns_agree_with_nltks_own_reader(get_features):
    nouns = sorted(wordnet.all_lemma_names("n"))[::400]
    for noun in set(nouns) - {word for word, _ in read_closed_class()}:
        paths = wordnet.synsets(noun, "n")[0].hypernym_paths()
        names = (synset.name().rsplit(".n.", 1) for path in paths for synset in path)
        expected = {f"{word.replace('_', ' ')}#{int(sense)}" for word, sense in names}
        assert set(get_features(noun, "N")) == expected


@pytest.mark.parametrize(
    ("lemma", "category", "features"),
    [
        ("eat", "V", {"consume#v2", "take_in#vn"}),
        ("huge", "ADJ", {"large#a1", "size#1"}),
        ("quickly", "ADV", {"quick#a1", "speed#2"}),
        ("teddybear", "N", {"plaything#1"}),
        ("oclock", "ADV", {"o'clock#r1"}),
        ("i", "N", {"first_person#0"}),
        ("have_to", "AUX", {"obligation#0"}),
    ],
)
def test_each_resource_is_used(get_features, lemma, category, features):
    assert features <= set(get_features(lemma, category))


def test_unknown_words_have_no_meaning(get_features):
    assert get_features("zorp", "V") == get_features("ball", "PREP") == get_features("_", "N") == []


def test_closed_class_words_have_distinct_features():
    table = read_closed_class()
    assert all(features[0] == f"{word}#0" for (word, _), features in table.items())
    assert all(len(set(features)) == len(features) > 1 for features in table.values())


def test_marked_foreign_speech_gets_no_english_meaning(real_data, write_chat, build_records):
    utterance = ("MOT", "[- spa] come pan .", "v|come n|pan .")
    word = ("MOT", "the actor's pan@s .", "det|the n|act&dv-AGT~poss|s n|pan .")
    write_chat("a.cha", utterance, word, language="eng, spa")
    summary, records = build_records(lexicon=None)
    assert [record["words"] for record in records] == [["the", "actor", "s"]]
    assert (summary.foreign_tokens, summary.dropped_utterances["another language"]) == (3, 1)


def test_universal_spellings_have_meanings(real_data, write_chat, build_records):
    clothes = "pron|her-Prs-Gen-S3 noun|t\N{EN DASH}shirt pron|his-Prs-Gen-S3"
    write_chat("a.cha", f"{clothes} noun|yo\N{EN DASH}yo intj|hmm .")
    (record,) = build_records(lexicon=None)[1]
    assert record["words"] == ["her", "t-shirt", "his", "yo-yo", "hmm"]
    assert record["categories"] == ["DET", "N", "DET", "N", "OTH"]
