"""Gym environments that take and give a list with an item for each agent."""

from typing import Any, Dict, Optional

import numpy as np

from .. import spaces
from ..spaces import Node
from ..wire import as_info
from .gym import Player, five_results
from .team import ACTS, COMMON, PRESENT, Team, Turn, status


def recognise(player: Player) -> Optional[Team]:
    space = getattr(player.env, "action_space", None)
    if isinstance(space, list):
        return Lists(player, len(space))
    # A Tuple is also how one agent has several controls; only a count of agents tells them apart.
    pair = (space, getattr(player.env, "observation_space", None))
    if all(spaces.kind_of(each) == "tuple" for each in pair):
        count = len(spaces.read(space).children)
        for name in ("n_agents", "num_agents", "n_players", "num_players"):
            if getattr(player.inner, name, None) == count:
                return Lists(player, count)
    return None


class Lists(Team):
    takes_ended_agents = True

    def __init__(self, player: Player, count: int) -> None:
        super().__init__(player, [f"agent_{number}" for number in range(count)])
        self.actions: Dict[int, Any] = {}
        self.ended = [False] * count

    def space(self, which: str) -> Node:
        parts = spaces.read(getattr(self.player.env, which + "_space"))
        # One space that is not a list stands for every agent.
        each = parts.children if len(parts.children) == len(self.names) else {}
        return spaces.branch(
            "dict", {name: each.get(at, parts) for at, name in enumerate(self.names)}
        )

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Turn:
        observations, info = self.player.reset(seed, options)
        self.ended = [False] * len(self.names)
        return [(each, 0.0, PRESENT | ACTS) for each in observations], self.infos(info)

    def step(self, actions: Dict[int, Any]) -> Turn:
        # The list must be whole, so an ended agent that is given none repeats its last action.
        self.actions.update(actions)
        result = self.player.env.step([self.actions[at] for at in range(len(self.names))])
        observations, rewards, terminated, truncated, info = five_results(result)
        each = [self.spread(values) for values in (rewards, terminated, truncated)]
        agents = []
        for at, (observation, reward, ends, is_cut) in enumerate(zip(observations, *each)):
            agents.append((observation, reward, 0 if self.ended[at] else status(ends, is_cut)))
            self.ended[at] = self.ended[at] or bool(ends or is_cut)
        return agents, self.infos(info)

    def spread(self, values: Any) -> Any:
        if isinstance(values, (list, tuple)) and len(values) == len(self.names):
            return values
        return np.broadcast_to(np.ravel(values), len(self.names))

    def infos(self, info: Any) -> Dict[str, Any]:
        if isinstance(info, (list, tuple)) and len(info) == len(self.names):
            named = dict(zip(self.names, info))
        else:
            named = {COMMON: info}
        return {name: as_info(own) for name, own in named.items() if as_info(own)}
