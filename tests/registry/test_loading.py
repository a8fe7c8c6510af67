import importlib
import sys

import pytest

import agentlex
from agentlex.registry.discovery import Registry

VALID_PLUGIN = """\
import agentlex

class Mine(agentlex.Strategy):
    name = "{name}"
    def observe(self, scene): pass
    def meaning(self, word): return {{}}
"""
SCENARIO = """\
[environment]
kind = "speech"
limit = 20
[[cohort]]
strategy = "{name}"
"""
FAULTS = {
    "SyntaxError": "import agentlex\nclass (:\n",
    "ModuleNotFoundError": "import no_such_module\n" + VALID_PLUGIN.format(name="faulty"),
    "SystemExit": VALID_PLUGIN.format(name="faulty") + "raise SystemExit(3)\n",
    "defines __init__": VALID_PLUGIN.format(name="faulty") + "    def __init__(self): pass\n",
    "uses the name 'seed'": VALID_PLUGIN.format(name="faulty")
    + "    seed = agentlex.parameter(1)\n",
    "__main__": VALID_PLUGIN.format(name="faulty") + "agentlex.run('categories')\n",
    "must return strategy classes": (
        "import agentlex\n@agentlex.hookimpl\ndef agentlex_strategies(): return ['pursuit']\n"
    ),
    "agentlex_strategys": "import agentlex\n@agentlex.hookimpl\ndef agentlex_strategys(): pass\n",
}


def run_strategy(command, directory, name, options="--plugins ."):
    (directory / "study.toml").write_text(SCENARIO.format(name=name))
    return command(f"run study.toml --jobs 1 --out out-{name} {options}")


def install_distribution(directory, module, source):
    """Lay out a distribution with an entry point as pip would, and put it on the path."""
    metadata_directory = directory / "site" / f"{module}-1.0.dist-info"
    metadata_directory.mkdir(parents=True)
    (metadata_directory / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n"
    )
    (metadata_directory / "entry_points.txt").write_text(f"[agentlex]\n{module} = {module}\n")
    (directory / "site" / f"{module}.py").write_text(source)
    sys.path.append(str(directory / "site"))
    importlib.invalidate_caches()


@pytest.mark.parametrize("cause", FAULTS)
def test_a_file_that_fails_to_load_is_reported_and_other_files_load(directory, cause):
    (directory / "faulty.py").write_text(FAULTS[cause])
    (directory / "valid.py").write_text(VALID_PLUGIN.format(name="valid"))
    registry = Registry(directory)
    (problem,) = registry.problems
    assert "faulty.py failed to load" in problem and cause in problem
    assert {"valid", "pursuit"} <= registry.get_all("strategy").keys()


def test_a_failure_stops_only_the_commands_that_need_the_plugin(command, directory):
    (directory / "faulty.py").write_text(FAULTS["ModuleNotFoundError"])
    status, output, errors = command("list --plugins .")
    assert status == 0 and "pursuit" in output and "faulty.py, line 1" in errors
    assert run_strategy(command, directory, "co-occurrence")[0] == 0
    for status, _, errors in (
        run_strategy(command, directory, "faulty"),
        command("check faulty.py"),
    ):
        assert status == 2 and "no_such_module" in errors and "Traceback" not in errors


def test_a_duplicate_name_is_refused_only_where_it_is_used(command, directory):
    (directory / "mine.py").write_text(VALID_PLUGIN.format(name="pursuit"))
    status, _, errors = command("list --plugins .")
    assert status == 0 and "mine.py takes the strategy name 'pursuit'" in errors
    assert run_strategy(command, directory, "co-occurrence")[0] == 0
    status, _, errors = run_strategy(command, directory, "pursuit")
    assert status == 2 and "mine.py" in errors and "agentlex_hypothesis_testing" in errors


def test_installed_plugins_are_found_and_a_broken_one_is_named(command, directory):
    install_distribution(directory, "lab_valid", VALID_PLUGIN.format(name="valid"))
    install_distribution(directory, "lab_faulty", FAULTS["ModuleNotFoundError"])
    assert run_strategy(command, directory, "valid", options="")[0] == 0
    status, output, errors = command("list strategies")
    assert status == 0 and "valid" in output and "lab_faulty failed to load" in errors


def test_other_scripts_in_the_directory_are_not_run(directory):
    (directory / "analysis.py").write_text("import agentlex\nopen('ran', 'w').close()\n")
    (directory / "plugin_helper.py").write_text("RATE = 0.5\n")
    (directory / "valid.py").write_text(
        "import plugin_helper\n" + VALID_PLUGIN.format(name="valid")
    )
    assert "valid" in Registry(directory).get_all("strategy")
    assert not (directory / "ran").exists()


def test_an_edited_file_is_reloaded_without_a_restart(directory):
    for name in ("first", "second"):
        (directory / "mine.py").write_text(VALID_PLUGIN.format(name=name))
        assert {"first", "second"} & Registry(directory).get_all("strategy").keys() == {name}


def test_a_missing_strategy_is_explained(command, directory):
    (directory / "mine.py").write_text(VALID_PLUGIN.replace('name = "{name}"', "").format())
    assert "pass --plugins" in run_strategy(command, directory, "mine", options="")[2]
    assert "The class Mine needs a name" in run_strategy(command, directory, "mine")[2]


def test_hooks_offer_generated_classes_and_scenarios(command, directory):
    (directory / "bundled.toml").write_text("# Ours.\n" + SCENARIO.format(name="mine-2"))
    (directory / "family.py").write_text(
        VALID_PLUGIN.format(name="not-offered")
        + "@agentlex.hookimpl\n"
        + "def agentlex_strategies():\n"
        + "    return [type('Made', (Mine,), {'name': f'mine-{n}'}) for n in (1, 2)]\n"
        + "@agentlex.hookimpl\n"
        + "def agentlex_scenarios():\n"
        + "    return [__file__.replace('family.py', 'bundled.toml')]\n"
    )
    names = set(agentlex.catalogue(directory)["name"])
    assert {"mine-1", "mine-2", "bundled"} <= names and "not-offered" not in names
    assert command("run bundled --plugins . --jobs 1")[0] == 0
