import pytest


@pytest.fixture
def list_children(build_records):
    return lambda **options: [record["child"] for record in build_records(**options)[1]]


def test_speaker_codes_distinguish_unnamed_children(write_chat, list_children):
    write_chat("site/1.cha", age="2;00.")
    write_chat("site/2.cha", age="2;01.", child="Ben")
    write_chat("site/3.cha", age="2;02.", child="", code="CAL", sex="male")
    write_chat("site/4.cha", age="2;03.", child="", code="DEE", sex="female")
    write_chat("site/5.cha", age="2;04.", child="", code="DEE")
    assert list_children() == ["ada", "ben", "site/cal", "site/dee", "site/dee"]


@pytest.mark.parametrize("names", [("", ""), ("Ada", ""), ("Ada", "Ada")])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"sex": "male"}, {"sex": "female"}),
        ({"corpus": "one"}, {"corpus": "two"}),
        (
            {"headers": ["@Birth of CHI:\t02-MAR-1990"]},
            {"headers": ["@Birth of CHI:\t09-MAR-1990"]},
        ),
        ({"headers": ["@Date:\t02-MAR-1990"]}, {"headers": ["@Date:\t02-MAR-1993"]}),
    ],
)
def test_conflicting_headers_are_two_children(write_chat, list_children, names, first, second):
    write_chat("site/1.cha", child=names[0], **first)
    write_chat("site/2.cha", child=names[1], **second)
    assert len(set(list_children())) == 2


def test_consistent_headers_are_one_child(write_chat, list_children):
    write_chat("site/1.cha", age="2;00.", sex="female", headers=["@Date:\t02-MAR-1990"])
    write_chat("site/2.cha", age="3;00.", child="", headers=["@Date:\t20-MAR-1991"])
    write_chat("site/3.cha", age="4;00.", code="ADA", headers=["@Date:\t01-JAN-1984"])
    assert list_children() == ["ada"] * 3


def test_directories_with_one_name_are_different_children(write_chat, list_children):
    write_chat("control/01/a.cha", age="2;00.", child="")
    write_chat("delayed/01/a.cha", age="3;00.", child="")
    assert list_children() == ["control/01", "delayed/01"]
    assert list_children(child_from="file") == ["control/01/a", "delayed/01/a"]
    assert list_children(child_from="folder") == ["01", "01"]


def test_chi_is_preferred_among_target_children(write_chat, build_records):
    path = write_chat("a.cha", age="4;00.", headers=["@ID:\teng|made|BRO|2;00.||||Target_Child|||"])
    path.write_text(path.read_text().replace("\tCHI", "\tBRO Ben Target_Child, CHI"))
    summary, (record,) = build_records()
    assert (record["child"], record["age"]) == ("ada", 48)
    assert "several target children" in str(summary)
