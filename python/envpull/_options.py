"""Opens the native engine that every kind of environment object drives."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Callable, Union

from envpull import _checkpoints, _native
from envpull._crossing.values import Registered
from envpull._draws import Draws
from envpull._inside import Inside, Kept
from envpull._objects import Objects
from envpull.errors import ArgumentError, Error, UsageError, _error

Wrapper = Union[str, Callable[..., Any], Mapping[str, Any]]
"""`"module:Name(ARGS)"`, a dict of `entry`, `args` and `kwargs`, a class or a function."""

RENDER_MODES = ("human", "rgb_array", "ansi")


def open_engine(id: str, num_envs: int, /, **options: Any) -> _native.Engine:
    """For a caller who will not step it, since its workers cannot call the caller's functions."""
    return open_inside(id, num_envs, **options)[0].engine


def open_inside(
    id: str,
    num_envs: int,
    autoreset: str = "NEXT_STEP",
    /,
    *,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    wrappers: Sequence[Wrapper] | None = None,
    reward_weights: Sequence[float] | None = None,
    isolate: bool | None = None,
    timeout: float | None = None,
    num_threads: int | None = None,
    restart_failed: bool = False,
    copy: bool = True,
    env_kwargs: Mapping[str, Any] | None = None,
    member_kwargs: Sequence[Mapping[str, Any]] | None = None,
    _build: str | None = None,
    _saved: _checkpoints.Saved | None = None,
    _seed: int | None = None,
    _any_reward: bool = False,
    _unbatched: bool = False,
    _caller: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> tuple[Inside, dict[str, Any]]:
    """The environments, and what a Python package says about itself."""
    if not isinstance(env_kwargs or {}, Mapping):
        raise ArgumentError(f"`env_kwargs` must be a dict, not {env_kwargs!r}")
    members = _members_kwargs(member_kwargs, num_envs)
    found = _native.Located(id, warns=True)
    is_python, registered = found.is_python, found.kwargs()
    kwargs = {
        name: value
        for name, value in {**kwargs, **(env_kwargs or {})}.items()
        if not is_from_spec(value, registered.get(name, ...))
    }
    ours = {
        "wrappers": wrappers,
        "reward_weights": reward_weights,
        "isolate": isolate,
        "timeout": timeout,
        "num_threads": num_threads,
        "restart_failed": restart_failed,
        "copy": copy,
    }
    defaults = open_inside.__kwdefaults__ or {}
    # Those that may be meant for the environment, if it has a parameter of that name.
    doubtful = [name for name in ours if ours[name] is not defaults[name] and name not in kwargs]
    draws = Draws(is_python) if _seed is None and _saved is None else None
    seed = draws.seed() if draws and not is_python else _seed
    start = {"seed": seed, "generators": draws.states if draws and is_python else None}
    start = _saved["start"] if _saved else start

    def attempt(theirs: list[str]) -> tuple[Inside, dict[str, Any]]:
        caller = {**(_caller or {}), "options": [name for name in doubtful if name not in theirs]}
        settings = {
            **ours,
            **{name: defaults[name] for name in theirs},
            "autoreset": autoreset,
            "max_episode_steps": max_episode_steps,
            "kwargs": {**kwargs, **{name: ours[name] for name in theirs}},
            "build": _build,
            "member_kwargs": members,
            "seed": start["seed"],
            "any_reward": _any_reward,
            "unbatched": _unbatched,
            "caller": {**caller, "generators": start["generators"]} if is_python else None,
        }
        if _saved and is_python:
            settings["num_threads"] = _saved["workers"]
        inside = Inside(Objects(dict(_saved["functions"])).rehearse() if _saved else Objects())
        settings["inside"] = weakref.ref(inside)
        try:
            inside.attach(_engine(id, found, num_envs, render_mode, settings), num_envs)
        except Error as error:
            inside.tether.blame(error)
            raise
        if _saved:
            _checkpoints.restore(inside, _saved)
        about = inside.package().ask("about") if is_python else {}
        if draws and is_python:
            draws.move_on(about["drawn"])
        return inside, {
            **about,
            "options": theirs,
            "start": start,
            "stored_kwargs": registered if is_python else {},
        }

    try:
        return attempt([])
    except Error:
        # Asking first would cost every environment a second start.
        taken = found.parameters() if is_python and doubtful else []
        if not (theirs := [name for name in doubtful if name in taken]):
            raise
    return attempt(theirs)


def _members_kwargs(given: Any, count: object) -> list[Any]:
    if given is None:
        return []
    if not isinstance(given, (list, tuple)) or not all(isinstance(it, Mapping) for it in given):
        raise ArgumentError(f"`member_kwargs` must be a list of dicts, not {given!r:.200}")
    if len(given) != count:
        raise UsageError(f"`member_kwargs` has {len(given)} entries, for {count} environments")
    return list(given)


def _engine(
    id: str, found: _native.Located, count: int, mode: str | None, settings: dict[str, Any]
) -> _native.Engine:
    """For `human`, the engine draws pixels if the environment can, and otherwise text."""
    settings["wrappers"] = named(settings["wrappers"] or ())
    settings.update({name: bool(settings[name]) for name in ("restart_failed", "copy")})
    if settings["isolate"] is not None:
        settings["isolate"] = bool(settings["isolate"])
    if mode is not None and mode not in RENDER_MODES:
        if settings["caller"] is None or not isinstance(mode, str):
            modes = ", ".join(RENDER_MODES)
            raise ArgumentError(f"{mode!r} is not a render mode of {id}; envpull has {modes}")
        settings["caller"]["render_mode"] = mode
    if mode != "human":
        return _native.Engine(found, count, mode, settings)
    try:
        return _native.Engine(found, count, "rgb_array", settings)
    except ArgumentError as refusal:
        try:
            return _native.Engine(found, count, "ansi", settings)
        except ArgumentError:
            raise refusal from None


def is_from_spec(value: Any, registered: Any) -> bool:
    """Whether a kwarg is the id's own, come back through `env.spec`, and not the caller's."""
    is_plain = type(value) in (str, list, dict) and type(value) is type(registered)
    return isinstance(value, Kept) or (is_plain and _spelling(value) == _spelling(registered))


def _spelling(value: Any) -> object:
    """Equal for equal plain data, and for nothing else: not for 1 and True, nor for arrays."""
    if type(value) in (list, dict):
        items = value.items() if type(value) is dict else enumerate(value)
        return type(value), [(key, _spelling(item)) for key, item in items]
    value = str.__str__(value) if isinstance(value, Registered) else value
    is_atom = type(value) in (type(None), bool, int, float, str)
    return (type(value), value) if is_atom else object()


def is_option(name: str) -> bool:
    """Whether `make` takes this keyword for itself, unless the environment has one of that name."""
    return name in (open_inside.__kwdefaults__ or ())


def is_callers(wrapper: Wrapper) -> bool:
    """Whether it is code that no worker could import."""
    if inspect.isclass(wrapper):
        return wrapper.__module__ == "__main__" or "<locals>" in wrapper.__qualname__
    return callable(wrapper)


def named(wrappers: Sequence[Wrapper]) -> list[Any]:
    """The wrappers with each class replaced by its name, which a worker imports for itself."""
    if not isinstance(wrappers, (list, tuple)):
        raise ArgumentError(f"`wrappers` must be a list, not {wrappers!r}")
    for wrapper in filter(is_callers, wrappers):
        message = f"{wrapper!r} runs in your process, so it cannot go inside the environment"
        hint = "list it last, in `envpull.make` or `make_vec`; elsewhere, wrap what you get"
        raise _error("argument", message, hint)
    return [
        f"{wrapper.__module__}:{wrapper.__qualname__}" if inspect.isclass(wrapper) else wrapper
        for wrapper in wrappers
    ]
