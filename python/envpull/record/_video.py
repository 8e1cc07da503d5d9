"""What every recorder of video shares."""

from __future__ import annotations

import math
import os
import weakref
from collections.abc import Callable
from typing import Any, Literal

from envpull import _checks
from envpull.errors import RecordError, UsageError, _error
from envpull.record._common import StrPath, native

Trigger = Callable[[int], bool]
VideoFormat = Literal["mp4", "gif"]


def capped_cubic_video_schedule(episode_id: int) -> bool:
    """Gymnasium's default trigger: the cubes below 1000, and then every 1000th episode."""
    return bool(native.capped_cubic_video_schedule(_checks.count("episode_id", episode_id)))


class NoRenderModeError(RecordError, ValueError):
    """The environment draws no pixels. Gymnasium's wrapper raises a `ValueError` for this."""


class Filming:
    """What Gymnasium's two `RecordVideo` have in common.

    The native scheduler calls `_wants_episode`, `_wants_step`, `_has_ended`, `_draw` and
    `_final_frame`.
    """

    def _start_filming(
        self,
        env: Any,
        video_folder: StrPath,
        triggers: tuple[Trigger | None, Trigger | None],
        rows: int,
        autoreset: str,
        **settings: Any,
    ) -> None:
        mode = getattr(env, "render_mode", None)
        if mode in (None, "human", "ansi", "ansi_list"):
            error = NoRenderModeError(f"the render mode {mode!r} gives no pixels to film")
            error.hint = 'make the environment with render_mode="rgb_array"'
            raise error
        if not all(trigger is None or callable(trigger) for trigger in triggers):
            raise UsageError("a trigger must be a function from a number to True or False")
        self.episode_trigger, self.step_trigger = triggers
        if triggers == (None, None):
            self.episode_trigger = capped_cubic_video_schedule
        length = settings["video_length"]
        settings["video_length"] = (
            0 if length == math.inf else _checks.count("video_length", length)
        )
        settings["render_fps"] = env.metadata.get("render_fps") or 30
        if settings["fps"] is not None:
            _checks.real("fps", settings["fps"])
        for key in ("name_prefix", "video_format"):
            _checks.text(key, settings[key])
        video_folder = _checks.path("video_folder", video_folder)
        self._scheduler = native.VideoScheduler(video_folder, rows, autoreset, settings)
        # A script that never closes its environment still gets its last video.
        weakref.finalize(self, self._scheduler.stop)
        self.video_folder = os.path.abspath(video_folder)
        self.video_length: float = settings["video_length"] or math.inf
        self.name_prefix: str = settings["name_prefix"]
        self.frames_per_sec: float = settings["fps"] or settings["render_fps"]
        self.recording = False
        self.episode_id = self.step_id = -1

    def start_recording(self, video_name: str) -> None:
        """Saves the current video, and starts `video_name` at the next reset or step."""
        self._schedule(self._scheduler.start, _checks.text("video_name", video_name))

    def stop_recording(self) -> None:
        """Saves the current video, if there is one."""
        self._schedule(self._scheduler.stop)

    def __getstate__(self) -> Any:
        message = "RecordVideo writes to an open file, so it cannot be copied or pickled"
        raise _error("usage", message, "copy the environment inside it, and wrap the copy")

    def _schedule(self, call: Callable[..., None], *arguments: Any) -> None:
        try:
            call(*arguments)
        finally:
            self.recording = self._scheduler.is_recording()

    def _close_around(self, env: Any, **options: Any) -> None:
        try:
            self.stop_recording()
        finally:
            env.close(**options)

    def _wants_episode(self, episode: int) -> bool:
        self.episode_id = episode
        return self.episode_trigger is not None and self.episode_trigger(episode)

    def _wants_step(self, step: int) -> bool:
        self.step_id = step
        return self.step_trigger is not None and self.step_trigger(step)


class FilmingAgents(Filming):
    """What the recorders of PettingZoo's two APIs share. As a base it precedes the wrapper."""

    env: Any

    def __init__(
        self,
        env: Any,
        video_folder: StrPath,
        episode_trigger: Trigger | None = None,
        step_trigger: Trigger | None = None,
        video_length: int = 0,
        name_prefix: str = "rl-video",
        fps: float | None = None,
        *,
        video_format: VideoFormat = "mp4",
    ) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self._start_filming(
            env,
            video_folder,
            (episode_trigger, step_trigger),
            1,
            "DISABLED",
            member=0,
            grid=None,
            video_length=video_length,
            name_prefix=name_prefix,
            fps=fps,
            video_format=video_format,
        )

    def close(self) -> None:
        self._close_around(self.env)

    def _draw(self, member: int) -> Any:
        return self.env.render()
