"""Environments with several agents, seen as RLlib sees them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from gymnasium import Space, spaces

from envpull._base import Single
from envpull._opened import Opened
from envpull.errors import _error

__all__ = ["MultiAgentEnv"]

ByAgent = dict[str, Any]
AgentSteps = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]


class _Agents(Single):
    """One environment whose results are dicts by agent."""

    observation_spaces: dict[str, Space[Any]]
    action_spaces: dict[str, Space[Any]]
    possible_agents: list[str]
    agents: list[str]
    # Which of a Python package's own APIs to ask for.
    _envpull_form: str | None = None

    def __init__(self, id: str, /, **options: Any) -> None:
        form = {"form": self._envpull_form}
        opened = Opened(id, 1, "DISABLED", options, _any_reward=True, _unbatched=True, _caller=form)
        if not opened.description["multi_agent"]:
            opened.close()
            raise _error("usage", f"{id} has only one agent", "make it with `envpull.make`")
        self._envpull_open(opened)
        self._meet_agents()

    def _meet_agents(self) -> None:
        observations, actions = cast("tuple[spaces.Dict, spaces.Dict]", self._envpull.spaces())
        vars(self).update(
            observation_spaces=dict(observations.spaces),
            action_spaces=dict(actions.spaces),
            possible_agents=list(observations.spaces),
            agents=[],
        )

    def _results(
        self, observations: ByAgent, info: ByAgent
    ) -> tuple[AgentSteps, set[str], ByAgent]:
        """The step of each agent that took part, those that wait, and the info that all share."""
        engine, agents = self._envpull.engine, {str(agent): agent for agent in self.possible_agents}
        rewards, terminated, truncated, waiting = engine.agents()
        for _, whole in engine.reward_values():
            rewards = whole
        own = {name: info.pop(name, {}) for name in agents}
        common = {**info.pop("__common__", {}), **info}
        self.agents = [
            agents[name] for name in rewards if not (terminated[name] or truncated[name])
        ]
        steps: Any = tuple(
            {agents[name]: results[name] for name in rewards}
            for results in (observations, rewards, terminated, truncated, own)
        )
        self._envpull.show()
        return steps, {agents[name] for name in waiting}, common


class MultiAgentEnv(_Agents):
    """The methods and attributes of RLlib's `MultiAgentEnv`, without a need for Ray.

    It takes the arguments of `envpull.make`. An agent gets an observation when it must act next,
    and when it ends. Infos that all agents share are under `__common__`.
    """

    @classmethod
    def _over(cls, env: Single) -> MultiAgentEnv:
        """Another view of the engine of `env`."""
        view = cls.__new__(cls)
        view._envpull_open(env._envpull)
        vars(view).update(vars(env))
        view._meet_agents()
        return view

    def _meet_agents(self) -> None:
        super()._meet_agents()
        vars(self).update(
            observation_space=spaces.Dict(list(self.observation_spaces.items())),
            action_space=spaces.Dict(list(self.action_spaces.items())),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Begins an episode, and gives observations and infos."""
        observations, _, _, _, infos = self._view(*self._envpull.engine.reset_one(seed, options))
        return observations, infos

    def step(self, action_dict: Mapping[str, Any]) -> AgentSteps:
        """Takes the actions of the agents whose turn it is. Both endings carry `__all__`."""
        observation, _, all_terminated, all_truncated, info = self._envpull.engine.step_one(
            action_dict
        )
        observations, rewards, terminated, truncated, infos = self._view(observation, info)
        terminated["__all__"], truncated["__all__"] = all_terminated, all_truncated
        return observations, rewards, terminated, truncated, infos

    def get_observation_space(self, agent_id: str) -> Space[Any]:
        return self.observation_spaces[agent_id]

    def get_action_space(self, agent_id: str) -> Space[Any]:
        return self.action_spaces[agent_id]

    def _view(self, observation: ByAgent, info: ByAgent) -> AgentSteps:
        steps, waiting, common = self._results(observation, info)
        observations, _, _, _, infos = steps
        for agent in waiting:
            del observations[agent], infos[agent]
        if common:
            infos["__common__"] = common
        return steps
