"""Games against a plain Python model, reference statistics, and agents in Python."""

import random

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import agentlex
from agentlex import kernels
from agentlex.populations.game import GamePopulation
from agentlex.registry.discovery import Registry
from agentlex_associative import CoOccurrence
from tests.counting import Counting

STRATEGIES = Registry().get_all("strategy")
SCENE_STRATEGIES = [name for name, cls in STRATEGIES.items() if cls.observes is agentlex.Scenes]


@pytest.fixture(autouse=True)
def working_directory(directory):
    pass


def build_scenario(cohort, measures=None, measure_every=None, **environment):
    return {
        "measures": measures,
        "measure_every": measure_every,
        "environment": {"kind": "population", **environment},
        "cohort": [{"name": "only", **cohort}],
    }


def play(cohort, **keys):
    """Return the finished replicates."""
    model = agentlex.WordLearningModel(build_scenario(cohort, **keys), collect=False)
    model.run_model()
    return list(model.learners)


def list_names(replicate):
    population = replicate.population
    rows = map(population.names.row, range(population.names.size))
    return [sorted(population.get_word(code) for code in row.tolist()) for row in rows]


def play_reference_game(graph, rng):
    """The minimal naming game, as Baronchelli et al. describe it."""
    inventories, nodes, time, peak = {node: [] for node in graph}, list(graph), 0, 0
    while any(len(words) != 1 or words != inventories[nodes[0]] for words in inventories.values()):
        time += 1
        speaker = rng.choice(nodes)
        hearer = rng.choice(list(graph[speaker]))
        inventories[speaker] = inventories[speaker] or [time]
        word = rng.choice(inventories[speaker])
        if word in inventories[hearer]:
            inventories[speaker], inventories[hearer] = [word], [word]
        else:
            inventories[hearer] = [*inventories[hearer], word]
        peak = max(peak, sum(map(len, inventories.values())))
    return time, peak


@pytest.mark.parametrize(
    ("graph", "network"),
    [
        (nx.complete_graph(16), "complete"),
        (nx.star_graph(15), {"generator": "star_graph", "n": 15}),
        (nx.grid_2d_graph(4, 4), {"generator": "grid_2d_graph", "m": 4, "n": 4}),
    ],
)
def test_the_naming_game_has_the_distribution_of_a_plain_model(graph, network):
    cohort = {"strategy": "naming-game", "learners": 16, "replicates": 300}
    replicates = play(cohort, measures=[], measure_every=10**6, network=network, until="consensus")
    rows = [each.population.summarize() for each in replicates]
    times, peaks = zip(
        *(play_reference_game(graph, random.Random(n)) for n in range(300)), strict=True
    )
    assert stats.ks_2samp([row["consensus_time"].as_py() for row in rows], times).pvalue > 0.005
    assert stats.ttest_ind([row["peak_total_words"] for row in rows], peaks).pvalue > 0.005


@pytest.mark.parametrize(
    ("size", "count", "time", "peak"),
    [
        (100, (400, 200), (2441, 524), (402, 34)),
        (1000, (600, 60), (49_483, 6941), (10_718, 389)),
        (10_000, (20, 6), (1_361_176, 119_297), (333_159, 4315)),
    ],
)
def test_consensus_time_and_peak_memory_match_the_reference_table(size, count, time, peak):
    cohort = {"strategy": "naming-game", "learners": size, "replicates": count[1]}
    scenario = build_scenario(cohort, ["time_to_consensus"], 10**7, until="consensus", limit=10**7)
    table = agentlex.run(scenario, jobs=1).table("replicates")
    for column, (mean, deviation) in (("consensus_time", time), ("peak_total_words", peak)):
        error = deviation * np.sqrt(1 / count[0] + 1 / count[1])
        assert table[column].mean() == pytest.approx(mean, abs=3 * error)


@pytest.mark.parametrize(("share", "low", "high"), [(0.09, 0, 2), (0.11, 8, 8)])
def test_a_committed_minority_tips_between_9_and_11_percent(share, low, high):
    groups = [
        {"name": "minority", "share": share, "word": "A", "committed": True},
        {"name": "majority", "share": 1 - share, "word": "B"},
    ]
    cohort = {"strategy": "naming-game", "learners": 1000, "replicates": 8, "group": groups}
    results = agentlex.run(build_scenario(cohort, ["word_share"], until="consensus"), jobs=1)
    table = results.table("replicates")
    assert len(table) == 8
    assert low <= table["consensus_time"].notna().sum() <= high
    assert set(table["final_word"].dropna()) <= {"A"}


