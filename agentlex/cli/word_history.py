"""A word's history as text."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from agentlex.analysis.population_history import PopulationWordHistory
from agentlex.analysis.word_history import WordHistory, sample_exposures
from agentlex.cli.terminal import escape_control_characters

_MAX_LISTED_NAMES = 4


def show_word(console: Console, history: WordHistory, max_count: int) -> None:
    count = history.exposure_count
    title = (
        f"Learner {history.learner} of the cohort {history.cohort} heard {history.word} "
        f"{'once' if count == 1 else f'{count:,} times'}."
    )
    console.print(escape_control_characters(title), style="bold")
    if history.gold:
        console.print(
            escape_control_characters(f"Its gold features, marked *: {', '.join(history.gold)}")
        )
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("#", justify="right", no_wrap=True)
    table.add_column("time", justify="right", no_wrap=True)
    table.add_column("utterance", overflow="fold", max_width=40)
    has_details = "details" in history.exposures
    if has_details:
        table.add_column("scene", overflow="fold", max_width=40)
    if history.measure:
        table.add_column(escape_control_characters(history.measure), justify="right")
    table.add_column("strongest features afterwards", overflow="fold")
    steps = history.exposures
    if count > max_count:
        # A learner of episodes changes once for all of an episode's utterances.
        steps = steps.drop_duplicates("time", keep="last")
    for row in steps.iloc[sample_exposures(len(steps), max_count)].itertuples():
        score = [f"{row.score:.3f}"] if history.measure else []
        texts = [row.utterance, row.details] if has_details else [row.utterance]
        cells = f"{row.Index:,}", f"{row.time:,}", *map(escape_control_characters, texts), *score
        table.add_row(*cells, _format_features(row.meaning, history.gold))
    console.print(table)
    console.print(Text("At the end: ") + _format_features(history.final, history.gold))
    if count > max_count:
        console.print(
            f"These are {table.row_count:,} of the exposures. For all, add --most {count}."
        )


def show_population_word(console: Console, history: PopulationWordHistory, max_count: int) -> None:
    steps, is_chain = history.checkpoints, history.size == 1
    console.print(escape_control_characters(_describe_fate(history)), style="bold")
    subject = "" if is_chain else f"agent {history.agent}'s "
    columns = {history.time_unit: steps.index.map("{:,}".format)}
    if not is_chain:
        columns["agents with it"] = steps["agents"].map("{:,}".format)
    if "names" in steps:
        columns[f"{subject}word for its meaning"] = steps["names"].map(_format_names)
    columns[f"{subject}objects with this name"] = steps["objects"].map(_format_names)
    columns[f"{subject}strongest features"] = steps["meaning"].map(_format_features)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(columns):
        justify: Any = "right" if index < 2 - is_chain else "left"
        table.add_column(escape_control_characters(heading), justify=justify, overflow="fold")
    rows = list(zip(*columns.values(), strict=True))
    for position in np.linspace(len(rows) - 1, 0, min(len(rows), max_count))[::-1]:
        table.add_row(*rows[round(position)])
    console.print(table)
    if len(rows) > max_count:
        console.print(
            f"These are {max_count:,} of the checkpoints. For all, add --most {len(rows)}."
        )


def _describe_fate(history: PopulationWordHistory) -> str:
    counts, unit = history.checkpoints["agents"], history.time_unit
    start = f"In replicate {history.replicate} of the cohort {history.cohort}, {history.word}"
    if not counts.iloc[-1]:
        fate = (
            f"was last in use after {counts[counts > 0].index[-1]:,} of {counts.index[-1]:,} {unit}"
        )
        return f"{start} {fate}."
    users = f" by {counts.iloc[-1]:,} of {history.size:,} agents" * (history.size > 1)
    last = history.checkpoints.iloc[-1]
    is_shifted = "names" in last and history.word not in last["names"]
    shift = ", but not for its original meaning" * is_shifted
    return f"{start} is in use{users} after {counts.index[-1]:,} {unit}{shift}."


def _format_names(names: Sequence[str]) -> Text:
    extra_count = len(names) - _MAX_LISTED_NAMES
    text = ", ".join(names[:_MAX_LISTED_NAMES]) + f" and {extra_count:,} more" * (extra_count > 0)
    return Text(escape_control_characters(text or "none"))


def _format_features(meaning: Mapping[str, float], gold: Collection[str] = ()) -> Text:
    parts = [
        Text(escape_control_characters(f"*{name} {weight:.3g}"), "bold")
        if name in gold
        else Text(escape_control_characters(f"{name} {weight:.3g}"))
        for name, weight in meaning.items()
    ]
    return Text(", ").join(parts) if parts else Text("nothing")
