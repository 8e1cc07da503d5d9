"""A vector with the caller's own wrappers around each member, whose members step in parallel."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Sequence
from typing import Any, Callable

import gymnasium
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from envpull._base import Attributes, Base
from envpull._opened import Opened
from envpull._rewards import Rewards
from envpull._turns import Turns
from envpull._vector_api import (
    AROUND,
    BEFORE_1,
    AutoresetMode,
    Steps,
    autoreset_mode_of,
    without_mask,
)
from envpull._wrappers import wrapped
from envpull.errors import ActionError, NeedsResetError, UsageError


class _Members(Base):
    """The environments themselves, each of which gives what it would give alone."""

    def __init__(self, id: str, /, num_envs: int, **options: Any) -> None:
        manner = {"_any_reward": True, "_unbatched": True}
        self._envpull_open(Opened(id, num_envs, "DISABLED", options, **manner))
        self.num_envs, self.turns = num_envs, Turns()

    def _envpull_arguments(self) -> dict[str, Any]:
        return {**self._envpull.given, "num_envs": self.num_envs}

    def each(self, jobs: dict[int, Callable[[], Any]]) -> dict[int, Any]:
        """Runs each member's job. Their steps and resets are made together, where that pays."""
        if len(jobs) == 1 or self._envpull.spec.kind == "core":
            return {row: job() for row, job in jobs.items()}
        return self.turns.run(jobs, self._serve)

    def play(self, row: int, *request: Any) -> Any:
        """A request is an action, or else a seed and options."""
        if self.turns.is_running_here():
            return self.turns.ask(request)
        return self._serve({row: request})[row]

    def _serve(self, requests: dict[int, Any]) -> dict[int, Any]:
        engine, answers = self._envpull.engine, dict[int, Any]()
        stepping = [row for row, request in requests.items() if len(request) == 1]
        if stepping:
            actions = [requests[row][0] for row in stepping]
            answers = dict(zip(stepping, engine.step_some(stepping, actions)))
        by_options: dict[int, list[int]] = {}
        for row in requests.keys() - answers.keys():
            by_options.setdefault(id(requests[row][1]), []).append(row)
        for rows in by_options.values():
            seeds, options = [requests[row][0] for row in rows], requests[rows[0]][1]
            answers.update(zip(rows, engine.reset_some(rows, seeds, options)))
        return answers


class Member(Attributes, gymnasium.Env[Any, Any]):
    """What the innermost of the caller's wrappers gets as its environment."""

    def __init__(self, members: _Members, index: int, spaces: Any) -> None:
        shared = {name: vars(members)[name] for name in ("metadata", "render_mode", "spec")}
        shared["observation_space"], shared["action_space"] = spaces
        vars(self).update(shared, _envpull_members=members, _envpull_index=index)

    @property
    def _envpull(self) -> Opened:  # type: ignore[override]
        opened: Opened = vars(self)["_envpull_members"]._envpull
        return opened

    def __getattr__(self, name: str) -> Any:
        return self._envpull_get(name)

    def _envpull_keeps(self, name: str) -> bool:
        return name in vars(self) or hasattr(type(self), name)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None:
            vars(self).update(_envpull_seed=seed, _envpull_spare=None)
        return self._envpull_members.play(self._envpull_index, seed, options)

    def step(self, action: Any) -> Any:
        return self._envpull_members.play(self._envpull_index, action)

    def render(self) -> Any:
        return self._envpull.frame(self._envpull_index)

    @property
    def np_random(self) -> Any:
        """The generator that the environment draws from; if it has none, one for its wrappers."""
        with contextlib.suppress(AttributeError):
            return self._envpull_member().get("np_random")
        own = vars(self)
        if own.get("_envpull_spare") is None:
            own["_envpull_spare"] = np.random.default_rng(own.get("_envpull_seed"))
        return own["_envpull_spare"]

    @np_random.setter
    def np_random(self, generator: Any) -> None:
        self._envpull_member().set("np_random", generator)

    @property
    def np_random_seed(self) -> Any:
        return vars(self).get("_envpull_seed", -1)


