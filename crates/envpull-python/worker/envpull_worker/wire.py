"""Values as the worker protocol writes them."""

import enum
import functools
import struct
from collections.abc import Mapping
from typing import Any, Callable, Dict, Iterable, List, Optional, Tuple

import numpy as np

from . import snapshots
from .crossing import values
from .crossing.values import NotPlain, Tagged

MAX_DEPTH = 64
MAX_MESSAGE = 256 << 20
NULL, BOOL, INT, FLOAT, TEXT, LIST, TUPLE, MAP, ARRAY, TAGGED = range(10)
# In the order of `envpull_dtype`, which starts at 1.
DTYPES = [
    np.dtype(code)
    for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
]
CODES = {dtype: code for code, dtype in enumerate(DTYPES, 1)}

LENGTH = struct.Struct("<I")
tagged_int = struct.Struct("<Bq").pack
tagged_float = struct.Struct("<Bd").pack
tagged_length = struct.Struct("<BI").pack
tagged_row = struct.Struct("<BIBq").pack
length_at, int_at = LENGTH.unpack_from, struct.Struct("<q").unpack_from
float_at = struct.Struct("<d").unpack_from
DONE, FAILED, WARNING = range(3)
NOTHING = LENGTH.pack(1) + bytes([DONE])
# For each type of number: the bytes that announce one, and its format in `struct`.
NUMBERS: Dict[type, Tuple[bytes, str]] = {
    bool: (bytes([BOOL]), "?"),
    int: (bytes([INT]), "q"),
    float: (bytes([FLOAT]), "d"),
    **{
        dtype.type: (bytes([ARRAY, CODES[dtype], 0]), code)
        for dtype, code in zip(DTYPES, "?bhiqBHIQefd")
    },
}
MAX_FORMS, MAX_FORM_KEYS = 1024, 256

Write = Callable[[bytes], None]
Revive = Callable[[str, Any], Any]


def message(kind: int, value: object, lenient: bool = False) -> bytes:
    """A whole message. If `lenient`, an object that is no value goes as a snapshot."""
    parts: List[bytes] = [b"", bytes([kind])]
    encode(value, parts.append, lenient, MAX_DEPTH - 1)
    return joined(parts)


def row_record(row: int, value: object) -> bytes:
    """`[row, value]`. It is encoded as the row is played, since the package may reuse its parts."""
    parts = [tagged_row(LIST, 2, INT, row)]
    encode(value, parts.append, True, MAX_DEPTH - 4)
    return b"".join(parts)


def cell(row: int, column: int, value: object) -> bytes:
    parts = [tagged_row(LIST, 3, INT, row), tagged_int(INT, column)]
    encode(value, parts.append, True, MAX_DEPTH - 4)
    return b"".join(parts)


def as_info(info: Any) -> Any:
    """Every wrapper and vector counts on a dict, though old gym never checked for one."""
    if info is None:
        return {}
    return info if isinstance(info, Mapping) else {"info": info}


def row_info(row: int, info: Any) -> bytes:
    """A mapping that is no plain dict of text keys also goes whole, under the empty key."""
    if type(info) is dict:
        items = list(info.values())
        form = form_of(info, items)
        if form.has_text_keys:
            parts = [tagged_row(LIST, 2, INT, row)]
            form.write(items, parts.append, True, MAX_DEPTH - 5)
            return b"".join(parts)
    if not isinstance(info, Mapping):
        return row_info(row, as_info(info))
    named = {key: info[key] for key in info if is_text(key)}
    return row_record(row, {**named, "": Tagged("whole", info)})


class Infos:
    """A step's infos. Those of numbers, in the usual form, are gathered and packed in one call."""

    def __init__(self, records: List[bytes]) -> None:
        self.records = records
        # The keys and then the types of the usual form.
        self.outline: List[Any] = []
        self.rows: List[int] = []
        self.numbers: List[Any] = []

    def add_unusual(self, row: int, info: Any) -> None:
        self.records.append(row_info(row, info))
        if type(info) is dict and not self.rows:
            self.form = form_of(info, list(info.values()))
            self.outline[:] = [*info, *map(type, info.values())] if self.form.pack else []

    def pack(self) -> None:
        rows, numbers = self.rows, self.numbers
        pack, fields = packer(self.form, *rows)
        fields[1::2] = numbers
        try:
            self.records += [pack(*fields), *[b""] * (len(rows) - 1)]
        except struct.error:
            # An integer needs more than 64 bits.
            keys, each = self.outline[: len(self.form.keys)], iter(numbers)
            self.records += [row_info(row, dict(zip(keys, each))) for row in rows]
        del rows[:], numbers[:]


