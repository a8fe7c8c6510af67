"""Reads children's ages of acquisition: a table of ages, or an export of Wordbank's website."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from agentlex.core.rows import Floats
from agentlex.errors import InputError, suggest_name
from agentlex.io.field_names import describe_unread_names, normalize_name
from agentlex.io.tables import TextTable, read_table

_MEASURES = ("produces", "understands")
_ITEM_COLUMNS = ("definition", "item_definition", "word", "uni_lemma")
_OPTIONAL_COLUMNS = ("measure", "language", "lexical_class", "category", "lexical_category")
_TRAJECTORY_METADATA = ("downloaded", "language", "measure")
# The columns that identify each layout: ages; Item Trajectories; Item Data, new and old.
_LAYOUTS = (["aoa"], ["age", "form"], ["item_definition"], ["definition"])
# A normalized age in months. R writes `16` as `X16`, and pandas as `16.0`.
_AGE_COLUMN = re.compile(r"x?\d+(_\d+)?")
_MIN_SLOPE = 1e-3
_SECTIONS_BY_CLASS = {
    "nouns": "animals vehicles toys food_drink clothing body_parts household furniture_rooms "
    "outside",
    "verbs": "action_words",
    "adjectives": "descriptive_words descriptive_words_(adjectives)",
    "function_words": "pronouns question_words locations quantifiers helping_verbs "
    "connecting_words articles prepositions",
    "other": "sounds people games_routines time_words places descriptive_words_(adverbs)",
}
_CLASS_BY_SECTION = {
    section: name
    for name, sections in _SECTIONS_BY_CLASS.items()
    for section in [name, *sections.split()]
}


def read_wordbank(
    path: Path, measure: str | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the `item`, `lexical_class` and `children`'s age in months for one measure, and notes.

    The age is infinite where the table has none: half of the children never reached the item.
    """
    layout, columns = _detect_layout(path, encoding)
    if layout == ["age", "form"]:
        names = [name for name in columns if normalize_name(name) not in _TRAJECTORY_METADATA]
        keys = list(map(normalize_name, names))
        table = read_table(path, [*layout, *keys], ["language", "measure"], encoding)
        selected, notes = _select_rows(table, measure)
        ages = np.array(table.parse_numbers("age"))[selected]
        curves = [_parse_proportions(table, key)[selected] for key in keys]
        items = pd.DataFrame({"item": names, "lexical_class": ""})
    else:
        keys = [*layout, *map(normalize_name, columns)]
        item_key = next((key for key in _ITEM_COLUMNS if key in keys), None)
        age_keys = ["aoa"] if "aoa" in keys else [k for k in keys if _AGE_COLUMN.fullmatch(k)]
        if not item_key:
            raise InputError(f"{path}: no column names the words. Call it item_definition or word.")
        if not age_keys:
            raise InputError(f"{path}: no column has the ages. Call it aoa, and give months.")
        table = read_table(path, [item_key, *age_keys], _OPTIONAL_COLUMNS, encoding)
        if "" in (names := table.columns[item_key]):
            raise table.build_error(
                names.index(""), f"{item_key} is empty. Fill it in, or delete the row."
            )
        selected, notes = _select_rows(table, measure)
        items = pd.DataFrame({"item": names, "lexical_class": _get_classes(table, notes)}).iloc[
            selected
        ]
        if "aoa" in keys:
            items["children"] = np.array(table.parse_numbers("aoa", missing=np.inf))[selected]
        else:
            ages = np.array([float(key.lstrip("x").replace("_", ".")) for key in age_keys])
            curves = list(np.transpose([_parse_proportions(table, k) for k in age_keys])[selected])
    if "children" not in items:
        items["children"] = np.array([_fit_age(ages, curve) for curve in curves])
        notes.append("Ages are where a logistic curve through an item's proportions reaches 0.5.")
    if censored_count := np.isinf(items["children"]).sum():
        notes.append(f"Items with no age, ranked last: {censored_count:,} of {len(items):,}.")
    notes += describe_unread_names(path, table.unread_columns)
    return items.reset_index(drop=True), notes


