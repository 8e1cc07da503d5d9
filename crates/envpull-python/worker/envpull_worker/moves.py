"""Reads which moves are legal, from the forms in which environments tell that.

A rule is a mask or a collection of actions. It lies in the observation, the info or an attribute,
under one of the usual names. One that does not fit the action space means something else.

Discrete takes flags, or 0 and minus infinity. MultiDiscrete and a Tuple of Discrete take a mask for
each dimension, those end to end, or one of all combinations. MultiBinary takes Gymnasium's 0, 1 and
2, or two flags for each bit. Dict and Tuple take a rule for each part, and any space a collection.

Locks keep samples that were played by these rules. Reading one more needs a new format of sample.
"""

import contextlib
import functools
import inspect
import itertools
import random
import re
from collections.abc import Iterable, Mapping
from typing import Any, Callable, Iterator, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from .adapters.gym import Player, layers
from .spaces import Node

# Matched in lower case and with no underscores, so that `getValidMoves` counts too.
NAMES = re.compile(
    r"(get)?(actions?masks?"
    r"|(legal|valid|avail|available|allowed|possible)(agent)?(action|move)(s|s?masks?))"
)
MAX_LISTED = 1 << 20


class Agent(NamedTuple):
    """One of several. With `acts_alone`, what names no agent is about this one."""

    name: Any
    number: int
    acts_alone: bool


class Rule(NamedTuple):
    name: str
    read: Callable[[], Any]


class Unfit(Exception):
    """The rule allows nothing, or is not about this space."""


@functools.lru_cache(4096)
def is_rule(name: object) -> bool:
    is_public = isinstance(name, str) and not name.startswith("_")
    return is_public and NAMES.fullmatch(str(name).lower().replace("_", "")) is not None


@functools.lru_cache(256)
def rules_of_class(kind: Any) -> Tuple[str, ...]:
    return tuple(filter(is_rule, dir(kind)))


def rules(player: Player, observation: Any, info: Any, agent: Optional[Agent]) -> Iterator[Rule]:
    """All that may be rules, the most recent first. None of the package's code runs yet."""
    for result in (observation, info):
        for name in filter(is_rule, result) if isinstance(result, Mapping) else ():
            yield Rule(name, functools.partial(result.__getitem__, name))
    for layer in layers(player.env):
        stored = filter(is_rule, getattr(layer, "__dict__", ()))
        for name in [*rules_of_class(layer.__class__), *stored]:
            yield Rule(name, functools.partial(attribute, player, layer, name, agent))


def attribute(player: Player, layer: Any, name: str, agent: Optional[Agent]) -> Any:
    if agent is None and layer is not player.env and layer.action_space != player.env.action_space:
        # A wrapper translates the actions.
        raise Unfit
    found = getattr(layer, name)
    if agent is None:
        return found() if callable(found) else found
    if callable(found) and inspect.signature(found).parameters:
        is_numbered = agent.name not in getattr(player.env, "possible_agents", ())
        return found(agent.number if is_numbered else agent.name)
    found = found() if callable(found) else found
    if isinstance(found, Mapping) and agent.name in found:
        return found[agent.name]
    return found if agent.acts_alone else found[agent.number]


def legal(node: Node, rule: Rule, rng: random.Random, sample: Callable[[Node], Any]) -> List[Any]:
    """One action that the rule allows, or none. `sample` draws the parts that it leaves free."""
    # A name is only a guess at a rule: the method may want arguments, or a game in progress.
    with contextlib.suppress(Exception):
        return [Chooser("mask" in rule.name.lower(), rng, sample).choose(node, rule.read())]
    return []


