"""The population measure my-name."""

# A population's measure narrows its argument to the population, not to a checkpoint.
# mypy: disable-error-code=override

import numpy as np

import agentlex


class MyName(agentlex.PopulationMeasure):
    """The share of agents that have an object's most widespread word, averaged over objects."""

    # Scenarios list this name in `measures`, and `agentlex list` shows the docstring above.
    name = "my-name"
    higher_is_better = True
    value_range = (0, 1)

    def start(self, population: agentlex.Population) -> None:
        # Runs for each replicate, at time 0. Raising InputError here refuses the scenario.
        if population.size < 2:
            raise agentlex.InputError("it needs two agents or more.")

    def value(self, population: agentlex.Population) -> float | None:
        # One point of the curve, or None. Read the population, and change nothing in it.
        # Row agent * len(objects) + object of `names` has the codes of the words that the agent
        # may say for the object. `values` has every code, and `owners` the row of each.
        names, object_count = population.names, len(population.objects)
        objects = names.owners % object_count
        holder_counts = [
            np.bincount(names.values[objects == index], minlength=1).max()
            for index in range(object_count)
        ]
        return float(np.mean(holder_counts)) / population.size
