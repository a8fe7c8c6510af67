"""A plugin's invalid values end a fit, even if only some parameter values produce them."""

import math
import sys

import pytest

import agentlex


@pytest.mark.parametrize("threshold", [0.0, 0.6])
@pytest.mark.parametrize("fault", ["exit", "nan", "inf"])
def test_invalid_values_end_a_fit_and_name_the_strategy(
    simulate, study, tmp_path, fault, threshold
):
    class Faulty(agentlex.Strategy):
        name = "faulty"
        prior: float = agentlex.parameter(0.1, "Each feature's weight", low=0.01, high=1)

        def observe(self, scene):
            pass

        def meaning(self, word):
            weight = self.prior
            if self.prior > threshold:
                weight = sys.exit(0) if fault == "exit" else getattr(math, fault)
            return dict.fromkeys(self.vocabulary.features, weight)

    conditions = simulate("co-occurrence", {}, designs=[{"words": 6, "words_per_trial": 2}])
    with pytest.raises(agentlex.AgentlexError, match="faulty"):
        agentlex.fit(study(conditions, {"strategy": Faulty}), "out", starts=1, jobs=1)
    assert not (tmp_path / "out/fitted.toml").exists()
