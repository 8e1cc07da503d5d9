"""The recorders for vector environments, as in `gymnasium.wrappers.vector`. Needs Gymnasium 1.

Around what `envpull.make_vec` gives, they also have `send_reset`, `send` and `recv`. Call those on
the outermost wrapper, or it sees nothing.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from envpull import _checks
from envpull._own_vector import OwnVectorEnv
from envpull._rewards import Rewards
from envpull.errors import UsageError, _error
from envpull.record._common import StrPath, engine_of, is_vector, layers
from envpull.record._statistics import Counting, recordable
from envpull.record._transcripts import Transcribing
from envpull.record._video import Filming, Trigger, VideoFormat

__all__ = ["RecordEpisodeStatistics", "RecordTranscripts", "RecordVideo"]

if TYPE_CHECKING:
    _Wrapper = gymnasium.vector.VectorWrapper[Any, Any, Any, Any, Any]
elif hasattr(gymnasium.vector, "VectorWrapper"):
    _Wrapper = gymnasium.vector.VectorWrapper
else:
    _message = "the recorders need Gymnasium 1.0 or later for vector environments"
    raise _error("missing-module", _message, "pip install --upgrade gymnasium")

_Step = tuple[Any, Any, Any, Any, dict[str, Any]]


def _autoreset(env: Any) -> str:
    """The name of the autoreset mode. Before Gymnasium 1.1 there was only one."""
    # Gymnasium's own vector environments write the mode into metadata that a class shares.
    mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
    return str(getattr(mode, "name", mode or "NEXT_STEP"))


def _reset_mask(options: dict[str, Any] | None, rows: int) -> Any:
    """The rows that a reset is about to touch. Some environments take the key out of `options`."""
    mask = (options or {}).get("reset_mask")
    return np.ones(rows, bool) if mask is None else mask


def _has_parts(rewards: Any) -> bool:
    """Whether each member's reward is a vector or a dict."""
    return isinstance(rewards, dict) or np.size(rewards) != len(rewards)


def _row(rewards: Any, row: int) -> Any:
    if isinstance(rewards, dict):
        return {key: _row(part, row) for key, part in rewards.items()}
    return rewards[row]


class _Relay(_Wrapper):
    """A wrapper that passes on what is sent, where the environment inside it can take that."""

    def __init__(self, env: Any) -> None:
        if not is_vector(env):
            message = "this recorder wraps a vector environment, not a single one"
            raise _error("usage", message, "use the one of the same name in `envpull.record`")
        super().__init__(env)

    def send(self, actions: Any, env_ids: Any = None) -> None:
        """As `VectorEnv.send`."""
        self._sender().send(actions, env_ids)

    def _sender(self) -> Any:
        if not hasattr(self.env, "send_reset"):
            message = f"{type(self.env).__name__} cannot send and receive"
            raise _error("usage", message, "put this wrapper right on what `make_vec` gave")
        return self.env


