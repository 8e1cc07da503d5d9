"""Gives gym 0.26 back what earlier versions had, for packages that were written for those.

A `super()._step()` into gym's own environments is not bridged, apart from `toy_text.discrete`.
"""

import functools
import importlib
import importlib.machinery
import sys
from typing import Any, Callable, Dict

import numpy as np

from ...adapters.gym import is_pair, own_classes, package_is_old, resets_with_seed
from ...imports import provide
from . import registry, seeding

WORKER = __name__.partition(".")[0]
ENV_METHODS = ["step", "reset", "render", "close", "seed", "configure"]
WRAPPER_METHODS = ["observation", "reward", "action", "reverse_action"]


def install() -> None:
    # It would tell the user to leave a version that envpull chose.
    provide("gym_notices")
    provide("gym_notices.notices", notices={})
    gym: Any = importlib.import_module("gym")
    restore_methods(gym)
    restore_wrappers(gym)
    restore_spaces(gym.spaces)
    seeding.install(gym)
    registry.install(gym)
    sys.meta_path.append(Removed())


def forwarder(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    """A public method that calls the underscore one, whichever subclass defines that."""

    @functools.wraps(original)
    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(self, "_" + name)(*args, **kwargs)

    return forward


def restore_methods(gym: Any) -> None:
    """Until gym 0.9.6 an environment defined `_step`, and `step` was gym's."""

    def adopt(cls: Any, **kwargs: Any) -> None:
        super(gym.Env, cls).__init_subclass__(**kwargs)
        names = ENV_METHODS + (WRAPPER_METHODS if issubclass(cls, gym.Wrapper) else [])
        for name in names:
            private = vars(cls).get("_" + name)
            owner = next((base for base in cls.__mro__ if name in vars(base)), gym.Env)
            is_gyms = owner is not cls and owner.__module__.partition(".")[0] in ("gym", WORKER)
            if callable(private) and is_gyms:
                setattr(cls, name, forwarder(name, private))

    hook: Any = adopt
    gym.Env.__init_subclass__ = classmethod(hook)
    gym.Env.configure = lambda self, *args, **kwargs: None
    gym.GoalEnv = gym.core.GoalEnv = type("GoalEnv", (gym.Env,), {"__module__": __name__})
    gym.undo_logger_setup = lambda: None


def restore_wrappers(gym: Any) -> None:
    """gym's base wrappers pass on whichever form of results the environment gives."""

    def delegate(name: str) -> Callable[..., Any]:
        return lambda self, *args, **kwargs: getattr(self.env, name)(*args, **kwargs)

    for name in ENV_METHODS:
        setattr(gym.Wrapper, "_" + name, delegate(name))
    gym.Wrapper.seed = delegate("seed")

    def reset(self: Any, **kwargs: Any) -> Any:
        result = self.env.reset(**kwargs)
        if is_pair(result) and resets_with_seed(self.env):
            return self.observation(result[0]), result[1]
        return self.observation(result)

    def step_observation(self: Any, action: Any) -> Any:
        observation, *rest = self.env.step(action)
        return (self.observation(observation), *rest)

    def step_reward(self: Any, action: Any) -> Any:
        observation, reward, *rest = self.env.step(action)
        return (observation, self.reward(reward), *rest)

    def step_limited(self: Any, action: Any) -> Any:
        *result, info = self.env.step(action)
        self._elapsed_steps += 1
        if self._elapsed_steps >= self._max_episode_steps:
            if len(result) == 3:
                info = {**info, "TimeLimit.truncated": not np.all(result[2])}
            result[-1] = True
        return (*result, info)

    gym.ObservationWrapper.reset = reset
    gym.ObservationWrapper.step = step_observation
    gym.RewardWrapper.step = step_reward
    gym.wrappers.TimeLimit.step = step_limited


def are_ranges(pairs: Any) -> bool:
    """Whether MultiDiscrete was given `[[low, high], ...]`, as in early gyms, and not counts."""
    if pairs.shape[1:] != (2,) or (pairs[:, 0] > pairs[:, 1]).any():
        return False
    has_underscores = package_is_old() and any("_step" in vars(kind) for kind in own_classes())
    return has_underscores or bool((pairs <= 0).any())


def restore_spaces(spaces: Any) -> None:
    new_box, new_multi_discrete = spaces.Box.__init__, spaces.MultiDiscrete.__init__
    new_sample, new_contains = spaces.MultiDiscrete.sample, spaces.MultiDiscrete.contains

    def box(
        self: Any, low: Any, high: Any, shape: Any = None, dtype: Any = None, **rest: Any
    ) -> None:
        self.envpull_given_dtype = dtype
        low, high = (np.asarray(b) if isinstance(b, (list, tuple)) else b for b in (low, high))
        if shape is not None:
            shape = tuple(int(size) for size in np.atleast_1d(shape))
        new_box(self, low, high, shape, np.float32 if dtype is None else dtype, **rest)

    def multi_discrete(self: Any, nvec: Any, *args: Any, **kwargs: Any) -> None:
        pairs = np.asarray(nvec)
        if are_ranges(pairs):
            self.start = self.low = pairs[:, 0]
            self.high, self.num_discrete_space = pairs[:, 1], len(pairs)
            nvec = self.high - self.low + 1
        new_multi_discrete(self, nvec, *args, **kwargs)

    def sample(self: Any, *args: Any, **kwargs: Any) -> Any:
        return new_sample(self, *args, **kwargs) + self.start

    spaces.Box.__init__ = box
    # Asked later, since a space in a class's body is made before that class tells its age.
    spaces.Box.envpull_lacks_dtype = property(
        lambda self: self.envpull_given_dtype is None and package_is_old()
    )
    spaces.MultiDiscrete.__init__ = multi_discrete
    spaces.MultiDiscrete.start = spaces.Discrete.start = 0
    spaces.MultiDiscrete.sample = sample
    spaces.MultiDiscrete.contains = lambda self, x: new_contains(self, np.asarray(x) - self.start)

    # Old subclasses set `shape` themselves, and did not call their base's constructor.
    defaults: Dict[str, Any] = {"_shape": None, "_np_random": None, "dtype": None}
    for name, value in defaults.items():
        setattr(spaces.Space, name, value)
    for kind in (spaces.Space, spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary):
        kind.shape = kind.shape.setter(lambda self, shape: setattr(self, "_shape", shape))
    state = np.random.RandomState(0)

    def seed(seed: Any = None) -> None:
        # A later package that finds this module gives it the wider seeds of its own time.
        state.seed(seed % 2**32 if isinstance(seed, int) else seed)

    provide("gym.spaces.prng", np_random=state, seed=seed)


REMOVED = {
    "gym.envs.classic_control.rendering": ".rendering",
    "gym.envs.toy_text.discrete": ".discrete",
}


class Removed:
    """Finds the modules that gym has dropped. They are loaded only if a package asks."""

    def find_spec(self, name: str, path: object, target: object = None) -> Any:
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader) if name in REMOVED else None

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        name = module.__name__
        sys.modules[name] = importlib.import_module(REMOVED[name], __package__)
