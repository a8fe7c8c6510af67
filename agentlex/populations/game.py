"""One replicate of a game: it sets up the compiled loop, and answers it for agents in Python."""

import ctypes
import re
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import typeof, types
lazy import networkx as nx
lazy import pyarrow as pa

from agentlex.core.meanings import Meanings
from agentlex.core.measure import Columns
from agentlex.core.population import Group, Population
from agentlex.core.rows import Rows
from agentlex.core.scenes import Scene, Scenes
from agentlex.core.strategy import Strategy
from agentlex.core.vocabulary import Vocabulary
from agentlex.kernels.native import compile_to_address, pack_vectors
from agentlex.kernels.table import Table
from agentlex.populations import rules, state, table_agents
from agentlex.populations.python_agents import PythonAgent
from agentlex.populations.tiers import TierBuilder

# Between chunks, Python can handle Ctrl-C.
_CHUNK_SIZE = 1 << 18
_MIN_SUCCESS_WINDOW = 100
_MAX_RECORDED_AGENTS = 1000
_TABLE_DTYPES = np.float64, np.uint32, np.int64, np.int64, np.float64, np.float64
_CALLBACK = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)


@dataclass(frozen=True)
class GameSettings:
    vocabulary: Vocabulary
    """The words that exist before the game, and the features, of which the objects are first."""
    object_count: int
    in_view: int
    is_guessing: bool
    has_feedback: bool
    stops_at_consensus: bool
    turnover: float
    invented_tag: str
    """The category of invented words, or empty if words have none."""


