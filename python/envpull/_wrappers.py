"""Tells a package's wrappers, which run in its worker, from those that run in the caller."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any, Callable

from envpull import _native
from envpull._options import is_callers
from envpull.errors import ArgumentError


def with_wrappers(make: Callable[..., Any], id: str, options: dict[str, Any]) -> Any:
    """Calls `make` with the caller's wrappers, and with `options` that have only the package's."""
    wrappers = options.get("wrappers")
    if not isinstance(wrappers, (list, tuple)) or not any(map(callable, wrappers)):
        return make([], **options)
    is_own = is_callers if _native.Located(id).is_python else callable
    inside = next((at for at, it in enumerate(wrappers) if is_own(it)), len(wrappers))
    rest = {name: value for name, value in options.items() if name != "wrappers"}
    while True:
        for name in (it for it in wrappers[inside:] if not callable(it)):
            raise ArgumentError(f"{name!r} runs inside the package, so list it before your own")
        try:
            theirs = {"wrappers": list(wrappers[:inside])} if inside else {}
            return make(list(wrappers[inside:]), **rest, **theirs)
        except ArgumentError as error:
            # Only the worker can tell which classes its build has.
            lacking = (at for at, it in enumerate(wrappers[:inside]) if _lacks(error, it))
            inside = next(lacking, -1)
            if inside < 0:
                raise


def wrapped(env: Any, wrappers: Sequence[Callable[[Any], Any]]) -> Any:
    for wrapper in wrappers:
        try:
            env = wrapper(env)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
            raise ArgumentError(f"{wrapper!r} does not take an environment: {error}") from None
        if not hasattr(env, "step"):
            raise ArgumentError(f"{wrapper!r} gave a {type(env).__name__}, not an environment")
    return env


def _lacks(error: ArgumentError, wrapper: Any) -> bool:
    if not inspect.isclass(wrapper):
        return False
    module, name = wrapper.__module__, wrapper.__qualname__
    refusals = f"`{module}:{name}` names a module", f"the module `{module}` has no `{name}`"
    return any(refusal in error.args[0] for refusal in refusals)
