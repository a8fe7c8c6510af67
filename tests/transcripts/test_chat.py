import gzip

import pylangacq
import pytest

from agentlex import InputError
from agentlex.cli import invoke
from agentlex.transcripts.chat import compile_tier_pattern, iter_turns


@pytest.mark.parametrize(
    ("age", "headers", "expected"),
    [
        ("2;0. - 2;6.", [], 27),
        ("2;6-2;8", [], 31),
        ("1:10.15", [], 22.5),
        ("2;", [], 24),
        ("", ["@Age of CHI:\t2;6.15"], 30.5),
        ("", ["@Birth of CHI:\t02-MAR-1990", "@Date:\t17-APR-1992"], 25.5),
    ],
)
def test_ages(write_chat, build_records, age, headers, expected):
    write_chat("a.cha", age=age, headers=headers)
    assert build_records()[1][0]["age"] == expected


def test_an_invalid_age_is_refused(write_chat, build_records):
    write_chat("a.cha", age="2.6")
    with pytest.raises(InputError, match=r"line 5: the age is '2\.6'"):
        build_records()


def test_concatenated_transcripts_are_refused(write_chat, build_records):
    path = write_chat("a.cha")
    path.write_text(path.read_text() * 2)
    with pytest.raises(InputError, match="line 12: @Begin follows an utterance"):
        build_records()


@pytest.mark.parametrize(
    ("correct", "mistyped"),
    [
        *[("*MOT:", code) for code in ["*mot:", "*MOT :", "* MOT:", "*MOT", "MOT:", " *MOT:"]],
        *[("%mor:", tier) for tier in ["%MOR:", "%mor :", " %mor:"]],
        ("Ada Target", "Ada Mae Target"),
    ],
)
def test_mistyped_lines_are_read(write_chat, build_records, correct, mistyped):
    path = write_chat("a.cha", "n|ball .", ("FAT", "it .", "pro|it ."), "n|dog .")
    expected = build_records()[1]
    path.write_text(mistyped.join(path.read_text().rsplit(correct, 1)))
    assert build_records()[1] == expected


def test_undeclared_speakers_are_counted(write_chat, build_records):
    write_chat("a.cha", "n|ball .", ("MOM", "the dog .", "det|the n|dog ."))
    summary, _ = build_records()
    assert summary.dropped_tokens == {"the speaker 'MOM' is not in @Participants": 2}
    assert (summary.kept_utterances, summary.utterances) == (1, 2)
    assert len(build_records(speakers=["Mother", "MOM"])[1]) == 2


def test_another_tagged_tier_is_suggested(write_chat, build_records):
    path = write_chat("a.cha")
    path.write_text(path.read_text().replace("%mor", "%gra:\t1|2|DET 2|0|ROOT\n%trn"))
    with pytest.raises(InputError, match="Try --tier trn"):
        build_records()
    assert build_records(tier="trn")[1][0]["words"] == ["the", "ball"]


def test_untagged_transcripts_build_from_word_forms(write_chat, build_records, tmp_path):
    spoken = "<the dog> [//] &-um The ba:ll , xxx dog@s dogs (i)t ! [+ bch]"
    write_chat("a.cha", ("MOT", spoken, ""), ("MOT", "xxx .", ""))
    summary, (record,) = build_records()
    assert record["words"] == ["the", "ball", "it"] and "categories" not in record
    assert summary.dropped_tokens == {"another language": 1, "no meaning": 1}
    assert summary.dropped_utterances == {"no transcribed word": 1}
    assert set(build_records(lexicon=None, words_only=True)[0].words["word"]) == {
        "dogs",
        *record["words"],
    }
    with pytest.raises(InputError, match="word forms with --lexicon"):
        build_records(lexicon=None)


