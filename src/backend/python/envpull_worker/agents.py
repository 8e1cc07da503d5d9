"""Environments with several agents: PettingZoo's parallel ones, and those with per-agent lists."""

from typing import Any, Dict, List, Optional, Sequence, Tuple

import numpy as np

from . import spaces
from .eras import Player, five_results, is_from
from .failures import Failure
from .spaces import Node

PRESENT, ACTS, TERMINATED, TRUNCATED = 1, 2, 4, 8
COMMON = "__common__"
# For each agent: its observation or None, its reward and its status. Then the infos by agent.
Turn = Tuple[List[Tuple[Any, Any, int]], Dict[str, Any]]


def status(terminated: Any, truncated: Any) -> int:
    ending = (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0)
    return PRESENT | (ending or ACTS)


class Team:
    """The agents of one environment, in a fixed order."""

    def __init__(self, player: Player, names: Sequence[Any]) -> None:
        self.player = player
        self.names = list(names)
        self.numbers = {str(name): at for at, name in enumerate(self.names)}
        # The last results as the package gave them, where it gives them by agent.
        self.returned: Optional[Tuple[Any, ...]] = None

    def numbered(self, actions: Any, acting: List[int]) -> Dict[int, Any]:
        """The caller's own dict of actions, by the numbers of the agents that act."""
        if not isinstance(actions, dict):
            raise Failure("action", f"{actions!r:.80} is not a dict of each agent's action")
        for name in actions:
            if str(name) not in self.numbers:
                raise Failure("action", f"`{name}` is not one of {', '.join(self.numbers)}")
        given = {self.numbers[str(name)]: action for name, action in actions.items()}
        for at in acting:
            if at not in given:
                raise Failure("action", f"`{self.names[at]}` is missing")
        # A list has a place for an agent that has ended, too.
        waiting = () if isinstance(self, Lists) else given.keys() - acting
        return {at: action for at, action in given.items() if at not in waiting}

    def space(self, which: str) -> Node:
        """A dict of each agent's `observation` or `action` space."""
        raise NotImplementedError

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Turn:
        raise NotImplementedError

    def step(self, actions: Dict[int, Any]) -> Turn:
        """Takes the action of each agent that acts, by its number."""
        raise NotImplementedError


class Parallel(Team):
    """A PettingZoo parallel environment, of any of that library's versions."""

    def space(self, which: str) -> Node:
        env = self.player.env
        method = getattr(env, which + "_space", None)
        of = method if callable(method) else getattr(env, which + "_spaces").__getitem__
        return spaces.branch("dict", {name: spaces.read(of(name)) for name in self.names})

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Turn:
        observations, infos = self.player.reset(seed, options)
        return self.turn(observations, {}, {}, {}, infos)

    def step(self, actions: Dict[int, Any]) -> Turn:
        named = {self.names[number]: action for number, action in actions.items()}
        observations, rewards, terminated, truncated, infos = five_results(
            self.player.env.step(named)
        )
        return self.turn(observations, rewards, terminated, truncated or {}, infos, named)

    def turn(
        self,
        observations: Any,
        rewards: Any,
        terminated: Any,
        truncated: Any,
        infos: Any,
        acted: Any = (),
    ) -> Turn:
        living = set(self.player.env.agents)
        self.returned = observations, rewards, terminated, truncated, infos or {}
        agents = []
        for name in self.names:
            flags = 0
            if name in living or name in acted:
                cut = truncated.get(name)
                flags = status(terminated.get(name) or not (cut or name in living), cut)
            agents.append((observations.get(name), rewards.get(name, 0.0), flags))
        own = {str(key): info for key, info in (infos or {}).items() if key in self.names and info}
        common = {key: info for key, info in (infos or {}).items() if key not in self.names}
        return agents, {**own, COMMON: common} if common else own


class Lists(Team):
    """An environment that takes and gives a list with an item for each agent."""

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
        # The list must be whole, so an agent that has ended repeats its last action.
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
        if isinstance(info, (list, tuple)):
            return {
                name: own for name, own in zip(self.names, info) if isinstance(own, dict) and own
            }
        return {COMMON: info} if info and isinstance(info, dict) else {}


def team_of(player: Player) -> Optional[Team]:
    """The environment's agents, if it has several."""
    env = player.env
    if is_from(env, "pettingzoo") or (
        not is_from(env, "gymnasium") and hasattr(type(env), "possible_agents")
    ):
        return Parallel(player, env.possible_agents)
    space = getattr(env, "action_space", None)
    if callable(space) and hasattr(env, "possible_agents"):
        return Parallel(player, env.possible_agents)
    if isinstance(space, list):
        return Lists(player, len(space))
    # A Tuple is also how one agent has several controls; only a count of agents tells them apart.
    pair = (space, getattr(env, "observation_space", None))
    if all(spaces.kind_of(each) == "tuple" for each in pair):
        count = len(spaces.read(space).children)
        for name in ("n_agents", "num_agents", "n_players", "num_players"):
            if getattr(player.inner, name, None) == count:
                return Lists(player, count)
    return None
