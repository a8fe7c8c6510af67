import gzip
import json
import os
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from agentlex import DataFiles, InputError
from agentlex.io import text
from agentlex.io.text import iter_lines, read_json_lines, read_text

any_script = st.text("ab, \néñ€кот猫ʃɾə‡↫😀")


@given(
    any_script, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["NFC", "NFD"])
)
@example("word,feature\n↫,b\n", "utf-8", "NFC")
@example("# coding: cp1252\né", "utf-8", "NFC")
def test_unicode_round_trips(write_file, written, encoding, form):
    assert read_text(write_file(unicodedata.normalize(form, written).encode(encoding))) == written


@given(
    st.lists(st.sampled_from(["niño", "été", "it’s", "€", "Zoë"])), st.sampled_from(["\r\n", "\r"])
)
def test_windows_text_round_trips(write_file, words, line_end):
    assert read_text(
        write_file(line_end.join(words).encode("cp1252")), encoding="cp1252"
    ) == "\n".join(words)


@pytest.mark.parametrize("contents", [b"PK\x03\x04\x14\0", b"a\0b"])
def test_other_kinds_of_file_are_refused(write_file, contents):
    with pytest.raises(InputError, match=r"not a text file.*archive.*workbook"):
        read_text(write_file(contents))


def test_directories_and_pipes_are_refused(tmp_path):
    with pytest.raises(InputError, match="a directory"):
        read_text(tmp_path)
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        with pytest.raises(InputError, match="a pipe"):
            read_text(tmp_path / "pipe")


@given(st.text("ab\n\x0c\u2028", max_size=60))
def test_lines_do_not_depend_on_chunk_boundaries(written):
    lines = written.split("\n")
    too_long = [number for number, line in enumerate(lines, 1) if len(line) > 7]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "MAX_LINE_CHARACTERS", 7)
        if too_long:
            with pytest.raises(InputError, match=f"line {too_long[0]}:"):
                list(iter_lines("f", written))
        else:
            expected = [f"{line}\n" for line in lines[:-1]] + [lines[-1]] * bool(lines[-1])
            assert list(iter_lines("f", written)) == expected


values = st.recursive(st.none() | st.integers() | any_script, st.lists, max_leaves=5)


@given(st.lists(st.dictionaries(st.sampled_from("abc"), values), max_size=5), st.booleans())
def test_json_lines_round_trip(write_file, records, escaped):
    lines = (
        json.dumps({k.upper(): v for k, v in r.items()}, ensure_ascii=escaped) for r in records
    )
    found = list(read_json_lines(write_file("\r\n\r\n".join(lines))))
    assert found == [(2 * index + 1, record) for index, record in enumerate(records)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_json_lines_are_the_same_in_any_chunks(write_file, monkeypatch, encoding, line_end):
    monkeypatch.setattr("agentlex.io.text._CHUNK_CHARACTERS", 8)
    lines = ['{"a": "n\u0303"}', "", '{"a": 1}'] * 3
    expected = [(n, {"a": "ñ" if n % 3 else 1}) for n in (1, 3, 4, 6, 7, 9)]
    data = line_end.join(lines).encode(encoding)
    for contents in data, gzip.compress(data):
        assert list(read_json_lines(write_file(contents))) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [(b"\xe9", "the byte 0xE9"), (b"\0", ".*NUL"), (b" " * 1_100_000, ".*1,000,000 characters")],
    ids=["encoding", "binary", "long"],
)
def test_json_lines_that_are_not_text_are_refused_with_their_line(write_file, line, message):
    with pytest.raises(InputError, match=f"line 2: {message}"):
        list(read_json_lines(write_file(b"{}\n" + line + b"\n")))


def test_escaped_accents_are_composed(write_file):
    assert next(read_json_lines(write_file(r'{"a": "n\u0303"}'))) == (1, {"a": "ñ"})


@pytest.mark.parametrize("line", ["[1]", '{"a": 1, "A": 2}', r'{"a": "\ud800"}', "{'a': 1}"])
def test_bad_json_lines_are_refused_with_their_line(write_file, line):
    with pytest.raises(InputError, match="line 2"):
        list(read_json_lines(write_file("{}\n" + line)))


def test_names_are_found_in_either_unicode_form(tmp_path):
    (tmp_path / "nin\u0303o.csv").write_text("found")
    assert DataFiles(tmp_path).find("niño.csv").read_text() == "found"


@pytest.mark.parametrize("name", ["~no-such-user/a", "a" * 5000, "a\0b"])
def test_impossible_names_are_not_found(tmp_path, name):
    with pytest.raises(InputError, match="not found"):
        DataFiles(tmp_path).find(name)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_invalid_byte_is_refused_with_its_line(write_file, line_end):
    data = line_end.join(["niño".encode(), b"", b"caf\xe9 noir"])
    with pytest.raises(InputError, match=r"line 3: the byte 0xE9 after 'caf'.*`encoding` key"):
        read_text(write_file(data))


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "utf-16-le"])
def test_named_encoding_is_used(write_file, encoding):
    path = write_file("a кот\n".encode(encoding))
    assert read_text(path, encoding=encoding) == "a кот\n"
    with pytest.raises(InputError, match="`encoding` key or option"):
        read_text(path)


@pytest.mark.parametrize("encoding", ["ansi 1252", "zlib", "a\0"])
def test_unknown_encoding_is_refused(write_file, encoding):
    with pytest.raises(InputError, match="is not a text encoding"):
        read_text(write_file("a"), encoding=encoding)


def test_size_limit_applies_to_decompressed_bytes(write_file):
    path = write_file(gzip.compress(b"a" * 2048), "file.gz")
    assert read_text(path, 2048) == "a" * 2048
    with pytest.raises(InputError, match="decompressed: the file is over the limit of 1 KB"):
        read_text(path, 2047)
    with pytest.raises(InputError, match="gzip file is corrupt"):
        read_text(write_file(path.read_bytes()[:-9], "file.gz"))


def test_duplicate_json_key_is_refused(write_file):
    assert next(read_json_lines(write_file('{"a": "a", "b": {"a": 1}}')))[1] == {
        "a": "a",
        "b": {"a": 1},
    }
    with pytest.raises(InputError, match=r"line 1: .*'a' occurs twice"):
        list(read_json_lines(write_file('{"a": 1, "b": 2, "a" : 3}')))