class WrappedVectorEnv(gymnasium.vector.SyncVectorEnv):
    """What `make_vec` returns with wrappers of the caller's. `envs` has each member's outermost."""

    # Until it is open, so that Gymnasium's finaliser leaves a failed construction alone.
    closed = True

    def __init__(
        self,
        id: str,
        /,
        num_envs: int,
        around: Sequence[Callable[[Any], Any]],
        autoreset_mode: AutoresetMode | str | None = None,
        **options: Any,
    ) -> None:
        mode = autoreset_mode_of(autoreset_mode)
        members = _Members(id, num_envs, **options)
        opened = members._envpull

        def make(index: int) -> Any:
            return wrapped(Member(members, index, opened.spaces(index)), around)

        super().__init__([functools.partial(make, index) for index in range(num_envs)])
        self.env_fns, self.closed, self._members = [], False, members
        self.autoreset_mode, self.metadata = mode, {**self.metadata, "autoreset_mode": mode}
        self.spec = spec = copy.copy(vars(members)["spec"])
        own = {AROUND: list(around), "num_envs": num_envs, "autoreset_mode": mode.value}
        spec.kwargs = {**spec.kwargs, **own}
        self._seen: list[Any] = [None] * num_envs
        self._ended = np.zeros(num_envs, np.bool_)
        self._batches = Rewards(None)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Resets every environment, or those in `options["reset_mask"]`. Number i gets seed + i."""
        count, (options, mask) = self.num_envs, without_mask(options)
        if isinstance(seed, (int, np.integer)):
            seed = range(int(seed), int(seed) + count)
        seeds = [None] * count if seed is None else list(seed)
        if len(seeds) != count or (mask is not None and len(mask) != count):
            raise UsageError(f"a reset's seeds and mask need an entry for each of {count} members")
        rows = range(count) if mask is None else np.flatnonzero(mask).tolist()
        jobs: dict[int, Any] = {
            row: functools.partial(self.envs[row].reset, seed=seeds[row], options=options)
            for row in rows
        }
        starts, infos = self._members.each(jobs), dict[str, Any]()
        for row in rows:
            self._seen[row], self._ended[row] = starts[row][0], False
            infos = self._add_info(infos, starts[row][1], row)
        return self._batch_of_seen(), infos

    def step(self, actions: Any) -> Steps:
        """Steps every environment."""
        count, is_tuple = self.num_envs, isinstance(self.action_space, gymnasium.spaces.Tuple)
        is_by_member = isinstance(actions, (list, tuple)) and not is_tuple
        chosen = list(actions if is_by_member else iterate(self.action_space, actions))
        if len(chosen) != count:
            raise ActionError(f"{count} environments need an action each, but got {len(chosen)}")
        jobs: dict[int, Any] = {
            row: functools.partial(self._step_one, row, chosen[row]) for row in range(count)
        }
        steps, infos = self._members.each(jobs), dict[str, Any]()
        rewards, wholes = np.zeros(count), []
        terminated, truncated = np.zeros((2, count), np.bool_)
        for row in range(count):
            (self._seen[row], reward, terminated[row], truncated[row], info), final = steps[row]
            if isinstance(reward, dict) or np.size(reward) != 1:
                wholes.append((row, reward))
            else:
                rewards[row] = np.asarray(reward).item()
            infos = self._add_info(self._add_info(infos, final, row), info, row)
        self._ended = terminated | truncated
        batch = self._batches.batch(rewards, wholes)
        return self._batch_of_seen(), batch, terminated, truncated, infos

    def _step_one(self, row: int, action: Any) -> tuple[Any, dict[str, Any]]:
        """The member's results, and the info about an episode that a same-step reset has ended."""
        env = self.envs[row]
        if self._ended[row] and self.autoreset_mode is AutoresetMode.NEXT_STEP:
            observation, info = env.reset()
            return (observation, 0.0, False, False, info), {}
        if self._ended[row] and self.autoreset_mode is AutoresetMode.DISABLED:
            raise NeedsResetError(f"environment {row} cannot step after its episode has ended")
        observation, reward, terminated, truncated, info = step = env.step(action)
        if self.autoreset_mode is not AutoresetMode.SAME_STEP or not (terminated or truncated):
            return step, {}
        final = {"final_observation" if BEFORE_1 else "final_obs": observation, "final_info": info}
        observation, info = env.reset()
        return (observation, reward, terminated, truncated, info), final

    def _batch_of_seen(self) -> Any:
        self._members._envpull.show()
        space = self.single_observation_space
        empty: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, self._seen, empty)

    def close_extras(self, **kwargs: Any) -> None:
        try:
            super().close_extras(**kwargs)
        finally:
            self._members.turns.close()
            self._members._envpull.close()

    if BEFORE_1:  # Its `VectorEnvWrapper` splits each call in two.

        def reset_wait(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
            return self.reset(**kwargs)

        def step_async(self, actions: Any) -> None:
            self._postponed = actions

        def step_wait(self) -> Steps:
            return self.step(self._postponed)
