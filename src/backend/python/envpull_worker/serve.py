"""Answers the host's requests, as docs/worker-protocol.md describes."""

import contextlib
import difflib
import mmap
import os
import select
import sys
import time
from typing import Any, Callable, Dict, Optional, Tuple

from . import failures, making, registrations, watchdog, wire
from .batch import Batch
from .failures import WARNINGS, Failure
from .random_play import sample
from .wire import DONE, FAILED, NOTHING, WARNING

SOCKET, MEMORY = 3, 4
CREATE, ATTACH, STEP, RENDER, GET, SET, CALL, SAMPLE = range(1, 9)
PLAIN_STEP = wire.LENGTH.pack(1) + bytes([STEP])


def send(data: bytes) -> None:
    sent = os.write(SOCKET, data)
    while sent < len(data):
        sent += os.write(SOCKET, memoryview(data)[sent:])


def whole(start: bytes) -> bytes:
    """Reads the rest of a message, and gives its kind and value."""
    data = bytearray(start)
    while len(data) < 4 or len(data) < 4 + wire.LENGTH.unpack_from(data)[0]:
        more = os.read(SOCKET, 1 << 20)
        if not more:
            raise ConnectionResetError
        data += more
    return bytes(data[4:])


class Server:
    def __init__(self) -> None:
        self.batch = Batch()
        self.step: Callable[[Any], bytes] = lambda _: NOTHING
        self.spin = 0.0
        self.size = 0

    def run(self) -> None:
        poller = select.poll()
        poller.register(SOCKET, select.POLLIN)
        poll, read, write, clock = poller.poll, os.read, os.write, time.perf_counter
        while True:
            if self.spin and not poll(0):
                deadline = clock() + self.spin
                while not poll(0) and clock() < deadline:
                    os.sched_yield()
            request = read(SOCKET, 256)
            if not request:
                return
            is_plain_step = request == PLAIN_STEP
            body = b"" if is_plain_step else whole(request)
            try:
                if is_plain_step:
                    reply = self.step(None)
                else:
                    reply = self.answer(body[0], wire.decode(body, 1)[0] if body[1:] else None)
            except BaseException as error:
                reply = wire.message(FAILED, failures.report(error, self.batch.row))
                self.batch.row = None
            while WARNINGS:
                send(wire.message(WARNING, WARNINGS.pop(0)))
            if reply is NOTHING:
                write(SOCKET, reply)
            else:
                send(reply)

    def answer(self, kind: int, request: Any) -> bytes:
        if kind == STEP:
            return self.step(request)
        if kind in (GET, SET, CALL):
            result = self.reach(kind, request)
            try:
                return wire.message(DONE, result)
            except wire.NotPlain as error:
                problem = "`{}` cannot leave the worker: {}".format(request["name"], error)
                raise Failure("argument", problem) from None
        handlers: Dict[int, Callable[[Any], Any]] = {
            CREATE: self.create,
            ATTACH: self.attach,
            RENDER: self.render,
            SAMPLE: self.sample,
        }
        return wire.message(DONE, handlers[kind](request), True)

    def create(self, request: Dict[str, Any]) -> Dict[str, Any]:
        if request.get("assets"):
            os.environ["ENVPULL_ASSETS"] = request["assets"]
        watchdog.install(lambda failure: send(wire.message(FAILED, failures.report(failure))))
        registrations.prepare(request["settings"])
        return self.batch.create(request)

    def attach(self, layout: Dict[str, Any]) -> None:
        self.size, self.spin = layout["size"], layout["spin"] / 1e6
        self.step = self.batch.attach(mmap.mmap(MEMORY, self.size), layout)

    def render(self, row: int) -> Any:
        self.batch.row = row
        frame = self.batch.players[row].render()
        self.batch.row = None
        if frame is None or isinstance(frame, str):
            return frame
        pixels, written = memoryview(frame.reshape(-1)), 0
        while written < len(pixels):
            written += os.pwrite(MEMORY, pixels[written:], self.size + written)
        return list(frame.shape)

    def sample(self, request: Dict[str, int]) -> Any:
        _, leaf = list(self.batch.actions.leaves())[request["column"]]
        return sample(leaf, request["seed"])

    def reach(self, kind: int, request: Dict[str, Any]) -> Any:
        """Gets, sets or calls an attribute."""
        holder, name = self.locate(request["row"], request["name"], must_exist=kind != SET)
        if kind == SET:
            try:
                return setattr(holder, name, request["value"])
            except AttributeError as error:
                raise Failure("argument", f"`{name}` cannot be set: {error}") from None
        found = getattr(holder, name)
        if kind == GET or not callable(found):
            return found
        self.batch.row = request["row"]
        result = making.call(found, request["args"], request["kwargs"], name)
        self.batch.row = None
        return result

    def locate(self, row: int, path: str, must_exist: bool) -> Tuple[Any, str]:
        """The object that holds the last name of a dotted path."""
        player = self.batch.players[row]
        first = path.partition(".")[0]
        holder: Optional[Any] = player.holder(first)
        holder = player.inner if holder is None else holder
        *parents, last = path.split(".")
        for at, name in enumerate([*parents, last]):
            if not hasattr(holder, name) and (must_exist or at < len(parents)):
                close = difflib.get_close_matches(name, dir(holder), 1)
                hint = f"did you mean `{close[0]}`?" if close else None
                raise Failure(
                    "argument", f"{type(holder).__name__} has no attribute `{name}`", hint
                )
            if at < len(parents):
                holder = getattr(holder, name)
        return holder, last


def main() -> None:
    # An engine that kept the socket open would hide this process's death from the host.
    for descriptor in (SOCKET, MEMORY):
        os.set_inheritable(descriptor, False)
    os.set_blocking(SOCKET, True)
    server = Server()
    with contextlib.suppress(ConnectionError):
        server.run()
    server.batch.close()
    with contextlib.suppress(Exception):
        sys.stdout.flush()
    # Threads that a package left running would keep an orderly exit waiting.
    os._exit(0)
