"""Notes the attributes that a caller's requests replace, which a checkpoint keeps as settings."""

import contextlib
from typing import Any, Dict, Iterator, Tuple

from .adapters.gym import Player, layers

# By row, layer and name: whether it was assigned, and not changed by a method.
WRITTEN: Dict[Tuple[int, int, str], bool] = {}
MISSING = object()


@contextlib.contextmanager
def noting(row: int, player: Player, is_assignment: bool) -> Iterator[None]:
    every: Any = [getattr(layer, "__dict__", {}) for layer in layers(player.env)]
    before = [fields.copy() for fields in every]
    yield
    for at, (old, new) in enumerate(zip(before, every)):
        for name in old.keys() | new.keys():
            if old.get(name, MISSING) is not new.get(name, MISSING):
                WRITTEN[row, at, name] = is_assignment