class Chooser:
    def __init__(self, is_mask: bool, rng: random.Random, sample: Callable[[Node], Any]) -> None:
        self.is_mask, self.rng, self.sample = is_mask, rng, sample

    def choose(self, node: Node, rule: Any) -> Any:
        if node.kind == "discrete":
            start = node.fields["start"]
            return start + self.index(rule, node.fields["n"], start)
        if not self.is_mask:
            with contextlib.suppress(Unfit):
                return self.member(node, rule)
        if node.kind == "multi_discrete":
            offsets = self.indices(rule, node.fields["nvec"].ravel().tolist())
            return (np.reshape(offsets, node.shape) + node.fields["start"]).astype(node.dtype)
        if node.kind == "multi_binary":
            return self.bits(rule, node)
        if node.kind in ("tuple", "dict"):
            return self.parts(node, rule)
        raise Unfit

    def one_of(self, items: Any) -> Any:
        if len(items) == 0:
            raise Unfit
        # Of this generator's methods, only `random` is the same in every Python.
        return items[int(self.rng.random() * len(items))]

    def index(self, rule: Any, count: int, start: int = 0) -> int:
        """Which of `count` choices to make, by a mask or a list."""
        numbers = np.ravel(rule if isinstance(rule, np.ndarray) else listed(rule))
        if numbers.dtype.kind not in "biuf":
            raise Unfit
        is_whole = numbers.size == count
        are_flags = is_whole and numbers.size > 0 and numbers.min() >= 0 and numbers.max() <= 1
        # `[0, 1]` could be either, and is a list unless its name or its type says otherwise.
        is_list_like = numbers.dtype == np.int64 and len(np.unique(numbers)) == numbers.size
        if are_flags and (self.is_mask or not is_list_like):
            return int(self.one_of(np.flatnonzero(numbers)))
        if self.is_mask and is_whole and numbers.max() == 0:
            # What is added to a policy's logits: 0, or minus infinity.
            return int(self.one_of(np.flatnonzero(numbers == 0)))
        offsets = numbers - start
        if self.is_mask or (offsets % 1).any() or ((offsets < 0) | (offsets >= count)).any():
            raise Unfit
        return int(self.one_of(offsets))

    def indices(self, rule: Any, counts: Sequence[int]) -> List[int]:
        """A rule for each count, those masks end to end, or one mask of all combinations."""
        if len(rule) == len(counts) and all(np.ndim(part) == 1 for part in rule):
            with contextlib.suppress(Unfit):
                return [self.index(part, count) for part, count in zip(rule, counts)]
        mask = np.asarray(rule)
        if mask.shape == (sum(counts),):
            parts = np.split(mask, np.cumsum(counts)[:-1])
            return [self.index(part, count) for part, count in zip(parts, counts)]
        if mask.size != np.prod(counts, dtype=float):
            raise Unfit
        return list(map(int, np.unravel_index(self.index(mask, mask.size), counts)))

    def bits(self, rule: Any, node: Node) -> Any:
        mask, size = np.ravel(rule), int(np.prod(node.shape))
        if mask.size == size:
            # Gymnasium's form: 0 or 1 fixes a bit, and 2 leaves it free.
            bits = [self.one_of((0, 1)) if bit == 2 else bit for bit in mask]
        else:
            bits = self.indices(mask, [2] * size)
        return np.array(bits, np.int8).reshape(node.shape)

    def parts(self, node: Node, rule: Any) -> Any:
        children = list(node.children.values())
        if node.kind == "tuple" and all(child.kind == "discrete" for child in children):
            with contextlib.suppress(Unfit, TypeError, ValueError):
                offsets = self.indices(rule, [child.fields["n"] for child in children])
                return tuple(child.fields["start"] + at for child, at in zip(children, offsets))
        own = dict(rule) if node.kind == "dict" else dict(enumerate(rule))
        if not own or not own.keys() <= node.children.keys():
            raise Unfit
        chosen = {
            key: self.sample(child) if own.get(key) is None else self.choose(child, own[key])
            for key, child in node.children.items()
        }
        return chosen if node.kind == "dict" else tuple(chosen.values())

    def member(self, node: Node, rule: Any) -> Any:
        action = self.one_of(listed(rule))
        if node.kind != "custom" and not has_form(node, action):
            raise Unfit
        return action


def listed(rule: Any) -> List[Any]:
    if isinstance(rule, (str, bytes)) or not isinstance(rule, Iterable):
        raise Unfit
    items = list(itertools.islice(rule, MAX_LISTED))
    if isinstance(rule, (set, frozenset)):
        # The order of a set of objects follows their addresses.
        items.sort(key=repr)
    return items


def has_form(node: Node, action: Any) -> bool:
    if node.kind in ("tuple", "dict"):
        is_whole = hasattr(action, "__len__") and len(action) == len(node.children)
        return is_whole and all(has_form(part, action[key]) for key, part in node.children.items())
    return node.dtype is None or np.shape(action) == node.shape
