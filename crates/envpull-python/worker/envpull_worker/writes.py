"""Notes the attributes that a caller's requests replace, which a checkpoint keeps as settings."""

import contextlib
from typing import Any, Dict, Iterator, Tuple

from . import callbacks
from .adapters.gym import layers
from .batch import Batch

# By row, layer and name: whether it was assigned, and not changed by a method.
WRITTEN: Dict[Tuple[int, int, str], bool] = {}
MISSING = object()


@contextlib.contextmanager
def noting(batch: Batch, row: int, may_write: bool, is_assignment: bool) -> Iterator[None]:
    # What a callback writes is a part of play.
    if not may_write or callbacks.UNDER_WAY:
        yield
        return
    every: Any = [getattr(layer, "__dict__", {}) for layer in layers(batch.players[row].env)]
    before = [fields.copy() for fields in every]
    yield
    for at, (old, new) in enumerate(zip(before, every)):
        for name in old.keys() | new.keys():
            if old.get(name, MISSING) is not new.get(name, MISSING):
                WRITTEN[row, at, name] = is_assignment
