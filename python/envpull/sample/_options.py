"""Reads the forms that options take in Python. The library checks what they mean."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping
from typing import Any, Callable

from envpull import _checks
from envpull.errors import UsageError


def optional_count(name: str, value: Any, bits: int = 63) -> int | None:
    return None if value is None else _checks.count(name, value, bits)


def is_second(name: str, value: Any, first: str, second: str) -> bool:
    if value not in (first, second):
        raise UsageError(f"`{name}` must be {first!r} or {second!r}, not {value!r}")
    return bool(value == second)


def function(name: str, value: Any) -> Any:
    if not callable(value):
        raise UsageError(f"{name} must be a function, not {value!r}")
    return value


def gae(value: Any) -> tuple[float, float] | None:
    if value is None:
        return None
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        raise UsageError(f"`gae` must be (gamma, lambda), not {value!r}")
    return _checks.real("gamma", value[0]), _checks.real("lambda", value[1])


def per_policy(
    name: str, value: Any, kind: type | tuple[type, ...], policies: Collection[str]
) -> dict[str, Any]:
    """An option that is the same for every policy, or a dict of some policies' own."""
    if value is None:
        return {}
    values = dict(value) if isinstance(value, Mapping) else dict.fromkeys(policies, value)
    for policy, own in values.items():
        if policy not in policies:
            raise UsageError(f"`{name}` names {policy!r}, which is not one of {[*policies]}")
        if not isinstance(own, kind):
            wanted = (kind[0] if isinstance(kind, tuple) else kind).__name__
            raise UsageError(f"`{name}` must be a {wanted}, not a {type(own).__name__}")
    return values


def mapping(given: Any) -> Callable[[str, Any], str] | None:
    """A mapping function of an agent and its episode, from one that may take only the agent."""
    if given is None:
        return None
    function("`policy_mapping_fn`", given)
    try:
        inspect.signature(given).bind("agent", "episode")
    except (TypeError, ValueError):
        return lambda agent, _: str(given(agent))
    return lambda agent, episode: str(given(agent, episode))


def observer(given: Any) -> Callable[[Any], Any] | None:
    """An observation function of the episode alone."""
    if given is None:
        return None
    function("`observation_fn`", given)
    return lambda episode: given(episode.observation, episode)
