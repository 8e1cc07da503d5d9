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
    """What `make` returns: a `gymnasium.Env`.

    A Python package gets your actions and reset options as you gave them, and you get what it
    returned, whatever its spaces say. An object in a result arrives as a snapshot of its fields,
    six objects deep. The spaces follow when the package changes them, and a step after the end does
    what the package does. Its exception is both an `EnvError` and, say, a `KeyError`.

    A native environment takes a number, a list, a CPU tensor or an array whose values fit. Anything
    else raises `ActionError`, and a step after the end of an episode raises `NeedsResetError`.

    **Attributes.** `env.unwrapped`, `get_wrapper_attr` and `set_wrapper_attr` reach the real
    environment, at any depth:

    ```python
    env.unwrapped.model.body_mass[1] *= 10  # MuJoCo
    lives = env.unwrapped.ale.lives()  # Atari
    ```

    - An array, list, dict, set or NumPy generator is a real one, kept equal to the environment's
      whenever either side runs. Arrays that you pass to a method are written back too.
    - A space or an immutable value is a copy.
    - Any other object is a handle, which reads, writes, calls, indexes, iterates and copies in the
      worker. It does not pickle, `isinstance` does not know it, and it cannot be given to another
      member of a vector.

    A write that cannot arrive raises, at the latest in your next call. Each access is a round trip
    to the worker, and while you hold a shared value each step makes one more.

    **Copies.** `copy.deepcopy(env)` goes on exactly as the original would, also in mid-episode, or
    raises `CopyError`. It has the generators, the time limit, written attributes and your wrappers,
    and the same functions of yours. Vectors and multi-agent environments are copied alike, once
    they have received all that they sent.

    - A built-in environment always has copies, and a crate or library if it offers them.
    - A Python package's copy is a fork of its worker, so MuJoCo, Box2D and Atari are exact too.
    - There is no fork on macOS, nor while the package has a thread, a program, a socket, a pipe, a
      GPU, shared memory, or a file other than a log open for writing. A new worker then goes on
      from a checkpoint, which takes as long as `make`.
    - A package that reads back a file which it wrote in play has no copy. That is noticed for
      Python's `open`. A copy from before the first such reading raises when it would read what
      another wrote, and so does the original. `check` finds other shared state.

    Copies outlive their original. A fork that crashes fails alone, but if the first worker or a
    library's copy crashes, all copies in that worker raise `WorkerError`. A fork that is dropped
    without `close()` does not run the package's `close`, since its files are the original's. Each
    copy in a worker holds a process or thread and two of your descriptors. A generator with no seed
    yet draws its own in each copy.

    **Checkpoints.** A pickle holds the id, the options, the build's hash and the state. Loading it
    where another build is installed raises `OtherBuildError`. Only a worker unpickles what a worker
    has saved. To save a lambda that you passed, use `cloudpickle`. These go on exactly:

    - A built-in environment, and a crate or library that offers `__state__`.
    - A Python package with one agent whose whole state is in objects of Python, NumPy, pandas or
      MuJoCo, with no set, no arrays that share memory, and nothing in a module or class.
    - Any other Python package, such as Box2D or Atari, if its calls can be played again with the
      same outcome, which repeats its prints. That needs a seeded first reset, no call of your
      functions, at most 100,000 steps and 8 MiB of requests, and at most two minutes.

    To check this, a fork plays up to 128 random steps ahead where it can, for at most a quarter of
    a second, and the loaded environment must give the same. One that cannot go on exactly raises
    `NeedsResetError` until you reset it, and keeps its kwargs, generators and assigned attributes.
    A write *into* an attribute, such as `body_mass` above, would be lost then, so that raises
    `CopyError`. A closed environment pickles as its id and options, unless you wrote attributes.

    **Threads, forks and signals.** Your other threads run during a step, except one of up to 256
    built-in environments, which takes microseconds. A second call at the same time raises
    `BusyError`. In a forked child, an environment that has a worker or is in use with `send` raises
    `ClosedError`, so make a new one there. Ctrl-C ends a wait for a worker, and the environment
    then needs a reset; a step in your process finishes first.
    """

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
    """Makes an installed or built-in environment, as an `Env`. It never fetches or builds.

    Args:
        id: Such as `ale-py/Pong-v5`, or `CartPole-v1` for a built-in environment.
        render_mode: `rgb_array`, `ansi`, or one of a Python package's own, such as `depth_array`.
            `human` shows every step in a window, and needs `pygame-ce`.
        max_episode_steps: Replaces the time limit; -1 removes it.
        wrappers: Innermost first. A Python package's own run inside its worker: give a class that
            its build can import, `"module:Name(ARGS)"`, or a dict of `entry`, `args` and `kwargs`.
            Any other class or function, and all that follow it, run in your process.
        reward_weights: Makes one number of a vector or dict reward: its dot product with these.
            The info keeps the whole as `vector_reward`.
        isolate: Whether a crate or library runs in a confined worker, where its crash is an error.
            By default one from a remote source does, until `envpull sandbox trust SOURCE`.
        timeout: The seconds that a worker may take for one call; 300 by default. It implies
            `isolate`.
        kwargs: For the environment. If a Python environment has a parameter with the name of one
            of the last four options, the keyword goes to it. To set both, put the environment's
            into the dict `env_kwargs`.

    **Your own objects.** Native environments take plain data only. A Python package runs in a
    worker, often with other libraries than yours, and can still be given these as kwargs, reset
    options, attribute values and arguments:

    - Plain data arrives as a copy. That is `None`, numbers, text, bytes, paths, dates, enums, named
      tuples, the containers of `builtins` and `collections`, and NumPy's arrays, scalars and
      generators. A tensor becomes an array. A value may nest 64 deep and hold 4 million items.
    - A `DataFrame`, `Series`, `Index` or `Timestamp` is copied into the build's own pandas. A
      sparse or Arrow column raises.
    - An object is copied if the build can import its class, or if that class has no methods. A
      class of yours with methods needs the same minor version of Python on both sides. Objects may
      nest 16 deep. Later changes to one do not cross; to share it, pass its methods.
    - A function or other callable stays in your process, and the package calls it there while it
      serves a call of yours. Between `send` and `recv`, that is on one of envpull's threads. Its
      arguments behave like the attributes of an `Env`. What it raises reaches you as it is.

    Anything else raises `ArgumentError`, which names the field and its type.

    **Randomness.** A constructor draws from your `random` and `numpy.random`, as it would if you
    had imported it. So instances differ, and `np.random.seed(s)` before `make` fixes their worlds.
    `reset(seed=...)` seeds the environment and the global generators of its worker. A reset with no
    seed leaves alone one that came earlier, from a kwarg, `seed()` or an assigned `np_random`.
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
