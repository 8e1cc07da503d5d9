"""Episode statistics, video, TensorBoard and JSON logs, and the scoreboard."""

from __future__ import annotations

import importlib
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from envpull.record._common import StrPath, native
from envpull.record._loggers import JsonLogger, TensorBoardLogger
from envpull.record._results import Histogram, Image, Video
from envpull.record._statistics import RecordEpisodeStatistics
from envpull.record._video import RecordVideo, capped_cubic_video_schedule

__all__ = [
    "Histogram",
    "Image",
    "JsonLogger",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "TensorBoardLogger",
    "Video",
    "capped_cubic_video_schedule",
    "scoreboard",
]


def scoreboard(folders: StrPath | Iterable[StrPath], out: StrPath) -> Path:
    """Builds a static site in `out` from record folders, and returns its first page."""
    folders = [folders] if isinstance(folders, (str, os.PathLike)) else list(folders)
    index, problems = native.scoreboard(folders, out)
    for problem in problems:
        warnings.warn(problem, stacklevel=2)
    return Path(index)


def __getattr__(name: str) -> Any:
    # Gymnasium has had vector wrappers only since 1.0.
    if name == "vector":
        return importlib.import_module("envpull.record.vector")
    raise AttributeError(f"module 'envpull.record' has no attribute {name!r}")