@functools.lru_cache(64)
def packer(form: "Form", *rows: int) -> Tuple[Callable[..., bytes], List[Any]]:
    """What packs the `row_info` of all these rows, and its arguments but for the numbers."""
    fields = form.fields * len(rows)
    starts = [tagged_row(LIST, 2, INT, row) + form.start + form.heads[0] for row in rows]
    fields[:: len(form.fields)] = starts
    return struct.Struct(
        "<" + formats([starts[0], *form.heads[1:]], form.codes) * len(rows)
    ).pack, fields


def formats(heads: List[bytes], codes: List[str]) -> str:
    return "".join(f"{len(head)}s{code}" for head, code in zip(heads, codes))


class Records:
    """The lists of encoded records that the reply to a step is a map of."""

    def __init__(self, *names: str) -> None:
        self.lists: List[List[bytes]] = [[] for _ in names]
        self.keys = [text_bytes(name) + bytes([LIST]) for name in names]

    def take_reply(self) -> bytes:
        """What `message` would give. A heavy step leaves the cache cold, so every call shows."""
        parts, count = [b"", b"\0", b""], 0
        for key, records in zip(self.keys, self.lists):
            if records:
                count += 1
                parts += [key, LENGTH.pack(len(records)), *records]
                del records[:]
        parts[2] = tagged_length(MAP, count)
        return joined(parts)


def joined(parts: List[bytes]) -> bytes:
    """A message from its parts, of which the first is kept empty for the length."""
    size = sum(map(len, parts))
    if size > MAX_MESSAGE:
        raise NotPlain(f"it is {size} bytes, and the limit is {MAX_MESSAGE}")
    parts[0] = LENGTH.pack(size)
    return b"".join(parts)


def encode(value: Any, write: Write, lenient: bool, room: int) -> None:
    kind = type(value)
    if kind is float:
        write(tagged_float(FLOAT, value))
    elif kind is bool:
        write(b"\1\1" if value else b"\1\0")
    elif kind is int and -(1 << 63) <= value < 1 << 63:
        write(tagged_int(INT, value))
    elif value is None:
        write(b"\0")
    elif kind is str:
        try:
            data = value.encode()
            write(tagged_length(TEXT, len(data)) + data)
        except UnicodeEncodeError:
            encode(snapshots.plainer(value, lenient), write, lenient, max(room - 1, 0))
    elif room == 0:
        raise NotPlain(f"it nests more than {MAX_DEPTH} deep, or contains itself")
    elif kind is dict:
        items = list(value.values())
        form = form_of(value, items)
        if form.has_text_keys:
            form.write(items, write, lenient, room - 1)
        else:
            encode(values.spell(value), write, lenient, room)
    elif kind is list or kind is tuple:
        write(tagged_length(LIST if kind is list else TUPLE, len(value)))
        for item in value:
            # Lists of lines are common, and a call for each would cost more than its encoding.
            data = item.encode("ascii", "ignore") if type(item) is str else None
            if data is not None and len(data) == len(item):
                write(tagged_length(TEXT, len(data)) + data)
            else:
                encode(item, write, lenient, room - 1)
    elif (value.ndim if kind is np.ndarray else isinstance(value, np.generic)) and (
        value.dtype in CODES
    ):
        write(array_head(value.dtype, value.shape))
        write(value.tobytes())
    elif kind is Tagged:
        write(b"\x09" + text_bytes(value.tag))
        encode(value.data, write, lenient, room - 1)
    else:
        encode(snapshots.plainer(value, lenient), write, lenient, room - 1)


