"""Reaches the attributes of the environments behind an engine."""

from __future__ import annotations

import contextlib
import functools
import pickle
import sys
import weakref
from collections.abc import Iterator
from typing import Any, Callable

import numpy as np

from envpull import _native, _tags
from envpull._crossing.mirrors import Mirrors, changes_shared_data
from envpull._crossing.values import NotPlain, Registered, Tagged
from envpull._handles import Handle, handle_on, number_of
from envpull._spaces import to_gymnasium
from envpull.errors import ClosedError, Error, NeedsResetError, WorkerError, _error

# As the target of an operation: the environment as `unwrapped` has it, or through its wrappers.
INNERMOST, OUTERMOST = True, False


class Inside:
    """The engine calls `push` before and `pull` after whatever runs the environments' code."""

    def __init__(self, engine: _native.Engine) -> None:
        self.engine = engine
        self._members: dict[int, PackageMember | NativeMember] = {}
        self._share = functools.partial(engine.share_values, weakref.ref(self))

    def member(self, index: int) -> PackageMember | NativeMember:
        if index not in self._members:
            kind = PackageMember if self.engine.is_python else NativeMember
            self._members[index] = kind(self.engine, index, self._share)
        return self._members[index]

    def package(self, index: int = 0) -> PackageMember:
        member = self.member(index)
        assert isinstance(member, PackageMember)
        return member

    def push(self, only_writes: bool = False) -> None:
        for member in list(self._members.values()):
            member.push(only_writes)

    def has_writes(self) -> bool:
        """Whether the caller has changed an attribute, other than a generator."""
        with contextlib.suppress(ClosedError):
            self.push(only_writes=True)
        return any(member.was_written for member in self._members.values())

    def pull(self) -> None:
        self._share(False)
        for member in list(self._members.values()):
            member.pull()

    @contextlib.contextmanager
    def synced(self) -> Iterator[_native.Engine]:
        self.push()
        yield self.engine
        self.pull()


class Kept(str):
    """Shows a registered kwarg that cannot leave the worker, which has its own if this returns."""


class PackageMember:
    """One environment of a Python package: its handles, and the mirrors of its values."""

    was_written = False

    def __init__(self, engine: _native.Engine, index: int, share: Callable[[bool], None]) -> None:
        self._engine, self._index, self._share = engine, index, share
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
            if operation in ("set", "delete"):
                self.was_written |= arguments[1] != "np_random"
            self.was_written |= operation == "apply" and arguments[0] in ("setitem", "delitem")
            return result
        target, name = arguments
        key = (number_of(target) if isinstance(target, Handle) else target), name
        if key in self._stored:
            return self._stored[key]
        value, is_stored = self._exchange(operation, arguments)
        if is_stored:
            self._stored[key] = value
        return value

    def _exchange(self, operation: str, arguments: Any) -> Any:
        exported = self._mirrors.export(arguments)
        return self._send(operation, exported, self._mirrors.update())

    def _send(self, operation: str, arguments: Any, update: Any) -> Any:
        self.was_written |= changes_shared_data(update)
        count = len(self._dropped)
        dropped = [number for number in self._dropped[:count] if number not in self._handles]
        del self._dropped[:count]
        request = {"operation": operation, "arguments": arguments, "update": update}
        try:
            result, update, new_spaces = self._engine.reach(
                self._index, {**request, "dropped": dropped}
            )
            if new_spaces:
                self._engine.note_new_spaces()
            return self._mirrors.receive(update, result)
        except NotPlain as flaw:
            raise _error("protocol", str(flaw)) from None
        except (WorkerError, NeedsResetError) as error:
            if error.raised is None:
                self._mirrors = self._new_mirrors()
            raise
        finally:
            if self._mirrors.by_number:
                self._share(True)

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
        tag, data = _tags.spell(value)
        return self._mirrors.export(data) if tag is None else Tagged(tag, data)

    def _revive(self, tag: str, data: Any) -> Any:
        if tag == "handle":
            handle = self._handles.get(data[0])
            if handle is None:
                handle = self._handles[data[0]] = handle_on(self.ask, *data)
                weakref.finalize(handle, _drop, self._dropped, data[0], self._share).atexit = False
            return handle
        if tag == "space":
            return to_gymnasium(data)
        if tag == "kwarg":
            try:
                return marked(data[0])
            except NotPlain:
                return Kept(data[1])
        return data if tag == "copy" else _tags.revive(tag, data)


