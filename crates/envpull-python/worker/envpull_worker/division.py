"""Confines a worker to some of its members, while a fork of it plays the others."""

from typing import Any, Dict, List

from . import copies, handles, reach, writes
from .batch import Batch

# The other members, which are neither closed nor collected here: their files are still in use.
LEFT: List[Any] = []


def keep(batch: Batch, request: Dict[str, Any]) -> None:
    """Keeps `count` rows after the first `skip`, and numbers them from 0."""
    skip, count = request["skip"], request["count"]
    kept = range(skip, skip + count)
    LEFT.append((batch.players, dict(handles.OBJECTS)))
    batch.players, batch.teams = batch.players[skip:][:count], batch.teams[skip:][:count]
    if request["is_fork"]:
        copies.IS_CLOSED[0] = copies.ORIGINAL_CLOSES[0]

    tables: List[Dict[Any, Any]] = [handles.NUMBER_OF, writes.WRITTEN]
    for table in tables:
        moved = {(key[0] - skip, *key[1:]): item for key, item in table.items() if key[0] in kept}
        table.clear()
        table.update(moved)
    for number in handles.OBJECTS.keys() - handles.NUMBER_OF.values():
        del handles.OBJECTS[number]
    members = [member for member in reach.MEMBERS.values() if member.row in kept]
    reach.MEMBERS.clear()
    for member in members:
        member.row -= skip
        reach.MEMBERS[member.row] = member
