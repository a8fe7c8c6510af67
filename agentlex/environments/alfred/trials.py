"""ALFRED's `traj_data.json` files, reduced to plans and sentences."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from msgspec import DecodeError, Struct, field, json, msgpack, structs

from agentlex.episodes import Frame
from agentlex.errors import InputError

FILE_NAME = "traj_data.json"
MAX_TRIAL_BYTES = 64 << 20

# Each step that has a low-level action of the same meaning, and that action.
SYNONYMS = {
    "Pickup": "PickupObject",
    "Put": "PutObject",
    "Slice": "SliceObject",
    "Toggle": "ToggleObjectOn",
}


class Step(NamedTuple):
    frame: Frame
    actions: tuple[Frame, ...]

    @property
    def is_atomic(self) -> bool:
        """Whether the step and its only action are one frame."""
        return self.actions == (self.frame,)


class Trial(NamedTuple):
    """A plan, and each person's script: a sentence for the goal, then one for each step."""

    goal: Frame
    steps: tuple[Step, ...]
    scripts: tuple[tuple[str, ...], ...]
    skipped_script_count: int

    @property
    def frames(self) -> list[Frame]:
        """The goal, and then each step."""
        return [self.goal, *(step.frame for step in self.steps)]


# Only these keys become Python objects: the bulk of a file is masks and images.
class _DiscreteAction(Struct):
    action: str
    args: tuple[str, ...]


class _Step(Struct):
    discrete_action: _DiscreteAction
    high_idx: int


class _ApiAction(Struct):
    action: str
    object_id: str = field(default="", name="objectId")
    receptacle_id: str = field(default="", name="receptacleObjectId")


class _LowAction(Struct):
    api_action: _ApiAction
    high_idx: int


class _Plan(Struct):
    high_pddl: list[_Step]
    low_actions: list[_LowAction]


class _Annotation(Struct):
    task_desc: str
    high_descs: list[str]


class _Annotations(Struct):
    anns: list[_Annotation]


class _Targets(Struct):  # In the order of a goal's roles.
    object_target: str
    mrecep_target: str
    parent_target: str
    toggle_target: str


class _File(Struct):
    task_type: str
    pddl_params: _Targets
    plan: _Plan
    turk_annotations: _Annotations


def parse_trial(path: str, text: str) -> Trial:
    """Parse the `text` of the file at `path`."""
    try:
        record = json.decode(text, type=_File)
    except (DecodeError, RecursionError) as error:
        raise InputError(
            f"{path}: not the JSON of a trial ({error}). Use ALFRED's own files, "
            "from a split that has plans: train, valid_seen or valid_unseen."
        ) from None
    planned = [step for step in record.plan.high_pddl if step.discrete_action.action != "NoOp"]
    actions: dict[int, list[Frame]] = defaultdict(list)
    for low_action in record.plan.low_actions:
        api_action = low_action.api_action
        actions[low_action.high_idx].append(
            _build_action(api_action) if api_action.object_id else _build_frame(api_action.action)
        )
    if not planned or sorted(actions) != sorted([step.high_idx for step in planned]):
        raise InputError(
            f"{path}: the plan's steps and low-level actions do not match by high_idx. "
            "Restore the file, or remove it."
        )
    steps = [_build_step(step.discrete_action, tuple(actions[step.high_idx])) for step in planned]
    goal = _build_frame(record.task_type, *structs.astuple(record.pddl_params))
    scripts = [(entry.task_desc, *entry.high_descs) for entry in record.turk_annotations.anns]
    complete = [script for script in scripts if len(script) == len(steps) + 1]
    return Trial(goal, tuple(steps), tuple(complete), len(scripts) - len(complete))


def decode_trial(data: bytes) -> Trial:
    """Restore a trial from MessagePack."""
    trial = msgpack.decode(data, type=Trial)
    steps = [
        Step(_intern_frame(frame), tuple(map(_intern_frame, actions)))
        for frame, actions in trial.steps
    ]
    return trial._replace(goal=_intern_frame(trial.goal), steps=tuple(steps))


@cache
def _intern_frame(frame: Frame) -> Frame:
    """Equal frames are one object, which saves memory and makes their comparison fast."""
    return frame


@cache
def _build_frame(action: str, *objects: str) -> Frame:
    return Frame(action, tuple(name.lower() for name in objects if name))


def _build_step(record: _DiscreteAction, actions: tuple[Frame, ...]) -> Step:
    # A grammar needs different names for an intention and a visible action: `Put`, `PutObject`.
    name = record.action.removesuffix("Object").removesuffix("Location")
    is_atomic = len(actions) == 1 and actions[0].action == SYNONYMS.get(name)
    return Step(actions[0] if is_atomic else _build_frame(name, *record.args), actions)


def _build_action(record: _ApiAction) -> Frame:
    return _build_frame(
        record.action, _parse_type(record.object_id), _parse_type(record.receptacle_id)
    )


def _parse_type(identifier: str) -> str:
    """`Egg|x|y|z` is an egg, and `Sink|x|y|z|SinkBasin` is what steps call a sinkbasin."""
    if identifier.endswith("Basin"):
        return identifier.rpartition("|")[2]
    return identifier.partition("|")[0]
