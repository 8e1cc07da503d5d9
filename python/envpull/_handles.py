"""Stand-ins for the objects that stay in a worker."""

from __future__ import annotations

import functools
from typing import Any, Callable, NoReturn

from envpull._crossing.special import SPECIAL
from envpull.errors import _error

Ask = Callable[..., Any]
"""Has the worker carry out an operation, given its name and arguments."""


class Handle:
    """An object of a package's. Reading, writing, calling, indexing and iterating act on it."""

    __slots__ = ("__weakref__", "_envpull")
    _envpull: tuple[Ask, int]

    def __getattr__(self, name: str) -> Any:
        # Libraries look for protocols this way, and would follow the package's pointers.
        if name.startswith("__") and name not in ("__dict__", "__name__", "__qualname__"):
            raise AttributeError(f"a handle on a {type(self).__name__} does not forward `{name}`")
        return self._envpull[0]("get", self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._envpull[0]("set", self, name, value)

    def __delattr__(self, name: str) -> None:
        self._envpull[0]("delete", self, name)

    def __dir__(self) -> list[str]:
        return list(self._envpull[0]("names", self))

    def __copy__(self) -> Any:
        return self._envpull[0]("duplicate", self, False)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self._envpull[0]("duplicate", self, True)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        message = f"a {type(self).__name__} that lives in an environment's worker cannot be pickled"
        raise _error("argument", message, "read the attributes that you need from it")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in a worker>"


def number_of(handle: Handle) -> int:
    return handle._envpull[1]


def handle_on(ask: Ask, number: int, class_name: str, special_methods: str) -> Handle:
    return attach(_class_of(class_name, special_methods)(), ask, number)


def attach(handle: Handle, ask: Ask, number: int) -> Handle:
    object.__setattr__(handle, "_envpull", (ask, number))
    return handle


@functools.lru_cache(4096)
def _class_of(name: str, special_methods: str) -> type:
    """A class with just the object's operations, so that `callable` and its kind tell the truth."""
    methods = {f"__{each}__": _forward(each) for each in special_methods.split() if each in SPECIAL}
    return type(name, (Handle,), {**methods, "__slots__": (), "__module__": __name__})


def _forward(name: str) -> Callable[..., Any]:
    def method(self: Handle, /, *args: Any, **kwargs: Any) -> Any:
        given = (self,) if name == "exit" else (self, *args)
        return self._envpull[0]("apply", name, given, tuple(kwargs.items()))

    return method
