import csv
import gc
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentlex import InputError
from agentlex.cli import invoke
from agentlex.environments.corpus.lexicon_files import read_lexicon
from agentlex.transcripts.build import build_corpus
from agentlex.transcripts.chat_files import MAX_TRANSCRIPT_BYTES


def test_record(write_chat, build_records):
    write_chat(
        "a.cha",
        ("MOT", "it isn't , ball ?", "pro|it cop|be&3S~neg|not cm|cm n|ball ?"),
        age="2;06.",
    )
    assert build_records()[1] == [
        {
            "words": ["it", "be", "not", "ball"],
            "categories": ["N", "V", "NEG", "N"],
            "scene": ["IT", "BE", "NOT", "BALL"],
            "child": "ada",
            "age": 30.0,
        }
    ]
    assert gc.isenabled()


@pytest.mark.parametrize(
    ("speakers", "expected"),
    [
        ("Mother", ["ball"]),
        ("father", ["dog"]),
        (["chi", "MAM"], ["it", "ball"]),
        ("others", ["ball", "dog"]),
    ],
)
def test_speakers_by_role_or_code(write_chat, build_records, speakers, expected):
    turns = ("CHI", "it .", "pro|it ."), "n|ball .", ("FAT", "dog .", "n|dog .")
    write_chat("a.cha", *turns, mother="MAM")
    assert [record["words"][0] for record in build_records(speakers=speakers)[1]] == expected


def test_transcripts_come_by_age_and_unknown_ages_last(write_chat, build_records):
    for name, age in [("a", ""), ("b", "10;00."), ("c", "2;10."), ("d", "2;9.15")]:
        write_chat(f"{name}.cha", age=age)
    assert [record.get("age") for record in build_records()[1]] == [33.5, 34, 120, None]


def test_children_are_named_by_header_then_directory(write_chat, build_records):
    write_chat("x/1.cha", age="1;00.")
    write_chat("x/2.cha", age="2;00.", child="")
    write_chat("Bo/3.cha", age="3;00.", child="")
    write_chat("y/4.cha", age="4;00.", corpus="other")

    def list_children(**options):
        return [record["child"] for record in build_records(**options)[1]]

    assert list_children() == ["made/ada", "made/ada", "bo", "other/ada"]
    assert list_children(child_from="folder") == ["x", "x", "bo", "y"]
    assert list_children(child_from="file") == ["1", "2", "3", "4"]


def test_losses_are_counted_and_misalignment_loses_nothing(write_chat, build_records):
    misaligned = ("MOT", "one two three four .", "n|dog 0aux|is odd|zorp .")
    write_chat("a.cha", misaligned, ("MOT", "xxx .", ""), "n|zorp .", "n|ball\n\tn|ball .")
    summary, records = build_records()
    assert [record["words"] for record in records] == [["dog"], ["ball", "ball"]]
    assert records[1]["scene"] == ["BALL"]
    assert (summary.utterances, summary.kept_utterances) == (4, 2)
    assert (summary.tokens, summary.kept_tokens) == (5, 3)
    for message in ["1 dropped: no %mor tier", "1 dropped: no word", "zorp:N", "became OTH: odd"]:
        assert message in str(summary)


def test_unusable_files_are_named_and_the_rest_is_built(write_chat, build_records, tmp_path):
    good = write_chat("good.cha")
    good.with_name("notes.cha").write_text("Remember the batteries.\n")
    good.with_name("twin.cha").write_bytes(good.read_bytes())
    good.with_name("._good.cha").write_bytes(b"\0\5")
    good.with_name("umor.cha").write_text(good.read_text().replace("%mor", "%umor"))
    write_chat("silent.cha", ("CHI", "ball .", "n|ball ."))
    summary, records = build_records()
    causes = ["notes.cha: this is not a CHAT", "silent.cha: it has no"]
    causes += ["twin.cha: it is the same as", "Try --tier umor"]
    assert len(records) == 1
    assert all(
        cause in message for cause, message in zip(causes, summary.skipped_files, strict=True)
    )
    assert summary.dropped_utterances == summary.dropped_tokens == {"in a skipped file": 2}
    assert "Kept 1 of 3 utterances" in str(summary)
    assert "could not be counted: 1" in str(summary)
    assert len(build_records(tier="umor")[1]) == 1