class RecordEpisodeStatistics(_Relay, Counting):
    """Adds arrays `infos["episode"]["r"]`, `["l"]` and `["t"]` when episodes end.

    `infos["_episode"]` says in which rows. With `path`, each episode is also appended to that
    JSON Lines file, which the scoreboard reads.
    """

    def __init__(
        self,
        env: Any,
        buffer_length: int = 100,
        stats_key: str = "episode",
        *,
        path: StrPath | None = None,
    ) -> None:
        super().__init__(env)
        self._start_counting(env, env.num_envs, _autoreset(env), buffer_length, stats_key, path)
        self._mask_key = f"_{stats_key}"

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Any = None
    ) -> tuple[Any, dict[str, Any]]:
        mask, seeds = _reset_mask(options, self.num_envs), cast(Any, seed)
        start = self.env.reset(seed=seeds, options=options)
        self._count_reset(mask, seeds, is_sent=False)
        return start

    def step(self, actions: Any) -> _Step:
        return self._count(self.env.step(actions), None)

    def send_reset(self, *, seed: Any = None, options: Any = None) -> None:
        """As `VectorEnv.send_reset`."""
        mask = _reset_mask(options, self.num_envs)
        self._sender().send_reset(seed=seed, options=options)
        self._count_reset(mask, seed, is_sent=True)

    def recv(self, count: int | None = None) -> _Step:
        """As `VectorEnv.recv`. The statistics have a row for each of `infos["env_id"]` too."""
        step = self._sender().recv(count)
        return self._count(step, step[4]["env_id"].tolist())

    def _count_reset(self, mask: Any, seeds: Any, is_sent: bool) -> None:
        rows = self.num_envs
        if np.ndim(seeds) == 0:
            seeds = [None] * rows if seeds is None else range(int(seeds), int(seeds) + rows)
        seeds = [recordable(one) for one in seeds]
        self._statistics.reset(np.asarray(mask, bool).tolist(), seeds, is_sent)

    def _count(self, step: _Step, received: list[int] | None) -> _Step:
        _, rewards, terminations, truncations, infos = step
        members = None
        if getattr(rewards, "ndim", None) != 1 and _has_parts(rewards):
            members = received or range(self.num_envs)
            each = [(member, _row(rewards, place)) for place, member in enumerate(members)]
            self._statistics.add_values(each)
            rewards = np.zeros(len(members))
        ended = self._statistics.step(rewards, terminations, truncations, received)
        if ended is not None:
            if members is not None:
                sums = [(members.index(row), sum) for row, sum in self._statistics.values(True)]
                ended[0]["r"] = Rewards(None).batch(rewards, sums)
            if not isinstance(infos, dict):
                raise UsageError("RecordEpisodeStatistics must be inside DictInfoToList")
            if self._stats_key in infos:
                raise self._key_taken()
            infos[self._stats_key], infos[self._mask_key] = ended
        return step

    @property
    def episode_returns(self) -> Any:
        """The return of each member's current episode so far."""
        numbers = np.array(self._statistics.running()[0])
        return Rewards(None).batch(numbers, self._statistics.values(False))

    @property
    def episode_lengths(self) -> NDArray[np.int64]:
        """The length of each member's current episode so far."""
        return np.array(self._statistics.running()[1])


class RecordVideo(_Relay, Filming):
    """Films all members in a grid, or one: the first with `record_first_only`, or any `member`.

    The triggers count the episodes of that member, or of the grid's first.

    A grid has up to 16,384 members and waits for them all, so film one `member` where some are
    slow. A video runs to the last frame of its episode, in same-step autoreset too. Gymnasium's own
    vectors have lost that frame by then, so their videos end one earlier.
    """

    def __init__(
        self,
        env: Any,
        video_folder: StrPath,
        video_aspect_ratio: tuple[int, int] = (1, 1),
        record_first_only: bool = False,
        episode_trigger: Trigger | None = None,
        step_trigger: Trigger | None = None,
        video_length: int = 0,
        name_prefix: str = "rl-video",
        fps: float | None = None,
        disable_logger: bool = True,
        gc_trigger: Trigger | None = None,
        *,
        member: int | None = None,
        video_format: VideoFormat = "mp4",
    ) -> None:
        super().__init__(env)
        if record_first_only and member:
            raise UsageError(f"record_first_only contradicts member={member}")
        if np.shape(video_aspect_ratio) != (2,):
            raise UsageError(f"video_aspect_ratio is (width, height), not {video_aspect_ratio!r}")
        aspect = tuple(_checks.count("video_aspect_ratio", side) for side in video_aspect_ratio)
        self._leader = _checks.count("member", member or 0)
        autoreset = _autoreset(env)
        self._start_filming(
            env,
            video_folder,
            (episode_trigger, step_trigger),
            env.num_envs,
            autoreset,
            member=self._leader,
            grid=None if record_first_only or member is not None else aspect,
            video_length=video_length,
            name_prefix=name_prefix,
            fps=fps,
            video_format=video_format,
        )
        # envpull draws one member at a time, unless a wrapper in between has a say in the frames.
        redrawn = any(type(layer).render is not _Wrapper.render for layer in layers(env))
        is_own = isinstance(env.unwrapped, OwnVectorEnv)
        self._camera = None if redrawn or is_own else engine_of(env)
        if self._camera is not None and autoreset == "SAME_STEP":
            self._camera.keep_final_frames(self._scheduler.members())
        self._ended = np.zeros(env.num_envs, bool)
        self._awaits_reset = False
        self._frames: Any = None

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        mask = _reset_mask(options, self.num_envs)
        start = self.env.reset(seed=seed, options=options)
        self._ended[mask] = False
        if mask[self._leader]:
            self._follow(was_reset=True)
        return start

    def step(self, actions: Any) -> _Step:
        step = self.env.step(actions)
        self._ended = np.logical_or(step[2], step[3])
        self._follow(was_reset=False)
        return step

    def send_reset(self, *, seed: Any = None, options: Any = None) -> None:
        """As `VectorEnv.send_reset`."""
        mask = _reset_mask(options, self.num_envs)
        self._sender().send_reset(seed=seed, options=options)
        self._awaits_reset |= bool(mask[self._leader])

    def recv(self, count: int | None = None) -> _Step:
        """As `VectorEnv.recv`. A frame is added whenever the counted member is among the rows."""
        step: _Step = self._sender().recv(count)
        members = step[4]["env_id"]
        self._ended[members] = step[2] | step[3]
        if self._leader in members:
            self._follow(self._awaits_reset)
        return step

    def close(self, **kwargs: Any) -> None:
        self._close_around(self.env, **kwargs)

    def _follow(self, was_reset: bool) -> None:
        self._frames, self._awaits_reset = None, False
        self._schedule(
            self._scheduler.after_reset if was_reset else self._scheduler.after_step, self
        )

    def _has_ended(self, member: int) -> bool:
        return bool(self._ended[member])

    def _draw(self, member: int) -> Any:
        if self._camera is not None:
            return self._camera.render(member)
        if self._frames is None:
            self._frames = self.env.render()
        return None if self._frames is None else self._frames[member]

    def _final_frame(self, member: int) -> Any:
        return None if self._camera is None else self._camera.final_frame(member)


