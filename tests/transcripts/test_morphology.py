import pylangacq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex import InputError
from agentlex.transcripts.morphology import parse_item
from agentlex.transcripts.tags import get_category, is_universal, read_tag_map


def parse_lemmas(item, **options):
    return [(morph.tag, morph.spellings[0]) for morph in parse_item(item, **options)]


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ("n|kite-PL", [("n", "kite")]),
        ("pro:sub|I~aux|be&1S", [("pro:sub", "i"), ("aux", "be")]),
        ("pro|le$v|ouvr-3S=open", [("pro", "le"), ("v", "ouvr")]),
        ("un#v|zip-PAST", [("v", "unzip")]),
        ("n|+n|snow+n|flake-PL", [("n", "snowflake")]),
        ("n|+n|lawn+v|mow&dv-AGT", [("n", "lawnmower")]),
        ("verb|swim-Fin-Ind-Past-S3-irr", [("verb", "swim")]),
        ("noun|t-shirt-Plur", [("noun", "t-shirt")]),
        ("noun|t\N{EN DASH}shirt", [("noun", "t-shirt")]),
        ("noun|covid-19-Acc", [("noun", "covid-19")]),
        ("noun|U-Bahn-Fem-Nom", [("noun", "u-bahn")]),
        ("propn|Jean-Paul", [("propn", "jean-paul")]),
        ("propn|Jean-Paul-Masc-Acc", [("propn", "jean-paul")]),
        ("n:prop|Mary-Lou-PL", [("n:prop", "mary-lou")]),
        ("adj|light&dn-POSS", [("n", "light")]),
        ("adj|doll&dn-DIM-POSS", [("n", "doll")]),
        ("pron|her-Prs-Acc-S3", [("pron", "her")]),
        ("pro:clit|OBJ&FEM-PL", [("pro:clit", "obj&fem&pl")]),
        ("kite", [("?", "kite")]),
        ("num|007", [("num", "007")]),
        ("n|saw^v|see&PAST", [("n", "saw")]),
        ("adj|sun&dn-Y", [("adj", "sunny")]),
        ("adv|noise&dn-Y-LY", [("adv", "noisily")]),
        *[(nothing, []) for nothing in [".", "+...", "cm|cm", "bq|bq", "0aux|is", "n|", "|"]],
    ],
)
def test_items(item, words):
    assert parse_lemmas(item) == words


def test_english_suffixes_are_not_attached_in_other_languages():
    assert parse_lemmas("n|pesca-AGT", language="spa") == [("n", "pesca")]


@pytest.mark.parametrize("item", ["noun|maja=uks", "noun|maja#uks-Nom"])
def test_universal_compounds_are_joined(item):
    assert parse_lemmas(item, language="est", universal=True) == [("noun", "majauks")]


def test_spanish_clitics_get_their_forms():
    item = "imp|toma-2S&IMP~pro:clit|3S&REFL~pro:clit|OBJ&FEM&PL~pro:clit|OBJ&MASC=it"
    assert [lemma for _, lemma in parse_lemmas(item, language="spa")] == ["toma", "se", "las", "lo"]


stems = st.text("abcñéк猫_", min_size=1, max_size=6)
words = st.tuples(
    st.sampled_from(["n", "pro:poss:det", "verb"]),
    stems,
    st.sampled_from(["", "-PL", "&PAST&13S", "-Fin-S3-irr", "&fem=gloss", "=gloss"]),
)


@given(st.lists(words, min_size=1, max_size=4), st.sampled_from("~$"))
def test_items_round_trip(written, separator):
    item = separator.join(f"{tag}|{stem}{ending}" for tag, stem, ending in written)
    assert parse_lemmas(item) == [(tag, stem) for tag, stem, _ in written]


@given(st.lists(st.sampled_from([*"|~$#+-&=^:0an", "-Y", "-LY", "-AGT"])).map("".join))
def test_any_item_gives_lemmas_or_nothing(item):
    assert all(morph.tag and all(morph.spellings) for morph in parse_item(item))


def test_spelling_count_is_bounded():
    assert len(parse_item("n|a" + "-LY" * 500)[0].spellings) < 200


def test_tokens_agree_with_pylangacq(real_data):
    path = min((real_data / "childes/Manchester/anne").glob("*.cha"))
    aligned = [
        utterance
        for utterance in pylangacq.CHAT.from_files([path], strict=False).utterances()
        if utterance.tokens and "%mor" in utterance.tiers
    ]
    assert len(aligned) > 500
    for utterance in aligned:
        tags = [token.pos.rpartition("#")[2] for token in utterance.tokens if token.pos]
        ours = [m.tag for item in utterance.tiers["%mor"].split() for m in parse_item(item)]
        assert ours == [tag for tag in tags if tag not in ("cm", "end", "bq", "eq")]


@pytest.mark.parametrize(
    ("category", "older", "universal"),
    [
        ("N", "n:prop|zed", "propn|zed"),
        ("N", "pro:sub|we", "pron|we"),
        ("V", "part|hop", "verb|hop"),
        ("ADJ", "adj|red", "adj|red"),
        ("ADV", "adv:loc|here", "adv|here"),
        ("DET", "pro:poss:det|my", "pron|my"),
        ("PREP", "prep|to", "adp|to"),
        ("CONJ", "coord|and", "cconj|and"),
        ("AUX", "mod|can", "aux|can"),
        ("INF", "inf|to", "part|to"),
        ("NEG", "neg|not", "part|not"),
        ("OTH", "poss|s", "part|s"),
    ],
)
def test_both_tag_sets_reach_all_eleven_categories(category, older, universal):
    assert get_category(*older.split("|"), {}, universal=False) == category
    assert get_category(*universal.split("|"), {}, universal=True) == category


def test_tag_set_is_recognised():
    assert is_universal(["part|s", "noun|kite"])
    assert not is_universal(["part|hop-PROG", "n|kite"])


def test_user_tags_come_before_closer_built_in_ones(tmp_path):
    path = tmp_path / "tags.csv"
    path.write_text("Tag;Category\nPRO;PRON\n")
    assert get_category("pro:poss:det", "my", read_tag_map(path)[0], False) == "PRON"
    path.write_text("tag,category\npro,PRON\npro,N\n")
    with pytest.raises(InputError, match="line 3"):
        read_tag_map(path)
