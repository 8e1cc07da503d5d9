"""What every recorder of transcripts shares."""

from __future__ import annotations

from typing import Any

from envpull import _checks
from envpull.errors import _error
from envpull.record._common import StrPath, native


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
