"""Upgrades the manifest of an earlier format in memory. Stored files are never rewritten."""

from pathlib import Path
from typing import Any

from agentlex.core.measure import Measure
from agentlex.results.paths import make_paths_relative, relocate_manifest

# The options that give the meaning which these plugins had in format 1.
_FORMAT_1_OPTIONS: dict[str, dict[str, Any]] = {
    "vocabulary": {"count": "ever"},
    "experiment": {"corrections": False},
}
# Format 1 stored none of these declarations, and its readers inferred them from names.
# A `redefined` measure gave a tie to the first candidate, so replay cannot check its scores.
_FORMAT_1_SOURCE_KEYS = ("kind", "order", "skip", "words")
_FORMAT_1_MEASURES: dict[str, dict[str, Any]] = {
    "accuracy": {
        "item_table": "items",
        "item_keys": ["condition", "word"],
        "item_column": "predicted",
    },
    "first_exposure": {"default_breakdown": "familiarity"},
    "vocabulary": {"value_range": [0, None], "word_time_column": "age_of_acquisition"},
    "frame_accuracy": {"redefined": True},
    "noun_accuracy": {"redefined": True, "word_class": "nouns"},
    "verb_accuracy": {"redefined": True, "word_class": "verbs"},
}


def migrate_manifest(manifest: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Return `manifest` with every key of the current format. `format_version` is kept."""
    if manifest["format_version"] > 1:
        return manifest
    for cohort in manifest["scenario"]["cohort"]:
        environment = cohort["environment"]
        source = {key: environment[key] for key in environment if key in _FORMAT_1_SOURCE_KEYS}
        manifest["cohorts"][cohort["name"]] |= {"factors": ["condition"], "source": source}
        environment |= _FORMAT_1_OPTIONS.get(environment["kind"], {})
        for options in cohort["measures"]:
            options |= _FORMAT_1_OPTIONS.get(options["name"], {})
    manifest["measures"] = {
        name: Measure().describe() | _FORMAT_1_MEASURES.get(name, {}) | stored
        for name, stored in manifest["measures"].items()
    }
    scenario_directory = Path(manifest.pop("scenario_folder")).absolute()
    return relocate_manifest(make_paths_relative(manifest, scenario_directory), directory)
