"""Environments for code that was written for old gym."""

from __future__ import annotations

import copy
import inspect
import secrets
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Callable, ClassVar

import gymnasium
from gymnasium import Space, spaces

from envpull._env import Env
from envpull._progress import warn
from envpull._shift import Shift
from envpull._window import Window
from envpull.errors import ArgumentError, NeedsResetError, UsageError, _error
from envpull.multi_agent import MultiAgentEnv

__all__ = ["to_gym"]

if TYPE_CHECKING:
    gym: Any
    _GymEnv = object
else:
    try:
        import gym
    except ImportError:
        gym = None
    _GymEnv = gym.Env if gym else object


def to_gym(env: Any, *, style: str | None = None, **kwargs: Any) -> Any:
    """Gives an environment the API, and the space classes, of the installed `gym`.

    Args:
        env: A Gymnasium, PettingZoo or `MultiAgentEnv` environment, which is wrapped. For an id, or
            a class or function that makes an environment, the result is a class whose constructor
            takes a config of kwargs, as old RLlib wants.
        style: `"0.21"` for 4-tuples, `seed()` and `render(mode)`, or `"0.26"` for 5-tuples. The
            default follows the installed gym, and is `"0.21"` without one.
        kwargs: Defaults for the config.

    Without gym, the spaces stay Gymnasium's. A discrete space whose `start` that gym cannot express
    is shifted to zero. The 0.21 style has `info["TimeLimit.truncated"]` and `done["__all__"]`. Its
    checker steps after `done`, where a native environment warns and repeats its last observation
    with no reward.

    The render mode is fixed when an environment is made, and a wrapped one draws in that and in
    `human`. In the 0.21 style, the class chooses `rgb_array`, or else `ansi`, unless the config
    says. The tests run on gym 0.21.0 and 0.26.2, and with the RLlib of Ray 1.13.
    """
    if style is None:
        version = [int(part) for part in gym.__version__.split(".")[:2]] if gym else []
        style = "0.26" if version >= [0, 26] else "0.21"
    if style not in ("0.21", "0.26"):
        raise UsageError(f'`style` must be "0.21" or "0.26", not {style!r}')
    view = _Gym21 if style == "0.21" else _Gym26
    if isinstance(env, str):
        return _class_of(view, lambda **options: _make(env, view is _Gym21, options), kwargs)
    if inspect.isclass(env) or (callable(env) and not hasattr(env, "step")):
        return _class_of(view, env, kwargs)
    if kwargs:
        raise UsageError("kwargs go with an id or a class, not with an environment that exists")
    if not isinstance(env, gymnasium.Env) and not hasattr(env, "possible_agents"):
        raise ArgumentError(f"`to_gym` takes one environment or an id, not {env!r}")
    return view(env)


def _make(id: str, picks_mode_late: bool, options: dict[str, Any]) -> Env:
    if picks_mode_late and "render_mode" not in options:
        for mode in ("rgb_array", "ansi"):
            try:
                return Env(id, render_mode=mode, **options)
            except ArgumentError:
                continue
    return Env(id, **options)


def _class_of(view: type[_View], create: Callable[..., Any], defaults: dict[str, Any]) -> type:
    class ConfiguredEnv(view):  # type: ignore[valid-type,misc]
        def __init__(self, config: Mapping[str, Any] | None = None) -> None:
            super().__init__(create(**{**defaults, **(config or {})}))

    return ConfiguredEnv


def _gym_space(space: Space[Any]) -> Any:
    if gym is None:
        return space
    old = gym.spaces
    if isinstance(space, spaces.Box):
        return old.Box(space.low, space.high, space.shape, space.dtype)
    if isinstance(space, spaces.Discrete):
        return old.Discrete(int(space.n), **({"start": int(space.start)} if space.start else {}))
    if isinstance(space, spaces.MultiDiscrete):
        return old.MultiDiscrete(space.nvec, space.dtype)
    if isinstance(space, spaces.MultiBinary):
        return old.MultiBinary(space.n)
    if isinstance(space, spaces.Tuple):
        return old.Tuple(tuple(map(_gym_space, space.spaces)))
    if isinstance(space, spaces.Dict):
        return old.Dict([(key, _gym_space(part)) for key, part in space.spaces.items()])
    if isinstance(space, spaces.Text) and hasattr(old, "Text"):
        return old.Text(space.max_length, min_length=space.min_length, charset=space.characters)
    if isinstance(space, spaces.Sequence) and hasattr(old, "Sequence") and not space.stack:
        return old.Sequence(_gym_space(space.feature_space))
    raise UsageError(f"gym {gym.__version__} has no counterpart of the space {space}")


