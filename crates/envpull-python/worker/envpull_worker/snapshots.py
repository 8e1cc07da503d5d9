"""What goes in place of a package's own object in a result, which trainers copy and pickle."""

import contextlib
import inspect
from typing import Any, Dict, Iterator, Set, Tuple

import numpy as np

from .crossing import values
from .crossing.values import NotPlain, Snapshot

# An object may lead to the whole environment. Past these, a snapshot has no fields.
MAX_DEPTH, MAX_OBJECTS = 6, 10_000
ATOMS = (type(None), bool, int, float, str)


def plainer(value: Any, lenient: bool) -> Any:
    """The next step from `value` towards what the protocol has."""
    try:
        return values.spell(value)
    except NotPlain:
        base = values.as_base(value)
        if base is not value:
            return base
        if not lenient:
            raise
    return Camera().of_object(value, 0)


class Camera:
    def __init__(self) -> None:
        self.under_way: Set[int] = set()
        self.count = 0

    def of(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind in ATOMS:
            return value
        if kind not in (list, tuple, dict):
            with contextlib.suppress(NotPlain):
                return values.spell(value)
            base = values.as_base(value)
            return self.of_object(value, depth) if base is value else self.of(base, depth)
        if id(value) in self.under_way:
            return Snapshot(kind.__name__, {})
        with self.inside(value):
            if kind is dict:
                return {key: self.of(item, depth) for key, item in value.items()}
            return kind([self.of(item, depth) for item in value])

    def of_object(self, value: Any, depth: int) -> Any:
        if hasattr(type(value), "__array__") and not is_labelled(value):
            # A tensor. One on a GPU, or with a gradient, has to be asked.
            with contextlib.suppress(Exception):
                return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        if is_labelled(value) and hasattr(value, "asm8"):
            # A Timestamp or Timedelta, whose nanoseconds only NumPy's types hold too.
            return Snapshot(type(value).__name__, {"value": value.asm8, "text": str(value)})
        self.count += 1
        name = type(value).__name__
        is_code = inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)
        if is_code:
            return Snapshot(name, {"name": getattr(value, "__name__", None)})
        if depth >= MAX_DEPTH or self.count > MAX_OBJECTS or id(value) in self.under_way:
            return Snapshot(name, {})
        with self.inside(value):
            return Snapshot(name, {key: self.of(item, depth + 1) for key, item in fields(value)})

    @contextlib.contextmanager
    def inside(self, value: Any) -> Iterator[None]:
        self.under_way.add(id(value))
        yield
        self.under_way.remove(id(value))


def is_labelled(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "pandas"


def fields(value: Any) -> Iterator[Tuple[str, Any]]:
    """What an object stores: in its class, its slots, its C struct and its dict."""
    found: Dict[Any, Any] = {}
    if is_labelled(value):
        for name in ("index", "columns", "values"):
            if hasattr(type(value), name):
                found[name] = np.asarray(getattr(value, name))
    else:
        for base in reversed(type(value).__mro__):
            for name, item in vars(base).items():
                is_stored = inspect.ismemberdescriptor(item) or inspect.isgetsetdescriptor(item)
                if (is_stored or type(item) in ATOMS) and not name.startswith("__"):
                    with contextlib.suppress(Exception):
                        found[name] = getattr(value, name)
        found.update(getattr(value, "__dict__", {}))
    if isinstance(value, BaseException):
        found["args"] = value.args
    return ((name, item) for name, item in found.items() if isinstance(name, str))
