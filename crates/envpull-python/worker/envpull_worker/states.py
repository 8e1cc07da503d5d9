"""Pickles all that a worker's environments hold, and tells whether that is really all.

A package's own pickling is never used: that of MuJoCo's and Atari's environments gives a fresh one.
"""

import contextlib
import importlib
import inspect
import io
import pickle
import sys
import types
from typing import Any, Dict, Iterator, List, Optional, Tuple

import numpy as np

from . import imports

try:
    # Gym and Gymnasium bring it, and it carries lambdas.
    Pickler: Any = importlib.import_module("cloudpickle").CloudPickler
except ImportError:
    Pickler = pickle.Pickler

PROTOCOL = 4
UNORDERED, SHARED = "a set, whose order would change", "arrays that share their memory"
ATOMS = {type(None), bool, int, float, complex, str, bytes, tuple, list, dict}
CODE = (type, types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.ModuleType)
# Modules whose classes pickle all of their state.
FAITHFUL = (
    *("builtins", "collections", "array", "random", "datetime", "decimal", "fractions", "enum"),
    *("pathlib", "functools", "re", "types", "uuid", "numpy", "pandas", "scipy", "logging"),
    *("gym.spaces", "gymnasium.spaces", "gym.utils.seeding", __name__.partition(".")[0]),
)
# So do these, but their bytes hold addresses and timers.
ENGINES = ("mujoco._structs.MjModel", "mujoco._structs.MjData")
HOOKS = {"__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__del__"}
IN_PYTHON = 1 << 9


def name_of(kind: type) -> str:
    # SWIG's types have no module.
    return f"{getattr(kind, '__module__', '')}.{kind.__name__}"


def is_faithful(kind: type) -> bool:
    return any(name_of(kind).startswith(f"{module}.") for module in FAITHFUL)


def is_written_in_python(kind: type) -> bool:
    members = vars(kind).values()
    has_c_methods = any(type(member) in (type(str.join), type(str.__add__)) for member in members)
    return bool(kind.__flags__ & IN_PYTHON) and not has_c_methods


def keeps_all_in_fields(kind: type) -> bool:
    own = (base for base in kind.__mro__ if not is_faithful(base))
    return all(is_written_in_python(base) and not HOOKS & set(vars(base)) for base in own)


def named_objects() -> Iterator[Tuple[Any, Tuple[str, ...]]]:
    """What the package's modules and classes hold, which `is` must find again."""
    for name, module in list(sys.modules.items()):
        for key, item in list(vars(module).items()) if imports.is_own(name) else ():
            yield item, (name, key)
            if inspect.isclass(item) and item.__module__ == name:
                yield from ((inner, (name, key, field)) for field, inner in vars(item).items())


class Saver(Pickler):  # type: ignore[misc]
    """Leaves out what it cannot hold, and says in `flaw` what that is."""

    def __init__(self, layers: List[Any], with_engines: bool) -> None:
        self.written = io.BytesIO()
        super().__init__(self.written, PROTOCOL)
        self.with_engines = with_engines
        self.flaw: Optional[str] = None
        self.known: Dict[int, Any] = {
            id(item): place for item, place in named_objects() if not isinstance(item, CODE)
        }
        self.known.update((id(layer), at) for at, layer in enumerate(layers))
        self.arrays: Dict[int, Any] = {}
        self.verdicts: Dict[type, bool] = {}

    def persistent_id(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in ATOMS or isinstance(thing, CODE) or "cython_function" in kind.__name__:
            return None
        if id(thing) in self.known:
            return self.known[id(thing)]
        if kind is set and len(thing) > 1:
            self.flaw = self.flaw or UNORDERED
        elif isinstance(thing, np.ndarray):
            self.check_array(thing)
        if kind not in self.verdicts:
            self.verdicts[kind] = self.can_hold(thing)
        if self.verdicts[kind]:
            return None
        if self.flaw in (None, UNORDERED, SHARED):
            self.flaw = f"a {kind.__name__}"
        return kind.__name__

    def can_hold(self, thing: Any) -> bool:
        kind = type(thing)
        if name_of(kind) in ENGINES:
            return self.with_engines
        is_resource = isinstance(thing, (io.IOBase, types.GeneratorType, memoryview))
        if is_resource or not keeps_all_in_fields(kind):
            return False
        # These are parts of a function, which cloudpickle takes apart.
        if kind.__name__ in ("code", "cell", "mappingproxy", "property") or is_descriptor(thing):
            return True
        with contextlib.suppress(Exception):
            return isinstance(thing, np.ufunc) or bool(thing.__reduce_ex__(PROTOCOL))
        return False

    def check_array(self, array: Any) -> None:
        root = array
        while isinstance(root.base, np.ndarray):
            root = root.base
        is_foreign = not isinstance(root.base, (type(None), bytes, bytearray))
        if is_foreign or self.arrays.setdefault(id(root), array) is not array:
            self.flaw = self.flaw or SHARED


def is_descriptor(thing: Any) -> bool:
    return isinstance(thing, (classmethod, staticmethod))


def dump(value: Any, layers: List[Any], with_engines: bool = True) -> Tuple[bytes, Optional[str]]:
    """The pickle, in which each of `layers` is only its place, and what it lacks."""
    saver = Saver(layers, with_engines)
    try:
        saver.dump(value)
    except Exception as error:
        return b"", f"something that does not pickle ({error!r:.200})"
    return saver.written.getvalue(), saver.flaw


def holds(value: Any, layers: List[Any]) -> bool:
    """Whether a pickle has all of `value`, if not how its parts are ordered or shared."""
    return dump(value, layers)[1] in (None, UNORDERED, SHARED)


def load(data: bytes, layers: List[Any]) -> Any:
    class Loader(pickle.Unpickler):
        def persistent_load(self, place: Any) -> Any:
            if type(place) is int:
                return layers[place]
            found = importlib.import_module(place[0])
            for name in place[1:]:
                found = vars(found)[name]
            return found

    return Loader(io.BytesIO(data)).load()
