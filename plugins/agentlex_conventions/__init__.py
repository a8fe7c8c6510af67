"""Learners from the study of how conventions arise and are transmitted."""

from agentlex_conventions.bayesian_lexicon import BayesianLexicon
from agentlex_conventions.majority_memory import MajorityMemory
from agentlex_conventions.naming_game import NamingGame

__all__ = ["BayesianLexicon", "MajorityMemory", "NamingGame"]
