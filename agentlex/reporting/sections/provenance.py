"""What was run, on what input and with what code."""

import re
import shlex
from collections.abc import Iterator, Mapping
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from agentlex.reporting.blocks import Block, Code, Folded, Paragraph, Table
from agentlex.reporting.scenario_text import drop_none, format_scenario
from agentlex.reporting.study import Study, list_plugins

_ANALYSIS_PACKAGES = ("agentlex", "scipy", "statsmodels")


def build_blocks(study: Study) -> Iterator[Block]:
    manifest = study.results.manifest
    scenario = manifest["scenario"]
    packages = ", ".join(f"{name} {version}" for name, version in manifest["packages"].items())
    analysis = ", ".join(f"{name} {metadata.version(name)}" for name in _ANALYSIS_PACKAGES)
    started = datetime.fromisoformat(manifest["created"])
    yield Paragraph(
        f"Run on {started:%Y-%m-%d at %H:%M %Z} from seed {scenario['seed']}, with {packages}. "
        f"Analysed with {analysis}."
    )
    yield from map(Paragraph, manifest["notes"])
    settings = {each["name"]: each for each in scenario["cohort"]}
    rows = [
        [
            each.name,
            _describe_members(settings[each.cohort]),
            _describe_plugin(each.environment["kind"], each.environment),
            f"{len(each.learners):,}",
        ]
        for each in study.plotted_cohorts
    ]
    cohorts = Table(
        ["cohort", "strategy", "environment", f"{study.results.unit}s"], rows, text_columns=3
    )
    yield Folded("Each cohort's settings", [cohorts])
    inputs = [[name, "", checksum] for name, checksum in manifest["inputs"].items()]
    code = [[name, p["version"] or "", p["checksum"]] for name, p in manifest["plugins"].items()]
    checksums = [*(["Input", *inputs] if inputs else []), "Code", *code]
    table = Table(["", "version", "SHA-256"], checksums, text_columns=3)
    yield Folded("Checksums of input and code", [table])
    yield Folded("A scenario file and commands that repeat this report", [*_iter_repeat(study)])


def _iter_repeat(study: Study) -> Iterator[Block]:
    results = study.results
    # The file's name becomes the title of the report.
    file_name = re.sub(r"[/\\]|^-", "_", results.manifest["name"]) + ".toml"
    paths = [each for each in list_plugins(results.plugins) if isinstance(each, str | Path)]
    plugins = [f"--plugins={name}" for name in dict.fromkeys(Path(each).name for each in paths)]
    options = {key: getattr(study.comparison, key) for key in ("measure", "baseline", "criterion")}
    arguments = [f"--{key}={value}" for key, value in options.items() if value is not None]
    text = "Save the scenario beside its input files and plugins, if it has any."
    local = [name for name, each in results.manifest["plugins"].items() if not each["version"]]
    if local and not plugins:
        text += f" Add --plugins with the file that defines the {', the '.join(local)}."
    if "fits" in results.tables:
        text += " It has the fitted values. The fit's own scores need agentlex fit."
    if results.missing:
        text += f" It runs the {results.missing:,} missing {results.unit}s too."
    yield Paragraph(text)
    commands = ["run", file_name, "--out=repeat"], ["report", "repeat", *arguments]
    yield Code("\n".join(shlex.join(["agentlex", *each, *plugins]) for each in commands))
    yield Code(format_scenario(results.manifest), file_name)


def _describe_members(cohort: Mapping[str, Any]) -> str:
    """Describe a cohort's strategy and, for a population, its size and groups."""
    groups = [
        f"{group['share'] * 100:.3g}% "
        + (
            _describe_plugin(group["strategy"], group["params"])
            if "strategy" in group
            else f"committed to {group['word']}"
        )
        for group in cohort.get("group", ())
    ]
    size = f"{cohort['learners']:,} agents: " * ("replicates" in cohort and cohort["learners"] > 1)
    return size + ("; ".join(groups) or _describe_plugin(cohort["strategy"], cohort["params"]))


def _describe_plugin(name: str, settings: Mapping[str, Any]) -> str:
    listed = [f"{key} = {value}" for key, value in drop_none(settings).items() if key != "kind"]
    return f"{name}: {', '.join(listed)}" if listed else name
