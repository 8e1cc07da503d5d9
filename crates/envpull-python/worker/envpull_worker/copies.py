"""Makes a fork of this worker into a worker of its own."""

import array
import contextlib
import os
import socket
from typing import Any, Callable, List, Tuple

from . import channel, forking, reread, wire

OWN = channel.SOCKET, channel.MEMORY
# A pipe that every copy holds open, so that the first worker can tell when the last has ended.
FAMILY: List[int] = []
IS_COPY = [False]
# Whether the caller has called this copy's `close`.
IS_CLOSED = [False]
# Whether the process that this was forked from would have closed its environments.
ORIGINAL_CLOSES = [True]


def answer(memory: Any, serve: Callable[[bytes], bytes]) -> bytes:
    """Answers `copy` and the `fork` that follows it. The fork's own answer is its greeting."""
    try:
        forking.check_system()
        channel.send(wire.NOTHING)
        start, given = receive()
        if not given:
            # The host was interrupted, and has gone on to something else.
            return serve(channel.whole(start))
        return wire.message(wire.DONE, fork(given, memory) or None)
    except forking.Entangled as obstacle:
        return wire.message(wire.DONE, str(obstacle))


def receive() -> Tuple[bytes, List[int]]:
    """The start of the next message, and the descriptors that came with it."""
    given = array.array("i")
    line = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, channel.SOCKET)
    try:
        line.settimeout(None)
        data, extras, _, _ = line.recvmsg(256, socket.CMSG_SPACE(2 * given.itemsize))
    finally:
        line.detach()
    for _, _, numbers in extras:
        given.frombytes(numbers)
    return data, list(given)


def fork(given: List[int], memory: Any) -> int:
    """The copy's process id; or 0 in the copy, whose own socket and file are `given`."""
    try:
        if not FAMILY:
            FAMILY.extend(os.pipe())
            forking.claim(*FAMILY, reread.WRITERS.share())
        forking.claim(*given)
        child = forking.fork()
        if child == 0:
            adopt(given, memory)
        return child
    finally:
        for descriptor in given:
            if forking.identity(descriptor) not in map(forking.identity, OWN):
                forking.OURS.discard(forking.identity(descriptor))
            os.close(descriptor)


def adopt(given: List[int], memory: Any) -> None:
    try:
        ORIGINAL_CLOSES[0] = not IS_COPY[0] or IS_CLOSED[0]
        IS_COPY[0], IS_CLOSED[0] = True, False
        replacements = dict(zip(map(forking.identity, OWN), given))
        forking.OURS.difference_update(replacements)
        # A mapping holds a second descriptor of its file.
        for descriptor, known in forking.descriptors().items():
            if known in replacements:
                os.dup2(replacements[known], descriptor, inheritable=False)
        forking.remap(memory, channel.MEMORY)
    except BaseException:
        # It must never answer on the original's socket.
        os._exit(1)


def should_close() -> bool:
    """What `close` saves or deletes may be the original's, so a dropped copy leaves it out."""
    return not IS_COPY[0] or IS_CLOSED[0] or forking.holds_anything()


def outlast() -> bool:
    """Tells whether this is the first worker. That waits, since the keeper ends all with it."""
    if FAMILY and not IS_COPY[0]:
        os.close(FAMILY[1])
        with contextlib.suppress(OSError):
            os.read(FAMILY[0], 1)
    return not IS_COPY[0]
