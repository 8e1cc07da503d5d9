"""Saves a worker's environments, and restores them in a new worker of the same build.

There are three ways back. The first two are exact, and each is held against what the saved
environments went on to do; the host tries them in turn, each in a new worker.

    state     a pickle of all that the environments hold, where nothing else counts
    journal   every request since `create`, played again
    settings  only the generators and what the caller wrote, so that a reset is needed
"""

import contextlib
import hashlib
import itertools
import struct
import time
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

from . import adapters, handles, lookahead, randomness, reach, reread, shared_state, states
from .adapters.gym import Player, layers
from .batch import Batch
from .writes import WRITTEN

REPLAY_SECONDS = 120
GENERATORS = ("_np_random", "np_random", "_np_random_seed")
# Two lengths before an entry of the journal; an offset and a length before each of its inputs.
PAIR = struct.Struct("<II")

Serve = Callable[[bytes], bytes]


class Inexact(Exception):
    """Why a way back does not lead to the saved environments."""


def all_layers(batch: Batch) -> List[Any]:
    return [layer for player in batch.players for layer in layers(player.env)]


def global_states() -> Dict[str, Any]:
    return {name: each.state() for name, each in randomness.GLOBALS.items()}


def set_global_states(batch: Batch, saved: Dict[str, Any]) -> None:
    # Members that share a worker never draw from these, and a change would pass for a draw.
    for name, state in saved.items() if batch.request["count"] == 1 else ():
        randomness.GLOBALS[name].restore(state)


def save(batch: Batch, begun: List[bool]) -> Dict[str, Any]:
    """`begun` says which rows have had their first reset."""
    # Playing again would change such a file under the original.
    lost = reread.flaw()
    state, flaw = (b"", lost) if lost else whole_state(batch)
    playing = list(itertools.compress(batch.players, begun))
    return {
        "state": None if flaw else state,
        "flaw": flaw,
        "lost": lost,
        "fields": digest_of_fields(batch),
        "begun": begun,
        "future": lookahead.digests(playing, None) if playing else [],
        "numbers": handles.FIRST,
        "settings": settings(batch),
    }


def whole_state(batch: Batch) -> Tuple[bytes, Optional[str]]:
    every = all_layers(batch)
    # An adapter of another API has state of its own.
    if adapters.team_of(batch.players[0]) or type(batch.players[0]) is not Player:
        return b"", "it has several agents or members"
    for base in {base for layer in every for base in type(layer).__mro__[:-1]}:
        if not states.is_written_in_python(base) and base.__module__ != "typing":
            return b"", f"it is a {base.__name__}"
        if set(vars(base).get("__slots__", ())) - {"__weakref__", "__dict__"}:
            return b"", f"it is a {base.__name__}"
    held = {
        "fields": [vars(layer) for layer in every],
        "globals": global_states(),
        "written": WRITTEN,
        "last": [last_results(player) for player in batch.players],
        "handles": {
            number: (row, handles.OBJECTS[number]) for (row, _), number in handles.NUMBER_OF.items()
        },
        "mirrors": {
            row: {number: mirror.thing for number, mirror in member.mirrors.by_number.items()}
            for row, member in reach.MEMBERS.items()
        },
    }
    state, flaw = states.dump(held, every)
    flaw = flaw or shared_state.find(batch.players[0])
    return state, flaw and f"it uses {flaw}"


def last_results(player: Player) -> Optional[bytes]:
    """Apart from the rest, since they are only read, for legal moves, and may be views."""
    return states.dump(player.last, [])[0] if states.holds(player.last, []) else None


def digest_of_fields(batch: Batch) -> Optional[bytes]:
    """Of all that Python can see of the environments, if that can be spelt."""
    every = all_layers(batch)
    fields = [getattr(layer, "__dict__", None) for layer in every]
    data, _ = states.dump(fields, every, with_engines=False)
    return hashlib.blake2b(data, digest_size=16).digest() if data else None


