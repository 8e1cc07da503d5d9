"""Reaches the attributes of a core, crate or library environment."""

from __future__ import annotations

import functools
import pickle
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from envpull._crossing.values import Tagged
from envpull._tether import Tether
from envpull.errors import Error, _error


class NativeMember:
    """One core, crate or library environment. What is changed in a value that was read is set."""

    def __init__(self, tether: Tether, index: int) -> None:
        self._tether, self._engine, self._index = tether, tether.engine, index
        self._share = tether.share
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

    def get(self, name: str, target: bool = True) -> Any:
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
        self._tether.was_called = True
        result = self._engine.call(self._index, name, args, kwargs)
        self.pull()
        return result

    def _lend(self, name: str, box: list[Any]) -> None:
        lent = self._lent[name] = _Lent(box)
        if lent.parts:
            self._share(True)
        if not self._writable[name] and isinstance(box[0], np.ndarray):
            box[0].flags.writeable = False

    def set(self, name: str, value: Any, target: bool = True) -> None:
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
            self._tether.was_written |= name != "np_random"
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

    def shared(self) -> dict[str, Any]:
        """What the caller holds, for `adopt`."""
        lent = self._lent
        return {name: (it.box, it.references) for name, it in lent.items()} if lent else {}

    def adopt(self, shared: dict[str, Any]) -> None:
        for name, (box, references) in shared.items():
            self._lend(name, box)
            # A copy or a pickle under way holds them too, for now.
            self._lent[name].references = references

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
