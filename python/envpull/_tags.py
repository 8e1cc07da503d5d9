"""What the native module calls for a value that is not of its plain types."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from envpull._crossing import values
from envpull._crossing.values import NotPlain
from envpull._crossing.values import Tagged as Tagged
from envpull._handles import Handle, number_of
from envpull.errors import Error, _error


def revive(tag: str, data: Any) -> Any:
    if tag == "method":
        # Of native code. Whoever asked for it knows how to call it.
        return Tagged(tag, data)
    try:
        return values.revive(tag, data)
    except Error:
        raise
    except Exception as cause:
        raise _error("protocol", f"a value with the tag {tag!r} is unreadable: {cause!r}") from None


def spell(value: Any) -> tuple[str | None, Any]:
    """A tag and its data; or no tag, and the value as a type that has a spelling."""
    if isinstance(value, Tagged):
        return value.tag, value.data
    if isinstance(value, Handle):
        return "handle", number_of(value)
    try:
        spelt = values.spell(value)
        return spelt.tag, spelt.data
    except NotPlain:
        pass
    if (base := values.as_base(value)) is not value:
        return None, base
    if isinstance(value, os.PathLike):
        return "path", os.fsdecode(value)
    if (space := _spell_space(value)) is not None:
        return "space", space
    is_table = type(value).__module__.partition(".")[0] == "pandas"
    if hasattr(type(value), "__array__") and not is_table:
        array = np.asarray(value)
        return None, array if array.ndim else array[()]
    if isinstance(value, Sequence):
        return None, list(value)
    raise _error(
        "argument",
        f"a value of type `{type(value).__name__}` is not plain data",
        "use the value types of Python and NumPy, and lists, tuples, sets and dicts of these",
    )


def _spell_space(space: Any) -> Any:
    """The name of its class, and the arguments that make it."""
    kind = type(space)
    if kind is spaces.Box:
        return "Box", (space.low, space.high, space.shape, space.dtype), {}
    if kind is spaces.Discrete:
        return "Discrete", (int(space.n),), {"start": int(space.start)} if space.start else {}
    if kind is spaces.MultiDiscrete:
        start = {"start": space.start} if space.start.any() else {}
        return "MultiDiscrete", (space.nvec, space.dtype), start
    if kind is spaces.MultiBinary:
        return "MultiBinary", (space.n,), {}
    if kind is spaces.Tuple:
        return "Tuple", (space.spaces,), {}
    return ("Dict", (list(space.spaces.items()),), {}) if kind is spaces.Dict else None
