"""The recorders for PettingZoo's parallel environments, such as `envpull.make_parallel` gives.

An episode lasts until no agent is left, and its return is the sum over all agents.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from envpull.errors import _error
from envpull.multi_agent import AgentSteps, ByAgent
from envpull.record._statistics import CountingAgents, recordable
from envpull.record._video import FilmingAgents

try:
    import pettingzoo.utils
except ImportError as cause:
    _message = f"`envpull.record.parallel` needs PettingZoo: {cause}"
    raise _error("missing-module", _message, "pip install pettingzoo") from None

__all__ = ["RecordEpisodeStatistics", "RecordVideo"]


class _Wrapper(pettingzoo.utils.BaseParallelWrapper):  # type: ignore[misc]
    def __init__(self, env: Any) -> None:
        if not isinstance(env, pettingzoo.ParallelEnv):
            message = f"this recorder wraps a PettingZoo ParallelEnv, not {type(env).__name__}"
            raise _error("usage", message, "make the environment with `envpull.make_parallel`")
        super().__init__(env)


class RecordEpisodeStatistics(CountingAgents, _Wrapper):
    """Adds `"episode"`, with `r`, `l` and `t`, to the info of each agent in an episode's last step.

    With `path`, each episode is also appended to that JSON Lines file, which the scoreboard reads.
    """

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        observations, infos = self.env.reset(seed=seed, options=options)
        self._statistics.reset([True], [recordable(seed)], False)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> AgentSteps:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        # Some environments let a step after the end pass, with empty results.
        if rewards:
            episode = self._count_agents(rewards, not self.env.agents, any(truncated.values()))
            if episode is not None:
                if any(self._stats_key in info for info in infos.values()):
                    raise self._key_taken()
                infos = {agent: {**info, self._stats_key: episode} for agent, info in infos.items()}
        return observations, rewards, terminated, truncated, infos


class RecordVideo(FilmingAgents, _Wrapper):
    """Saves the episodes or steps that the triggers pick, as `envpull.record.RecordVideo` does."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        observations, infos = self.env.reset(seed=seed, options=options)
        self._schedule(self._scheduler.after_reset, self)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> AgentSteps:
        step: AgentSteps = self.env.step(actions)
        self._schedule(self._scheduler.after_step, self)
        return step

    def _has_ended(self, member: int) -> bool:
        return not self.env.agents