GAMES = {
    "naming": {"objects": 3, "turnover": 0.01},
    "guessing": {"objects": 6, "game": "guessing", "in_view": 3, "feedback": False},
}


def derive_python_strategy(cls):
    def observe_block(self, block):
        cls.observe_block(self, block)

    return type("InPython", (cls,), {"name": "in-python", "observe_block": observe_block})


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", SCENE_STRATEGIES)
def test_a_strategy_plays_the_same_compiled_and_through_its_python_methods(name, game):
    outcomes = []
    for strategy in (STRATEGIES[name], derive_python_strategy(STRATEGIES[name])):
        measures = ["success", "total_words"]
        (replicate,) = play(
            {"strategy": strategy, "learners": 5}, measures=measures, limit=400, **GAMES[game]
        )
        meanings = [replicate.meaning(f"w#{code}", 3) for code in range(5)]
        outcomes.append((replicate.curve, list_names(replicate), meanings))
    # Inventories are in the order heard and other names in the order first heard, so only a
    # strategy with a table makes the same draws on both paths.
    if not issubclass(STRATEGIES[name], kernels.InventoryStrategy):
        assert outcomes[0][:2] == outcomes[1][:2]
        assert outcomes[0][2] == [pytest.approx(each, rel=1e-6) for each in outcomes[1][2]]
    assert all(outcome[0][-1]["value"] > 0 for outcome in outcomes)


@pytest.mark.parametrize(
    "keys",
    [
        {"objects": 4, "game": "guessing"},
        {
            "objects": 4,
            "game": "guessing",
            "source": {"kind": "speech", "limit": 30, "words": 1000},
        },
    ],
)
def test_a_plain_strategy_plays_as_its_compiled_equivalent_in_a_mixed_population(keys):
    outcomes = []
    for strategy in (Counting, CoOccurrence):
        groups = [
            {"name": "counting", "share": 0.5, "strategy": strategy},
            {
                "share": 0.25,
                "strategy": "pursuit",
                "params": {"rate": {"distribution": "uniform", "low": 0.1, "high": 0.5}},
            },
            {"share": 0.25, "strategy": "naming-game"},
        ]
        (replicate,) = play({"learners": 8, "group": groups}, limit=200, **keys)
        outcomes.append((replicate.curve, list_names(replicate)))
    assert outcomes[0] == outcomes[1]


def test_agents_start_from_what_the_source_taught():
    source = {"kind": "speech", "limit": 600, "words": 1000}
    cohort = {"strategy": "cross-situational", "learners": 4}
    taught, naive = (
        play(cohort, measures=["agreement"], objects=5, limit=1, source=each)[0]
        for each in (source, None)
    )
    assert taught.scores["agreement"] > 0.6 > 0.1 > naive.scores["agreement"]


def test_overridden_choices_are_used():
    class Stubborn(Counting):
        name = "stubborn"

        def choose_word(self, referent, words):
            return f"say-{referent}"

        def choose_referent(self, word, options):
            return next(option for option in options if word != f"say-{option}")

    (replicate,) = play(
        {"strategy": Stubborn, "learners": 3}, objects=2, game="guessing", limit=100
    )
    assert replicate.scores["success"] == 0
    assert list_names(replicate) == [["say-object0"], ["say-object1"]] * 3


def test_the_names_of_a_strategy_that_chooses_its_words_are_what_it_would_say():
    class Loyal(Counting):
        name = "loyal"

        def choose_word(self, referent, words):
            return words[0] if words else None

    (replicate,) = play({"strategy": Loyal, "learners": 10}, limit=300)
    population = replicate.population
    first_words = [next(iter(population._get_agent(n).strategy.counts)) for n in range(10)]
    assert list_names(replicate) == [[word] for word in first_words]
    assert replicate.scores["distinct_words"] == len(set(first_words)) > 1


