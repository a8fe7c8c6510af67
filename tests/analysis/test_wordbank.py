import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import agentlex
from agentlex import InputError
from agentlex.analysis.wordbank import acquisition_ages, validate
from agentlex.analysis.wordbank_tables import read_wordbank
from agentlex.cli import invoke

NOUNS = [f"noun{letter}" for letter in "abcdefghijkl"]
AGES = np.random.default_rng(1).uniform(15, 30, len(NOUNS)).round(1).tolist()


def run_scenario(directory, measure):
    """Two children hear nouns alone, so that each is acquired when it is first heard."""
    others = [
        ("bean", "N"),
        ("zorp", "N"),
        ("fish", "N"),
        ("fish", "V"),
        ("canta", "V"),
        ("can", "N"),
        *[("can", "AUX")] * 2,
    ]
    nouns = [(noun, "N") for noun in NOUNS]
    heard = {"ada": nouns + nouns[3:7] + others, "bo": nouns[:-1]}
    records = [
        {"words": [word], "categories": [tag], "scene": [word + tag], "child": child}
        for child, words in heard.items()
        for word, tag in words
    ]
    (directory / "scenes.jsonl").write_text("\n".join(map(json.dumps, records)))
    entries = "".join(
        f"{word},{tag},{word}{tag}\n" for word, tag in dict.fromkeys(heard["ada"]) if word != "zorp"
    )
    (directory / "lexicon.csv").write_text("word,category,feature\n" + entries)
    (directory / "s.toml").write_text(
        f'measures = ["{measure}"]\n[environment]\nkind = "corpus"\npath = "scenes.jsonl"\n'
        'lexicon = "lexicon.csv"\nby_child = true\n'
        '[[cohort]]\nname = "base"\nstrategy = "cross-situational"\nlearners = 2\n'
    )
    return agentlex.run(directory / "s.toml", out=directory / "results", jobs=1)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run_scenario(tmp_path_factory.mktemp("children"), "vocabulary")


@pytest.fixture
def write_wordbank(tmp_path):
    def write(*extra):
        rows = [f"produces,{noun},nouns,{age}" for noun, age in zip(NOUNS, AGES, strict=True)]
        path = tmp_path / "ages.csv"
        path.write_text("\n".join(["measure,definition,lexical_class,aoa", *rows, *extra]))
        return path

    return write


def test_correlations_agree_with_scipy(results, write_wordbank):
    row = validate(results, write_wordbank("understands,nouna,nouns,9")).iloc[0]
    times, counts = [*range(1, 12), 1e9], [1, 1, 1, 1.5, 1.5, 1.5, 1.5, 1, 1, 1, 1, 0.5]
    assert (row["words"], row["learned"]) == (12, pytest.approx(11 / 12))
    assert row["learner_rho"] == pytest.approx(spearmanr(AGES, times).statistic)
    assert row["frequency_rho"] == pytest.approx(-spearmanr(AGES, counts).statistic)
    assert row["low"] < row["difference"] < row["high"]


def test_items_find_their_words(results, write_wordbank):
    items = ["Beans*,nouns,1", "fish (food),nouns,3", "cod/fish,nouns,2", "can,function_words,4"]
    items += ["nouna,verbs,5", "fish,verbs,NA", "cantar,verbs,6"]
    ages = acquisition_ages(results, write_wordbank(*(f"produces,{item}" for item in items)))
    found = ages[ages["children"] < 10][["word", "category", "children"]].to_numpy().tolist()
    assert found == [["bean", "N", 1], ["fish", "N", 2], ["can", "AUX", 4], ["canta", "V", 6]]


def test_classes_follow_from_the_sections_of_wordbankrs_table(tmp_path):
    path = tmp_path / "ages.csv"
    path.write_text(
        '"";"item_definition";"category";"aoa"\n"1";"hop";"action_words";20,5\n"2";"NA";"toys";9'
    )
    assert read_wordbank(path)[0].to_numpy().tolist() == [
        ["hop", "verbs", 20.5],
        ["NA", "nouns", 9],
    ]