def settings(batch: Batch) -> Optional[bytes]:
    """None if something that the caller has assigned cannot be saved."""
    every, kept, gone = all_layers(batch), {}, []
    own = [[getattr(layer, "__dict__", {}) for layer in layers(it.env)] for it in batch.players]
    for row, fields_by_layer in enumerate(own):
        for at, fields in enumerate(fields_by_layer):
            kept.update({(row, at, name): fields[name] for name in GENERATORS if name in fields})
    for (row, at, name), was_assigned in WRITTEN.items():
        fields = own[row][at]
        if name not in fields:
            gone.append((row, at, name))
        elif states.holds(fields[name], every):
            kept[row, at, name] = fields[name]
        elif was_assigned:
            return None
    kept = {place: value for place, value in kept.items() if states.holds(value, every)}
    return states.dump((kept, gone, WRITTEN, global_states()), every)[0] or None


def restore(batch: Batch, saved: Dict[str, Any], memory: Any, serve: Serve) -> Optional[str]:
    """Gives None, or why this way failed."""
    way = saved["way"]
    try:
        if way == "settings":
            restore_settings(batch, saved["settings"])
            return None
        if way == "state":
            restore_state(batch, saved["state"])
        else:
            restore_by_journal(batch, saved, memory, serve)
        check_future(batch, saved)
    except Inexact as reason:
        return str(reason)
    except Exception as error:
        return f"restoring it raised {error!r:.200}"
    return None


def restore_settings(batch: Batch, data: bytes) -> None:
    kept, gone, written, generators = states.load(data, all_layers(batch))
    own = [list(layers(player.env)) for player in batch.players]
    for (row, at, name), value in kept.items():
        vars(own[row][at])[name] = value
    for row, at, name in gone:
        vars(own[row][at]).pop(name, None)
    WRITTEN.update(written)
    set_global_states(batch, generators)


def restore_state(batch: Batch, data: bytes) -> None:
    every = all_layers(batch)
    held = states.load(data, every)
    for layer, fields in zip(every, held["fields"]):
        vars(layer).clear()
        vars(layer).update(fields)
    WRITTEN.update(held["written"])
    for player, last in zip(batch.players, held["last"]):
        player.last = last and states.load(last, [])
    for number, (row, thing) in held["handles"].items():
        handles.OBJECTS[number], handles.NUMBER_OF[row, id(thing)] = thing, number
    for row, things in held["mirrors"].items():
        reach.member_of(batch, row).mirrors.adopt(things)
    set_global_states(batch, held["globals"])


def entries(journal: bytes) -> Iterator[Tuple[bytes, bytes]]:
    at = 0
    while at < len(journal):
        message, inputs = PAIR.unpack_from(journal, at)
        at += PAIR.size + message + inputs
        yield journal[at - inputs - message : at - inputs], journal[at - inputs : at]


def restore_by_journal(batch: Batch, saved: Dict[str, Any], memory: Any, serve: Serve) -> None:
    handles.count_from(saved["numbers"])
    deadline = time.monotonic() + REPLAY_SECONDS
    for message, inputs in entries(saved["journal"].tobytes()):
        while inputs:
            offset, length = PAIR.unpack_from(inputs)
            end = PAIR.size + length
            memory[offset : offset + length], inputs = inputs[PAIR.size : end], inputs[end:]
        # What raised then raises again, and the checks below see any other outcome.
        with contextlib.suppress(Exception):
            serve(message)
        if time.monotonic() > deadline:
            raise Inexact(f"playing it again takes over {REPLAY_SECONDS} seconds")
    batch.row = None
    if saved["fields"] is None:
        raise Inexact("its attributes cannot be compared")
    if digest_of_fields(batch) != saved["fields"]:
        raise Inexact("the same seeds and actions led to another state")


def check_future(batch: Batch, saved: Dict[str, Any]) -> None:
    future, playing = saved["future"], list(itertools.compress(batch.players, saved["begun"]))
    now = lookahead.digests(playing, len(future)) if future else None
    if now is not None and now != future:
        raise Inexact("it went on differently in a trial")
