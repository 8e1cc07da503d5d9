"""Environments with several agents, as a `pettingzoo.ParallelEnv`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gymnasium import Space

from envpull.errors import UsageError, _error
from envpull.multi_agent import AgentSteps, ByAgent, _Agents

try:
    import pettingzoo
except ImportError as cause:
    _message = f"`make_parallel` needs PettingZoo: {cause}"
    raise _error("missing-module", _message, "pip install pettingzoo") from None


class ParallelEnv(_Agents, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """What `make_parallel` returns. The action of an agent that waits for its turn is ignored."""

    def __init__(self, id: str, /, **options: Any) -> None:
        super().__init__(id, **options)
        self.metadata.update(name=self._spec.id, is_parallelizable=True)

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Begins an episode, and gives observations and infos."""
        observations, _, _, _, infos = self._view(*self._engine.reset_one(seed, options))
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> AgentSteps:
        """Takes an action for each of `agents`."""
        observation, _, _, _, info = self._engine.step_one(actions)
        return self._view(observation, info)

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[self._known(agent)]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[self._known(agent)]

    def _known(self, agent: str) -> str:
        if agent not in self.possible_agents:
            raise UsageError(f"{agent!r} is not one of the agents {self.possible_agents}")
        return agent

    def _view(self, observation: ByAgent, info: ByAgent) -> AgentSteps:
        (observations, rewards, terminated, truncated, own), _, common = self._results(
            observation, info
        )
        infos = {agent: {**common, **own[agent]} for agent in own}
        return observations, rewards, terminated, truncated, infos
