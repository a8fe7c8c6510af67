"""The `alfred` environment."""

from typing import Literal

import numpy as np

from agentlex.core.parameters import ParameterError, parameter
from agentlex.environments.alfred.plans import build_grammar, count_rules, select_complete_plans
from agentlex.environments.alfred.splits import load_splits
from agentlex.environments.alfred.trials import (
    SYNONYMS,
)
from agentlex.episodes import Course, EpisodeEnvironment, Grammar
from agentlex.errors import suggest_name
from agentlex.io.data_files import DataFiles, locate_file

_RELEASE = "json_2.1.0"


class Alfred(EpisodeEnvironment):
    """Household tasks from ALFRED, with instructions that people wrote for each goal and step."""

    name = "alfred"
    source_keys = ("path", "hold_out")

    path: str = parameter(f"alfred/{_RELEASE}", "The directory of ALFRED's splits, or its parent")
    limit: int | None = parameter(
        None, "Training episodes, a random sample for each learner", low=1
    )
    test: str = parameter("valid_seen", "The name of the split to test on")
    plans: Literal["all", "own"] = parameter(
        "all", "Count the grammar from all training plans, or from each learner's own sample"
    )
    hold_out: int = parameter(
        0, "For tuning: test on this many training episodes instead, kept from all learners", low=0
    )
    grammar: str | None = parameter(
        None, "A grammar file to give learners instead of the counted one"
    )
    encoding: str | None = parameter(None, "The text encoding of the files, if not UTF-8")

    def load(self, files: DataFiles) -> None:
        directory = locate_file(self.path, files.base_directory)
        if (directory / _RELEASE).is_dir():
            directory /= _RELEASE
        splits = [path.name for path in directory.glob("*/")]
        if "train" not in splits:
            raise ParameterError("path", f"{directory} has no 'train'. Give the splits' parent.")
        if not self.hold_out and self.test not in splits:
            hint = suggest_name(self.test, splits)
            raise ParameterError("test", f"{directory} has no split {self.test!r}. {hint}")
        if not self.hold_out and self.test == "train":
            raise ParameterError(
                "test", "learners would be tested on what they trained on. Set hold_out instead."
            )
        self._splits = files.read_once(
            load_splits, files, self.path, directory, self.test, self.hold_out, self.encoding
        )
        self._given_grammar = None
        if self.grammar:
            path = files.find(self.grammar)
            self._given_grammar = files.read_once(Grammar.read, path, self.encoding)
        if self.limit and self.limit > (count := self._splits.training_count):
            raise ParameterError("limit", f"there are only {count:,} training episodes. Lower it.")

    def course(self, learner: int, rng: np.random.Generator) -> Course:
        splits = self._splits
        sample = rng.permutation(splits.training_count)[: self.limit].tolist()
        grammar = self._given_grammar or splits.grammar
        if self.plans == "own" and not self.grammar:
            plans = select_complete_plans(list(map(splits.get_trial, sample)))
            grammar = build_grammar(count_rules(plans))
        training = splits.get_episodes(sample)
        return Course(training, splits.test, grammar, {"resamples": "ALFRED"}, SYNONYMS)

    def notes(self) -> list[str]:
        count = self._splits.training_count
        plans = f"all {count:,}" if self.plans == "all" else "each learner's own"
        labels = "Nouns and verbs are model-labelled by rule."
        source = "read from a file" if self.grammar else f"counted from {plans} training plans"
        return [f"The grammar is {source}. {labels}", *self._splits.notes]
