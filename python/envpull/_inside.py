"""Reaches the attributes of the environments behind an engine."""

from __future__ import annotations

import builtins
import contextlib
import copy
import itertools
import pickle
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from envpull import _native, _tags
from envpull._crossing.mirrors import Mirrors, changes_shared_data
from envpull._crossing.values import NotPlain, Registered, Tagged
from envpull._handles import Handle, attach, handle_on, number_of
from envpull._native_member import NativeMember
from envpull._objects import Objects
from envpull._spaces import to_gymnasium
from envpull._tether import Tether
from envpull.errors import Error, NeedsResetError, WorkerError, _error

# As the target of an operation: the environment as `unwrapped` has it, or through its wrappers.
INNERMOST, OUTERMOST = True, False


class Inside:
    """The engine calls `push` before and `pull` after whatever runs the environments' code."""

    def __init__(self, objects: Objects) -> None:
        self.tether = Tether(objects)
        self._members: dict[int, PackageMember | NativeMember] = {}

    def attach(self, engine: _native.Engine, count: int) -> None:
        self.engine = self.tether.engine = engine
        self.count = count
        if self._members:
            engine.share_values(True)

    def member(self, index: int) -> PackageMember | NativeMember:
        if index not in self._members:
            kind = PackageMember if self.engine.is_python else NativeMember
            self._members[index] = kind(self.tether, index)
        return self._members[index]

    def package(self, index: int = 0) -> PackageMember:
        if index not in self._members:
            self._members[index] = PackageMember(self.tether, index)
        member = self._members[index]
        assert isinstance(member, PackageMember)
        return member

    def call_back(self, index: int, message: Any, line: Any) -> dict[str, Any]:
        return self.package(index).call_back(message, line)

    def push(self, only_writes: bool = False) -> None:
        for member in list(self._members.values()):
            member.push(only_writes)

    def pull(self, failure: Error | None = None) -> None:
        """`failure` is what the call is about to raise, which matters more than a failure here."""
        self.tether.share(False)
        raised = self.tether.raised
        try:
            for member in list(self._members.values()):
                member.pull()
            if self.tether.objects.is_crowded():
                held = (self.package(index).ask("callbacks") for index in range(self.count))
                self.tether.objects.keep_only(set(itertools.chain.from_iterable(held)))
        except Error:
            if failure is None:
                raise
        self.tether.raised = raised
        self.tether.blame(failure)

    @contextlib.contextmanager
    def synced(self) -> Iterator[_native.Engine]:
        self.push()
        try:
            yield self.engine
        except Error as error:
            self.pull(error)
            raise
        self.pull()

    def copy(self, memo: dict[int, Any]) -> Inside:
        """With a copy of the engine. `memo` then maps this one's handles to the twin's."""
        own, is_python = self.tether, self.engine.is_python
        # Native code takes no objects, so that table stays empty.
        twin = Inside(Objects(own.objects.functions).rehearse() if is_python else own.objects)
        twin.engine = twin.tether.engine = self.engine.copy(weakref.ref(twin))
        twin.count = self.count
        if own.was_written:
            twin.tether.was_written, twin.tether.was_written_inside = True, own.was_written_inside
        for index in self._members if is_python else ():
            self.package(index).pass_handles_to(twin.package(index), memo)
        return twin

    def pass_values_to(self, twin: Inside, memo: dict[int, Any]) -> None:
        """Completes `copy`. It comes later, since these values may lead back to the environment."""
        if self.engine.is_python:
            twin.tether.objects = Objects(copy.deepcopy(self.tether.objects.functions, memo))
        for index, member in self._members.items():
            shared: Any = member.shared()
            if shared:
                twin.member(index).adopt(copy.deepcopy(shared, memo))

    def shared(self) -> dict[int, Any]:
        """Each member's shared values, for a pickle. Those that hold handles are left behind."""
        shared = {index: member.shared() for index, member in self._members.items()}
        return {index: _picklable(values) for index, values in shared.items()}

    def adopt(self, shared: dict[int, Any]) -> None:
        for index, values in shared.items():
            if self.engine.is_python:
                self.package(index).adopt_alone(values)
            else:
                self.member(index).adopt(values)


