"""Episode statistics, video, transcripts, TensorBoard and JSON logs, and the scoreboard."""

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
