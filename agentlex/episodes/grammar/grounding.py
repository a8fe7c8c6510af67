"""Grounding: variables are replaced by their values, and weights become probabilities."""

from collections import Counter, defaultdict
from itertools import product
from math import prod

from agentlex.episodes.frames import Frame, is_variable
from agentlex.episodes.grammar.rule_set import Bindings, RuleSet
from agentlex.episodes.rules import GroundRule, Rule

MAX_GROUND_SIZE = 1_000_000
"""The limit on the total number of frames in the bodies of ground rules."""

type Instances = dict[Frame, list[tuple[tuple[Frame, ...], int]]]
"""By head, each ground body and the index of its rule."""


def ground_rule_set(rule_set: RuleSet) -> list[GroundRule]:
    """Return the instances that are reachable from the start and can end in visible actions."""
    instances = _instantiate_rules(rule_set)
    productive = _find_productive_frames(instances)
    _reject_unproductive_frames(rule_set, instances, productive)
    ground_rules, heads, seen = [], [rule_set.start], {rule_set.start}
    for head in heads:
        usable = [(body, index) for body, index in instances[head] if productive.issuperset(body)]
        counts = Counter(index for _, index in usable)
        weights = {index: rule_set.rules[index].weight if index >= 0 else 1.0 for index in counts}
        total = sum(weights.values())
        for body, index in usable:
            ground_rules.append(
                GroundRule(head, body, weights[index] / total / counts[index], index)
            )
            for frame in body:
                if frame not in seen and frame in instances:
                    seen.add(frame)
                    heads.append(frame)
    return ground_rules


def _instantiate_rules(rule_set: RuleSet) -> Instances:
    shared_variables = [_find_shared_variables(rule) for rule in rule_set.rules]
    instances: Instances = {}
    size, queue, seen = 0, [(rule_set.start, 0)], {rule_set.start}
    for head, parent_index in queue:
        expansions: list[tuple[tuple[Frame, ...], list[str], Bindings, int]]
        if head.is_open:
            expansions = [((head,), list(dict.fromkeys(filter(is_variable, head.objects))), {}, -1)]
        elif head.action in rule_set.intentions:
            expansions = [
                (rule_set.rules[index].body, shared_variables[index], bindings, index)
                for index, bindings in rule_set.match_heads(head)
            ]
        else:
            continue
        instances[head] = []
        for patterns, variables, bindings, index in expansions:
            source_index = index if index >= 0 else parent_index
            domains = list(map(rule_set.get_domain, variables))
            size += len(patterns) * prod(map(len, domains))
            if size > MAX_GROUND_SIZE:
                raise rule_set.build_error(
                    rule_set.rules[source_index],
                    f"the variables take the grammar past its limit of {MAX_GROUND_SIZE:,} frames. "
                    "Use smaller kinds, or move some variables into a helper rule.",
                )
            for values in product(*domains):
                body = _substitute(patterns, bindings | dict(zip(variables, values, strict=True)))
                instances[head].append((body, index))
                for frame in body:
                    if frame not in seen:
                        seen.add(frame)
                        queue.append((frame, source_index))
    return instances


def _find_shared_variables(rule: Rule) -> list[str]:
    """Return the variables that are in several frames of the body, and not in the head."""
    counts = Counter(name for frame in rule.body for name in dict.fromkeys(frame.objects))
    shared = (name for name, count in counts.items() if count > 1 and is_variable(name))
    return [name for name in shared if name not in rule.head.objects]


def _substitute(patterns: tuple[Frame, ...], bindings: Bindings) -> tuple[Frame, ...]:
    return tuple(
        Frame(each.action, tuple(map(bindings.get, each.objects, each.objects, strict=True)))
        if each.objects
        else each
        for each in patterns
    )


def _find_productive_frames(instances: Instances) -> set[Frame]:
    """Return the frames that can end in visible actions."""
    rules = [(head, body) for head, bodies in instances.items() for body, _ in bodies]
    unresolved_counts = [len(body) for _, body in rules]
    occurrences = defaultdict(list)
    for index, (_, body) in enumerate(rules):
        for frame in body:
            occurrences[frame].append(index)
    queue = [frame for frame in occurrences if frame not in instances]
    productive = set(queue)
    for frame in queue:
        for index in occurrences[frame]:
            unresolved_counts[index] -= 1
            if not unresolved_counts[index] and (head := rules[index][0]) not in productive:
                productive.add(head)
                queue.append(head)
    return productive


def _reject_unproductive_frames(
    rule_set: RuleSet, instances: Instances, productive: set[Frame]
) -> None:
    """An unproductive value of a variable is skipped, but a frame without variables is an error."""
    unproductive = [
        (bool(instances[frame]), frame != head, index, frame)
        for head, bodies in instances.items()
        for body, index in bodies
        if index >= 0 and not productive.issuperset(body)
        for frame, pattern in zip(body, rule_set.rules[index].body, strict=True)
        if frame not in productive and not (pattern.is_open and rule_set.start in productive)
    ]
    if unproductive:
        has_rules, _, index, frame = min(unproductive)
        raise rule_set.build_error(
            rule_set.rules[index],
            f"{frame} can never end in visible actions. Give it a rule that does."
            if has_rules
            else f"no rule's head matches {frame}. Correct its objects, or add a rule for it.",
        )
