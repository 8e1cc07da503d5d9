"""What the native module calls for a value that is not of its plain types."""

from __future__ import annotations

import hashlib
import os
import pickle
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from envpull._crossing import values
from envpull._crossing.values import NotPlain
from envpull._crossing.values import Tagged as Tagged
from envpull._handles import Handle, number_of
from envpull.errors import Error, _error

# The tags of the caller's own objects, which `_objects.py` spells.
OBJECTS = ("callback", "class", "instance", "pandas")


def revive(tag: str, data: Any) -> Any:
    if tag == "method":
        # Of native code. Whoever asked for it knows how to call it.
        return Tagged(tag, data)
    try:
        return _shown(tag, data) if tag in OBJECTS else values.revive(tag, data)
    except Error:
        raise
    except Exception as cause:
        raise _error("protocol", f"a value with the tag {tag!r} is unreadable: {cause!r}") from None


def _shown(tag: str, data: Any) -> str:
    """What a spec has in place of an object: text that differs when the objects may."""
    if tag == "callback":
        return f"{data[1]} unknown {uuid.uuid4().hex[:8]}"
    if tag == "class":
        return f"{data['module']}:{data['name']}"
    digest = hashlib.blake2b(pickle.dumps(data, 4), digest_size=8).hexdigest()
    return f"{data[0] or data[1][0]} {digest}"


def spell(value: Any, inside: Any = None) -> tuple[str | None, Any]:
    """A tag and its data; or no tag, and the value as a type that has a spelling.

    With the weak reference to an `Inside`, it may be an object of the caller's.
    """
    tether = inside and inside() and inside().tether
    spelt = tether.spell(value) if tether else spell_data(value)
    if spelt is not None:
        return spelt
    raise _error(
        "argument",
        f"a value of type `{type(value).__name__}` is not plain data",
        "use the value types of Python and NumPy, and lists, tuples, sets and dicts of these",
    )


def spell_data(value: Any) -> tuple[str | None, Any] | None:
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
    return (None, list(value)) if isinstance(value, Sequence) else None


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
