"""Options of an environment that each learner draws, so that children differ in their input."""

import hashlib
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from agentlex.core.environment import Environment
from agentlex.core.parameters import ParameterError
from agentlex.scenario.distributions import Choice, Distribution
from agentlex.scenario.seeds import derive_parameter_seed

MAX_VARIANTS = 64
_RANGE_SAMPLE_SIZE = 2000


@dataclass(frozen=True)
class DrawnInput:
    """An environment is loaded for each combination of choices, and a number is set on a copy."""

    distributions: Mapping[str, Distribution]
    variants: Mapping[str, Environment]
    probes: list[tuple[str, Environment]]
    """For each drawn number, the first variant as loaded with the ends of its range."""

    @classmethod
    def create(
        cls,
        distributions: Mapping[str, Distribution],
        create_environment: Callable[[dict[str, Any]], Environment],
    ) -> DrawnInput:
        """The caller loads the environments."""
        choices = {k: each.values for k, each in distributions.items() if isinstance(each, Choice)}
        if prod(map(len, choices.values())) > MAX_VARIANTS:
            raise ParameterError(
                next(iter(choices)),
                f"the choices make over {MAX_VARIANTS} environments. List fewer.",
            )
        rng = np.random.default_rng(0)
        samples = {
            key: sorted(each.draw(rng) for _ in range(_RANGE_SAMPLE_SIZE))
            for key, each in distributions.items()
            if key not in choices
        }
        medians = {key: values[len(values) // 2] for key, values in samples.items()}
        points = [dict(zip(choices, each, strict=True)) for each in product(*choices.values())]
        variants = {repr(point): create_environment(medians | point) for point in points}
        probes = [
            (key, create_environment(medians | points[0] | {key: end}))
            for key, values in samples.items()
            for end in (values[0], values[-1])
        ]
        return cls(distributions, variants, probes)

    @property
    def first_variant(self) -> Environment:
        return next(iter(self.variants.values()))

    def validate(self) -> None:
        """Refuse a number that the environment uses while it loads, and so would not follow."""
        if self.probes:
            _summarize_input(self.first_variant)  # It fills any cache that a copy would inherit.
        for key, loaded in self.probes:
            changed = _set_options(self.first_variant, {key: getattr(loaded, key)})
            if _summarize_input(changed) != _summarize_input(loaded):
                raise ParameterError(
                    f"environment.{key}",
                    'it shapes what is loaded, so it needs distribution = "choice" and its values.',
                )

    def draw_options(self, seed: int, learner: int) -> dict[str, Any]:
        """Like a learner's input, they are the same in every cohort."""
        return {
            key: each.draw_for_learner(
                learner,
                np.random.default_rng(
                    derive_parameter_seed(seed, "", learner, f"environment.{key}")
                ),
            )
            for key, each in self.distributions.items()
        }

    def get_environment(self, options: Mapping[str, Any]) -> Environment:
        """Options that are not drawn here, as in a phase that overrides them, are ignored."""
        own = self.distributions
        chosen = {key: options[key] for key in own if isinstance(own[key], Choice)}
        numbers = {key: options[key] for key in own if key not in chosen}
        variant = self.variants[repr(chosen)]
        return _set_options(variant, numbers) if numbers else variant


def _set_options(environment: Environment, options: Mapping[str, Any]) -> Environment:
    changed = copy(environment)
    vars(changed).update(options)
    return changed


def _summarize_input(environment: Environment) -> bytes:
    source, digest = environment.input(0, np.random.default_rng(0), None), hashlib.sha256()
    if source.proxy:
        raise ParameterError(
            "environment", 'a closed loop can draw only with distribution = "choice".'
        )
    for lesson in source.lessons:
        scenes = lesson.block.scenes()
        digest.update(scenes.vocabulary.checksum.encode())
        details = [each for each in scenes.details or () if isinstance(each, np.ndarray)]
        for array in (*scenes.words, *scenes.features, scenes.categories, *details):
            digest.update(array.tobytes())
    return digest.digest()
