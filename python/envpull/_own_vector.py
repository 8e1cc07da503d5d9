"""A package's own vector environment, which runs inside one worker."""

from __future__ import annotations

import contextlib
import enum
from typing import Any, cast

import numpy as np

from envpull import _native
from envpull._base import Attributes, Base
from envpull._inside import OUTERMOST
from envpull._opened import Opened, as_given
from envpull._vector_api import AutoresetMode, GymnasiumVectorEnv, Steps, autoreset_mode_of


def is_only_a_vector(entry: str) -> bool:
    """Whether the entry is that of an id with nothing but a `vector_entry_point`."""
    return entry.partition("#")[2].startswith("vector:")


class OwnVectorEnv(Attributes, Base, GymnasiumVectorEnv):
    """What `make_vec` returns for a `vector_entry_point`. It has the package's attributes."""

    # Until it is open, so that Gymnasium's finaliser leaves a failed construction alone.
    closed = True

    def __init__(self, id: str, /, num_envs: int = 1, **options: Any) -> None:
        spec, asked = _native.spec(id), dict(options)
        asked.pop("vectorization_mode", None)
        # The package keeps time and resets, so these are its own to take or to refuse.
        theirs: dict[str, Any] = {"max_episode_steps": spec.max_episode_steps}
        for name in (
            "max_episode_steps",
            "autoreset_mode",
            "num_threads",
            "restart_failed",
            "copy",
        ):
            value = asked.pop(name, None)
            if value is not None:
                theirs[name] = autoreset_mode_of(value).value if "reset" in name else value
        kwargs = {name: value for name, value in theirs.items() if value is not None}
        asked.update(env_kwargs={**kwargs, **(asked.get("env_kwargs") or {})}, max_episode_steps=-1)
        form = {"form": "vector", "num_envs": num_envs, "stored_kwargs": spec.kwargs}
        opened = Opened(id, 1, "DISABLED", asked, _any_reward=True, _unbatched=True, _caller=form)
        opened.given = as_given(options)
        opened.given.update(num_envs=num_envs, vectorization_mode="vector_entry_point")
        self._envpull_open(opened)
        # So that `gymnasium.make_vec(envs.spec)` gives this kind of vector again.
        again = vars(self)["spec"]
        again.vector_entry_point = f"envpull._registration:OwnVectorEnv/{spec.id}"
        again.kwargs.update(kwargs)
        self._envpull_set(closed=False, _np_random=None, _np_random_seed=None)
        observations, actions = opened.spaces()
        names = "num_envs", "single_observation_space", "single_action_space"
        own = {name: self._envpull_member().get(name, OUTERMOST) for name in names}
        self._envpull_set(observation_space=observations, action_space=actions, **own)
        if "autoreset_mode" in self.metadata:
            self.metadata["autoreset_mode"] = _as_ours(self.metadata["autoreset_mode"])

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_envpull")) or self.closed:
            raise AttributeError(f"{type(self).__name__} has no attribute `{name}`")
        if name == "recv":
            self._envpull_member().get(name, OUTERMOST)
            # Its results are the caller's alone, so nothing need watch them for writes.
            return lambda *args, **kwargs: self._envpull.inside.package().ask(
                "invoke", name, args, tuple(kwargs.items())
            )
        found = self._envpull_member().get(name, OUTERMOST)
        return _as_ours(found) if name == "autoreset_mode" else found

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """The package's own `reset`."""
        first = seed if isinstance(seed, (int, np.integer)) else None
        start = self._envpull.engine.reset_one(first, {"seed": seed, "options": options})
        self._envpull.show()
        return start

    def step(self, actions: Any) -> Steps:
        """The package's own `step`."""
        steps: Any = self._envpull.engine.step_one(actions)
        if self._envpull.window is not None:
            self._envpull.show()
        return cast("Steps", steps)

    def render(self) -> Any:
        """The package's own `render`."""
        return self._envpull.frame(0)

    def close_extras(self, **kwargs: Any) -> None:
        self._envpull.close()


def _as_ours(mode: Any) -> Any:
    """The package's Gymnasium has an enum of its own, which the caller's wrappers do not know."""
    with contextlib.suppress(ValueError):
        return AutoresetMode(mode.value if isinstance(mode, enum.Enum) else mode)
    return mode
