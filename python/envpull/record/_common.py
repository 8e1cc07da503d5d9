"""What the recorders share."""

from __future__ import annotations

import os
from typing import Any, Union

import gymnasium

from envpull import _native
from envpull._base import Base
from envpull.errors import _error

StrPath = Union[str, "os.PathLike[str]"]

native: Any = _native.record


def is_vector(env: object) -> bool:
    """Whether `env` is a vector environment, rather than a single one."""
    if not isinstance(env, (gymnasium.Env, gymnasium.vector.VectorEnv)):
        message = f"this recorder wraps a Gymnasium Env or VectorEnv, not {type(env).__name__}"
        hint = "wrap what `envpull.make` or `make_vec` gives"
        if hasattr(env, "possible_agents"):
            form = "aec" if hasattr(env, "agent_iter") else "parallel"
            hint = f"for what `envpull.make_{form}` gives, use `envpull.record.{form}`"
        raise _error("usage", message, hint)
    return isinstance(env, gymnasium.vector.VectorEnv)


def layers(env: Any) -> list[Any]:
    """The wrappers around `env.unwrapped`, outermost first."""
    found = []
    while env is not env.unwrapped:
        # PettingZoo's conversion to the parallel API has its own name for what it wraps.
        inner = getattr(env, "env", None) or getattr(env, "aec_env", None)
        if inner is None:
            break
        found.append(env)
        env = inner
    return found


def autoreset_of(env: Any) -> str:
    """The mode in which a single environment resets itself, if a wrapper makes it do so."""
    names = {type(layer).__name__ for layer in layers(env)}
    if "Autoreset" in names:
        return "NEXT_STEP"
    return "SAME_STEP" if "AutoResetWrapper" in names else "DISABLED"


def engine_of(env: Any) -> _native.Engine | None:
    """The native half of an envpull environment, or None for any other."""
    return env.unwrapped._envpull.engine if isinstance(env.unwrapped, Base) else None
