"""Answers the host's requests, as backend/protocol.md in envpull-runtime describes."""

import contextlib
import functools
import mmap
import os
import select
import sys
import time
from typing import Any, Callable, Dict

import numpy as np

from . import (
    attributes,
    callbacks,
    causes,
    direct,
    failures,
    handles,
    making,
    own_folder,
    randomness,
    registrations,
    reread,
    watchdog,
    wire,
    writes,
)
from .batch import Batch
from .channel import MEMORY, SOCKET, send, whole
from .crossing.values import NotPlain, Tagged, revived
from .failures import REFUSED, WARNINGS, Failure
from .random_play import NoActions, draw, for_host, sample
from .wire import DONE, FAILED, NOTHING, WARNING

CREATE, ATTACH, STEP, RENDER, GET, SET, CALL, SAMPLE = range(1, 9)
REACH, PARAMETERS, DIRECT, COPY, FORK, SAVE, RESTORE = range(10, 17)
KEEP, LEGAL = 18, 20
# The requests that make environments. Their values may name classes that are not imported yet.
MAKING = (CREATE, PARAMETERS, DIRECT)
PLAIN_STEP = wire.LENGTH.pack(1) + bytes([STEP])
# How a step begins whose only action is one of Python's integers.
INTEGER_STEP = wire.LENGTH.pack(10) + bytes([STEP, wire.INT])


