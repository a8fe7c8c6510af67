from pathlib import Path

import pytest

import agentlex
from agentlex.checks.environments import EnvironmentSubject
from agentlex.checks.measures import MeasureSubject
from agentlex.checks.strategies import StrategySubject
from agentlex.registry.discovery import Registry

BROKEN = Path(__file__).with_name("broken")
SUBJECTS = {
    "strategy": StrategySubject,
    "environment": EnvironmentSubject,
    "measure": MeasureSubject,
}


@pytest.fixture(scope="module")
def broken():
    """Every finding on the broken plugins, beside the check that each one `breaks`."""
    with pytest.raises(agentlex.CheckError) as raised:
        agentlex.check(BROKEN)
    breaks = {(kind, plugin.name): plugin.breaks for kind, plugin in Registry().add(BROKEN)}
    table = raised.value.report.table()
    return table.assign(breaks=[breaks[key] for key in zip(table.kind, table.name, strict=True)])


@pytest.mark.parametrize(
    ("kind", "check"),
    [(kind, check.name) for kind, subject in SUBJECTS.items() for check in subject.checks],
)
def test_each_check_catches_the_plugins_that_break_it(broken, kind, check):
    rows = broken[(broken.kind == kind) & (broken.breaks == check) & (broken.check == check)]
    assert len(rows), "Add a plugin that breaks this check."
    assert set(rows.status) == {"FAILED"}, rows.name.tolist()
    assert all(rows.problem) and all(rows.fix)


def test_the_first_failure_has_the_expected_fix(broken):
    first = broken[broken.status == "FAILED"].groupby(["kind", "name"]).first()
    expected_fixes = broken[broken.check == broken.breaks].set_index(["kind", "name"]).fix
    assert first.fix.to_dict() == expected_fixes.to_dict()


def test_an_error_is_shown_with_the_plugins_own_line(broken):
    (problem,) = broken[(broken.name == "misspelt") & (broken.check == "it runs")].problem
    assert "AttributeError" in problem
    assert "strategies.py, line" in problem and "return len(scene.objects)" in problem


@pytest.mark.parametrize(
    ("target", "params", "message"),
    [
        ("persuit", {}, "Did you mean 'pursuit'"),
        ("pursuit", {"rate": 2}, "rate: 2 is not allowed. Give a number from 0.001 to 0.999"),
        ("pursuit", {"rat": 0.1}, "Did you mean 'rate'"),
        ("corpus", {}, "Use --set path=VALUE"),
    ],
)
def test_an_invalid_target_or_parameter_raises_input_error(target, params, message):
    with pytest.raises(agentlex.InputError, match=message):
        agentlex.check(target, params=params)
