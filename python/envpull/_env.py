"""One environment, as a `gymnasium.Env`."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space

from envpull import _native
from envpull._base import Single, given
from envpull._opened import Opened
from envpull._options import Wrapper
from envpull._own_vector import is_only_a_vector
from envpull._spaces import Frozen
from envpull._wrappers import with_wrappers, wrapped
from envpull.errors import ClosedError, NeedsResetError, _error


class Env(_native.Stepper, Single, gymnasium.Env[Any, Any]):
    """What `make` returns. Its `step` is native, and runs no Python code."""

    def __init__(self, id: str, /, **options: Any) -> None:
        opened = Opened(id, 1, "DISABLED", options, _any_reward=True, _unbatched=True)
        if is_only_a_vector(opened.spec.entry):
            opened.close()
            raise _error("usage", f"{id} is only a vector", "make it with `envpull.make_vec`")
        self._envpull_open(opened)
        self._envpull_set(_envpull_spaces=list(opened.spaces()), _envpull_seeding=[None, None])
        self._envpull_attach()

    def _envpull_attach(self) -> None:
        opened = self._envpull
        self._attach(opened.engine, opened.window.show if opened.window else None)

    def _envpull_quick_copies(self) -> dict[str, Any]:
        copies = Single._envpull_quick_copies(self)
        if not self._envpull.engine.is_python:
            seen, taken = self._envpull_spaces
            seen = seen if type(seen) is Frozen else Frozen(seen)
            copies["_envpull_spaces"] = [seen, taken if type(taken) is Frozen else Frozen(taken)]
        if self._envpull_seeding[1] is None:
            copies["_envpull_seeding"] = self._envpull_seeding.copy()
        return copies

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begins an episode, and gives its first observation and info."""
        opened = self._envpull
        start = opened.engine.reset_one(seed, options)
        if seed is not None:
            self._envpull_seeding[:] = int(seed), None
        if opened.window is not None:
            opened.show()
        return start

    def _envpull_space(self, which: int) -> Space[Any]:
        spaces, opened = self._envpull_spaces, self._envpull
        if opened.engine.has_new_spaces():
            with contextlib.suppress(ClosedError, NeedsResetError):
                for at, new in enumerate(opened.inside.package().ask("spaces", True)):
                    if new is not None:
                        new._np_random = new._np_random or spaces[at]._np_random
                        spaces[at] = new
        if type(spaces[which]) is Frozen:
            spaces[which] = spaces[which].thawed()
        space: Space[Any] = spaces[which]
        return space

    def _envpull_set_space(self, which: int, name: str, space: Space[Any]) -> None:
        opened = self._envpull
        if opened.engine.is_python and space is not self._envpull_space(which):
            opened.inside.package().set(name, space)
            self._envpull_space(which)
        self._envpull_spaces[which] = space

    @property
    def observation_space(self) -> Space[Any]:
        return self._envpull_space(0)

    @observation_space.setter
    def observation_space(self, space: Space[Any]) -> None:
        self._envpull_set_space(0, "observation_space", space)

    @property
    def action_space(self) -> Space[Any]:
        return self._envpull_space(1)

    @action_space.setter
    def action_space(self, space: Space[Any]) -> None:
        self._envpull_set_space(1, "action_space", space)

    @property
    def np_random(self) -> Any:
        """The generator that the environment draws from; if it has none, one for its wrappers."""
        try:
            return self._envpull_member().get("np_random")
        except AttributeError:
            return self._envpull_spare_generator()

    @np_random.setter
    def np_random(self, generator: Any) -> None:
        self._envpull_member().set("np_random", generator)
        self._envpull_seeding[:] = -1, None

    @property
    def _np_random(self) -> Any:
        name = "_np_random" if self._envpull.engine.is_python else "np_random"
        with contextlib.suppress(AttributeError):
            if isinstance(own := self._envpull_member().get(name), np.random.Generator):
                return own
        return None if self._envpull_seeding[0] is None else self._envpull_spare_generator()

    @_np_random.setter
    def _np_random(self, generator: Any) -> None:
        self.np_random = generator

    @property
    def np_random_seed(self) -> Any:
        with contextlib.suppress(AttributeError):
            return self._envpull_member().get("np_random_seed")
        return -1 if self._envpull_seeding[0] is None else self._envpull_seeding[0]

    def _envpull_spare_generator(self) -> Any:
        seed, generator = seeding = self._envpull_seeding
        seeding[1] = generator or np.random.default_rng(None if seed == -1 else seed)
        return seeding[1]


def make(
    id: str,
    *,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    wrappers: Sequence[Wrapper] | None = None,
    reward_weights: Sequence[float] | None = None,
    isolate: bool | None = None,
    timeout: float | None = None,
    **kwargs: Any,
) -> Env:
    """Makes an installed or core environment. It never fetches or builds.

    Args:
        id: Such as `ppaquette/DoomBasic-v0`, or `CartPole-v1` for a core environment.
        render_mode: `rgb_array`, `ansi`, `human`, or one of a Python package's own.
        max_episode_steps: Replaces the spec's time limit; -1 removes it.
        wrappers: Innermost first. A Python package's own run inside its worker, and yours here.
        reward_weights: Makes one number of a vector reward: its dot product with these.
        isolate: Whether a crate or dylib runs in a confined worker, where its crash is an error.
            By default one from a remote source does, until `envpull sandbox trust SOURCE`.
        timeout: The seconds that a worker may take for one call.
        kwargs: For the environment. Where it has a parameter of an option's name, that wins.
    """
    options = given(
        render_mode=render_mode,
        max_episode_steps=max_episode_steps,
        wrappers=wrappers,
        reward_weights=reward_weights,
        isolate=isolate,
        timeout=timeout,
    )

    def make_wrapped(around: list[Any], **options: Any) -> Any:
        return wrapped(Env(id, **options, **kwargs), around)

    env: Env = with_wrappers(make_wrapped, id, options)
    return env
