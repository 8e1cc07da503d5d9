"""An environment's spaces, random actions from them, and what a little random play shows."""

import contextlib
from typing import Any, Iterator, List

import numpy as np

from . import adapters, spaces
from .adapters.gym import Player, five_results
from .failures import Failure
from .spaces import Node

LOOK_STEPS = 8


def space_of(player: Player, which: str) -> Node:
    team = adapters.team_of(player)
    return team.space(which) if team else spaces.read(getattr(player.env, which + "_space", None))


def sample(node: Node, seed: int) -> Any:
    """A random action, from the package's own spaces."""
    if node.kind in ("tuple", "dict"):
        parts = enumerate(node.children.items())
        values = {key: sample(child, seed * 31 + at) for at, (key, child) in parts}
        return values if node.kind == "dict" else tuple(values.values())
    with contextlib.suppress(AttributeError, NotImplementedError):
        node.space.seed(seed % 2**32)
    return node.space.sample()


def actions_of(player: Player) -> Node:
    actions = space_of(player, "action")
    if actions.kind == "custom" and actions.space is None:
        raise Failure("manifest", "it declares no action_space")
    return actions


def look(player: Player) -> List[Any]:
    """Plays the start of an episode, and gives the observations."""
    seen: List[Any] = []
    try:
        for observation in observations_of(player):
            seen.append(observation)
    except Exception:
        # Board games raise on an illegal move, which random play soon makes.
        if len(seen) < 2:
            raise
    return seen


def observations_of(player: Player) -> Iterator[Any]:
    team, actions = adapters.team_of(player), actions_of(player)
    if team is None:
        yield player.reset(0, None)[0]
        for step in range(LOOK_STEPS):
            observation, _, ended, cut, _ = five_results(player.env.step(sample(actions, step)))
            yield observation
            if np.all(ended) or np.all(cut):
                return
        return
    turn, _ = team.reset(0, None)
    for step in range(LOOK_STEPS):
        yield {name: agent[0] for name, agent in zip(team.names, turn)}
        drawn = enumerate(sample(actions, step).values())
        acting = {at: action for at, action in drawn if turn[at][2] & adapters.ACTS}
        if not acting:
            return
        turn, _ = team.step(acting)