def test_refusals_name_the_fix(results, write_wordbank, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'produces'"):
        validate(results, write_wordbank(), "produce")
    with pytest.raises(InputError, match='Add "vocabulary"'):
        validate(run_scenario(tmp_path, "acquisition"), write_wordbank())
    (tmp_path / "spanish.csv").write_text("word,aoa\nperro,18\n")
    with pytest.raises(InputError, match=r"(?s)hardly overlap.*perro.*nouna"):
        validate(results, tmp_path / "spanish.csv")
    (tmp_path / "both.csv").write_text("language,word,aoa\nSpanish,pan,18\nEnglish,pan,30\n")
    with pytest.raises(InputError, match="several languages"):
        validate(results, tmp_path / "both.csv")


@pytest.mark.parametrize("form", ["table", "csv"])
def test_command(results, write_wordbank, capfd, form):
    arguments = [str(results.directory), "--wordbank", str(write_wordbank()), "--format", form]
    assert invoke(["validate", *arguments]) == 0
    output = capfd.readouterr()
    assert "base: matched 12 of 12 items" in (output.err if form == "csv" else output.out)
    header, overall, nouns, *_ = output.out.splitlines()
    assert "frequency_rho" in header and "all" in overall and "nouns" in nouns


def test_unmatched_items_are_counted_by_reason(results, write_wordbank):
    extra = ["yak,nouns,20", "bean,verbs,20", "nouna (toy),nouns,40", "zorp,nouns,20"]
    path = write_wordbank(*(f"produces,{row}" for row in extra))
    ages = acquisition_ages(results, path, include_unmatched=True)
    assert dict(ages.loc[ages["reason"] != "", ["item", "reason"]].to_numpy()) == {
        "yak": "not in the learners' input",
        "bean": "heard only in another category",
        "nouna (toy)": "sharing a word with an earlier item",
        "zorp": "heard with no gold meaning",
    }
    table = validate(results, path)
    assert table[["words", "unmatched"]].to_numpy().tolist() == [[12, 4], [12, 3]]
    assert "no row for verbs: 0 of 1" in table.attrs["notes"][-1]
    for notes in (table.attrs["notes"], acquisition_ages(results, path).attrs["notes"]):
        assert {"base: matched 12 of 16 items.", "  1 not in the learners' input: yak"} < {*notes}


def test_items_with_no_age_rank_last(results, write_wordbank):
    row = validate(results, write_wordbank("produces,bean,nouns,NA", "produces,fish,nouns,")).iloc[
        0
    ]
    expected = spearmanr([*AGES, 99, 99], [*range(1, 12), 99, 99, 99]).statistic
    assert (row["words"], row["learner_rho"]) == (14, pytest.approx(expected))


def test_unknown_sections_get_no_class_and_unread_columns_are_named(tmp_path):
    path = tmp_path / "ages.csv"
    text = "word,category,aoa,slope\nbig,descriptive_words (adjectives),20,1\nniño,states,21,1"
    path.write_text(text, "cp1252")
    items, notes = read_wordbank(path, encoding="cp1252")
    assert items.to_numpy().tolist() == [["big", "adjectives", 20], ["niño", "", 21]]
    assert "sections states" in notes[0] and "not read: 'slope'" in notes[1]
    with pytest.raises(InputError, match=r"line 3.*encoding"):
        read_wordbank(path)


@given(st.lists(st.tuples(st.floats(12, 34), st.floats(0.2, 0.8)), min_size=2, max_size=2))
def test_website_exports_give_the_midpoints_of_logistic_curves(tmp_path_factory, curves):
    months, names = np.arange(16, 31), ["baa baa", "farm"]
    proportions = pd.DataFrame(
        [1 / (1 + np.exp(slope * (age - months))) for age, slope in curves], names, months
    )
    item_data = proportions.reset_index(names="item_definition").assign(item_id=1, category="toys")
    trajectories = proportions.T.reset_index(names="age").assign(form="WS", measure="produces")
    path = tmp_path_factory.getbasetemp() / "export.csv.gz"
    for export in (item_data, trajectories):
        export.assign(downloaded="2026-02-18").to_csv(path, index=False)
        items, _ = read_wordbank(path)
        assert items["item"].tolist() == names
        assert items["children"].tolist() == pytest.approx([age for age, _ in curves], abs=0.05)


def test_degenerate_proportions(tmp_path):
    path = tmp_path / "item_data.csv"
    rows = ["never,0,0,0,0", "always,1,1,1,1", "step,0,0,1,1", "gap,0.2,NA,0.8,", "none,,,,"]
    path.write_text("\n".join(["item_definition,X16,17.0,18,19", *rows]))
    expected = [np.inf, 0, 17.5, 17, np.inf]
    assert read_wordbank(path)[0]["children"].tolist() == pytest.approx(expected, abs=0.05)
    path.write_text("item_definition,16,17\ndog,48,51")
    with pytest.raises(InputError, match="line 2: column 16 has 48"):
        read_wordbank(path)


@pytest.mark.parametrize(("rows", "message"), [("", "no rows"), (",20", "line 2: word is empty")])
def test_missing_items_are_refused(tmp_path, rows, message):
    (tmp_path / "ages.csv").write_text(f"word,aoa\n{rows}")
    with pytest.raises(InputError, match=message):
        read_wordbank(tmp_path / "ages.csv")