class GamePopulation(Population):
    """Agents on a network who play a naming or guessing game."""

    def __init__(
        self,
        groups: Sequence[Group],
        settings: GameSettings,
        neighbours: Rows | None,
        seed: int,
        records_history: bool = False,
    ) -> None:
        """`neighbours` has a row for each agent, or is None for a complete graph."""
        rng, vocabulary = np.random.default_rng(seed), settings.vocabulary
        self.size, self.groups = sum(group.size for group in groups), groups
        self.objects = vocabulary.features[: settings.object_count].tolist()
        sizes = [group.size for group in groups]
        self.group_indices = rng.permutation(np.arange(len(groups)).repeat(sizes))
        self._settings, self._neighbours = settings, neighbours
        self._words: dict[int, str] = dict(enumerate(vocabulary.words))
        self._codes = dict(vocabulary.word_codes)
        self._categories = list(
            dict.fromkeys(filter(None, [*vocabulary.categories, settings.invented_tag]))
        )
        self._agents: dict[int, PythonAgent] = {}
        self._refresh_names: Any = None
        self._error: BaseException | None = None
        self._names: Rows | None = None
        self._history: list[tuple[int, Rows]] | None = [] if records_history else None
        # Weak, so that the last reference to the population frees its memory at once.
        this = weakref.proxy(self)
        self._callback = _CALLBACK(lambda *request: this._handle_callback(*request))
        self._game = self._create_game(rng)
        # A plain void's fields are many times quicker to read than a record's attributes.
        self._status = self._game.status.view(state.STATUS.descr)[0]
        self._link_kernels()
        weakref.finalize(self, state.free_game, self._game.slots, self._game.members).atexit = False

    def _create_game(self, rng: np.random.Generator) -> state.Game:
        settings, size = self._settings, self.size
        features, count = settings.vocabulary.features, settings.object_count
        tier_count = sum(group.size if group.distributions else 1 for group in self.groups)
        tiers = np.zeros(tier_count * state.LEVEL_COUNT, state.TIER)
        first_tiers, first = np.zeros(size, np.int32), 0
        self._builders: dict[int, TierBuilder] = {}
        for index, group in enumerate(self.groups):
            agents = np.flatnonzero(self.group_indices == index)
            for members in agents[:, None] if group.distributions else [agents]:
                first_tiers[members], tiers[first].kind = first, state.COMMITTED
                if group.strategy and not group.committed:
                    self._builders[first] = TierBuilder(
                        group.strategy,
                        group.draw_params(rng),
                        tiers[first:],
                        features,
                        self._categories,
                    )
                first += state.LEVEL_COUNT
        neighbours = self._neighbours or Rows.from_lists([])
        status = np.zeros(1, state.STATUS)
        for name in (
            "object_count",
            "in_view",
            "is_guessing",
            "has_feedback",
            "stops_at_consensus",
            "turnover",
        ):
            status[name] = getattr(settings, name)
        # The agent that hears least often, since each change to its names costs a pass over all.
        status["reference_agent"] = np.bincount(neighbours.values, minlength=size).argmin()
        status["callback"] = ctypes.cast(self._callback, ctypes.c_void_p).value
        status["invented_category"] = [*self._categories, ""].index(settings.invented_tag)
        status["word_count"], status["consensus_time"], status["failed_agent"] = (
            len(self._words),
            -1,
            -1,
        )
        return state.Game(
            status,
            rng.integers(1 << 63, size=1, dtype=np.uint64),
            *neighbours,
            np.zeros(size * count, state.SLOT),
            first_tiers,
            tiers,
            np.zeros(size, state.MEMBER),
            rng.integers(1 << 63, size=size, dtype=np.uint64),
            np.zeros(size * count),
            np.full(count, state.NO_WORD),
            np.zeros(count, np.int64),
            np.zeros(max(size, _MIN_SUCCESS_WINDOW), np.uint8),
            settings.vocabulary.word_categories.copy(),
            np.arange(count, dtype=np.uint32),
            np.zeros(count, np.uint32),
            np.zeros(len(features)),
            np.full(len(features), -1),
        )

    def _link_kernels(self) -> None:
        builders, settings = self._builders, self._settings
        self._packed_game = pack_vectors(self._game)
        self._status["game"] = self._packed_game.ctypes.data
        has_tables = any(self._game.tiers["kind"][first] == state.TABLE for first in builders)
        for name, kernel, integer_count, is_used in (
            ("hear", rules.hear_with_table, 3, has_tables),
            ("guess", rules.guess_object, 2, settings.is_guessing),
            ("replace", rules.replace_agent, 1, settings.turnover > 0),
        ):
            if is_used:
                signature = typeof(self._game), *[types.int64] * integer_count
                self._status[name], _ = compile_to_address(kernel, signature)

    def train(self, agent: int, blocks: Iterable[Scenes]) -> None:
        """Show an agent pairs, coded in the settings' vocabulary, before the game."""
        kind = self._game.tiers[self._game.first_tiers[agent]].kind
        for block in blocks if kind != state.COMMITTED else ():
            if kind == state.PYTHON:
                self._observe(agent, list(block))
            else:
                arrays = *block.words, block.categories, *block.features
                self._call_game_kernel(
                    rules.train_agent, agent, *(array.copy() for array in arrays)
                )

    def introduce_words(self) -> None:
        """Give each group its initial word. With several objects, each has its number added."""
        for index, group in enumerate(self.groups):
            agents = np.flatnonzero(self.group_indices == index)
            for target in range(len(self.objects) if group.word else 0):
                code = self._intern_word(f"{group.word}{target if self.objects[1:] else ''}")
                self._call_game_kernel(rules.introduce_word, agents, code, target, group.exposures)

    def advance(self, time: int) -> None:
        while self.time < time and not self.is_stopped:
            self._call_game_kernel(rules.play, min(time, self.time + _CHUNK_SIZE))
            self.time, self.word_count = int(self._status["time"]), int(self._status["word_count"])
            if self._status["consensus_time"] >= 0:
                self.consensus_time = int(self._status["consensus_time"])
        if self._history is not None and (not self._history or self._history[-1][0] < self.time):
            agents = np.arange(min(self.size, _MAX_RECORDED_AGENTS))
            self._history.append((self.time, self.names.take(agents * len(self.objects))))

    @property
    def is_stopped(self) -> bool:
        return self._settings.stops_at_consensus and self.consensus_time is not None

    @property
    def success(self) -> float:
        """The share of successes in the latest `size` interactions, or 100 if that is more."""
        window = len(self._game.outcomes)
        count = window if self.is_stopped else min(self.time, window)
        return int(self._status["success_count"]) / max(1, count)

    @property
    def names(self) -> Rows:
        if self._names is None:
            self._names = Rows(*state.collect_names(self._game.slots, self._status["total_words"]))
        return self._names

    @property
    def graph(self) -> nx.Graph:
        if self._neighbours is None:
            return super().graph
        graph = nx.DiGraph(
            zip(self._neighbours.owners.tolist(), self._neighbours.values.tolist(), strict=True)
        )
        return graph.to_undirected() if nx.reciprocity(graph) == 1 else graph

    def get_word(self, code: int) -> str:
        return self._words.get(code) or self._add_tag(f"w#{code}")

    def find_code(self, word: str) -> int | None:
        """Return the code of a word, given with or without its category, or None if it has none."""
        if match := re.fullmatch(r"w#(\d+)(:.*)?", word):
            return int(match[1]) if int(match[1]) < self._status["word_count"] else None
        return self._codes.get(word, self._codes.get(self._add_tag(word)))

    def get_meaning(self, agent: int, word: str) -> dict[str, float]:
        code, kind = self.find_code(word), self._game.tiers[self._game.first_tiers[agent]].kind
        if code is None:
            return {}
        if kind == state.PYTHON:
            return dict(self._get_agent(agent).strategy.meaning(self.get_word(code)))
        if kind == state.TABLE:
            meanings = self._view_meanings(agent)
            _, features, weights = meanings.select(meanings.words == code).listed()
            return dict(
                zip(self._settings.vocabulary.features[features], weights.tolist(), strict=True)
            )
        names = self.names.between(agent * len(self.objects), (agent + 1) * len(self.objects))
        return {self.objects[target]: 1.0 for target in names.owners[names.values == code]}

    def summarize(self) -> dict[str, Any]:
        is_agreed = self._status["agreeing_count"] == len(self._game.slots)
        word = self.get_word(int(self._game.reference_words[0])) if is_agreed else None
        return {
            "consensus_time": pa.scalar(self.consensus_time, pa.int64()),
            "peak_total_words": int(self._status["peak_total_words"]),
            "final_word": pa.scalar(word, pa.string()),
        }

    def build_tables(self) -> Mapping[str, Columns]:
        if not self._history:
            return {}
        times, rows = zip(*self._history, strict=True)
        agents = np.concatenate([each.owners for each in rows])
        codes, inverse = np.unique(
            np.concatenate([each.values for each in rows]), return_inverse=True
        )
        names = {
            "time": np.repeat(times, [len(each.values) for each in rows]),
            "agent": agents,
            "object": np.full(len(agents), self.objects[0], object),
            "word": np.array([*map(self.get_word, codes.tolist())], object)[inverse],
        }
        count = rows[0].size
        group_names = np.array([group.name for group in self.groups], object)
        tables = {
            "names": names,
            "agents": {"agent": np.arange(count), "group": group_names[self.group_indices[:count]]},
        }
        if self._neighbours and count == self.size:
            tables["edges"] = {
                "speaker": self._neighbours.owners,
                "hearer": self._neighbours.values.astype(int),
            }
        return tables

    def _call_game_kernel(self, function: Any, *arguments: Any) -> None:
        """Call a kernel on the game, and raise what a callback or a plugin's weights caused."""
        self._names = None
        try:
            function(self._game, *arguments)
        except RuntimeError:
            if self._status["callback_result"] == state.CALLBACK_FAILED:
                raise self._error or KeyboardInterrupt from None
            if (agent := self._status["failed_agent"]) >= 0:
                words = [self.get_word(code) for code in range(self._status["word_count"])]
                self._view_meanings(agent).validate(Vocabulary(words))
            raise

    def _view_meanings(self, agent: int) -> Meanings:
        table, words = table_agents.view_table(self._game, agent)
        starts, lengths, scale, floor = (each[: len(words)] for each in table[2:])
        return Meanings(words, starts, lengths, table.features, table.evidence, scale, floor)

    def _handle_callback(self, *request: int) -> None:
        """Serve one request of the compiled loop, through which no exception can pass."""
        try:
            self._status["callback_result"] = self._serve_request(*request)
        except BaseException as error:
            self._error = error

    def _serve_request(self, operation: int, agent: int, value: int, count: int) -> int:
        options = tuple(self.objects[code] for code in self._game.scene[:count].tolist())
        match operation:
            case state.OBSERVE:
                word = self.get_word(value)
                tags = (word.rpartition(":")[2],) if self._categories else ()
                self._observe(agent, [Scene((word,), options, tags)])
            case state.SPEAK:
                said = self._get_agent(agent).choose_word(self.objects[value])
                return state.NO_WORD if said is None else self._intern_word(said)
            case state.GUESS:
                self._game.weights[:count] = self._get_agent(agent).weigh_options(
                    self.get_word(value), options
                )
            case state.RESET:
                self._agents.pop(agent, None)
            case state.BUILD_TIER:
                self._builders[self._game.first_tiers[agent]].build_tier(value)
        return 0

    def _get_agent(self, index: int) -> PythonAgent:
        if index not in self._agents:
            builder, tags = self._builders[self._game.first_tiers[index]], self._categories
            vocabulary = Vocabulary(["#"] * len(tags), self._settings.vocabulary.features, tags)
            seed = int(self._game.agent_rngs[index])
            strategy = builder.strategy(vocabulary, seed, **builder.params)
            this = weakref.proxy(self)
            self._agents[index] = PythonAgent(strategy, lambda word: this._intern_word(word))
        return self._agents[index]

    def _observe(self, index: int, scenes: list[Scene]) -> None:
        agent = self._get_agent(index)
        meanings, codes = agent.observe(scenes), agent.codes
        if type(agent.strategy).choose_word is not Strategy.choose_word:
            meanings.validate(agent.strategy.vocabulary)
            meanings, codes = agent.predict_speech(self.objects)
        fields = zip(Table._fields, _TABLE_DTYPES, strict=True)
        table = Table(*(np.array(getattr(meanings, name), dtype) for name, dtype in fields))
        if self._refresh_names is None:
            # Looking up the game's type for each call would cost more than the call.
            arguments = self._game, index, table, codes
            self._refresh_names = table_agents.refresh_names.compile(tuple(map(typeof, arguments)))
        try:
            self._refresh_names(self._game, index, table, codes)
        except RuntimeError:
            meanings.validate(agent.strategy.vocabulary)
            raise

    def _intern_word(self, word: str) -> int:
        code = self.find_code(word)
        if code is None:
            code = int(self._status["word_count"])
            self._status["word_count"] += 1
            self._words[code] = word if ":" in word else self._add_tag(word)
        self._codes[self.get_word(code)] = self._codes[word] = code
        return code

    def _add_tag(self, lemma: str) -> str:
        return f"{lemma}:{self._settings.invented_tag}" if self._categories else lemma
