"""Many environments, as a `gymnasium.vector.VectorEnv`."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Union

import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import ArrayLike

from envpull import _infos, _members, _native
from envpull._base import Base, given
from envpull._infos import Mask
from envpull._opened import Opened
from envpull._own_vector import OwnVectorEnv, is_only_a_vector
from envpull._rewards import Rewards
from envpull._spaces import needs_restyling, restyled
from envpull._vector_api import (
    AROUND,
    BEFORE_1,
    AutoresetMode,
    GymnasiumVectorEnv,
    Steps,
    autoreset_mode_of,
    without_mask,
)
from envpull._wrapped import WrappedVectorEnv
from envpull._wrappers import with_wrappers
from envpull.errors import UsageError, _error

Seeds = Union[int, Sequence[Union[int, None]], None]


class VectorEnv(Base, GymnasiumVectorEnv):
    """What `make_vec` returns: a `gymnasium.vector.VectorEnv`.

    Members play as lone environments would, and are batched as by `SyncVectorEnv`. So observations
    take their space's dtype, and one of another shape, or whose whole numbers do not fit, is an
    error. Vector rewards come as rows of float64, and dict rewards as a dict of columns. Every info
    key has a `_key` mask. In same-step mode, an episode's end is in `infos["final_obs"]`, or
    `"final_observation"` under Gymnasium 0.29, and in `infos["final_info"]`. `human` mode shows the
    first member.

    It copies and pickles like an `Env`, and a loaded one has as many workers as the saved one.

    To go on with whichever members are ready first, use `send` and `recv`. Gymnasium's wrappers
    neither offer these nor see them.

    ```python
    envs.send_reset(seed=0)
    while training:
        observations, rewards, terminated, truncated, infos = envs.recv(8)
        envs.send(policy(observations), infos["env_id"])
    ```
    """

    # Until it is open, so that Gymnasium's finaliser leaves a failed construction alone.
    closed = True

    def __init__(
        self,
        id: str,
        /,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str | None = None,
        **options: Any,
    ) -> None:
        self.autoreset_mode = autoreset_mode_of(autoreset_mode)
        opened = Opened(id, num_envs, self.autoreset_mode.name, options, _any_reward=True)
        self._engine, self._window = self._envpull_open(opened).engine, opened.window
        self.closed = False
        self.num_envs = int(num_envs)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.single_observation_space, self.single_action_space = opened.spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        self._postponed: Any = None
        self._rewards = Rewards(opened.about.get("reward_shape"))
        self._restyles_observations = needs_restyling(self.single_observation_space)
        self._restyles_actions = isinstance(self.single_action_space, gymnasium.spaces.Dict) and (
            needs_restyling(self.single_action_space)
        )
        # Whether the library's columns are the batches themselves, as they nearly always are.
        self._is_plain = self._rewards.are_numbers and not (
            self._restyles_observations or self._restyles_actions
        )
        if self.spec is not None:
            self.spec.kwargs.update(
                num_envs=self.num_envs, autoreset_mode=self.autoreset_mode.value
            )
            # A spec with no limit would mean the id's own to a vector that is made from it.
            if options.get("max_episode_steps") == -1:
                self.spec.kwargs["max_episode_steps"] = -1

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Resets every environment, or those in `options["reset_mask"]`. Number i gets seed + i."""
        options, mask = without_mask(options)
        observations, _, _, _, declared, extra = self._engine.reset(seed, options, mask)
        if isinstance(seed, (int, np.integer)):
            self._np_random, self._np_random_seed = gymnasium.utils.seeding.np_random(int(seed))
        self._envpull.show()
        return self._restyled(observations), self._infos(declared, extra, self.num_envs, mask)

    def step(self, actions: Any) -> Steps:
        """Steps every environment."""
        observations, rewards, terminated, truncated, declared, extra = self._engine.step(
            actions if self._is_plain else self._by_member(actions)
        )
        if not self._is_plain or type(rewards) is tuple:
            observations, rewards = self._restyled(observations), self._batched(rewards)
        infos = self._infos(declared, extra, self.num_envs) if declared or extra else {}
        if self._same_step:
            self._add_finals(infos, terminated | truncated, None)
        if self._window is not None:
            self._envpull.show()
        return observations, rewards, terminated, truncated, infos

    def send_reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> None:
        """Starts a `reset`, whose results come from `recv`."""
        self._engine.send_reset(seed, *without_mask(options))

    def send(self, actions: Any, env_ids: ArrayLike | None = None) -> None:
        """Starts a step of the environments `env_ids`, or of all, with an action for each."""
        self._engine.send(self._by_member(actions), env_ids)

    def recv(self, count: int | None = None) -> Steps:
        """Waits for the first `count` environments to be ready, or for all, and gives their rows.

        `infos["env_id"]` says which they are.
        """
        rows, steps = self._engine.recv(self.num_envs if count is None else count)
        observations, rewards, terminated, truncated, declared, extra = steps
        observations, rewards = self._restyled(observations), self._batched(rewards)
        infos = self._infos(declared, extra, len(rows))
        if self._same_step:
            self._add_finals(infos, terminated | truncated, rows)
        infos.update(env_id=np.array(rows, np.int64), _env_id=np.ones(len(rows), np.bool_))
        return observations, rewards, terminated, truncated, infos

    def render(self) -> tuple[Any, ...]:
        """A frame of each environment."""
        return tuple(self._envpull.frame(index) for index in range(self.num_envs))

    @functools.cached_property
    def envs(self) -> list[_members.Member]:
        """Each member's attributes, as in `envs.envs[0].unwrapped.gravity = 20`."""
        spaces = self.single_observation_space, self.single_action_space
        return _members.members(self, self.num_envs, spaces)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of each member. As in Gymnasium, one that can be called is called."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Sets an attribute of each to one value, or to its own item of a list or tuple."""
        if not isinstance(values, (list, tuple)):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise UsageError(f"got {len(values)} values for {self.num_envs} environments")
        for member, value in zip(self.envs, values):
            _members.assign(member, name, value)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Calls a method of each member."""
        return tuple(_members.call(member, name, args, kwargs) for member in self.envs)

    def close_extras(self, **kwargs: Any) -> None:
        self._envpull.close()

    if BEFORE_1:  # It looks for these two, and its `VectorEnvWrapper` splits each call in two.
        is_vector_env = True
        viewer = None

        def reset_wait(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
            return self.reset(**kwargs)

        def step_async(self, actions: Any) -> None:
            self._postponed = actions

        def step_wait(self) -> Steps:
            return self.step(self._postponed)

    def _envpull_arguments(self) -> dict[str, Any]:
        mode = self.autoreset_mode.value
        return {**self._envpull.given, "num_envs": self.num_envs, "autoreset_mode": mode}

    def _by_member(self, actions: Any) -> Any:
        is_columns = self._restyles_actions and not isinstance(actions, (list, tuple))
        return list(iterate(self.action_space, actions)) if is_columns else actions

    def _restyled(self, observations: Any) -> Any:
        space = self.single_observation_space
        return restyled(space, observations) if self._restyles_observations else observations

    def _batched(self, rewards: Any) -> Any:
        batch = self._rewards.batch(*rewards if type(rewards) is tuple else (rewards, []))
        self._is_plain = self._is_plain and self._rewards.are_numbers
        return batch

    def _infos(
        self,
        declared: dict[str, Any],
        extra: tuple[dict[str, Any], list[tuple[int, dict[str, Any]]]] | None,
        count: int,
        valid: Mask | None = None,
    ) -> dict[str, Any]:
        infos: dict[str, Any] = {}
        if declared:
            infos = _infos.with_masks(declared, np.ones(count, bool) if valid is None else valid)
        if extra is None:
            return infos
        columns, irregular = extra
        rows = self if count == self.num_envs else _rows(count)
        for row, info in irregular:
            infos = rows._add_info(infos, info, row)
        columns.update(infos)
        return columns

    def _add_finals(self, infos: dict[str, Any], ended: Mask, rows: list[int] | None) -> None:
        if not ended.any():
            return
        count = len(ended)
        places = np.flatnonzero(ended).tolist()
        members = places if rows is None else [rows[place] for place in places]
        observations = _infos.objects(zip(places, self._engine.final_observations(members)), count)
        final_infos: Any
        if BEFORE_1:
            infos.update(final_observation=observations, _final_observation=ended.copy())
            final_infos = _infos.objects(zip(places, self._engine.infos(members, True)), count)
        else:
            infos.update(final_obs=observations, _final_obs=ended.copy())
            final_infos = self._infos(*self._engine.final_info_columns(rows), count, ended)
        infos.update(final_info=final_infos, _final_info=ended)


def _rows(count: int) -> Any:
    """An empty vector environment, whose `_add_info` makes columns of `count` rows."""
    rows = object.__new__(gymnasium.vector.VectorEnv)
    rows.num_envs = count
    return rows


def make_vec(
    id: str,
    num_envs: int = 1,
    vectorization_mode: Any = None,
    *,
    autoreset_mode: AutoresetMode | str | None = None,
    num_threads: int | None = None,
    restart_failed: bool = False,
    copy: bool = True,
    member_kwargs: Sequence[Mapping[str, Any]] | None = None,
    **kwargs: Any,
) -> VectorEnv:
    """Makes `num_envs` members of an installed or built-in environment, as a `VectorEnv`.

    Args:
        id: As for `make`.
        num_envs: How many.
        vectorization_mode: `vector_entry_point` gives a Python package's own vector. It is the
            default for an id that has nothing else. `sync` and `async` both give envpull's.
        autoreset_mode: `NextStep`, `SameStep` or `Disabled`. The default is that of the installed
            Gymnasium: next step, or same step before 1.0.
        num_threads: The most threads, or the number of workers; by default the CPUs that the job
            may use. Results never depend on it.
        restart_failed: Replaces a member that crashes, hangs or raises, with a warning. Its episode
            is truncated, with the error in `infos["restarted"]`. Each pulled member then has a
            worker of its own.
        copy: If false, `reset` and `step` overwrite the arrays that they last returned.
        member_kwargs: A dict of kwargs for each member, over the shared ones. The spaces must be
            the same. Only neighbours with equal kwargs form one batch of a native environment.
        kwargs: The options of `make`, and kwargs for the environment.

    **Wrappers.** With wrappers that run in your process, the result is a `SyncVectorEnv` whose
    `envs` are the outermost wrappers. It has no `send` and `recv`, and the sampler does not take
    it. Members still play in parallel whenever all wrappers wait for them. For that each member's
    wrappers have a thread, of which one runs at a time, in a fixed order. They need no locks, and
    see your context variables but not your thread-locals, such as `torch.no_grad()`.

    **A package's own vector.** ale-py steps and preprocesses its games on C++ threads, and
    Meta-World's MT and ML suites exist only as vectors. Such a vector runs whole in one worker, and
    gives what `gymnasium.make_vec` would:

    ```python
    envs = envpull.make_vec("ale-py/Pong-v5", 16, vectorization_mode="vector_entry_point")
    envs = envpull.make_vec("metaworld/MT10-v0", seed=42)  # it picks its own size
    ```

    `num_envs`, `autoreset_mode`, `num_threads`, the time limit and all kwargs go to the package.
    The result has the package's attributes and methods. `wrappers` are vector wrappers, and
    `reward_weights` is refused. `make` refuses an id that is only a vector. To `envpull run`,
    `check`, the sampler and Rust, its members are agents `env_0`, `env_1` and so on, who play one
    episode each.
    """
    options = given(
        num_threads=num_threads,
        restart_failed=restart_failed,
        copy=copy,
        member_kwargs=member_kwargs,
    )
    kind: Any = OwnVectorEnv if _wants_own(id, vectorization_mode) else VectorEnv
    outermost = list(kwargs.pop(AROUND, ()))

    def make(around: list[Any], **options: Any) -> Any:
        if kind is OwnVectorEnv and (around or outermost or member_kwargs is not None):
            message = f"the package's own vector of {id} has no members to wrap or to give kwargs"
            raise _error("usage", message, "leave `vectorization_mode` out, or wrap the vector")
        if around or outermost:
            return WrappedVectorEnv(id, num_envs, around + outermost, autoreset_mode, **options)
        return kind(id, num_envs, autoreset_mode=autoreset_mode, **options)

    envs: VectorEnv = with_wrappers(make, id, {**options, **kwargs})
    return envs


def _wants_own(id: str, vectorization_mode: Any) -> bool:
    mode = getattr(vectorization_mode, "value", vectorization_mode)
    if mode not in (None, "sync", "async", "vector_entry_point"):
        modes = "there are sync, async and vector_entry_point"
        raise UsageError(f"{vectorization_mode!r} is not a vectorization mode; {modes}")
    found = _native.Located(id)
    if is_only_a_vector(found.entry):
        if mode in ("sync", "async"):
            hint = "leave `vectorization_mode` out"
            raise _error("usage", f"{id} has only a vector of the package's own", hint)
        return True
    # A native environment's own vector is envpull's.
    return mode == "vector_entry_point" and found.is_python
