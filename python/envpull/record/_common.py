"""What the recorders share."""

from __future__ import annotations

import numbers
import os
from typing import Any, Union

import gymnasium

from envpull import _native
from envpull.errors import UsageError

StrPath = Union[str, "os.PathLike[str]"]

native: Any = _native.record


def count(name: str, value: Any) -> int:
    """`value` as a whole number of zero or more. A float such as `1e6` is one."""
    if isinstance(value, numbers.Real) and 0 <= float(value) < 2**63 and float(value).is_integer():
        return int(value) if isinstance(value, numbers.Integral) else int(float(value))
    raise UsageError(f"{name} must be a whole number, zero or more, not {value!r}")


def is_vector(env: object) -> bool:
    """Whether `env` is a vector environment, rather than a single one."""
    if not isinstance(env, (gymnasium.Env, gymnasium.vector.VectorEnv)):
        raise UsageError(f"a recorder wraps a Gymnasium Env or VectorEnv, not {type(env).__name__}")
    return isinstance(env, gymnasium.vector.VectorEnv)


def layers(env: Any) -> list[Any]:
    """The wrappers around `env.unwrapped`, outermost first."""
    found = []
    while env is not env.unwrapped and hasattr(env, "env"):
        found.append(env)
        env = env.env
    return found


def engine_of(env: Any) -> Any:
    """The native half of an envpull environment, or None for any other."""
    engine = getattr(env.unwrapped, "_engine", None)
    return engine if type(engine).__module__ == _native.__name__ else None
