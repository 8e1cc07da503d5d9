"""The TensorBoard and JSON loggers."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from envpull import _checks
from envpull.errors import UsageError
from envpull.record._common import StrPath, native
from envpull.record._results import prepare

_MEDIA_KEYS = ("media", "episode_media")
_Self = TypeVar("_Self", bound="_Logger")


class _Logger:
    def __init__(
        self, create: Callable[[str], Any], folder: StrPath, media_keys: Iterable[str]
    ) -> None:
        keys = _checks.several("media_keys", media_keys, "a list of keys")
        self._media_keys = {_checks.text("media_keys", key) for key in keys}
        self._logger = create(_checks.path("folder", folder))
        # Media that is still being saved when the program ends is waited for.
        weakref.finalize(self, self._logger.close)

    @property
    def path(self) -> Path:
        """The file that is written."""
        return Path(self._logger.path)

    def log(self, results: Mapping[Any, Any], step: int) -> None:
        """Logs a nested dict of numbers, lists, arrays, `Histogram`, `Image` and `Video`.

        A bare array is drawn only below one of the `media_keys`, and only with 1 or 3 channels.
        """
        if not isinstance(results, Mapping):
            raise UsageError(f"results must be a dict, not {type(results).__name__}")
        self._logger.log(prepare(results, self._media_keys), _checks.count("step", step))

    def flush(self) -> None:
        """Waits until all that was logged is saved."""
        self._logger.flush()

    def close(self) -> None:
        """Flushes, and lets go of the file."""
        self._logger.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class TensorBoardLogger(_Logger):
    """Writes results to a new event file in `folder`, in the fields that tensorboardX uses.

    Keys of nested dicts are joined with `/`. A number or boolean becomes a scalar, a list or array
    of numbers a histogram, and a `Video` an animated GIF. A list of images stands side by side, and
    one of videos is joined in time. Text and other objects are left out.

    Results nest at most 32 deep. A picture has at most 65,535 pixels a side, and 2^28 in all.
    """

    def __init__(self, folder: StrPath, *, media_keys: Iterable[str] = _MEDIA_KEYS) -> None:
        super().__init__(native.Logger.tensorboard, folder, media_keys)


class JsonLogger(_Logger):
    """Appends results to `results.jsonl` in `folder`, and saves media under `media/` meanwhile.

    It takes what `TensorBoardLogger` takes, and keeps text too. Media is encoded on another thread,
    and `log` waits only when 512 MiB of pixels are queued. `flush` and `close` report its errors.
    """

    def __init__(self, folder: StrPath, *, media_keys: Iterable[str] = _MEDIA_KEYS) -> None:
        super().__init__(native.Logger.json, folder, media_keys)