def is_text(key: object) -> bool:
    """Whether UTF-8 can spell it, as it cannot half a surrogate pair."""
    try:
        return isinstance(key, str) and not isinstance(key, enum.Enum) and key.encode() is not None
    except UnicodeEncodeError:
        return False


def text_bytes(text: str) -> bytes:
    data = text.encode()
    return LENGTH.pack(len(data)) + data


@functools.lru_cache(MAX_FORMS)
def array_head(dtype: Any, shape: Tuple[int, ...]) -> bytes:
    return struct.pack(f"<BBB{len(shape)}Q", ARRAY, CODES[dtype], len(shape), *shape)


def form_of(mapping: Dict[Any, Any], items: List[Any]) -> "Form":
    kinds = map(type, items)
    return known_form(*mapping, *kinds) if len(items) <= MAX_FORM_KEYS else Form(mapping, kinds)


class Form:
    """The keys of a map, encoded. If its values are all numbers, one call packs the whole."""

    def __init__(self, keys: Iterable[Any], kinds: Iterable[type]) -> None:
        self.has_text_keys = all(map(is_text, keys))
        self.keys = [text_bytes(key) for key in keys] if self.has_text_keys else []
        self.start = tagged_length(MAP, len(self.keys))
        self.pack: Optional[Callable[..., bytes]] = None
        numbers = [NUMBERS[kind] for kind in kinds if kind in NUMBERS]
        if self.has_text_keys and len(numbers) == len(self.keys):
            self.heads = [key + tag for key, (tag, _) in zip(self.keys, numbers)]
            self.codes = [code for _, code in numbers]
            self.pack = struct.Struct("<" + formats(self.heads, self.codes)).pack
            self.fields: List[object] = [field for head in self.heads for field in (head, None)]

    def write(self, items: List[Any], write: Write, lenient: bool, room: int) -> None:
        write(self.start)
        if self.pack:
            fields = self.fields.copy()
            fields[1::2] = items
            try:
                return write(self.pack(*fields))
            except struct.error:
                pass  # An integer needs more than 64 bits.
        for key, item in zip(self.keys, items):
            write(key)
            encode(item, write, lenient, room)


# Infos have the same keys and types on nearly every step. `typed` keeps the keys 1 and True apart.
@functools.lru_cache(MAX_FORMS, typed=True)
def known_form(*keys_then_kinds: Any) -> Form:
    count = len(keys_then_kinds) // 2
    return Form(keys_then_kinds[:count], keys_then_kinds[count:])


def decode(data: bytes, at: int, revive: Revive = values.revive) -> Tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    tag = data[at]
    at += 1
    if tag == TEXT:
        end = at + 4 + length_at(data, at)[0]
        return data[at + 4 : end].decode(), end
    if tag == INT:
        return int_at(data, at)[0], at + 8
    if tag == FLOAT:
        return float_at(data, at)[0], at + 8
    if tag == NULL:
        return None, at
    if tag == BOOL:
        return bool(data[at]), at + 1
    if tag == ARRAY:
        start = at + 2 + 8 * data[at + 1]
        dtype, shape, size = array_layout(data[at:start])
        array = np.ndarray(shape, dtype, data, start)
        return (array.copy() if shape else array[()]), start + size
    if tag == TAGGED:
        end = at + 4 + length_at(data, at)[0]
        spelt, after = decode(data, end, revive)
        return revive(data[at + 4 : end].decode(), spelt), after
    (count,) = length_at(data, at)
    at += 4
    if tag == MAP:
        mapping = {}
        for _ in range(count):
            end = at + 4 + length_at(data, at)[0]
            key = data[at + 4 : end].decode()
            mapping[key], at = decode(data, end, revive)
        return mapping, at
    items = []
    for _ in range(count):
        item, at = decode(data, at, revive)
        items.append(item)
    return (tuple(items) if tag == TUPLE else items), at


@functools.lru_cache(MAX_FORMS)
def array_layout(head: bytes) -> Tuple[Any, Tuple[int, ...], int]:
    dtype, shape = DTYPES[head[0] - 1], struct.unpack_from(f"<{head[1]}Q", head, 2)
    return dtype, shape, int(np.prod(shape, dtype=np.int64)) * dtype.itemsize
