"""The objects that stay in the worker while the caller holds a handle on them."""

import functools
import importlib
import itertools
import os
import sys
from typing import Any, Dict, Iterable, Tuple

from . import callbacks
from .crossing import values
from .crossing.special import SPECIAL
from .crossing.values import Tagged
from .failures import Failure

# Each worker counts from a place of its own, so that it takes no other worker's number for one.
FIRST = int.from_bytes(os.urandom(7), "little") << 6
NUMBERS = itertools.count(FIRST)
OBJECTS: Dict[int, Any] = {}
# By the member that it was reached through, since the caller keeps each member's handles apart.
NUMBER_OF: Dict[Tuple[int, int], int] = {}


def count_from(first: int) -> None:
    """For playing another worker's requests again, before anything is lent."""
    global FIRST, NUMBERS
    FIRST, NUMBERS = first, itertools.count(first)


def lend(row: int, thing: Any) -> Tagged:
    number = NUMBER_OF.setdefault((row, id(thing)), next(NUMBERS))
    OBJECTS[number] = thing
    kind: Any = type(thing)
    return Tagged("handle", (number, kind.__name__, special_methods(kind)))


def free(row: int, numbers: Iterable[int]) -> None:
    for number in numbers:
        if number in OBJECTS:
            del NUMBER_OF[row, id(OBJECTS.pop(number))]


@functools.lru_cache(1024)
def special_methods(kind: type) -> str:
    """The operations that instances have beyond those of `object`, such as `len getitem`."""
    own = {
        name for base in kind.__mro__[:-1] for name, item in vars(base).items() if item is not None
    }
    return " ".join(name for name in SPECIAL if f"__{name}__" in own)


def revive(tag: str, data: Any) -> Any:
    """Like `values.revive`. The caller is trusted, so it may name the package's own classes."""
    if tag == "handle":
        if data not in OBJECTS:
            raise Failure("argument", "the handle is of another environment, or of an ended worker")
        return OBJECTS[data]
    if tag == "space":
        library = importlib.import_module(
            "gym.spaces" if "gym" in sys.modules else "gymnasium.spaces"
        )
        return getattr(library, data[0])(*data[1], **data[2])
    if tag == "callback":
        return callbacks.revive(*data)
    if tag == "pandas":
        from . import tables

        return tables.revive(data)
    if tag not in ("enum", "named-tuple", "class", "instance"):
        return values.revive(tag, data)
    # Most workers get none of these, and start sooner without.
    from . import objects

    if tag in ("class", "instance"):
        return objects.revive_class(data) if tag == "class" else objects.revive_instance(data)
    kind = objects.imported(*data[:2])
    if kind is None:
        return values.revive(tag, data)
    return kind(data[4]) if tag == "enum" else kind(*data[3])