def _picklable(values: dict[Any, Any]) -> dict[Any, Any]:
    """All of `values`, or else those that hold no others."""
    with contextlib.suppress(Exception):
        pickle.dumps(values)
        return values
    leaves = (np.ndarray, np.random.Generator)
    return {number: value for number, value in values.items() if isinstance(value[0], leaves)}


class Kept(str):
    """Shows a registered kwarg that cannot leave the worker, which has its own if this returns."""


class PackageMember:
    """One environment of a Python package: its handles, and the mirrors of its values."""

    def __init__(self, tether: Tether, index: int) -> None:
        self._tether, self._index = tether, index
        # During a callback: the thread that runs it, and its way to the worker.
        self._line: tuple[int, Any] | None = None
        self._handles: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()
        self._dropped: list[int] = []
        # Containers that were read since the package's code last ran, for a loop over `P[s][a]`.
        self._stored: dict[tuple[object, str], Any] = {}
        self._mirrors = self._new_mirrors()

    def _new_mirrors(self) -> Mirrors:
        # Weakly, so that an environment that is dropped ends its worker at once.
        member = weakref.proxy(self)
        return Mirrors(0, lambda value: member._export(value), lambda *tag: member._revive(*tag))

    def get(self, name: str, target: bool = INNERMOST) -> Any:
        return self.ask("get", target, name)

    def set(self, name: str, value: Any, target: bool = INNERMOST) -> None:
        self.ask("set", target, name, value)

    def delete(self, name: str) -> None:
        self.ask("delete", INNERMOST, name)

    def names(self) -> list[str]:
        return list(self.ask("names", INNERMOST))

    def ask(self, operation: str, *arguments: Any) -> Any:
        if operation != "get":
            self._stored.clear()
            result = self._exchange(operation, arguments)
            if operation in ("set", "delete") and arguments[1] != "np_random":
                self._note_write(is_inside=isinstance(arguments[0], Handle))
            elif operation == "apply" and arguments[0] in ("setitem", "delitem"):
                self._note_write(is_inside=True)
            return result
        target, name = arguments
        key = (number_of(target) if isinstance(target, Handle) else target), name
        if key in self._stored:
            return self._stored[key]
        value, is_stored = self._exchange(operation, arguments)
        if is_stored:
            self._stored[key] = value
        return value

    def _note_write(self, is_inside: bool) -> None:
        # What a callback writes is a part of play.
        if self._line is None:
            self._tether.was_written = True
            self._tether.was_written_inside |= is_inside

    def _exchange(self, operation: str, arguments: Any) -> Any:
        exported = self._mirrors.export(arguments)
        return self._send(operation, exported, self._mirrors.update())

    def _take_dropped(self) -> list[int]:
        count = len(self._dropped)
        dropped = [number for number in self._dropped[:count] if number not in self._handles]
        del self._dropped[:count]
        return dropped

    def _send(self, operation: str, arguments: Any, update: Any) -> Any:
        if changes_shared_data(update):
            self._note_write(is_inside=True)
        request = {"operation": operation, "arguments": arguments, "update": update}
        line = self._line
        way = line[1] if line and line[0] == threading.get_ident() else self._tether.engine
        try:
            result, update, new_spaces = way.reach(
                self._index, {**request, "dropped": self._take_dropped()}
            )
            if new_spaces and hasattr(self._tether, "engine"):
                self._tether.engine.note_new_spaces()
            return self._mirrors.receive(update, result)
        except NotPlain as flaw:
            raise _error("protocol", str(flaw)) from None
        except Error as error:
            if isinstance(error, (WorkerError, NeedsResetError)) and error.raised is None:
                self._mirrors = self._new_mirrors()
            self._tether.blame(error)
            raise
        finally:
            if self._mirrors.by_number:
                self._tether.share()

    def call_back(self, message: Any, line: Any) -> dict[str, Any]:
        """Calls the function that the worker asks for, and gives the value of the `return`."""
        outer, self._line = self._line, (threading.get_ident(), line)
        self._stored.clear()
        try:
            answer = {"result": self._mirrors.export(self._call(*message))}
            self._stored.clear()
            answer["update"] = self._mirrors.update()
        except BaseException as error:
            known = next(it for it in type(error).__mro__ if vars(builtins).get(it.__name__) is it)
            text = f"a function of the caller's raised {type(error).__name__}"
            self._tether.raised = error, text
            answer = {"raised": known.__name__, "message": text}
        finally:
            self._line = outer
        self._tether.share()
        return {**answer, "dropped": self._take_dropped()}

    def _call(self, number: int, arguments: Any, update: Any) -> Any:
        args, kwargs = self._mirrors.receive(update, arguments)
        return self._tether.objects.function(number)(*args, **dict(kwargs))

    def pass_handles_to(self, twin: PackageMember, memo: dict[int, Any]) -> None:
        """A copy of a worker has each of its objects under the same number."""
        for number, handle in list(self._handles.items()):
            # A wrapper's handle may have been copied already, within the original's worker.
            same = memo.get(id(handle))
            same = memo[id(handle)] = same if isinstance(same, Handle) else type(handle)()
            memo.setdefault(id(memo), []).append(handle)
            twin._hold(number, attach(same, twin.ask, number))

    def shared(self) -> dict[int, Any]:
        """What the caller holds, for `adopt`."""
        things = {number: mirror.thing for number, mirror in self._mirrors.by_number.items()}
        return {number: (thing, _is_read_only(thing)) for number, thing in things.items()}

    def adopt(self, shared: dict[int, Any]) -> None:
        for thing, is_read_only in shared.values():
            if is_read_only:
                thing.flags.writeable = False
        self._mirrors.adopt({number: thing for number, (thing, _) in shared.items()})
        self._tether.share()

    def adopt_alone(self, shared: dict[int, Any]) -> None:
        """Has a restored worker let go of all else that the saved one's caller held."""
        self._send("keep_only", (tuple(shared),), None)
        self.adopt(shared)

    def push(self, only_writes: bool) -> None:
        self._stored.clear()
        update = self._mirrors.update()
        if update is not None and update[1]:
            self._send("sync", (), update)
        elif not only_writes and (update is not None or self._dropped):
            # Letting go needs no worker, and a reset must be able to replace one that has ended.
            with contextlib.suppress(WorkerError, NeedsResetError):
                self._send("sync", (), update)

    def pull(self) -> None:
        if self._mirrors.by_number:
            self._exchange("sync", ())

    def _export(self, value: Any) -> Any:
        if isinstance(value, Handle) and value._envpull[0].__self__ is not self:  # type: ignore[attr-defined]
            raise _error("argument", "the handle is of another environment")
        tag, data = self._tether.spell(value)
        return self._mirrors.export(data) if tag is None else Tagged(tag, data)

    def _hold(self, number: int, handle: Handle) -> Handle:
        self._handles[number] = handle
        weakref.finalize(handle, _drop, self._dropped, number, self._tether).atexit = False
        return handle

    def _revive(self, tag: str, data: Any) -> Any:
        if tag == "handle":
            handle = self._handles.get(data[0])
            return self._hold(data[0], handle_on(self.ask, *data)) if handle is None else handle
        if tag == "callback" and data[0] in self._tether.objects.functions:
            return self._tether.objects.functions[data[0]]
        if tag == "space":
            return to_gymnasium(data)
        if tag == "kwarg":
            try:
                return marked(data[0])
            except NotPlain:
                return Kept(data[1])
        return data if tag == "copy" else _tags.revive(tag, data)


def _is_read_only(thing: Any) -> bool:
    return isinstance(thing, np.ndarray) and not thing.flags.writeable


def _drop(dropped: list[int], number: int, tether: Tether) -> None:
    """Runs in the middle of anything, so the worker hears of it with the next request."""
    dropped.append(number)
    tether.share()


def marked(value: Any) -> Any:
    """A registered kwarg, in which no text or path can pass for one that the caller chose."""
    if type(value) in (list, tuple):
        return type(value)(map(marked, value))
    if type(value) is dict:
        return {key: marked(item) for key, item in value.items()}
    if type(value) is str:
        return Registered(value)
    is_numbers = isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biufc"
    if is_numbers or type(value) in (type(None), bool, int, float, complex, range):
        return value
    raise NotPlain(f"a {type(value).__name__} cannot be marked")
