"""Spells the caller's own objects for a worker, whose Python and libraries may be others."""

from __future__ import annotations

import contextlib
import copy
import copyreg
import dataclasses
import inspect
import sys
import sysconfig
from typing import Any, Callable

from envpull import _tables, _tags
from envpull._crossing.values import Tagged
from envpull.errors import ArgumentError, _error

_MAX_DEPTH = 16
# With this many functions, the workers are asked which they still have.
_CROWD = 256
# Methods that a class of data has, and that its fields stand in for.
_GENERATED = {
    *("__init__", "__post_init__", "__repr__", "__eq__", "__hash__", "__replace__"),
    *("__setattr__", "__delattr__", "__getstate__", "__setstate__", "__annotate_func__"),
}


class Objects:
    """What one engine's workers are given. A function stays here, and goes as a number."""

    _crowd = _CROWD
    # Functions from this number on may be on their way to a worker.
    _recent = 0
    _doubles: dict[int, Callable[..., Any]] | None = None

    def __init__(self, functions: dict[int, Callable[..., Any]] | None = None) -> None:
        self.functions = functions or {}
        self._numbers = {id(it): number for number, it in functions.items()} if functions else {}
        self._unused = max(functions) + 1 if functions else 0

    def rehearse(self) -> Objects:
        """Until `perform`, a constructor that runs again calls copies, so that no state moves."""
        self._doubles = {}
        return self

    def perform(self) -> None:
        self._doubles = None

    def function(self, number: int) -> Callable[..., Any]:
        if self._doubles is None:
            return self.functions[number]
        if number not in self._doubles:
            self._doubles[number] = copy.deepcopy(self.functions[number])
        return self._doubles[number]

    def is_crowded(self) -> bool:
        return len(self.functions) >= self._crowd

    def keep_only(self, numbers: set[int]) -> None:
        for number in self.functions.keys() - numbers:
            if number < self._recent:
                del self._numbers[id(self.functions.pop(number))]
        self._crowd, self._recent = len(self.functions) + _CROWD, self._unused

    def spell(self, value: Any, depth: int = 0) -> tuple[str | None, Any]:
        """As `_tags.spell`, for any object."""
        if _tables.is_pandas(value):
            return "pandas", self._whole(_tables.spell(value), depth)
        if (spelt := _tags.spell_data(value)) is not None:
            return spelt
        if inspect.isclass(value):
            return "class", _class(value)
        if callable(value):
            return "callback", (self._number(value), _name_of(value))
        return "instance", self._instance(value, depth + 1)

    def _number(self, function: Callable[..., Any]) -> int:
        if id(function) not in self._numbers:
            self._numbers[id(function)], self.functions[self._unused] = self._unused, function
            self._unused += 1
        return self._numbers[id(function)]

    def _whole(self, value: Any, depth: int) -> Any:
        """Spells all the parts now, so that an error can say where it is."""
        kind = type(value)
        if kind in (list, tuple):
            return kind([self._whole(item, depth) for item in value])
        if kind is dict and all(type(key) is str for key in value):
            return {key: self._field(key, item, depth) for key, item in value.items()}
        if kind in (type(None), bool, int, float, str, bytes) or kind.__module__ == "numpy":
            return value
        tag, data = self.spell(value, depth)
        if tag is None:
            return self._whole(data, depth)
        return Tagged(tag, data if tag in _tags.OBJECTS else self._whole(data, depth))

    def _field(self, name: str, value: Any, depth: int) -> Any:
        try:
            return self._whole(value, depth)
        except ArgumentError as error:
            raise _error("argument", f"in `{name}`, {error.args[0]}", error.hint) from None

    def _instance(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if depth > _MAX_DEPTH:
            message = f"a `{kind.__name__}` holds itself, or objects over {_MAX_DEPTH} deep"
            raise _error("limit", message, "pass only the parts that the environment needs")
        try:
            parts: Any = (*value.__reduce_ex__(2), None, None, None)
            maker, args, state, items, pairs = parts[:5]
            items, pairs = list(items or ()), list(pairs or ())
        except Exception as cause:
            message = f"a value of type `{kind.__name__}` cannot go to the environment: {cause}"
            raise _error("argument", message, "pass its data, or a function that uses it") from None
        if maker is not vars(copyreg)["__newobj__"]:
            if not hasattr(maker, "__qualname__") or inspect.ismethod(maker):
                message = f"a value of type `{kind.__name__}` cannot go to the environment"
                raise _error("argument", message, "pass its data, or a function that uses it")
            return Tagged("class", _class(maker)), *self._whole((args, state, items, pairs), depth)
        constants = _constants(kind)
        if constants is not None and dataclasses.is_dataclass(kind) and type(state) is list:
            state = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
        own = Tagged("class", _class(kind, self._whole(constants, depth)))
        rest, state, items, pairs = self._whole((args[1:], state, items, pairs), depth)
        return None, (own, *rest), state, items, pairs


def _name_of(function: Any) -> str:
    return str(getattr(function, "__qualname__", None) or type(function).__name__)


def _constants(kind: type) -> dict[str, Any] | None:
    """The class's own values, if it has no behaviour beyond holding its fields."""
    constants = {}
    for base in reversed(kind.__mro__[:-1]):
        if not _is_own(base):
            return None
        for name, member in vars(base).items():
            is_generated = name in _GENERATED and (
                dataclasses.is_dataclass(base) or name in ("__init__", "__repr__")
            )
            is_stored = inspect.ismemberdescriptor(member) or inspect.isgetsetdescriptor(member)
            if hasattr(member, "__get__") and not (is_generated or is_stored):
                return None
            if not (name.startswith("__") or is_stored):
                constants[name] = member
    return constants


def _is_own(kind: Any) -> bool:
    """Whether it is of the user's own program, which no build has."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return kind.__module__ == "__main__" or not (file is None or file.startswith(libraries))


def _class(kind: Any, constants: dict[str, Any] | None = None) -> dict[str, Any]:
    is_own = _is_own(kind)
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else None
    return {
        "module": kind.__module__,
        "name": kind.__qualname__,
        "is_own": is_own,
        "constants": constants,
        "fields": None if fields is None else tuple(field.name for field in fields),
        "python": "{}.{}".format(*sys.version_info),
        "code": _code(kind) if is_own and constants is None else None,
    }


def _code(kind: Any) -> bytes | None:
    """For a worker of the same Python. Gymnasium brings cloudpickle."""
    import cloudpickle  # type: ignore[import-untyped]

    with contextlib.ExitStack() as stack, contextlib.suppress(Exception):
        if kind.__module__ not in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
            module = sys.modules[kind.__module__]
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(kind, protocol=4))
    return None
