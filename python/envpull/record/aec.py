"""The recorders for PettingZoo's turn-based environments, such as `envpull.make_aec` gives.

A step is one move; the empty turn in which an agent leaves is none. An episode lasts until every
agent has ended, and its return is the sum over all agents.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from envpull.errors import _error
from envpull.record._common import StrPath
from envpull.record._statistics import CountingAgents, recordable
from envpull.record._transcripts import Transcribing
from envpull.record._video import FilmingAgents

try:
    import pettingzoo.utils
except ImportError as cause:
    _message = f"`envpull.record.aec` needs PettingZoo: {cause}"
    raise _error("missing-module", _message, "pip install pettingzoo") from None

__all__ = ["RecordEpisodeStatistics", "RecordTranscripts", "RecordVideo"]


class _Wrapper(pettingzoo.utils.BaseWrapper):  # type: ignore[misc]
    def __init__(self, env: Any) -> None:
        if not isinstance(env, pettingzoo.AECEnv):
            message = f"this recorder wraps a PettingZoo AECEnv, not {type(env).__name__}"
            raise _error("usage", message, "make the environment with `envpull.make_aec`")
        super().__init__(env)

    def last(self, observe: bool = True) -> Any:
        return self.env.last(observe)

    def _move(self, action: Any) -> bool:
        """Steps, and tells whether that was a move."""
        env = self.env
        is_move = action is not None or (bool(env.agents) and not any(env.last(False)[2:4]))
        env.step(action)
        return is_move

    def _has_ended(self, member: int = 0) -> bool:
        terminations, truncations = self.env.terminations, self.env.truncations
        return all(ended or truncations[agent] for agent, ended in terminations.items())


class RecordEpisodeStatistics(CountingAgents, _Wrapper):
    """Adds `"episode"`, with `r`, `l` and `t`, to the agents' infos after an episode's last move.

    With `path`, each episode is also appended to that JSON Lines file, which the scoreboard reads.
    """

    _added: Mapping[str, Any] = {}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._statistics.reset([True], [recordable(seed)], False)
        self._added = {}

    def step(self, action: Any) -> None:
        if not self._move(action) or self._added:
            return
        over = self._has_ended()
        cut_short = over and any(self.env.truncations.values())
        episode = self._count_agents(dict(self.env.rewards), over, cut_short)
        if episode is not None:
            if any(self._stats_key in info for info in self.env.infos.values()):
                raise self._key_taken()
            self._added = {self._stats_key: episode}

    @property
    def infos(self) -> Any:
        infos, added = self.env.infos, self._added
        return {agent: {**info, **added} for agent, info in infos.items()} if added else infos

    def last(self, observe: bool = True) -> Any:
        *results, info = self.env.last(observe)
        return (*results, {**info, **self._added} if self._added else info)


class RecordVideo(FilmingAgents, _Wrapper):
    """Saves the episodes or moves that the triggers pick, as `envpull.record.RecordVideo` does."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._schedule(self._scheduler.after_reset, self)

    def step(self, action: Any) -> None:
        if self._move(action):
            self._schedule(self._scheduler.after_step, self)


class RecordTranscripts(_Wrapper, Transcribing):
    """Appends what each agent saw, did and got to `folder/transcripts.jsonl`, by episode."""

    def __init__(self, env: Any, folder: StrPath) -> None:
        super().__init__(env)
        self._start_transcribing(1, folder)
        # What the caller has seen in this turn, since looking twice may change a game.
        self._seen: list[Any] = []

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._transcripts.begin(0)
        self._seen = []

    def last(self, observe: bool = True) -> Any:
        last = self.env.last(observe)
        self._seen = [last[0]] if observe else self._seen
        return last

    def observe(self, agent: Any) -> Any:
        observation = self.env.observe(agent)
        self._seen = [observation] if agent == self.env.agent_selection else self._seen
        return observation

    def step(self, action: Any) -> None:
        if not self.env.agents:
            self.env.step(action)
            return
        agent, reward = str(self.env.agent_selection), self.env.last(False)[1]
        is_move = self._move(action)
        seen, self._seen = self._seen, []
        for observation in seen:
            self._transcripts.observation(0, agent, observation)
        self._transcripts.reward(0, agent, reward)
        if is_move:
            self._transcripts.action(0, agent, action)
        if not self.env.agents:
            self._transcripts.end(0)