def _drop(dropped: list[int], number: int, share: Callable[[bool], None]) -> None:
    """Runs in the middle of anything, so the worker hears of it with the next request."""
    dropped.append(number)
    share(True)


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


class NativeMember:
    """One core, crate or library environment. What is changed in a value that was read is set."""

    was_written = False

    def __init__(self, engine: _native.Engine, index: int, share: Callable[[bool], None]) -> None:
        self._engine, self._index, self._share = engine, index, share
        self._lent: dict[str, _Lent] = {}

    @functools.cached_property
    def _writable(self) -> dict[str, bool]:
        try:
            return dict(self._engine.get_attr(self._index, "__dir__"))
        except Error as error:
            if error.kind != "argument":
                raise
            return {}

    def names(self) -> list[str]:
        return list(self._writable)

    def _check(self, name: str) -> None:
        if name not in self._writable:
            offer = ", ".join(self._writable) or "none"
            message = f"{self._engine.spec().id} has no attribute `{name}`"
            raise _error("argument", message, f"its attributes: {offer}", None, "AttributeError")

    def get(self, name: str, target: bool = INNERMOST) -> Any:
        self._check(name)
        if name not in self._lent:
            self._lend(name, [self._engine.get_attr(self._index, name)])
        lent = self._lent[name]
        if not lent.parts:
            del self._lent[name]
        is_method = isinstance(lent.box[0], Tagged)
        return functools.partial(self._call, name) if is_method else lent.box[0]

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        self.push()
        result = self._engine.call(self._index, name, args, kwargs)
        self.pull()
        return result

    def _lend(self, name: str, box: list[Any]) -> None:
        lent = self._lent[name] = _Lent(box)
        if lent.parts:
            self._share(True)
        if not self._writable[name] and isinstance(box[0], np.ndarray):
            box[0].flags.writeable = False

    def set(self, name: str, value: Any, target: bool = INNERMOST) -> None:
        self._check(name)
        self.push()
        self._lent.pop(name, None)
        self._write(name, value)
        self.pull()
        if isinstance(value, np.random.Generator):
            self._lend(name, [value])
            # It was counted with the references of this call, so it stays until it is replaced.
            self._lent[name].references = []

    def _write(self, name: str, value: Any) -> None:
        try:
            self._engine.set_attr(self._index, name, value)
            self.was_written |= name != "np_random"
        except Error as error:
            if self._writable[name] or error.kind != "argument":
                raise
            raise _error("argument", error.args[0], error.hint, None, "AttributeError") from None

    def delete(self, name: str) -> None:
        raise _error("argument", f"`{name}` cannot be deleted", None, None, "AttributeError")

    def push(self, only_writes: bool = False) -> None:
        for name in list(self._lent):
            lent = self._lent.pop(name)
            if (spelling := _spelling(lent.box[0])) != lent.spelling:
                self._write(name, lent.box[0])
                lent.spelling = spelling
            if lent.is_held():
                self._lent[name] = lent

    def pull(self) -> None:
        for name, lent in list(self._lent.items()):
            now = self._engine.get_attr(self._index, name)
            if isinstance(now, np.random.Generator):
                lent.box[0].bit_generator.state = now.bit_generator.state
                lent.spelling = _spelling(now)
            elif _spelling(now) != lent.spelling:
                # The environment has a new one, as Gymnasium's has a new `state` after each step.
                del self._lent[name]
        if self._lent:
            self._share(True)


class _Lent:
    """A value that the caller may change, in a box so that no call holds a reference to it."""

    def __init__(self, box: list[Any]) -> None:
        self.box, self.spelling = box, _spelling(box[0])
        self.parts = list(_mutable_parts(box[0]))
        self.references = list(map(sys.getrefcount, self.parts))

    def is_held(self) -> bool:
        return list(map(sys.getrefcount, self.parts)) != self.references


def _mutable_parts(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, dict, np.ndarray, np.random.Generator)):
        yield value
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _mutable_parts(item)


def _spelling(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    is_generator = isinstance(value, np.random.Generator)
    return repr(value.bit_generator.state) if is_generator else pickle.dumps(value)