class Server:
    def __init__(self) -> None:
        self.batch = Batch()
        self.step: Callable[[Any], bytes] = lambda _: NOTHING
        self.spin = 0.0
        self.size = 0
        self.memory: Any = None
        callbacks.CALLER.append(self.call_back)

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
            try:
                if request == PLAIN_STEP:
                    reply = self.step(None)
                elif request[:6] == INTEGER_STEP and len(request) == 14:
                    reply = self.step(int.from_bytes(request[6:], "little", signed=True))
                else:
                    reply = self.answer(whole(request))
                if REFUSED:
                    failures.raise_refusal()
            except BaseException as error:
                report = failures.report(error, self.batch.row)
                report["refusal"] = isinstance(error, NoActions) or causes.is_refusal(error)
                reply = wire.message(FAILED, report)
                self.batch.row = None
            while WARNINGS:
                send(wire.message(WARNING, WARNINGS.pop(0)))
            if reply is NOTHING:
                write(SOCKET, reply)
            else:
                send(reply)

    def answer(self, body: bytes) -> bytes:
        kind = body[0]
        revive = Tagged if kind == REACH or kind in MAKING else handles.revive
        request: Any = wire.decode(body, 1, revive)[0] if len(body) > 1 else None
        if kind == STEP:
            return self.step(request)
        if kind == COPY:
            from . import copies

            return copies.answer(self.memory, self.answer)
        if kind == DIRECT:
            self.prepare(request)
            return direct.play(request)
        if kind in (GET, SET, CALL):
            with writes.noting(self.batch, request["row"], kind != GET, kind == SET):
                result = self.attribute(kind, request)
            try:
                return wire.message(DONE, result)
            except NotPlain as error:
                problem = "`{}` cannot leave the worker: {}".format(request["name"], error)
                raise Failure("argument", problem) from None
        handlers: Dict[int, Callable[[Any], Any]] = {
            CREATE: self.create,
            ATTACH: self.attach,
            KEEP: self.keep,
            RENDER: self.render,
            SAMPLE: self.sample,
            LEGAL: self.legal,
            REACH: self.reach,
            PARAMETERS: self.parameters,
            SAVE: self.save,
            RESTORE: self.restore,
        }
        return wire.message(DONE, handlers[kind](request), True)

    def prepare(self, request: Dict[str, Any]) -> None:
        if request.get("assets"):
            os.environ["ENVPULL_ASSETS"] = request["assets"]
        watchdog.install(lambda failure: send(wire.message(FAILED, failures.report(failure))))
        registrations.prepare(request["settings"])
        caller = request["caller"] = revived(request["caller"], handles.revive)
        # Reviving a kwarg may import the package, and some packages draw as they are imported.
        randomness.Start(request["seed"], caller.get("generators"), request["first"]).begin()
        for name in ("kwargs", "member_kwargs", "wrappers"):
            request[name] = revived(request[name], handles.revive)

    def parameters(self, request: Dict[str, Any]) -> Any:
        self.prepare(request)
        return sorted(making.own_parameters(request))

    def create(self, request: Dict[str, Any]) -> Any:
        self.prepare(request)
        described = self.batch.create(request)
        own_folder.settle()
        return described

    def attach(self, layout: Dict[str, Any]) -> None:
        self.size, self.spin = layout["size"], layout["spin"] / 1e6
        reread.begin()
        self.memory = mmap.mmap(MEMORY, self.size)
        self.step = self.batch.attach(self.memory, layout)

    def keep(self, request: Dict[str, Any]) -> None:
        from . import division

        division.keep(self.batch, request)
        self.spin, self.step = 0.0, self.batch.attach(self.memory, request)

    def render(self, row: int) -> Any:
        self.batch.row = row
        frame = self.batch.players[row].picture()
        self.batch.row = None
        return self.pixels(frame) if isinstance(frame, np.ndarray) else frame

    def pixels(self, frame: Any) -> Any:
        """Puts a uint8 array in the shared file, and gives its shape."""
        pixels, written = np.ascontiguousarray(frame).reshape(-1).data, 0
        while written < len(pixels):
            written += os.pwrite(MEMORY, pixels[written:], self.size + written)
        return list(frame.shape)

    def legal(self, request: Dict[str, Any]) -> Any:
        batch, actions = self.batch, []
        for batch.row, seed in request["seeds"]:
            drawn = draw(batch.players[batch.row], seed, batch.actions)
            actions += [[batch.row, for_host(batch.actions, action)] for action in drawn]
        batch.row = None
        return actions

    def sample(self, request: Dict[str, int]) -> Any:
        _, leaf = list(self.batch.actions.leaves())[request["column"]]
        return sample(leaf, request["seed"])

    def attribute(self, kind: int, request: Dict[str, Any]) -> Any:
        """Gets, sets or calls an attribute by its dotted name, with and for values."""
        *parents, name = request["name"].split(".")
        player = self.batch.players[request["row"]]
        holder = attributes.holder(player, request["name"].partition(".")[0])
        holder = functools.reduce(attributes.get, parents, holder)
        if kind == SET:
            return attributes.assign(holder, name, request["value"])
        found = attributes.get(holder, name)
        if kind == GET or not callable(found):
            return found
        return making.call(found, request["args"], request["kwargs"], name)

    def reach(self, request: Dict[str, Any]) -> Any:
        if request.get("render"):
            frame = self.batch.players[request["row"]].render()
            is_pixels = type(frame) is np.ndarray and frame.dtype == np.uint8 and frame.ndim > 0
            return Tagged("pixels", self.pixels(frame)) if is_pixels else frame
        # Most workers are never asked, and start sooner without it.
        from . import reach

        operation = request["operation"]
        may_write = operation in reach.WRITES
        with writes.noting(self.batch, request["row"], may_write, operation != "apply"):
            return reach.answer(self.batch, request)

    def call_back(self, number: int, args: Any, kwargs: Any) -> Any:
        from . import reach

        return reach.call_back(self.batch, self.answer, number, (args, kwargs))

    def save(self, begun: Any) -> Any:
        from . import checkpoints

        return checkpoints.save(self.batch, begun)

    def restore(self, saved: Dict[str, Any]) -> Any:
        from . import checkpoints

        return checkpoints.restore(self.batch, saved, self.memory, self.answer)


def main() -> None:
    # An engine that kept the socket open would hide this process's death from the host.
    for descriptor in (SOCKET, MEMORY):
        os.set_inheritable(descriptor, False)
    os.set_blocking(SOCKET, True)
    server = Server()
    with contextlib.suppress(ConnectionError):
        server.run()
    callbacks.CALLER.clear()
    # Only a worker that has been copied, or is a copy, has loaded this.
    copies: Any = sys.modules.get(f"{__package__}.copies")
    if copies is None or copies.should_close():
        server.batch.close()
    with contextlib.suppress(Exception):
        sys.stdout.flush()
    if copies is None or copies.outlast():
        own_folder.keep_results()
    # Threads that a package left running would keep an orderly exit waiting.
    os._exit(0)
