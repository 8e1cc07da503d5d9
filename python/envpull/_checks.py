"""Checks the types of arguments, so that a wrong one is a `UsageError` that names it."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from envpull.errors import UsageError

Kind = TypeVar("Kind")


def unfit(name: str, wanted: str, value: object) -> UsageError:
    return UsageError(f"`{name}` must be {wanted}, not {value!r:.100}")


def instance(name: str, value: object, kind: type[Kind], wanted: str) -> Kind:
    if not isinstance(value, kind):
        raise unfit(name, wanted, value)
    return value


def text(name: str, value: object) -> str:
    return instance(name, value, str, "text")


def path(name: str, value: object) -> str:
    if not isinstance(value, (str, os.PathLike)):
        raise unfit(name, "a path", value)
    return os.fsdecode(value)


def real(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise unfit(name, "a number", value)
    return float(value)


def count(name: str, value: object, bits: int = 63) -> int:
    """`value` as a whole number of zero or more. A float such as `1e6` is one."""
    number: Any = value
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and 0 <= number < 2**bits and int(number) == number:
        return int(number)
    raise unfit(name, f"a whole number, neither negative nor 2**{bits} or more", value)


def several(name: str, value: object, wanted: str) -> list[Any]:
    """The items of `value`. Text or a path is one item."""
    if isinstance(value, (str, os.PathLike)):
        return [value]
    if not isinstance(value, Iterable):
        raise unfit(name, wanted, value)
    return list(value)


def array(name: str, value: object, dtype: DTypeLike | None = None) -> NDArray[Any]:
    try:
        return np.asarray(value, dtype)
    except (TypeError, ValueError):
        raise unfit(name, "an array of numbers", value) from None
