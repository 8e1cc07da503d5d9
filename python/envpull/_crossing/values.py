"""The value types of Python and NumPy that the protocol lacks, each as a tag and plainer data.

Reviving runs only the constructors that are named here, whatever the data says.
"""

import collections
import datetime
import enum
import functools
import importlib
import random
import sys
from collections.abc import Mapping
from typing import Any, Callable, Dict, Optional, Tuple

import numpy as np

BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
TYPES = {kind.__name__: kind for kind in (bool, int, float, complex, str, list, dict, set, tuple)}
BASES: Tuple[Any, ...] = (int, float, bytes, list, tuple, set, frozenset)


class NotPlain(Exception):
    """A value cannot cross as it is."""


class Tagged:
    """A value on its way."""

    __slots__ = ("data", "tag")

    def __init__(self, tag: str, data: Any) -> None:
        self.tag = tag
        self.data = data


class Registered(str):
    """Text that a package registered as a kwarg. If it comes back, it grants no path."""


class Snapshot:
    """The fields that an object of the package's had when it was returned."""

    def __init__(self, name: str, fields: Dict[str, Any]) -> None:
        vars(self).update((key, item) for key, item in fields.items() if not key.startswith("__"))
        self.__class_name__ = name

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"a snapshot of a {vars(self).get('__class_name__')} has no `{name}`: only an object's "
            "fields leave the worker in a result; reach the object itself through `env.unwrapped`"
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.__class_name__)

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={item!r}" for key, item in fields_of(self).items())
        return f"{self.__class_name__}({fields})"


def fields_of(snapshot: Snapshot) -> Dict[str, Any]:
    return {key: item for key, item in vars(snapshot).items() if key != "__class_name__"}


def pairs(mapping: Any) -> Any:
    return [list(pair) for pair in mapping.items()]


def spell_dtype(dtype: Any) -> Any:
    return dtype.descr if dtype.names else dtype.str


def spell_array(array: Any) -> Any:
    items = array.ravel().tolist() if array.dtype.hasobject else array.tobytes()
    return spell_dtype(array.dtype), array.shape, items


def revive_array(data: Any) -> Any:
    dtype, shape, items = np.dtype(data[0]), data[1], data[2]
    if not dtype.hasobject:
        return np.frombuffer(items, dtype).reshape(shape).copy()
    array = np.empty(len(items), dtype)
    for at, item in enumerate(items):
        array[at] = item
    return array.reshape(shape)


def revive_generator(state: Dict[str, Any]) -> Any:
    if state["bit_generator"] not in BIT_GENERATORS:
        raise NotPlain("NumPy has no bit generator of that name")
    bits = getattr(np.random, state["bit_generator"])(0)
    bits.state = state
    return np.random.Generator(bits)


def with_state(generator: Any, setter: str, state: Any) -> Any:
    getattr(generator, setter)(state)
    return generator


def spell_time(time: Any) -> Any:
    day = (time.year, time.month, time.day) if isinstance(time, datetime.date) else ()
    zone = time.tzinfo and (time.utcoffset(), time.tzname() or "")
    return (*day, time.hour, time.minute, time.second, time.microsecond), zone, time.fold


def revive_time(kind: Any, data: Any) -> Any:
    return kind(*data[0], tzinfo=data[1] and datetime.timezone(*data[1]), fold=data[2])


def spell_type(kind: Any) -> Any:
    if kind is None or kind in TYPES.values():
        return kind and kind.__name__
    if isinstance(kind, type) and kind.__module__ == "numpy" and issubclass(kind, np.generic):
        return np.dtype(kind)
    raise NotPlain(f"{kind!r:.80} is code, not data")


def revive_type(data: Any) -> Any:
    return data.type if isinstance(data, np.dtype) else data and TYPES[data]


def rebuilt(self: Any, protocol: int) -> Any:
    """Pickles a value whose class exists only as `named_tuple` or `enumeration` made it."""
    spelt = spell(self)
    return revive, (spelt.tag, spelt.data)


@functools.lru_cache(1024)
def named_tuple(module: str, name: str, fields: Tuple[str, ...]) -> Any:
    if name == "GraphInstance" and "gymnasium.spaces" in sys.modules:
        return sys.modules["gymnasium.spaces"].GraphInstance
    make: Any = collections.namedtuple
    kind = make(name.rpartition(".")[2], fields, rename=True, module=module)
    kind.__qualname__, kind.__reduce_ex__ = name, rebuilt
    return kind


ENUMERATIONS: Dict[Any, Any] = {}


def enumeration(module: str, name: str, base: str, members: Any) -> Any:
    key = module, name, base, repr(members)
    if key not in ENUMERATIONS:
        make: Any = {"IntFlag": enum.IntFlag, "Flag": enum.Flag}.get(base, enum.Enum)
        kind = make(name.rpartition(".")[2], members, module=module, type=TYPES.get(base))
        kind.__qualname__, kind.__reduce_ex__ = name, rebuilt
        ENUMERATIONS[key] = kind
    return ENUMERATIONS[key]


def spell_member(member: Any) -> Any:
    kind = type(member)
    bases = (enum.IntFlag, enum.Flag, int, float, str, enum.Enum)
    base = next(base.__name__ for base in bases if isinstance(member, base))
    members = [(name, each.value) for name, each in kind.__members__.items()]
    return kind.__module__, kind.__qualname__, base, members, member.value


def constructor(module: str, name: str) -> Callable[[Any], Any]:
    """Imports late, since most workers never meet these types."""
    return lambda data: getattr(importlib.import_module(module), name)(data)


