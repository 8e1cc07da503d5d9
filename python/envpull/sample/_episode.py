"""What callbacks see of an episode, and what they add to it."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from typing import Any, Callable

import numpy as np

from envpull.errors import UsageError

_CALLBACKS = ("on_episode_start", "on_episode_step", "on_episode_end", "on_sample_end")


class Episode:
    """One environment's episode, after its last reset or step.

    Values are the environment's own, before any transform. With several agents, `observation`
    and `action` are dicts of the agents that are present, and of those that acted.

    Callbacks write to four dicts:

    - `custom_metrics` has numbers whose mean, least and greatest over episodes are reported.
    - `hist_data` has lists of numbers that join a histogram.
    - `media` has an `Image` or a `Video` for the loggers. The latest under each key is reported.
    - `user_data` has anything that you keep for the length of the episode.
    """

    env_id: int
    episode_id: int
    """The episode's value in the `eps_id` column."""
    length: int
    total_reward: float
    agent_rewards: dict[str, float]
    """The rewards so far of each agent that has taken part, where there are several."""
    reward: float
    observation: Any
    action: Any
    """`None` before the first step."""
    info: dict[str, Any]
    frame: Any
    """The drawing of environment 0 if the sampler renders, else `None`."""

    def __init__(self, extra: deque[Any]) -> None:
        self._extra = extra
        self.custom_metrics: dict[str, float] = {}
        self.hist_data: dict[str, Any] = {}
        self.media: dict[str, Any] = {}
        self.user_data: dict[str, Any] = {}

    def add_extra_batch(self, batch: Any) -> None:
        """Has the sampler give `batch`, as it is, after the batch that is being collected."""
        self._extra.append(batch)


class Hooks:
    """Stands between the native sampler and the caller's callbacks."""

    def __init__(self, callbacks: object, show: Callable[[Any], None] | None) -> None:
        self._callbacks = _by_name(callbacks)
        self._show = show
        self._episodes: dict[int, Episode] = {}
        self.media: dict[str, Any] = {}
        self.extra: deque[Any] = deque()
        self.on_sample_end = self._callbacks.get("on_sample_end")

    def native(self) -> dict[str, Any]:
        """The functions that the native sampler calls. It skips those that are `None`."""
        start, step, end = (self._callbacks.get(name) for name in _CALLBACKS[:3])
        if self._show:
            start, step = self._showing(start), self._showing(step)
        on_end = self._end if start or step or end else None
        return {"view": self._view, "on_start": start, "on_step": step, "on_end": on_end}

    def _view(self, env_id: int, episode_id: int, *state: Any) -> Episode:
        episode = self._episodes.get(env_id)
        if episode is None or episode.episode_id != episode_id:
            episode = self._episodes[env_id] = Episode(self.extra)
            episode.env_id, episode.episode_id = env_id, episode_id
        episode.length, episode.total_reward, agent_rewards, episode.reward = state[:4]
        episode.observation, episode.action, episode.info, episode.frame = state[4:]
        episode.agent_rewards = dict(agent_rewards)
        return episode

    def _showing(self, callback: Callable[[Episode], Any] | None) -> Callable[[Episode], None]:
        def show(episode: Episode) -> None:
            if self._show and episode.frame is not None:
                self._show(episode.frame)
            if callback:
                callback(episode)

        return show

    def _end(self, episode: Episode) -> tuple[list[Any], list[Any]]:
        if callback := self._callbacks.get("on_episode_end"):
            callback(episode)
        self.media.update(episode.media)
        metrics = [(name, float(value)) for name, value in episode.custom_metrics.items()]
        histograms = [
            (name, np.asarray(values, np.float64).ravel().tolist())
            for name, values in episode.hist_data.items()
        ]
        return metrics, histograms


def _by_name(callbacks: object) -> dict[str, Callable[..., Any]]:
    """The functions of a dict, or the methods of an object."""
    if callbacks is None:
        return {}
    if isinstance(callbacks, Mapping):
        found = dict(callbacks)
    else:
        instance = callbacks() if isinstance(callbacks, type) else callbacks
        found = {name: getattr(instance, name) for name in dir(instance) if name.startswith("on_")}
    wrong = [name for name in found if name not in _CALLBACKS or not callable(found[name])]
    if wrong or not (found or isinstance(callbacks, Mapping)):
        problem = f"{wrong[0]!r} is no callback" if wrong else "`callbacks` has no callback"
        raise UsageError(f"{problem}: give functions called {', '.join(_CALLBACKS)}")
    return found