class _View(_GymEnv):
    """What both styles share."""

    reward_range: ClassVar = (-float("inf"), float("inf"))

    def __init__(self, env: Any) -> None:
        if isinstance(env, Env) and env._envpull.description["multi_agent"]:
            env = MultiAgentEnv._over(env)
        self.env = env
        self._has_agents = hasattr(env, "possible_agents")
        originals = (
            _agent_spaces(env) if self._has_agents else (env.observation_space, env.action_space)
        )
        has_start = gym is None or "start" in inspect.signature(gym.spaces.Discrete).parameters
        self._observations, self._actions = (Shift(s, keep_discrete=has_start) for s in originals)
        self.observation_space = _gym_space(self._observations.space)
        self.action_space = _gym_space(self._actions.space)
        self.metadata = dict(env.metadata)
        self.render_mode = getattr(env, "render_mode", None)
        self.spec = getattr(env, "spec", None)
        if self._has_agents:
            self._join_old_rllib()

    def _join_old_rllib(self) -> None:
        """Old RLlib knows a multi-agent environment by its class. If in use, it is imported."""
        self._agent_ids = set(self.env.possible_agents)
        self._spaces_in_preferred_format = True
        rllib = sys.modules.get("ray.rllib.env.multi_agent_env")
        if rllib and gym and issubclass(rllib.MultiAgentEnv, gym.Env):
            self.__class__ = type(type(self).__name__, (type(self), rllib.MultiAgentEnv), {})

    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> tuple[Any, Any]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._observations.to_zero(observation), info

    def _step(self, action: Any) -> tuple[Any, Any, Any, Any, Any]:
        observation, reward, terminated, truncated, info = self.env.step(
            self._actions.from_zero(action)
        )
        if self._has_agents and "__all__" not in terminated:
            over, cut_short = not self.env.agents, any(truncated.values())
            terminated = {**terminated, "__all__": over and not cut_short}
            truncated = {**truncated, "__all__": over and cut_short}
        return self._observations.to_zero(observation), reward, terminated, truncated, info

    def close(self) -> None:
        self.env.close()


def _agent_spaces(env: Any) -> tuple[Space[Any], Space[Any]]:
    if not callable(env.observation_space):
        return env.observation_space, env.action_space
    observations, actions = (
        spaces.Dict([(agent, space_of(agent)) for agent in env.possible_agents])
        for space_of in (env.observation_space, env.action_space)
    )
    return observations, actions


class _Gym26(_View):
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Any]:
        if gym and seed is not None:
            self._np_random, _ = gym.utils.seeding.np_random(int(seed))
        return self._reset(seed, options)

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, Any]:
        return self._step(action)

    def render(self) -> Any:
        return self.env.render()


class _NotResetError(NeedsResetError, AssertionError):
    """Old gym asserts that a reset came first, and its checker looks for that."""


class _Gym21(_View):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._seed: int | None = None
        self._was_reset = False
        self._after_end: tuple[Any, float, bool, dict[str, Any]] | None = None
        fps = self.metadata.get("render_fps") or 30
        self._window = Window(str(getattr(self.spec, "id", "envpull")), fps)
        modes = sorted({"human", self.render_mode}) if self.render_mode else []
        self.metadata.update({"render.modes": modes, "video.frames_per_second": fps})

    def seed(self, seed: int | None = None) -> list[int]:
        """Seeds the next reset."""
        self._seed = secrets.randbits(32) if seed is None else seed
        return [self._seed]

    def reset(
        self,
        *,
        seed: int | None = None,
        return_info: bool = False,
        options: dict[str, Any] | None = None,
    ) -> Any:
        """The keywords are those of gym 0.22 to 0.25."""
        seed, self._seed = self._seed if seed is None else seed, None
        observation, info = self._reset(seed, options)
        self._was_reset, self._after_end = True, None
        return (observation, info) if return_info else observation

    def step(self, action: Any) -> tuple[Any, Any, Any, Any]:
        if not self._was_reset:
            raise _NotResetError("Cannot call env.step() before calling reset()")
        try:
            observation, reward, terminated, truncated, info = self._step(action)
        except NeedsResetError:
            if self._after_end is None:
                raise
            # Native code cannot step on. Old gym left this undefined, and its checker does it.
            warn("step() was called after the episode had ended; call reset()")
            return copy.deepcopy(self._after_end)
        if not self._has_agents:
            if terminated or truncated:
                self._after_end = (copy.deepcopy(observation), 0.0, True, {})
            if truncated:
                info["TimeLimit.truncated"] = not terminated
            return observation, reward, bool(terminated or truncated), info
        for agent in observation:
            if truncated[agent]:
                info.setdefault(agent, {})["TimeLimit.truncated"] = not terminated[agent]
        done = {agent: bool(terminated[agent] or truncated[agent]) for agent in terminated}
        return observation, reward, done, info

    def render(self, mode: str = "human", **kwargs: Any) -> Any:
        if mode not in self.metadata["render.modes"]:
            wanted = "rgb_array" if mode == "human" else mode
            message = f"an environment with render_mode={self.render_mode!r} cannot draw {mode!r}"
            raise _error("argument", message, f'make it with render_mode="{wanted}"')
        frame = self.env.render()
        if mode == self.render_mode:
            return frame
        self._window.show(frame)
        return None

    def close(self) -> None:
        self._window.close()
        super().close()