# For each tag: the class by its module and name, how to spell one, and how to revive it.
FORMS: Dict[str, Tuple[str, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "int": ("builtins.int", hex, lambda text: int(text, 16)),
    "text": (
        "builtins.str",
        lambda text: text.encode("utf-8", "surrogatepass"),
        lambda data: data.decode("utf-8", "surrogatepass"),
    ),
    "bytes": ("builtins.bytes", lambda data: np.frombuffer(data, np.uint8), np.ndarray.tobytes),
    "bytearray": ("builtins.bytearray", bytes, lambda data: bytearray(memoryview(data))),
    "complex": ("builtins.complex", lambda z: (z.real, z.imag), lambda parts: complex(*parts)),
    "dict": ("builtins.dict", pairs, dict),
    "set": ("builtins.set", list, set),
    "frozenset": ("builtins.frozenset", list, frozenset),
    "range": ("builtins.range", lambda r: (r.start, r.stop, r.step), lambda ends: range(*ends)),
    "slice": ("builtins.slice", lambda s: (s.start, s.stop, s.step), lambda ends: slice(*ends)),
    "ellipsis": ("builtins.ellipsis", lambda _: None, lambda _: ...),
    "type": ("builtins.type", spell_type, revive_type),
    "ordered-dict": ("collections.OrderedDict", pairs, collections.OrderedDict),
    "counter": ("collections.Counter", pairs, lambda items: collections.Counter(dict(items))),
    "default-dict": (
        "collections.defaultdict",
        lambda mapping: (spell_type(mapping.default_factory), pairs(mapping)),
        lambda data: collections.defaultdict(revive_type(data[0]), data[1]),
    ),
    "deque": (
        "collections.deque",
        lambda queue: (list(queue), queue.maxlen),
        lambda data: collections.deque(list.copy(data[0]), data[1]),
    ),
    "decimal": ("decimal.Decimal", str, constructor("decimal", "Decimal")),
    "fraction": ("fractions.Fraction", str, constructor("fractions", "Fraction")),
    "uuid": ("uuid.UUID", str, constructor("uuid", "UUID")),
    "path": ("pathlib.PosixPath", str, constructor("pathlib", "Path")),
    "date": ("datetime.date", datetime.date.toordinal, datetime.date.fromordinal),
    "time": ("datetime.time", spell_time, functools.partial(revive_time, datetime.time)),
    "datetime": (
        "datetime.datetime",
        spell_time,
        functools.partial(revive_time, datetime.datetime),
    ),
    "timedelta": (
        "datetime.timedelta",
        lambda span: (span.days, span.seconds, span.microseconds),
        lambda parts: datetime.timedelta(*parts),
    ),
    "random": (
        "random.Random",
        random.Random.getstate,
        lambda state: with_state(random.Random(0), "setstate", state),
    ),
    "ndarray": ("numpy.ndarray", spell_array, revive_array),
    "scalar": ("", lambda one: spell_array(np.asarray(one)), lambda data: revive_array(data)[()]),
    "dtype": ("", spell_dtype, np.dtype),
    "masked": (
        "numpy.MaskedArray",
        lambda array: (np.asarray(array.data), np.ma.getmask(array), array.fill_value),
        lambda data: np.ma.MaskedArray(data[0], data[1], fill_value=data[2]),
    ),
    "generator": ("numpy.Generator", lambda rng: rng.bit_generator.state, revive_generator),
    "random-state": (
        "numpy.RandomState",
        lambda rng: rng.get_state(),
        lambda state: with_state(np.random.RandomState(0), "set_state", state),
    ),
    "named-tuple": (
        "",
        lambda one: (type(one).__module__, type(one).__qualname__, one._fields, tuple(one)),
        lambda data: named_tuple(*data[:3])(*data[3]),
    ),
    "enum": ("", spell_member, lambda data: enumeration(*data[:4])(data[4])),
    "object": (
        "",
        lambda one: (one.__class_name__, fields_of(one)),
        lambda data: Snapshot(*data),
    ),
    "registered": ("", str.__str__, str),
}
TAGS = {form[0]: tag for tag, form in FORMS.items()}
BY_BASE = [
    (Registered, "registered"),
    (Snapshot, "object"),
    (enum.Enum, "enum"),
    (np.generic, "scalar"),
    (np.dtype, "dtype"),
]


def tag_of(value: Any) -> Optional[str]:
    kind = type(value)
    tag = TAGS.get(str(kind.__module__).partition(".")[0] + "." + kind.__name__)
    if tag is None and isinstance(value, tuple) and hasattr(value, "_fields"):
        return "named-tuple"
    return tag or next((tag for base, tag in BY_BASE if isinstance(value, base)), None)


def spell(value: Any) -> Tagged:
    """A value of one of the types above, or `NotPlain`."""
    tag = tag_of(value)
    if tag is None:
        raise NotPlain(f"a value of type `{type(value).__name__}` is not plain data")
    return Tagged(tag, FORMS[tag][1](value))


def revive(tag: str, data: Any) -> Any:
    if tag not in FORMS:
        raise NotPlain(f"nothing has the tag {tag!r}")
    return FORMS[tag][2](data)


def revived(tree: Any, revive: Callable[[str, Any], Any]) -> Any:
    """A message whose tags were left as they came, with each replaced, from the inside out."""
    kind = type(tree)
    if kind is Tagged:
        return revive(tree.tag, revived(tree.data, revive))
    if kind is list or kind is tuple:
        return kind([revived(item, revive) for item in tree])
    if kind is dict:
        return {key: revived(item, revive) for key, item in tree.items()}
    return tree


def as_base(value: Any) -> Any:
    """An instance of someone's subclass of a built-in type, as that type; else the value itself."""
    if isinstance(value, str):
        return str.__str__(value)
    for base in BASES:
        if isinstance(value, base):
            return base(value)
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    return dict(value) if isinstance(value, Mapping) else value
