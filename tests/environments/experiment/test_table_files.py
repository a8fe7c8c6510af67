import gzip
from pathlib import Path

import openpyxl
import pytest

from agentlex import DataFiles, InputError
from agentlex.environments.experiment import (
    Condition,
    Experiment,
    Item,
    Trial,
    r_data,
    write_conditions,
)

TRIALS = "condition,trial,words,objects\neasy,2,bosa manu,dog café\neasy,1,bosa,dog cup\n"
TESTS = (
    "condition,word,object,choices,after,human,participants\n"
    "easy,bosa,dog,,,0.85,20\neasy,manu,café,cup café,1,0.5,18\n"
)
EXPECTED = Condition(
    "easy",
    (Trial(("bosa",), ("dog", "cup")), Trial(("bosa", "manu"), ("dog", "café"))),
    (Item("bosa", "dog", 2, (), 0.85, 20), Item("manu", "café", 1, ("cup", "café"), 0.5, 18)),
)


def load_experiment(path, **options):
    experiment = Experiment(path=str(path), **options)
    experiment.load(DataFiles(Path()))
    return experiment


def read_conditions(trials=TRIALS, tests=TESTS, encoding="utf-8"):
    Path("trials.csv").write_bytes(trials.encode(encoding))
    Path("tests.csv").write_bytes(tests.encode(encoding))
    return load_experiment(".").loaded


def test_trials_are_sorted_by_number():
    assert read_conditions() == [EXPECTED]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_a_european_spreadsheet_read_alike(encoding):
    def reformat(text):
        header, _, rows = text.replace(",", ";").replace(".", ",").partition("\n")
        return f"Study 1\n\n{header.title()}\n{rows};;\n".replace("\n", "\r\n")

    assert read_conditions(reformat(TRIALS), reformat(TESTS), encoding) == [EXPECTED]


def test_one_condition_needs_only_four_columns():
    (condition,) = read_conditions("words,objects\na b,X Y\n", "word,object\na,X\n")
    assert (condition.label, condition.items[0][:4]) == ("1", ("a", "X", 1, ()))


def test_written_conditions_read_back():
    write_conditions([EXPECTED], "out")
    assert load_experiment("out").loaded == [EXPECTED]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.85", "85", "tests.csv, line 2: human is 85. Give a proportion"),
        (",1,0.5", ",3,0.5", "tests.csv, line 3: after is 3"),
        (",20", ",0", "tests.csv, line 2: participants is 0"),
        ("cup café", "cup dog", "tests.csv, line 3: .* not among the choices"),
        ("easy,manu", "esay,manu", "tests.csv, line 3: .* Did you mean 'easy'"),
        ("easy,manu", "easy,Manu", "tests.csv, line 3: 'Manu' and 'manu' differ only in letter"),
        ("dog cup", "Dog cup", "trials.csv, line 3: 'Dog' and 'dog' differ only in letter"),
        (",20", ",0.5", "tests.csv, line 2: participants is 0.5"),
        ("cup café", "cup café cup", "tests.csv, line 3: choices lists 'cup' twice"),
        (",choices,", ",choice,", "tests.csv, line 1: 'choice' .* Did you mean 'choices'"),
        (",choices,", ",options,", "Did you mean 'choices'"),
        (",after,", ",after trial,", "Did you mean 'after'"),
        (",human,", ",Accuracy,", "Did you mean 'human'"),
        (",participants", ",participant", "Did you mean 'participants'"),
        ("condition,", "cond,", "trials.csv, line 1: .* Did you mean 'condition'"),
        (",trial,", ",trialNumber,", "Did you mean 'trial'"),
        (",words,", ",word,", "For 'word', did you mean 'words'"),
        (",trial,", ",participant,", "'participant' identifies participants"),
        (",trial,", ",Subject ID,", "'Subject ID' identifies participants"),
        ("easy,1", "easy,2", "trials.csv, line 3: .* its own number"),
        ("easy,1", "hard,1", "trials.csv, line 3: tests.csv has no row for condition 'hard'"),
        ("bosa manu", '"bosa, manu"', "trials.csv, line 2: .* spaces alone"),
        ("trial,words,objects", "trial,x,objects,words", "line 2: no trial of 'easy' has words"),
    ],
)
def test_invalid_table_is_refused_with_its_location(old, new, message):
    with pytest.raises(InputError, match=message):
        read_conditions(TRIALS.replace(old, new), TESTS.replace(old, new))


def test_notes_name_unread_columns_and_count_incomplete_rows():
    read_conditions("words,objects,RT\na a,X,1\nb,,2\nb,Y,3\n", "word,object,human\na,X,1\nb,Y,\n")
    assert load_experiment(".").notes() == [
        "trials.csv: columns not read: 'RT'.",
        "1 of 3 trials have no words or no objects.",
        "1 of 3 trials repeat a name, which counts once.",
        "1 of 2 test items have no human accuracy.",
    ]


def test_legacy_encoding_must_be_named():
    with pytest.raises(InputError, match=r"trials.csv, line 2: .*`encoding` key"):
        read_conditions(encoding="cp1252")
    assert load_experiment(".", encoding="cp1252").loaded == [EXPECTED]


def test_workbook_with_two_worksheets_reads_like_csv():
    workbook = openpyxl.Workbook()
    for text in (TESTS, TRIALS):
        sheet = workbook.create_sheet()
        for line in text.splitlines():
            sheet.append([float(c) if c[:1].isdigit() else c for c in line.split(",")])
    workbook.save("study.xlsx")
    assert load_experiment("study.xlsx").loaded == [EXPECTED]


def test_tables_in_other_formats_are_read_and_checksummed():
    Path("Trials.tsv").write_text(TRIALS.replace(",", "\t"))
    Path("tests.csv.gz").write_bytes(gzip.compress(TESTS.encode()))
    experiment, files = Experiment(path="."), DataFiles(Path())
    experiment.load(files)
    assert experiment.loaded == [EXPECTED]
    assert {"./Trials.tsv", "./tests.csv.gz"} <= files.checksums.keys()
    with pytest.raises(InputError, match=r"found Trials.tsv and trials.csv"):
        read_conditions()


def test_a_file_that_is_not_r_data_is_refused():
    Path("broken.rda").write_text("words,objects\n")
    with pytest.raises(InputError, match="cannot read XSLmodels conditions"):
        r_data.read_conditions(Path("broken.rda"))
