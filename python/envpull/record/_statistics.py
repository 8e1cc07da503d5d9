"""What every recorder of episode statistics shares."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from envpull import _checks
from envpull.errors import UsageError, _error
from envpull.record._common import StrPath, native
from envpull.record._identity import describe


class Counting:
    """The attributes that Gymnasium's two `RecordEpisodeStatistics` have in common."""

    def _start_counting(
        self,
        env: Any,
        rows: int,
        autoreset: str,
        buffer_length: int | None,
        stats_key: str,
        path: StrPath | None,
    ) -> None:
        length = None if buffer_length is None else _checks.count("buffer_length", buffer_length)
        self._stats_key = _checks.text("stats_key", stats_key)
        path = None if path is None else _checks.path("path", path)
        spec = {} if path is None else describe(env)
        self._statistics = native.Statistics(spec, rows, autoreset, length, path)
        # What a copy starts from.
        self._blank: Any = None if path else ({}, rows, autoreset, length, None)

    def __getstate__(self) -> dict[str, Any]:
        if self._blank is None:
            message = "a recorder with a `path` cannot be copied or pickled: both would write there"
            raise _error("usage", message, "copy the environment inside it, and wrap the copy")
        queues = [list(self._queue(which)) for which in range(3)]
        sums = self._statistics.values(False)
        return {**vars(self), "_statistics": (self._statistics.save(), sums, queues)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _statistics=native.Statistics(*state["_blank"]))
        saved, sums, queues = state["_statistics"]
        self._statistics.load(saved)
        self._statistics.add_values(sums)
        for which, items in enumerate(queues):
            self._queue(which).extend(items)

    def _count_one(self, reward: Any, terminated: bool, truncated: bool) -> Any:
        """Counts a lone environment's step, and gives the episode that it ended."""
        number = reward if type(reward) is float else as_number(reward)
        if number is None:
            self._statistics.add_values([(0, reward)])
        return self._statistics.step_one(number or 0.0, terminated, truncated)

    def _count_agents(self, rewards: dict[Any, Any], over: bool, cut_short: bool) -> Any:
        """Like `_count_one`, with each agent's reward."""
        numbers: list[Any] = [as_number(reward) for reward in rewards.values()]
        total = rewards if None in numbers else sum(numbers)
        return self._count_one(total, over and not cut_short, over and cut_short)

    def _key_taken(self) -> UsageError:
        error = UsageError(f"the info already has the key {self._stats_key!r}")
        error.hint = "give this wrapper another stats_key"
        return error

    @property
    def episode_count(self) -> int:
        """The number of episodes that have ended."""
        return int(self._statistics.episode_count())

    @property
    def return_queue(self) -> deque[Any]:
        """The returns of the last `buffer_length` episodes."""
        return self._queue(0)

    @property
    def length_queue(self) -> deque[int]:
        """The lengths of the last `buffer_length` episodes."""
        return self._queue(1)

    @property
    def time_queue(self) -> deque[float]:
        """The seconds that each of the last `buffer_length` episodes took."""
        return self._queue(2)

    def _queue(self, which: int) -> deque[Any]:
        queue: deque[Any] = self._statistics.queue(which)
        return queue


class CountingAgents(Counting):
    """What the recorders of PettingZoo's two APIs share. As a base it precedes the wrapper."""

    def __init__(
        self,
        env: Any,
        buffer_length: int = 100,
        stats_key: str = "episode",
        *,
        path: StrPath | None = None,
    ) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self._start_counting(env, 1, "DISABLED", buffer_length, stats_key, path)


def as_number(reward: Any) -> float | None:
    """None for a reward of several parts."""
    if isinstance(reward, (np.ndarray, list, tuple)):
        return float(np.asarray(reward).item()) if np.size(reward) == 1 else None
    return None if isinstance(reward, dict) else float(reward)


def recordable(seed: Any) -> int | None:
    """`seed`, if a record can hold it."""
    return int(seed) if seed is not None and 0 <= seed < 2**64 else None
