"""Values of spaces as JSON has them."""

from __future__ import annotations

import enum
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from envpull.errors import _error


def to_json(value: Any) -> Any:
    """Arrays are nested lists. JSON lacks the floats that are not finite, so they are text."""
    if isinstance(value, (np.ndarray, np.generic)):
        is_plain = value.dtype.kind in "biu" or (
            value.dtype.kind == "f" and np.isfinite(value).all()
        )
        return value.tolist() if is_plain else to_json(value.tolist())
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset, range, bytes)):
        return [to_json(item) for item in value]
    # An object in an info has come as a snapshot of its fields.
    return to_json(vars(value)) if hasattr(value, "__dict__") else str(value)


def action_of(space: Space[Any], value: Any) -> Any:
    """The action in the types that its space samples."""
    try:
        return _typed(space, value)
    except (ValueError, TypeError, LookupError, OverflowError):
        raise _error("action", f"{value!r:.80} is not an action of {space!r:.400}") from None


def _typed(space: Any, value: Any) -> Any:
    if isinstance(space, spaces.Dict):
        keys = {str(key): key for key in space}
        return {keys[key]: _typed(space[keys[key]], item) for key, item in dict.items(value)}
    if isinstance(space, spaces.Tuple):
        if not isinstance(value, list) or len(value) != len(space):
            raise ValueError(value)
        return tuple(map(_typed, space.spaces, value))
    if isinstance(space, spaces.Text) and not isinstance(value, str):
        raise ValueError(value)
    if space.shape is None or isinstance(space, spaces.Text):
        return value
    given = np.asarray(value)
    if given.dtype.kind not in "biuf" or given.shape != space.shape:
        raise ValueError(value)
    typed = given.astype(space.dtype)
    # A Box is commonly exceeded, and its environment clips.
    is_float = typed.dtype.kind == "f"
    if not (is_float or ((typed == given).all() and space.contains(typed))):
        raise ValueError(value)
    return typed[()] if isinstance(space, spaces.Discrete) else typed
