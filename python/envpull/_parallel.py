"""Environments with several agents, as a `pettingzoo.ParallelEnv`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from envpull._zoo import ZooEnv, pettingzoo
from envpull.multi_agent import AgentSteps, ByAgent


class ParallelEnv(ZooEnv, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """What `make_parallel` returns. The action of an agent that waits for its turn is ignored."""

    def __init__(self, id: str, /, **options: Any) -> None:
        super().__init__(id, **options)
        self.metadata["is_parallelizable"] = True

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Begins an episode, and gives observations and infos."""
        observations, _, _, _, infos = self._view(*self._envpull.engine.reset_one(seed, options))
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> AgentSteps:
        """Takes an action for each of `agents`."""
        observation, _, _, _, info = self._envpull.engine.step_one(actions)
        return self._view(observation, info)

    def _view(self, observation: ByAgent, info: ByAgent) -> AgentSteps:
        (observations, rewards, terminated, truncated, own), _, common = self._results(
            observation, info
        )
        if (returned := self._envpull.engine.by_agent()) is not None:
            return self._as_returned(returned, truncated)
        infos = {agent: {**common, **own[agent]} for agent in own}
        return observations, rewards, terminated, truncated, infos

    def _as_returned(self, returned: Any, truncated: ByAgent) -> AgentSteps:
        """A PettingZoo environment's own results, with those that a time limit has cut short."""
        observations, rewards, terminations, truncations, infos, living = returned
        cut = [agent for agent in living if truncated.get(agent) and not truncations.get(agent)]
        self.agents = [agent for agent in living if agent not in cut]
        truncations = {
            **(truncations or dict.fromkeys(terminations, False)),
            **dict.fromkeys(cut, True),
        }
        return observations, rewards, terminations, truncations, infos
