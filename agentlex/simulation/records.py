"""A finished learner as rows of the results tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from agentlex.core.environment import GoldLexicon
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import AgentlexError
from agentlex.scenario import seeds
from agentlex.scenario.resolved import Scenario
from agentlex.scenario.sections import qualify_key
from agentlex.simulation.agents import LearnerAgent
from agentlex.simulation.engine import CurveRecorder
from agentlex.simulation.replicates import ReplicateAgent

_CELL_CHUNK_SIZE = 1 << 16
_MEANING_COLUMNS = ["word", "category", "feature", "weight"]
_CURVES = pa.schema({"time": pa.int64(), "measure": pa.string(), "value": pa.float64()})


def build_learner_tables(
    agent: LearnerAgent | ReplicateAgent, scenario: Scenario
) -> dict[str, pa.Table]:
    """Return the rows of a learner, or of a replicate, by table name."""
    row = {
        "time": agent.time,
        "input": agent.input_checksum,
        "input_seed": seeds.derive_input_seed(scenario.seed, agent.number),
        "strategy_seed": seeds.derive_strategy_seed(scenario.seed, agent.cohort, agent.number),
        "random": True,
    }
    tables = {"learners": None, "curves": _build_curves_table(agent.curve)}
    subject: Any
    if isinstance(agent, LearnerAgent):
        subject, row["random"] = agent.checkpoint, agent.is_stochastic
        row |= agent.channel.metadata
        row |= {qualify_key(key): value for key, value in agent.drawn_params.items()}
        # A learner that was started anew for each condition has no one lexicon.
        if agent.session_count == 1:
            tables["words"] = _build_words_table(agent)
            if agent.number == 0:
                tables["meanings"] = build_meanings_table(agent)
                if gold := agent.checkpoint.truth.lexicon:
                    tables["gold_meanings"] = _build_gold_table(gold, agent.vocabulary)
    else:
        subject, row["time"] = agent.population, agent.population.time
        summary = {"replicate": agent.number, **subject.summarize()}
        tables["replicates"] = pa.Table.from_pylist([summary])
        tables |= {name: _build_table(each) for name, each in subject.build_tables().items()}
    cohort = agent._cohort
    row |= {k: str(v) if isinstance(v, list | dict) else v for k, v in cohort.sweep.items()}
    if cohort.shares_draws and cohort.distributions:
        row["draws_seed"] = seeds.derive_parameter_seed(scenario.seed, "", agent.number, "")
    tables["learners"] = pa.Table.from_pylist([row])
    for measure in agent.measures:
        for name, columns in measure.build_tables(subject).items():
            if name in tables or not name.isidentifier():
                raise AgentlexError(f"{measure.name} cannot call a table {name!r}. Rename it.")
            tables[name] = _build_table(columns)
    return {name: add_learner_columns(table, agent) for name, table in tables.items()}


def add_learner_columns(table: pa.Table, agent: CurveRecorder) -> pa.Table:
    table = table.add_column(0, "cohort", pa.repeat(agent.cohort, len(table)))
    return table.add_column(1, "learner", pa.repeat(agent.number, len(table)))


def build_meanings_table(learner: LearnerAgent) -> pa.Table:
    """Names are dictionary-coded, and words taken a few at a time, to keep memory small."""
    lemmas, tags, features = _encode_names(learner.strategy.vocabulary)
    meanings = learner.strategy.meanings(learner.checkpoint.heard)
    learner.validate_meanings(meanings)
    firsts = np.flatnonzero(np.diff(meanings.lengths.cumsum() // _CELL_CHUNK_SIZE)) + 1
    chunks = []
    for chosen in np.split(np.arange(len(meanings.words)), firsts):
        rows, codes, weights = meanings.select(chosen).listed()
        words = meanings.words[chosen][rows]
        columns = [lemmas.take(words), tags.take(words), features.take(codes), weights]
        chunks.append(pa.table(columns, _MEANING_COLUMNS))
    return pa.concat_tables(chunks)


def _build_gold_table(gold: GoldLexicon, vocabulary: Vocabulary) -> pa.Table:
    """A gold feature that occurs in no scene has no name, and is left out."""
    is_named = gold.features.values < len(vocabulary.features)
    words, codes = gold.features.owners[is_named], gold.features.values[is_named]
    lemmas, tags, features = _encode_names(vocabulary)
    columns = [lemmas.take(words), tags.take(words), features.take(codes), gold.weights[is_named]]
    return pa.table(columns, _MEANING_COLUMNS)


def _encode_names(vocabulary: Vocabulary) -> list[pa.DictionaryArray]:
    names = vocabulary.lemmas, vocabulary.tags, vocabulary.features
    return [pa.array(each, pa.string()).dictionary_encode() for each in names]


def _build_curves_table(curve: list[dict[str, Any]]) -> pa.Table:
    """A label that only some lessons have is missing in the others."""
    names = dict.fromkeys(name for point in curve for name in point)
    columns = {name: [point.get(name) for point in curve] for name in names}
    return pa.table(columns) if curve else _CURVES.empty_table()


def _build_words_table(learner: LearnerAgent) -> pa.Table:
    vocabulary, heard = learner.vocabulary, learner.checkpoint.heard
    columns = {"word": vocabulary.lemmas, "category": vocabulary.tags, **learner.exposure._asdict()}
    for measure in learner.measures:
        columns.update(measure.get_word_columns())
    return _build_table({name: np.asarray(column)[heard] for name, column in columns.items()})


def _build_table(columns: Mapping[str, Any]) -> pa.Table:
    return pa.table({name: pa.array(cells, from_pandas=True) for name, cells in columns.items()})
