"""PettingZoo's turn-based API, in any of that library's versions."""

import importlib
import sys
from typing import Any, Dict, List, Optional, Tuple

from ..failures import Failure
from .gym import Player, is_from, layers
from .parallel import ByName
from .team import ACTS, PRESENT, TERMINATED, TRUNCATED, Team, Turn, status


def takes_turns(env: Any) -> bool:
    return any(is_from(layer, "pettingzoo") for layer in layers(env)) and hasattr(env, "agent_iter")


def has_dones() -> bool:
    """Whether PettingZoo is from before 1.22, when an agent had one ending in place of two."""
    return "dones" in sys.modules["pettingzoo"].AECEnv.last.__code__.co_names


def has_todays_turns(env: Any) -> bool:
    """Whether a caller can play the game's own API as it is."""
    return takes_turns(env) and not has_dones()


def recognise(player: Player) -> Optional[Team]:
    return TurnTaking(player) if takes_turns(player.env) else None


def turn_based_entry(entry: str) -> str:
    """A module offers one game as `parallel_env` and as `env`."""
    module, _, name = entry.partition(":")
    if name == "parallel_env" and callable(getattr(importlib.import_module(module), "env", None)):
        return module + ":env"
    return entry


def in_turns(env: Any) -> Any:
    """A game that has only the parallel form, as its own PettingZoo would convert it."""
    if takes_turns(env) or not is_from(env, "pettingzoo"):
        return env
    conversions = importlib.import_module("pettingzoo.utils.conversions")
    return (getattr(conversions, "parallel_to_aec", None) or conversions.from_parallel)(env)


class TurnTaking(ByName):
    """A step is one move. The empty turn in which an agent leaves is taken here."""

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Turn:
        self.player.reset(seed, options)
        if self.player.form == "aec" and not has_dones():
            # The caller plays the package's own API, and an observation may have side effects.
            return [(None, 0.0, 0)] * len(self.names), {}
        return self.turn([])

    def step(self, actions: Dict[int, Any]) -> Turn:
        if not actions:
            return [(None, 0.0, 0)] * len(self.names), {}
        (action,) = actions.values()
        self.player.env.step(action)
        before = zip(self.names, self.player.last[0] if self.player.last else ())
        mask = PRESENT | TERMINATED | TRUNCATED
        return self.turn([name for name, agent in before if agent[2] & mask == PRESENT])

    def endings(self, agent: Any) -> Tuple[Any, Any]:
        """Whether it is terminated, and whether it is truncated."""
        env = self.player.env
        if has_dones():
            return env.dones.get(agent), False
        return env.terminations.get(agent), env.truncations.get(agent)

    def turn(self, playing: List[Any]) -> Turn:
        """`playing` are the agents that had not ended before this move."""
        env = self.player.env
        rewards = dict(env.rewards)
        seen: Dict[Any, Any] = {}
        infos: Dict[Any, Any] = {}

        def look(agents: List[Any]) -> None:
            for agent in agents:
                flags = status(*self.endings(agent))
                seen[agent], infos[agent] = (env.observe(agent), flags), env.infos[agent]

        def has_ended(agent: Any) -> bool:
            return any(self.endings(agent))

        # The last agents are left where they are, since few games can be drawn with no players.
        while not all(map(has_ended, env.agents)) and has_ended(env.agent_selection):
            if env.agent_selection in seen:
                problem = f"`{env.agent_selection}` has ended, but is given another turn"
                raise Failure("environment", problem)
            look([env.agent_selection])
            env.step(None)
            for agent, reward in env.rewards.items():
                rewards[agent] = rewards.get(agent, 0) + reward
        staying = [] if all(map(has_ended, env.agents)) else list(env.agents)
        look(list(env.agents))
        for agent in staying:
            # One that has ended leaves when its turn comes, and may be paid until then.
            seen[agent] = seen[agent][0], PRESENT | (ACTS if agent == env.agent_selection else 0)
        for agent in playing:
            if agent not in seen:
                # The game has dropped it without the turn in which it would have seen the end.
                ended, cut = self.endings(agent)
                seen[agent] = None, status(ended or not cut, cut)
        agents = []
        for name in self.names:
            observation, flags = seen.get(name, (None, 0))
            agents.append((observation, rewards.get(name, 0.0), flags))
        return agents, {str(agent): info for agent, info in infos.items() if info}
