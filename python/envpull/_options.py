"""Opens the native engine that every kind of environment object drives."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Union

from envpull import _native
from envpull.errors import ArgumentError

Wrapper = Union[str, type, Mapping[str, Any]]
"""`"module:Name(ARGS)"`, a class, or a dict with `entry`, `args` and `kwargs`."""

RENDER_MODES = ("human", "rgb_array", "ansi")


def open_engine(
    id: str,
    num_envs: int,
    autoreset: str = "NEXT_STEP",
    /,
    *,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    wrappers: Sequence[Wrapper] | None = None,
    isolate: bool = False,
    timeout: float | None = None,
    num_threads: int | None = None,
    restart_failed: bool = False,
    copy: bool = True,
    env_kwargs: Mapping[str, Any] | None = None,
    _build: str | None = None,
    **kwargs: Any,
) -> _native.Engine:
    """For `human`, the engine draws pixels if the environment can, and otherwise text."""
    if not isinstance(env_kwargs or {}, Mapping):
        raise ArgumentError(f"`env_kwargs` must be a dict, not {env_kwargs!r}")
    settings = {
        "autoreset": autoreset,
        "max_episode_steps": max_episode_steps,
        "wrappers": named(wrappers or ()),
        "isolate": bool(isolate),
        "timeout": timeout,
        "num_threads": num_threads,
        "restart_failed": bool(restart_failed),
        "copy": bool(copy),
        "kwargs": {**kwargs, **(env_kwargs or {})},
        "build": _build,
    }
    if render_mode is not None and render_mode not in RENDER_MODES:
        modes = ", ".join(RENDER_MODES)
        raise ArgumentError(f"{render_mode!r} is not a render mode; envpull has {modes}")
    if render_mode != "human":
        return _native.Engine(id, num_envs, render_mode, settings)
    try:
        return _native.Engine(id, num_envs, "rgb_array", settings)
    except ArgumentError as refusal:
        try:
            return _native.Engine(id, num_envs, "ansi", settings)
        except ArgumentError:
            raise refusal from None


def is_option(name: str) -> bool:
    """Whether `make` takes this keyword for itself, and does not pass it to the environment."""
    return name in (open_engine.__kwdefaults__ or ())


def named(wrappers: Sequence[Wrapper]) -> list[Any]:
    """The wrappers with each class replaced by its name, which a worker imports for itself."""
    if not isinstance(wrappers, (list, tuple)):
        raise ArgumentError(f"`wrappers` must be a list, not {wrappers!r}")
    return [
        f"{wrapper.__module__}:{wrapper.__qualname__}" if inspect.isclass(wrapper) else wrapper
        for wrapper in wrappers
    ]
