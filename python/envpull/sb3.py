"""Environments for Stable-Baselines3."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Union

import numpy as np
from numpy.typing import NDArray

from envpull import _members
from envpull._base import Base
from envpull._opened import Opened
from envpull._shift import Shift
from envpull.errors import _error

try:
    from stable_baselines3.common.vec_env import VecEnv, VecMonitor
except ImportError as cause:
    _message = f"`envpull.sb3` needs Stable-Baselines3: {cause}"
    raise _error("missing-module", _message, "pip install stable-baselines3") from None

__all__ = ["make_vec"]

_Indices = Union[int, Iterable[int], None]


def make_vec(id: str, num_envs: int = 1, *, seed: int | None = None, **kwargs: Any) -> VecEnv:
    """Makes a Stable-Baselines3 `VecEnv` inside a `VecMonitor`, so that episodes are logged.

    It takes the options of `envpull.make_vec` but `autoreset_mode`, and shifts discrete spaces to
    start at zero.

    Its infos have `terminal_observation` and `TimeLimit.truncated`. `get_attr`, `set_attr` and
    `env_method` reach the environments, as HER and MaskablePPO need. A vector reward needs
    `reward_weights`.
    """
    envs = _VecEnv(id, num_envs, **kwargs)
    if seed is not None:
        envs.seed(seed)
    return VecMonitor(envs)


class _VecEnv(Base, VecEnv):  # type: ignore[misc]
    def __init__(self, id: str, /, num_envs: int, **options: Any) -> None:
        opened = self._envpull_open(Opened(id, num_envs, "SAME_STEP", options))
        self._engine = opened.engine
        self._observations, self._actions = map(Shift, opened.spaces())
        spaces = self._observations.space, self._actions.space
        self.envs = _members.members(self, int(num_envs), spaces)
        self._chosen: Any = None
        metadata = self.metadata
        VecEnv.__init__(self, int(num_envs), *spaces)
        self.metadata = metadata

    def reset(self) -> Any:
        options = self._options
        if not any(options) or all(own is options[0] for own in options):
            groups = [(np.ones(self.num_envs, np.bool_), options[0])]
        else:
            groups = [(np.arange(self.num_envs) == at, own) for at, own in enumerate(options)]
        for mask, shared in groups:
            observations = self._engine.reset(self._seeds, shared, mask)[0]
            members = np.flatnonzero(mask).tolist()
            for index, info in zip(members, self._engine.infos(members, False)):
                self.reset_infos[index] = info
        self._reset_seeds()
        self._reset_options()
        self._envpull.show()
        return self._observations.to_zero(observations)

    def step_async(self, actions: Any) -> None:
        self._chosen = self._actions.from_zero(actions)

    def step_wait(self) -> tuple[Any, NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        engine = self._engine
        observations, rewards, terminated, truncated, _, _ = engine.step(self._chosen)
        dones = terminated | truncated
        infos = engine.infos(list(range(self.num_envs)), False)
        ended = np.flatnonzero(dones).tolist()
        finals = zip(ended, engine.final_observations(ended), engine.infos(ended, True))
        for index, observation, info in finals:
            info["terminal_observation"] = self._observations.to_zero(observation)
            self.reset_infos[index], infos[index] = infos[index], info
        for info, timed_out in zip(infos, (truncated & ~terminated).tolist()):
            info["TimeLimit.truncated"] = timed_out
        self._envpull.show()
        return self._observations.to_zero(observations), rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self._envpull.close()

    def get_images(self) -> list[Any]:
        draws = self.render_mode == "rgb_array"
        return [self._envpull.frame(index) if draws else None for index in range(self.num_envs)]

    def get_attr(self, attr_name: str, indices: _Indices = None) -> list[Any]:
        return [_members.dotted(self.envs[at], attr_name) for at in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: _Indices = None) -> None:
        for index in self._get_indices(indices):
            _members.assign(self.envs[index], attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: _Indices = None, **kwargs: Any
    ) -> list[Any]:
        members = [self.envs[at] for at in self._get_indices(indices)]
        return [_members.call(member, method_name, args, kwargs) for member in members]

    def env_is_wrapped(self, wrapper_class: type, indices: _Indices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _envpull_arguments(self) -> dict[str, Any]:
        return {**self._envpull.given, "num_envs": self.num_envs}
