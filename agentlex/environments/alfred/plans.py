"""A behaviour grammar counted from training plans.

_task -> pick_and_place_simple(book, desk)                              each goal that occurs
pick_and_place_simple(?1, ?2) -> _PickupObject(?1) _PutObject(?1, ?2)   shared by a task type
_other_PickupObject -> _PickupObject(knife)         a step on objects that are not in the goal
_PickupObject(book) -> Goto(bed) PickupObject(book) a step of one action, with the walk to it
_PickupObject(book) -> Goto(safe) Pickup(book)      a step of several actions
Pickup(book) -> OpenObject(safe) PickupObject(book) CloseObject(safe)
Goto(bed) -> _walk
_walk -> MoveAhead _walk | MoveAhead
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, compress, starmap
from typing import Any

from agentlex.environments.alfred.trials import SYNONYMS, Trial
from agentlex.episodes import Frame, Grammar, Rule

type RuleCounts = list[tuple[Frame, tuple[Frame, ...], int]]
"""The head and body of each rule, and the number of its uses."""

_TASK, _WALK = Frame("_task"), Frame("_walk")
_GOTO = "Goto"


def select_complete_plans(trials: Sequence[Trial]) -> list[Trial]:
    """Return the trials in which every action has its commonest number of objects."""
    plans = [trial.frames for trial in trials]
    frames = Counter(chain.from_iterable(plans))
    shapes: Counter[tuple[str, int]] = Counter()
    for frame, count in frames.items():
        shapes[frame.action, len(frame.objects)] += count
    arities = dict(shape for shape, _ in reversed(shapes.most_common()))
    incomplete = {frame for frame in frames if len(frame.objects) != arities[frame.action]}
    return list(compress(trials, map(incomplete.isdisjoint, plans)))


def build_grammar(rule_counts: RuleCounts) -> Grammar:
    return Grammar(starmap(Rule, rule_counts), source="the grammar of ALFRED's training plans")


def count_rules(trials: Sequence[Trial]) -> RuleCounts:
    """Count each rule's uses in the plans of `trials`, which must be complete."""
    uses = Counter(chain.from_iterable(map(_list_rule_uses, trials)))
    # Most actions are moves, so they are counted without a pair of head and body for each.
    walks = (actions for trial in trials for frame, actions in trial.steps if frame.action == _GOTO)
    moves = Counter(chain.from_iterable((*actions[:-1], actions[-1:]) for actions in walks))
    for move, count in moves.items():
        body: Any = (move, _WALK) if isinstance(move, Frame) else move
        uses[_WALK, body] = count
    return [(head, body, count) for (head, body), count in uses.items()]


def _list_rule_uses(trial: Trial) -> list[tuple[Frame, tuple[Frame, ...]]]:
    """Return the head and body of each rule that derives the plan, but for those of `_walk`."""
    goal, steps = trial.goal, trial.steps
    uses: list[tuple[Frame, tuple[Frame, ...]]] = [(_TASK, (goal,))]
    goal_body: list[Frame] = []
    walks: tuple[Frame, ...] = ()
    for number, step in enumerate(steps, 1):
        frame = step.frame
        if frame.action == _GOTO:
            uses.append((frame, (_WALK,)))
            if number < len(steps):
                walks += (frame,)
                continue
        elif not step.is_atomic:
            uses.append(step)
        helper, pattern = _build_helper(frame, goal.objects)
        uses.append((helper, (*walks, frame)))
        walks = ()
        goal_body.append(pattern)
        if pattern.action != helper.action:
            uses.append((pattern, (helper,)))
    uses.append((Frame(goal.action, _list_variables(len(goal.objects))), tuple(goal_body)))
    return uses


@cache
def _build_helper(step: Frame, goal_objects: tuple[str, ...]) -> tuple[Frame, Frame]:
    """Return the helper that derives `step`, and the frame that stands for it in a goal's rule."""
    helper = Frame(f"_{SYNONYMS.get(step.action, step.action)}", step.objects)
    variables = dict(zip(goal_objects, _list_variables(len(goal_objects)), strict=True))
    if variables.keys() >= set(step.objects):
        return helper, Frame(helper.action, tuple(map(variables.__getitem__, step.objects)))
    return helper, Frame(f"_other{helper.action}")


@cache
def _list_variables(count: int) -> tuple[str, ...]:
    return tuple(f"?{role + 1}" for role in range(count))
