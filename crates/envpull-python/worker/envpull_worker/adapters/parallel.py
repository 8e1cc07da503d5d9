"""PettingZoo's parallel API, in any of that library's versions."""

from typing import Any, Dict, Optional

from .. import causes, spaces
from ..failures import Failure
from ..spaces import Node
from .gym import Player, five_results, is_from
from .team import COMMON, Team, Turn, status


def recognise(player: Player) -> Optional[Team]:
    env = player.env
    has_agents = is_from(env, "pettingzoo") or (
        not is_from(env, "gymnasium") and hasattr(type(env), "possible_agents")
    )
    has_space_methods = callable(getattr(env, "action_space", None))
    if has_agents or (has_space_methods and hasattr(env, "possible_agents")):
        return Parallel(player)
    return None


class ByName(Team):
    """Agents and spaces as both of PettingZoo's APIs declare them."""

    def __init__(self, player: Player) -> None:
        if not hasattr(player.env, "possible_agents"):
            hint = "list every agent that can appear in `possible_agents`"
            raise Failure("manifest", "it declares no `possible_agents`", hint)
        super().__init__(player, player.env.possible_agents)

    def space(self, which: str) -> Node:
        each = {name: spaces.read(self.declared(which, name)) for name in self.names}
        return spaces.branch("dict", each)

    def declared(self, which: str, name: Any) -> Any:
        env = self.player.env
        method = getattr(env, which + "_space", None)
        try:
            return method(name) if callable(method) else getattr(env, which + "_spaces")[name]
        except (AttributeError, LookupError, TypeError) as error:
            if causes.own_entries(error):
                raise
            # PettingZoo's own method has looked for a table of spaces, and this agent is in none.
            return None


class Parallel(ByName):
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
