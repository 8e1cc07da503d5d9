"""Plays on in a fork, for a digest of the future that a restored worker must have too."""

import builtins
import hashlib
import io
import os
import select
import signal
import time
from typing import Any, Callable, List, Optional

from . import callbacks, forking, wire
from .adapters.gym import Player
from .random_play import RandomPlay

# Each of the two episodes, the present one and the next, is played for this long at most.
STEPS = 64
SECONDS = 0.25
# A fork that takes longer than this hangs.
PATIENCE_SECONDS = 30
WRITING = os.O_WRONLY | os.O_RDWR


def digests(players: List[Player], steps: Optional[int]) -> Optional[List[bytes]]:
    """One for each step, of `steps` or of what fits in the time; or None if there is no fork."""
    reading, writing = os.pipe()
    forking.claim(reading, writing)
    try:
        child = forking.fork()
        if child == 0:
            try:
                mute()
                os.write(writing, b"".join(play(players, steps)))
            finally:
                os._exit(0)
    except forking.Entangled:
        os.close(reading)
        return None
    finally:
        forking.OURS.discard(forking.identity(writing))
        os.close(writing)
    try:
        if not select.select([reading], [], [], PATIENCE_SECONDS)[0]:
            os.kill(child, signal.SIGKILL)
        data = os.read(reading, 1 << 16)
    finally:
        os.close(reading)
    return [data[at : at + 8] for at in range(0, len(data), 8)]


def mute() -> None:
    """These steps never happen, so they reach no terminal, file or function of the caller's."""
    callbacks.CALLER.clear()
    nothing = os.open(os.devnull, os.O_WRONLY)
    for descriptor, known in forking.descriptors().items():
        is_package_log = known not in forking.OURS and forking.is_writing(descriptor)
        if descriptor in (1, 2) or is_package_log:
            os.dup2(nothing, descriptor)
    usual_open, usual_os_open = builtins.open, os.open

    def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if set(mode) & set("wax+") and not isinstance(file, int):
            file, mode = os.devnull, mode.replace("x", "w")
        return usual_open(file, mode, *args, **kwargs)

    def open_descriptor(path: Any, flags: int, *args: Any, **kwargs: Any) -> int:
        if flags & WRITING:
            return usual_os_open(os.devnull, flags & WRITING)
        return usual_os_open(path, flags, *args, **kwargs)

    def refuse(*_: Any, **__: Any) -> None:
        raise PermissionError("files stay as they are")

    patch = setattr
    patch(builtins, "open", open_file)
    patch(io, "open", open_file)
    patch(os, "open", open_descriptor)
    for name in ("remove", "unlink", "rename", "replace", "rmdir", "mkdir", "truncate"):
        patch(os, name, refuse)


def play(players: List[Player], steps: Optional[int]) -> List[bytes]:
    movers, found, start = [mover(player) for player in players], [], time.monotonic()
    for step in range(2 * STEPS if steps is None else steps):
        digest = hashlib.blake2b(digest_size=8)
        for move in movers:
            try:
                digest.update(wire.message(0, move(step), True))
            except Exception as error:
                # Board games raise on an illegal move, which random play soon makes.
                digest.update(type(error).__name__.encode())
        found.append(digest.digest())
        if steps is None and time.monotonic() - start > SECONDS:
            break
    return found


def mover(player: Player) -> Callable[[int], Any]:
    """Takes the step of a number, and gives what came of it but the info, which may hold times."""
    game = RandomPlay(player)

    def move(step: int) -> Any:
        if game.is_over or step == STEPS:
            player.last, game.is_over = (game.team or player).reset(None, None), False
            return game.observation()
        return game.offer(), game.reward, game.is_over

    return move