def test_measures_agree_with_their_definitions():
    keys = {"objects": 3, "game": "guessing", "in_view": 2, "feedback": False, "limit": 25}
    (replicate,) = play({"strategy": "naming-game", "learners": 6}, **keys)
    names = list_names(replicate)
    agents = [names[index : index + 3] for index in range(0, 18, 3)]
    pairs = [(a, b) for a in agents for b in agents if a is not b]
    shared = [
        len({*x} & {*y}) / (len(x) * len(y) or 1)
        for a, b in pairs
        for x, y in zip(a, b, strict=True)
    ]
    total = sum(map(len, names))
    assert {
        key: replicate.scores[key]
        for key in ("agreement", "total_words", "distinct_words", "synonymy", "homonymy")
    } == pytest.approx(
        {
            "agreement": np.mean(shared),
            "total_words": total,
            "distinct_words": len({word for row in names for word in row}),
            "synonymy": total / sum(map(bool, names)),
            "homonymy": total
            / sum(len({word for row in agent for word in row}) for agent in agents),
        }
    )


@pytest.mark.parametrize("strategy", ["naming-game", "majority-memory"])
def test_consensus_time_is_exact_whatever_the_checkpoints(strategy):
    cohort = {"strategy": strategy, "learners": 6, "replicates": 5}
    keys = {"measures": ["agreement", "time_to_consensus"], "objects": 2, "limit": 600}
    stepwise, at_once = (play(cohort, measure_every=every, **keys) for every in (1, 600))
    for detailed, coarse in zip(stepwise, at_once, strict=True):
        first = next(p["time"] for p in detailed.curve if p["value"] > 1 - 1e-12)
        assert coarse.scores == detailed.scores
        assert coarse.scores["time_to_consensus"] == first


def test_a_majority_memory_counts_its_latest_words():
    learner = STRATEGIES["majority-memory"](memory=3)
    for word in "aaabcb":
        learner.observe(agentlex.Scene((word,), ("X",)))
    assert [learner.meaning(word) for word in "abc"] == [{}, {"X": 2}, {"X": 1}]


def test_a_replicate_that_never_agrees_is_censored_at_the_limit():
    cohort = {"strategy": "naming-game", "learners": 100, "replicates": 3}
    results = agentlex.run(build_scenario(cohort, until="consensus", limit=500), jobs=1)
    assert results.table("replicates")["consensus_time"].isna().tolist() == [True] * 3
    assert (
        results.table("curves").query("measure == 'time_to_consensus'")["value"].tolist()
        == [500] * 3
    )


def test_results_are_the_same_for_any_jobs_after_an_extension_and_in_replay(assert_same_tables):
    network = {"generator": "connected_watts_strogatz_graph", "k": 4, "p": 0.1}
    scenario = build_scenario(
        {"strategy": "pursuit", "learners": 200}, network=network, limit=200_000
    )
    agentlex.run(scenario, "extended", overrides={"cohort.replicates": 2}, jobs=1)
    extended, whole = (
        agentlex.run(scenario, out, overrides={"cohort.replicates": 8}, jobs=jobs)
        for out, jobs in (("extended", 1), ("whole", 2))
    )
    assert_same_tables(extended, whole)
    replicate = whole.replay("only", 5)
    (member,) = replicate.network[7].agents
    assert len(member.cell.neighborhood) == replicate.population.graph.degree[7]
    assert member.names["object0"] == list_names(replicate)[7]
    with pytest.raises(agentlex.InputError, match="learners was 200"):
        agentlex.run(scenario, "whole", overrides={"cohort.replicates": 8, "cohort.learners": 300})


@pytest.mark.parametrize(
    "text",
    [
        "a b\nb c\n# a comment\n\nc d {}\n",
        "Source;Target;Weight\r\na;b;1\r\nb;c;1\r\nc;d;1\r\na;d;0\r\n",
        '% a title\nId,Source,Target\n1,"A, a",b\n2,b,c\n3,c,d\n',
        "a b {'weight': 2}\nb c {'weight': 2, 'x': 1}\nc d {'weight': 2}\n",
        '"from","to"\n"a a","b"\n"b","c"\n"c","d"\n"d","d"\n',
        "\n".join(nx.generate_graphml(nx.path_graph("abcd"))),
    ],
)
def test_a_network_is_read_from_a_file(text, directory):
    (directory / "network.txt").write_text(text)
    (replicate,) = play({"strategy": "naming-game", "learners": 4}, network="network.txt", limit=1)
    assert sorted(map(sorted, replicate.population.graph.edges)) == [[0, 1], [1, 2], [2, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b c d\nb a c d\n", "line 1: expected two nodes"),
        ("0 1\n1 2 3\n", "line 2: expected two nodes"),
        ("a,b,1\nb,c,5\nc,d,1\n", "ignore_weights"),
    ],
)
def test_a_file_that_is_no_plain_edge_list_is_refused(text, message, directory):
    (directory / "network.txt").write_text(text)
    with pytest.raises(agentlex.InputError, match=message):
        play({"strategy": "naming-game", "learners": 4}, network="network.txt")