def test_word_forms_beside_lemmas_have_categories(write_chat, build_records, tmp_path):
    write_chat("a.cha", ("MOT", "the ball .", ""))
    write_chat("b.cha", ("MOT", "balls .", "n|ball-PL ."))
    (tmp_path / "own.csv").write_text("word,category,feature\nball,N,BALL\nthe,,THE\n")
    records = build_records(lexicon=tmp_path / "own.csv")[1]
    assert [record["categories"] for record in records] == [["OTH", "N"], ["N"]]
    assert "balls" in set(build_records(tier="none")[0].words["word"])


@pytest.mark.parametrize(
    ("spoken", "tier", "expected", "foreign_count"),
    [
        ("it <el dog> [@s:spa] ball .", "pro|it det|el n|dog n|ball .", ["it", "ball"], 2),
        ("the ball [@s] dog .", "det|the n|ball n|dog .", ["the", "dog"], 1),
        ("ball , ball@s .", "n|ball cm|cm L2|xxx .", ["ball"], 1),
        ("it's dogs@s:spa .", "pro|it~cop|be n|dog-PL .", ["it", "be"], 1),
        ("<a dog@s> [/] dog [>] bal@s [: ball] xxx@s .", "n|dog n|ball .", ["dog"], 1),
        ("<<el> [/] el dog> [@s] it .", "det|el n|dog pro|it .", ["it"], 2),
        ("+< ball@s:eng dog@si .", "n|ball n|dog .", ["ball", "dog"], 0),
        ("two more ball ball@s .", "n|ball L2|xxx .", ["ball"], 1),
    ],
)
def test_language_marks_apply_by_position(
    write_chat, build_records, spoken, tier, expected, foreign_count
):
    write_chat("a.cha", ("MOT", spoken, tier), language="eng, spa")
    summary, (record,) = build_records()
    assert (record["words"], summary.foreign_tokens) == (expected, foreign_count)


def test_misaligned_language_marks_drop_the_utterance(write_chat, build_records):
    write_chat(
        "a.cha", "n|ball .", ("MOT", "it dog@s .", "n|dog ."), ("MOT", "[- spa] it .", "pro|it .")
    )
    assert build_records()[0].dropped_utterances == {
        "language marks that do not align with %mor": 1,
        "another language": 1,
    }
    assert len(build_records(all_languages=True)[1]) == 3


def test_encoding_applies_to_every_file(write_chat, tmp_path, capsys):
    path = write_chat("a.cha", "n|niño .", language="spa")
    path.with_suffix(".cha.gz").write_bytes(gzip.compress(path.read_text("utf-8").encode("cp1252")))
    path.unlink()
    arguments = ["corpus", str(path.parent), "--out", str(tmp_path / "out")]
    assert invoke([*arguments, "--words-only"]) == 2
    assert "line 9" in capsys.readouterr().err
    (tmp_path / "tags.csv").write_text("tag,category,año\nn,N,1\n", "cp1252")
    (tmp_path / "own.csv").write_text("word,feature,gloss\nniño,CHILD,boy\n", "cp1252")
    arguments += ["--tags", str(tmp_path / "tags.csv"), "--lexicon", str(tmp_path / "own.csv")]
    assert invoke([*arguments, "--encoding", "cp1252"]) == 0
    output = capsys.readouterr().out
    assert "not read: 'año'" in output and "not read: 'gloss'" in output
    assert "niño" in (tmp_path / "out/scenes.jsonl").read_text("utf-8")


def test_turns_agree_with_pylangacq(real_data):
    paths = [*(real_data / "childes/ud").rglob("*.cha"), *(real_data / "childes").glob("A*/*.cha")]
    pattern = compile_tier_pattern("mor")
    for text in (path.read_text("utf-8") for path in paths):
        reference = pylangacq.CHAT.from_strs([text], strict=False, mor_tier=None, gra_tier=None)
        assert [
            (code, "".join(pattern.findall(turn)).split()) for code, turn in iter_turns(text)
        ] == [
            (utterance.participant, utterance.tiers.get("%mor", "").split())
            for utterance in reference.utterances()
            if utterance.participant
        ]
