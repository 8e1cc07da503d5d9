"""One environment, as a `gymnasium.Env`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium

from envpull import _native
from envpull._base import Single, given
from envpull._options import Wrapper
from envpull._spaces import spaces_of
from envpull.errors import ArgumentError


class Env(_native.Stepper, Single, gymnasium.Env[Any, Any]):
    """What `make` returns. Its `step` is native, and runs no Python code."""

    def __init__(self, id: str, /, **options: Any) -> None:
        self._open(id, 1, "DISABLED", options)
        self.observation_space, self.action_space = spaces_of(self._engine)
        self._attach(self._engine, self._window.show if self._window else None)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begins an episode, and gives its first observation and info."""
        start = self._engine.reset_one(seed, options)
        if seed is not None:
            gymnasium.Env.reset(self, seed=int(seed))
        self._show()
        return start

    def has_wrapper_attr(self, name: str) -> bool:
        try:
            self.get_wrapper_attr(name)
        except AttributeError:
            return False
        return True

    def get_wrapper_attr(self, name: str) -> Any:
        """An attribute of this object, or else of the package's own environment."""
        if hasattr(self, name):
            return getattr(self, name)
        try:
            return self.get_attr(name)
        except ArgumentError as error:
            raise AttributeError(str(error)) from None

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Sets an attribute where `get_wrapper_attr` finds it."""
        found = self.has_wrapper_attr(name)
        if found and not hasattr(self, name):
            self.set_attr(name, value)
        elif found or force:
            setattr(self, name, value)
        return found or force


def make(
    id: str,
    *,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    wrappers: Sequence[Wrapper] | None = None,
    isolate: bool = False,
    timeout: float | None = None,
    **kwargs: Any,
) -> Env:
    """Makes an installed or core environment. It never fetches or builds.

    Args:
        id: Such as `ppaquette/DoomBasic-v0`, or `CartPole-v1` for a core environment.
        render_mode: `rgb_array`, `ansi` or `human`.
        max_episode_steps: Replaces the spec's time limit; -1 removes it.
        wrappers: A Python package's own wrappers, applied inside its worker, innermost first.
        isolate: Runs a native plugin in a confined worker process, so that its crash is an error.
        timeout: The seconds that a worker may take for one call.
        kwargs: Plain data for the environment. Put one whose name is taken in `env_kwargs={…}`.
    """
    options = given(
        render_mode=render_mode,
        max_episode_steps=max_episode_steps,
        wrappers=wrappers,
        isolate=isolate,
        timeout=timeout,
    )
    return Env(id, **options, **kwargs)
