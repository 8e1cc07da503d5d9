"""The recorders for a single environment."""

from __future__ import annotations

import inspect
from typing import Any, SupportsFloat, TypeVar

import gymnasium

from envpull.record._common import StrPath, autoreset_of, is_vector
from envpull.record._statistics import Counting, recordable
from envpull.record._transcripts import Transcribing
from envpull.record._video import Filming, Trigger, VideoFormat

ObsType = TypeVar("ObsType")
ActType = TypeVar("ActType")


class RecordEpisodeStatistics(
    gymnasium.Wrapper[ObsType, ActType, ObsType, ActType],
    Counting,
    gymnasium.utils.RecordConstructorArgs,
):
    """Adds `info["episode"] = {"r": return, "l": length, "t": seconds}` when an episode ends.

    With `path`, each episode is also appended to that JSON Lines file, which the scoreboard reads.
    Given a vector environment, this returns a `vector.RecordEpisodeStatistics`.

    A reset in mid-episode discards that episode, and a step that only resets belongs to none.
    Rewards that are vectors or dicts are added up part by part, so `r` has their form. With several
    agents, the return is the sum over all of them, or for such rewards a dict by agent.
    """

    def __new__(cls, env: Any = ..., *args: Any, **kwargs: Any) -> Any:
        # A copy is made with no arguments.
        if env is not ... and is_vector(env):
            import envpull.record.vector as vector

            return vector.RecordEpisodeStatistics(env, *args, **kwargs)
        return super().__new__(cls)

    def __init__(
        self,
        env: gymnasium.Env[ObsType, ActType],
        buffer_length: int = 100,
        stats_key: str = "episode",
        *,
        path: StrPath | None = None,
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, buffer_length=buffer_length, stats_key=stats_key, path=path
        )
        gymnasium.Wrapper.__init__(self, env)
        self._start_counting(env, 1, autoreset_of(env), buffer_length, stats_key, path)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        start = self.env.reset(seed=seed, options=options)
        self._statistics.reset([True], [recordable(seed)], False)
        return start

    def step(self, action: ActType) -> tuple[ObsType, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        episode = self._count_one(reward, bool(terminated), bool(truncated))
        if episode is not None:
            if self._stats_key in info:
                raise self._key_taken()
            info = {**info, self._stats_key: episode}
        return observation, reward, terminated, truncated, info

    @property
    def episode_returns(self) -> Any:
        """The return of the current episode so far."""
        return dict(self._statistics.values(False)).get(0, self._statistics.running()[0][0])

    @property
    def episode_lengths(self) -> int:
        """The length of the current episode so far."""
        return int(self._statistics.running()[1][0])


class RecordVideo(
    gymnasium.Wrapper[ObsType, ActType, ObsType, ActType],
    Filming,
    gymnasium.utils.RecordConstructorArgs,
):
    """Saves the episodes or steps that the triggers pick, as videos. It needs no ffmpeg.

    Given a vector environment, this returns a `vector.RecordVideo`.

    Args:
        episode_trigger: Starts `rl-video-episode-N.mp4` at a reset. With neither trigger, that is
            for the cubes below 1000, and then for every 1000th episode.
        step_trigger: Starts `rl-video-step-N.mp4` after a step.
        video_length: The frames after the first, across episodes. 0 ends a video with its episode.
        fps: From 0.01 to 1000; by default the environment's rate.
        video_format: `mp4` is H.264. A `gif` has up to 256 colours in a frame, and at most 50
            frames a second.

    Frames go straight to the encoder, so memory does not grow, and `disable_logger` and
    `gc_trigger` have nothing to do. Frames may be grey, RGB or RGBA, and one whose size differs
    from the first is scaled to fit. For MP4, an odd side gains a pixel, a frame under 16 pixels is
    enlarged, and one over 3840 by 2160 is shrunk. If a name is taken, the video becomes
    `rl-video-episode-0.2.mp4`.
    """

    def __new__(cls, env: Any = ..., *args: Any, **kwargs: Any) -> Any:
        # A copy is made with no arguments.
        if env is not ... and is_vector(env):
            import envpull.record.vector as vector

            # The vector wrapper has its arguments in another order.
            named = inspect.signature(cls.__init__).bind_partial(None, env, *args).arguments
            del named["self"]
            return vector.RecordVideo(**named, **kwargs)
        return super().__new__(cls)

    def __init__(
        self,
        env: gymnasium.Env[ObsType, ActType],
        video_folder: StrPath,
        episode_trigger: Trigger | None = None,
        step_trigger: Trigger | None = None,
        video_length: int = 0,
        name_prefix: str = "rl-video",
        fps: float | None = None,
        disable_logger: bool = True,
        gc_trigger: Trigger | None = None,
        *,
        video_format: VideoFormat = "mp4",
    ) -> None:
        settings: dict[str, Any] = {
            "video_length": video_length,
            "name_prefix": name_prefix,
            "fps": fps,
            "video_format": video_format,
        }
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            video_folder=video_folder,
            episode_trigger=episode_trigger,
            step_trigger=step_trigger,
            _disable_deepcopy=True,
            **settings,
        )
        gymnasium.Wrapper.__init__(self, env)
        triggers = (episode_trigger, step_trigger)
        self._start_filming(
            env, video_folder, triggers, 1, autoreset_of(env), member=0, grid=None, **settings
        )
        self._ended = False
        self.render_history: list[Any] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        start = self.env.reset(seed=seed, options=options)
        self.render_history = []
        self._schedule(self._scheduler.after_reset, self)
        return start

    def step(self, action: ActType) -> tuple[ObsType, SupportsFloat, bool, bool, dict[str, Any]]:
        step = self.env.step(action)
        self._ended = step[2] or step[3]
        self._schedule(self._scheduler.after_step, self)
        return step

    def render(self) -> Any:
        frames: Any = self.env.render()
        history, self.render_history = self.render_history, []
        return history + frames if history else frames

    def close(self) -> None:
        self._close_around(self.env)

    def _has_ended(self, member: int) -> bool:
        return self._ended

    def _draw(self, member: int) -> Any:
        frame: Any = self.env.render()
        if not isinstance(frame, list):
            return frame
        # In a list mode, `render` hands over its frames for good, and the caller may want them too.
        self.render_history += frame
        return self.render_history[-1] if self.render_history else None

    def _final_frame(self, member: int) -> None:
        """Gymnasium 0.29's `AutoResetWrapper` keeps none."""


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
            import envpull.record.vector as vector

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