def test_zip_files_read_like_directories(write_chat, build_records, tmp_path):
    path = write_chat("Bo/a.cha", child="")
    with zipfile.ZipFile(tmp_path / "made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "Made/Bo/a.CHA")
        archive.writestr("__MACOSX/Made/Bo/._a.cha", b"\0")
        archive.writestr("Made/huge.cha", b" " * (MAX_TRANSCRIPT_BYTES + 1))
    summary, records = build_records(tmp_path / "made.zip")
    assert records == build_records()[1]
    assert ["over the limit of 16 MB" in message for message in summary.skipped_files] == [True]
    (tmp_path / "made.zip").write_text("<html>Sign in</html>")
    with pytest.raises(InputError, match="not a complete zip"):
        build_records(tmp_path / "made.zip")


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("ñ", "n\u0303").encode(),
        lambda text: text.replace("\t", "    ").encode(),
        lambda text: text.replace("\n", " \n\n").encode(),
    ],
)
def test_transcripts_as_editors_save_them(write_chat, build_records, encode):
    path = write_chat("a.cha", "n|niño\n\tn|dog .", language="spa")
    clean = build_records()[1]
    path.write_bytes(encode(path.read_text("utf-8")))
    assert build_records()[1] == clean
    assert clean[0]["words"] == ["niño", "dog"]


def test_formula_like_words_round_trip(write_chat, build_records, tmp_path):
    write_chat("a.cha", "n|=1+1 n|NA num|007 .")
    assert build_records()[1][0]["words"] == ["=1+1", "na", "007"]
    assert read_lexicon(tmp_path / "out/lexicon.csv")["=1+1", "N"] == {"=1+1": 1}
    for name in ("lexicon.csv", "words.csv"):
        rows = csv.reader((tmp_path / "out" / name).read_text().splitlines())
        assert not any(cell.startswith("=") for row in rows for cell in row)


def test_user_lexicon_keeps_weights_and_distinguishes_categories(
    write_chat, build_records, tmp_path
):
    write_chat("a.cha", "n|Bank v|bank adj|bank .")
    own = tmp_path / "own.csv"
    own.write_text("word;category;feature;weight\nBank;n;MONEY;0,5\nbank;V;TILT;2\n")
    build_records(lexicon=own)
    written = read_lexicon(tmp_path / "out/lexicon.csv")
    assert written == {("bank", "N"): {"MONEY": 0.5}, ("bank", "V"): {"TILT": 2}}


def test_a_failed_build_leaves_nothing(write_chat, build_records, tmp_path):
    write_chat("a.cha", "n|perro n|gato .")
    with pytest.raises(InputError, match=r"hardly overlap.*gato:N.*ball"):
        build_records()
    assert not (tmp_path / "out").exists()


def test_edited_output_is_never_replaced(write_chat, build_records, tmp_path):
    write_chat("a.cha")
    build_records()
    lexicon = tmp_path / "out/lexicon.csv"
    with pytest.raises(InputError, match="would be replaced"):
        build_records(lexicon=lexicon)
    lexicon.write_text("my work")
    with pytest.raises(InputError, match="was edited"):
        build_records()
    assert lexicon.read_text() == "my work"


def test_a_corpus_is_kept_out_of_a_results_directory(write_chat, build_records, tmp_path):
    write_chat("a.cha")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/manifest.json").write_text("{}")
    with pytest.raises(InputError, match="holds results"):
        build_records()
    assert len(list((tmp_path / "out").iterdir())) == 1


def test_other_languages_need_a_lexicon(write_chat, tmp_path, capsys):
    path = str(write_chat("a.cha", "n|pan n|pan v|come .", language="spa"))
    arguments = ["corpus", path, "--out", str(tmp_path / "out")]
    assert invoke(arguments) == 2
    assert "its language is 'spa'" in capsys.readouterr().err
    assert invoke([*arguments, "--words-only"]) == 0
    assert (tmp_path / "out/words.csv").read_text() == "word,category,count\npan,N,2\ncome,V,1\n"


def test_missing_sources_say_where_to_get_them(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTLEX_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"talkbank\.org"):
        build_corpus("childes/Manchester", tmp_path / "out")
    with pytest.raises(InputError, match=r"no \.cha files"):
        build_corpus(tmp_path, tmp_path / "out")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 260), st.integers(0, 20), st.text("@*%:|\t\n<>[]&+~$;.,0é\x15", max_size=12))
def test_damaged_transcripts_build_or_are_refused(write_chat, build_records, start, length, noise):
    path = write_chat("a.cha", ("MOT", "<the> [/] the ball .", "det|the n|ball ."), "n|dog .")
    text = path.read_text("utf-8")
    path.write_text(text[:start] + noise + text[start + length :], "utf-8")
    try:
        summary, records = build_records()
    except InputError as error:
        assert "a.cha" in str(error) or "overlap" in str(error)
    else:
        assert len(records) == summary.kept_utterances > 0
