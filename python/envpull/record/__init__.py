"""Episode statistics, video, transcripts, TensorBoard and JSON logs, and the scoreboard.

The wrappers take the arguments that they have in Gymnasium 1, and wrap any Gymnasium environment or
vector, from envpull or not. Those for PettingZoo are in `record.parallel` and `record.aec`. One
that writes to no file can be copied and pickled.

None overwrites a record. A path that holds another kind of file, an unwritable folder and a full
disk each raise `FileError`; half a line or an unfinished video is then taken back. After a kill,
all finished episodes, events and videos open. An unfinished video stays as a hidden `.part` file,
and media that the `JsonLogger` had queued is lost. After a fork, the current video is the parent's.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from envpull import _checks
from envpull.record._common import StrPath, native
from envpull.record._loggers import JsonLogger, TensorBoardLogger
from envpull.record._results import Histogram, Image, Video
from envpull.record._single import RecordEpisodeStatistics, RecordTranscripts, RecordVideo
from envpull.record._video import capped_cubic_video_schedule

__all__ = [
    "Histogram",
    "Image",
    "JsonLogger",
    "RecordEpisodeStatistics",
    "RecordTranscripts",
    "RecordVideo",
    "TensorBoardLogger",
    "Video",
    "capped_cubic_video_schedule",
    "scoreboard",
]


def scoreboard(
    folders: StrPath | Iterable[StrPath], out: StrPath, *, reward_weights: Iterable[float] = ()
) -> Path:
    """Builds a static site in `out` from record folders, and returns its first page.

    A return that is a vector or a dict is ranked by its dot product with `reward_weights`.
    """
    paths = [_checks.path("folders", one) for one in _checks.several("folders", folders, "paths")]
    given = _checks.several("reward_weights", reward_weights, "a list of numbers")
    weights = [_checks.real("reward_weights", weight) for weight in given]
    return Path(native.scoreboard(paths, _checks.path("out", out), weights))


def __getattr__(name: str) -> Any:
    # These need PettingZoo and Gymnasium 1.0, so they load on first use.
    if name in ("aec", "parallel", "vector"):
        return importlib.import_module(f"envpull.record.{name}")
    raise AttributeError(f"module 'envpull.record' has no attribute {name!r}")
