"""Laboratory word-learning experiments: recorded ones with human accuracy, and generated ones."""

from agentlex.environments.experiment.conditions import Condition, Item, Trial
from agentlex.environments.experiment.designs import Design
from agentlex.environments.experiment.environment import Experiment
from agentlex.environments.experiment.table_files import write_conditions

__all__ = ["Condition", "Design", "Experiment", "Item", "Trial", "write_conditions"]