class RecordTranscripts(_Relay, Transcribing):
    """Appends each episode's observations, actions and rewards to `folder/transcripts.jsonl`."""

    def __init__(self, env: Any, folder: StrPath) -> None:
        super().__init__(env)
        self._start_transcribing(env.num_envs, folder)
        self._mode = _autoreset(env)
        # What each member was last sent. One that is absent is being reset.
        self._sent: dict[int, Any] = {}
        self._ended: set[int] = set()

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        members = self._expect_reset(options)
        observations, infos = self.env.reset(seed=seed, options=options)
        for member in members:
            self._note_reset(member, _item(self.single_observation_space, observations, member))
        return observations, infos

    def step(self, actions: Any) -> _Step:
        step = self.env.step(actions)
        self._expect_step(actions, range(self.num_envs))
        return self._note(step, range(self.num_envs))

    def send_reset(self, *, seed: Any = None, options: Any = None) -> None:
        """As `VectorEnv.send_reset`."""
        self._expect_reset(options)
        self._sender().send_reset(seed=seed, options=options)

    def send(self, actions: Any, env_ids: Any = None) -> None:
        """As `VectorEnv.send`."""
        super().send(actions, env_ids)
        self._expect_step(actions, range(self.num_envs) if env_ids is None else map(int, env_ids))

    def recv(self, count: int | None = None) -> _Step:
        """As `VectorEnv.recv`."""
        step: _Step = self._sender().recv(count)
        return self._note(step, step[4]["env_id"].tolist())

    def _expect_reset(self, options: Any) -> list[int]:
        members: list[int] = np.flatnonzero(_reset_mask(options, self.num_envs)).tolist()
        self._ended.difference_update(members)
        for member in members:
            self._sent.pop(member, None)
        return members

    def _expect_step(self, actions: Any, members: Iterable[int]) -> None:
        space = self.single_action_space
        is_whole = isinstance(actions, list) and not isinstance(space, spaces.Tuple)
        for place, member in enumerate(members):
            if member not in self._ended:
                action = actions[place] if is_whole else _item(space, actions, place)
                # The caller may fill its array anew before the result arrives.
                self._sent[member] = copy.deepcopy(action)
            self._ended.discard(member)

    def _note(self, step: _Step, members: Iterable[int]) -> _Step:
        observations, rewards, terminations, truncations, infos = step
        for place, member in enumerate(members):
            seen = _item(self.single_observation_space, observations, place)
            if member not in self._sent:
                self._note_reset(member, seen)
                continue
            over = terminations[place] or truncations[place]
            is_reset = over and self._mode == "SAME_STEP"
            last = infos["final_obs"][place] if is_reset else seen
            self._note_step(member, self._sent.pop(member), last, _row(rewards, place), over)
            if is_reset:
                self._note_reset(member, seen)
            elif over:
                self._ended.add(member)
        return step


def _item(space: Any, batch: Any, place: int) -> Any:
    """One member's value. Unlike Gymnasium's `iterate`, this takes the rows that `recv` gives."""
    if isinstance(space, spaces.Dict):
        return {key: _item(part, batch[key], place) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_item(part, column, place) for part, column in zip(space.spaces, batch))
    return batch[place]
