"""XSLmodels' files: the authors' corrections, and the fields of newer releases."""

from pathlib import Path

import numpy as np
import pytest
import rdata

import agentlex
from agentlex.environments.experiment import Experiment
from agentlex.environments.experiment.corrections import apply_corrections

PATH = "xsl/xsl_datasets.rda"


@pytest.fixture(scope="module")
def files():
    return agentlex.DataFiles(Path())


def load_conditions(files, path=PATH, **options):
    experiment = Experiment(path=path, **options)
    experiment.load(files)
    return {condition.label: condition for condition in experiment.loaded}, experiment.notes()


def test_default_corrects_14_conditions_and_excludes_two(real_data, files):
    (original, _), (corrected, notes) = (
        load_conditions(files, corrections=False),
        load_conditions(files),
    )
    assert original.keys() - corrected.keys() == {"orig_3x3", "orig_4x4"}
    filtering = {label for label in original if label.startswith("filt")}
    changed = {label for label in corrected if corrected[label].items != original[label].items}
    assert changed == {"211", "214", *filtering}
    for item in (item for label in filtering for item in corrected[label].items):
        partner = int(item.word) + (6 if int(item.word) <= 6 else -6)
        assert set(map(int, item.choices)) == set(range(1, 13)) - {partner}
    assert corrected["211"].items[16].choices == ("17", "16", "5", "2")
    assert [i.choices for i in corrected["214"].items] == [i.choices for i in original["213"].items]
    assert [i.human for i in corrected["214"].items] == [i.human for i in original["214"].items]
    assert "14 of 53 conditions" in notes[0]
    assert "2 of 53 conditions as duplicates" in notes[1]


def test_corrections_are_idempotent(real_data, files):
    corrected, _ = load_conditions(files)
    conditions = list(corrected.values())
    assert apply_corrections(conditions, corrected) == (conditions, [])


def test_duplicate_is_excluded_only_beside_its_original(real_data, files):
    selected, _ = load_conditions(files, conditions=["orig_3x3", "orig_4x4", 223, 214])
    assert list(selected) == ["orig_3x3", "223", "214"]
    assert selected["214"] == load_conditions(files)[0]["214"]


def write_rda(**test):
    trials = [np.array([1.0, 2.0]), np.array([1.0, 3.0])]
    record = {
        "label": "filt0E_3L",
        "train": {"words": trials, "objects": trials},
        "test": {key: [np.array(v, float, ndmin=1) for v in rows] for key, rows in test.items()},
        "accuracy": np.array([0.75, 0.25]),
    }
    rdata.write_rda(Path("new.rda"), {"datasets": [record]})
    return {"kind": "experiment", "path": "new.rda"}


def test_correct_field_gives_the_target_of_each_item():
    environment = write_rda(words=[1, 1], objects=[[1, 3], [2, 3]], correct=[1, 2])
    items = agentlex.predict(
        {"environment": environment, "cohort": [{"strategy": "co-occurrence"}]}
    )
    assert items["object"].tolist() == ["1", "2"]
    assert items["predicted"].tolist() == pytest.approx([2 / 3, 1 / 2])


def test_unknown_duplicate_option_is_refused():
    write_rda(words=[1, 2], objects=[[1, 3, 3], [2, 3]])
    with pytest.raises(agentlex.InputError, match="lists a test option twice"):
        load_conditions(agentlex.DataFiles(Path()), "new.rda")
