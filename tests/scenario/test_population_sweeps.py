import pytest

import agentlex

GROUPS = [
    {"name": "minority", "share": 0.2, "word": "A", "committed": True},
    {"name": "large", "share": 0.6},
    {"name": "small", "share": 0.2},
]


def load_cohorts(sweep, **environment):
    cohort = {"name": "game", "strategy": "naming-game", "learners": 40, "group": GROUPS}
    keys = {"environment": {"kind": "population", **environment}, "sweep": sweep}
    return agentlex.load_scenario(keys | {"cohort": [cohort]}).cohorts


def test_other_groups_divide_the_remainder_of_a_swept_share():
    cohorts = load_cohorts({"group.minority.share": [0.1, 0.5]})
    assert {each.name: [group.size for group in each.groups] for each in cohorts} == {
        "game (minority.share=0.1)": [4, 27, 9],
        "game (minority.share=0.5)": [20, 15, 5],
    }


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"group.minorty.share": [0.1]}, "Did you mean 'minority.share'"),
        ({"group.minority.share": [2]}, "from 0 to 1"),
        ({"group.minority.share": [0.6], "group.large.share": [0.6]}, "add up to 1.2"),
    ],
)
def test_an_invalid_swept_share_is_refused(sweep, message):
    with pytest.raises(agentlex.InputError, match=message):
        load_cohorts(sweep)


def test_a_network_is_swept_whole_or_by_one_argument():
    network = {"generator": "barabasi_albert_graph", "m": 2}
    cohorts = load_cohorts({"environment.network": [network, {"generator": "cycle_graph"}]})
    assert [each.name for each in cohorts] == [
        "game (network=barabasi_albert_graph(m=2))",
        "game (network=cycle_graph)",
    ]
    (cohort,) = load_cohorts({"environment.network.m": [3]}, network=network)
    assert cohort.environment.network == network | {"m": 3}
