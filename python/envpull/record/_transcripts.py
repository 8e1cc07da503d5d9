"""Transcripts of a single environment, and what the other wrappers share with it."""

from __future__ import annotations

from typing import Any, SupportsFloat, TypeVar

import gymnasium

from envpull import _checks
from envpull.errors import _error
from envpull.record._common import StrPath, is_vector, native

ObsType = TypeVar("ObsType")
ActType = TypeVar("ActType")


class Transcribing:
    def _start_transcribing(self, rows: int, folder: StrPath) -> None:
        self._transcripts = native.Transcripts(rows, _checks.path("folder", folder))

    def _note_reset(self, row: int, observation: Any) -> None:
        self._transcripts.begin(row)
        self._transcripts.observation(row, None, observation)

    def _note_step(self, row: int, action: Any, observation: Any, reward: Any, over: Any) -> None:
        self._transcripts.action(row, None, action)
        self._transcripts.observation(row, None, observation)
        self._transcripts.reward(row, None, reward)
        if over:
            self._transcripts.end(row)

    def __getstate__(self) -> Any:
        message = "RecordTranscripts writes to an open file, so it cannot be copied or pickled"
        raise _error("usage", message, "copy the environment inside it, and wrap the copy")


class RecordTranscripts(
    gymnasium.Wrapper[ObsType, ActType, ObsType, ActType],
    Transcribing,
    gymnasium.utils.RecordConstructorArgs,
):
    """Appends each episode's observations, actions and rewards to `folder/transcripts.jsonl`.

    Given a vector environment, this returns a `vector.RecordTranscripts`.
    """

    def __new__(cls, env: Any = ..., *args: Any, **kwargs: Any) -> Any:
        if env is not ... and is_vector(env):
            from envpull.record import vector

            return vector.RecordTranscripts(env, *args, **kwargs)
        return super().__new__(cls)

    def __init__(self, env: gymnasium.Env[ObsType, ActType], folder: StrPath) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, folder=folder)
        gymnasium.Wrapper.__init__(self, env)
        self._start_transcribing(1, folder)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        start = self.env.reset(seed=seed, options=options)
        self._note_reset(0, start[0])
        return start

    def step(self, action: ActType) -> tuple[ObsType, SupportsFloat, bool, bool, dict[str, Any]]:
        step = self.env.step(action)
        self._note_step(0, action, step[0], step[1], step[2] or step[3])
        return step