def test_success_after_a_stop_is_that_of_the_final_state():
    cohort = {"strategy": "naming-game", "replicates": 2, "sweep": {"learners": [5, 10]}}
    replicates = play(cohort, until="consensus", limit=5000)
    assert [each.population.size for each in replicates] == [5, 5, 10, 10]
    assert [each.scores["success"] for each in replicates] == [1] * 4


def group(share, **keys):
    return {"name": f"group {share}", "share": share, **keys}


@pytest.mark.parametrize(
    ("cohort", "environment", "message"),
    [
        (
            {},
            {"network": {"generator": "caveman_graph", "l": 2, "k": 5}, "until": "consensus"},
            "disconnected, in 2",
        ),
        ({}, {"network": {"generator": "erdos_renyi_graph", "p": 10}}, "no probability"),
        ({"learners": 100}, {"network": {"generator": "hypercube_graph"}}, "an exponent"),
        ({}, {"network": {"generator": "empty_graph"}}, "no neighbour"),
        ({}, {"network": {"generator": "path_graph", "n": 5}}, "5 nodes, and the cohort has 10"),
        ({}, {"network": {"generator": "write_gml"}}, "no generator 'write_gml'"),
        ({}, {"network": {"generator": "watts_strogatz_graph", "k": 4}}, "missing 1 required"),
        ({}, {"network": {"generator": "watts_strogatz_graph", "K": 4}}, "Did you mean 'k'"),
        (
            {"learners": 10**6},
            {"network": {"generator": "gnp_random_graph", "p": 0.1}},
            "edges, over the limit",
        ),
        ({"learners": 6 * 10**6}, {}, "from 2 to 5,000,000"),
        ({"learners": 10**6}, {"objects": 1000}, "over the limit of 50,000,000"),
        ({"group": [group(0.5), group(0.4)]}, {}, "add up to 0.9"),
        ({"group": [group(0.99), group(0.01)]}, {}, "is no agent"),
        ({"group": [group(0.9), group(0.1, committed=True)]}, {}, "needs the word"),
        ({"group": [group(1, params={"rat": 1})]}, {}, r"group 1\.params\.rat"),
        ({"strategy": "intention-lattice"}, {}, "does not learn from scenes"),
        ({"measures": ["acquisition"]}, {}, "measure of single learners"),
        ({}, {"feedback": False}, 'game = "guessing"'),
        ({}, {"source": {"kind": "speech", "limt": 3}}, r"environment\.source\.limt"),
        ({"replicates": 2}, {"kind": "speech"}, "has no populations"),
    ],
)
def test_bad_input_is_refused_before_the_run(cohort, environment, message):
    scenario = build_scenario({"strategy": "naming-game", "learners": 10, **cohort}, **environment)
    with pytest.raises(agentlex.InputError, match=message):
        agentlex.load_scenario(scenario)


@kernels.kernel
def write_infinity(pairs, table, state, params, rng):
    table.evidence[:] = np.inf


def test_faults_of_a_plugin_fail_its_replicate():
    class Failing(Counting):
        name = "failing"

        def observe(self, scene):
            raise KeyError("a fault")

    class Infinite(CoOccurrence):
        name = "infinite"

        learn = write_infinity

    class Sharing(Counting):
        name = "sharing"
        counts = {}  # noqa: RUF012

        def start(self):
            pass

    expected = {
        Failing: "a fault",
        Infinite: "'w#0' has a weight of inf",
        Sharing: "Sharing.counts",
    }
    for strategy, message in expected.items():
        with pytest.raises(agentlex.AgentlexError, match=message):
            agentlex.run(build_scenario({"strategy": strategy, "learners": 9}, limit=50), jobs=1)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_callback_that_is_interrupted_on_entry_stops_the_game(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(GamePopulation, "_handle_callback", interrupt)
    with pytest.raises(KeyboardInterrupt):
        play({"strategy": "majority-memory", "learners": 100}, limit=10_000)