def _detect_layout(path: Path, encoding: str | None) -> tuple[list[str], list[str]]:
    """Return the first of `_LAYOUTS` that the file has, and the names of its other columns."""
    errors = []
    for layout in _LAYOUTS:
        try:
            return layout, read_table(path, layout, encoding=encoding).unread_columns
        except InputError as error:
            if "found no header row" not in str(error):
                raise
            errors.append(error)
    raise InputError(f"{errors[0]} Or use Wordbank's Item Data or Item Trajectories download.")


def _select_rows(table: TextTable, measure: str | None) -> tuple[list[int], list[str]]:
    """Return the indices of the rows for `measure`: by default `produces`, if there are several."""
    if not table.lines:
        raise InputError(f"{table.path}: the table has a header and no rows. Export it again.")
    if len(languages := sorted(set(table.columns.get("language", [])))) > 1:
        raise InputError(
            f"{table.path}: it has several languages, such as {languages[0]!r} and "
            f"{languages[1]!r}. Keep the rows of one."
        )
    measures = [name.lower() for name in table.columns.get("measure", [])]
    for row, name in enumerate(measures):
        if name not in _MEASURES:
            raise table.build_error(
                row, f"the measure is {name!r}. Write {' or '.join(_MEASURES)}."
            )
    if not measure and len(set(measures)) < 2:
        return list(range(len(table.lines))), []
    if not measures:
        raise InputError(f"{table.path}: it has no measure column. Leave out --measure.")
    measure = (measure or "produces").lower()
    if not (rows := [row for row, name in enumerate(measures) if name == measure]):
        raise InputError(
            f"{table.path}: no row's measure is {measure!r}. {suggest_name(measure, measures)}"
        )
    return rows, [f"Rows whose measure is {measure}: {len(rows):,} of {len(measures):,}."]


def _get_classes(table: TextTable, notes: list[str]) -> list[str]:
    """Return each row's stated class, or else its CDI section's. Unknown sections go in `notes`."""
    stated, sections, coarse = map(table.get_nullable_column, _OPTIONAL_COLUMNS[2:])
    classes = [
        name.lower() or _CLASS_BY_SECTION.get(normalize_name(section), fallback.lower())
        for name, section, fallback in zip(stated, sections, coarse, strict=True)
    ]
    if unknown := [s for s, name in zip(sections, classes, strict=True) if s and not name]:
        notes.append(
            f"Items in no class, which count only under 'all': {len(unknown):,}, from the sections "
            f"{', '.join(sorted(set(unknown)))}. Give theirs in a column lexical_class."
        )
    return classes


def _parse_proportions(table: TextTable, column: str) -> Floats:
    values = np.array(table.parse_numbers(column))
    for row in np.flatnonzero((values < 0) | (values > 1)).tolist():
        raise table.build_error(
            row, f"column {column} has {values[row]:g}. Give a proportion, 0 to 1."
        )
    return values


def _fit_age(ages: Floats, proportions: Floats) -> float:
    """Return the age at which the maximum-likelihood logistic curve reaches 0.5."""
    is_known = ~np.isnan(ages + proportions)
    ages, proportions = ages[is_known], proportions[is_known]
    if not len(ages):
        return np.inf
    design = np.column_stack([np.ones_like(ages), ages - ages.mean()])

    def compute_loss(coefficients: Floats) -> tuple[float, Floats]:
        logits = design @ coefficients
        loss = np.logaddexp(0, logits).sum() - proportions @ logits
        return loss, (expit(logits) - proportions) @ design

    intercept, slope = minimize(compute_loss, np.zeros(2), jac=True).x
    if slope < _MIN_SLOPE:  # The curve does not rise: it is above 0.5 from the start, or never.
        return 0.0 if proportions.mean() >= 0.5 else np.inf
    return max(0.0, round(float(ages.mean() - intercept / slope), 2))
