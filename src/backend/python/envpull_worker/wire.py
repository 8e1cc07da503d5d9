"""Values as the worker protocol writes them."""

import contextlib
import functools
import struct
from collections.abc import Mapping
from typing import Any, Callable, Dict, Iterable, List, Optional, Tuple

import numpy as np

MAX_DEPTH = 64
MAX_MESSAGE = 256 << 20
NULL, BOOL, INT, FLOAT, TEXT, LIST, TUPLE, MAP, ARRAY = range(9)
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
DONE, FAILED, WARNING = range(3)
INFOS_START = struct.pack("<BBII5sB", DONE, MAP, 2, 5, b"infos", LIST)
OBSERVATIONS_KEY = LENGTH.pack(12) + b"observations"
NO_OBSERVATIONS = OBSERVATIONS_KEY + tagged_length(LIST, 0)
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


class NotPlain(Exception):
    """A value is not plain data."""


def message(kind: int, value: object, lenient: bool = False) -> bytes:
    """A whole message. If `lenient`, whatever is not plain data goes as text that names it."""
    parts: List[bytes] = [b"", bytes([kind])]
    encode(value, parts.append, lenient, MAX_DEPTH - 1)
    return joined(parts)


def row_info(row: int, info: Dict[Any, Any]) -> bytes:
    parts = [tagged_row(LIST, 2, INT, row)]
    encode_map(info, parts.append, True, MAX_DEPTH - 5)
    return b"".join(parts)


def step_reply(infos: List[bytes], observations: List[Any]) -> bytes:
    """What `message` would give. A heavy step leaves the cache cold, so every call here shows."""
    parts = [b"", INFOS_START, LENGTH.pack(len(infos)), *infos]
    if observations:
        parts.append(OBSERVATIONS_KEY)
        encode(observations, parts.append, True, MAX_DEPTH - 2)
    else:
        parts.append(NO_OBSERVATIONS)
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
    elif isinstance(value, str):
        data = value.encode("utf-8", "replace")
        write(tagged_length(TEXT, len(data)) + data)
    elif room == 0:
        raise NotPlain(f"it nests more than {MAX_DEPTH} deep, or contains itself")
    elif isinstance(value, (dict, Mapping)):
        encode_map(value, write, lenient, room - 1)
    elif isinstance(value, (list, tuple)):
        write(tagged_length(LIST if isinstance(value, list) else TUPLE, len(value)))
        for item in value:
            encode(item, write, lenient, room - 1)
    elif isinstance(value, (np.ndarray, np.generic)) and value.dtype in CODES:
        write(
            struct.pack(f"<BBB{value.ndim}Q", ARRAY, CODES[value.dtype], value.ndim, *value.shape)
        )
        write(value.tobytes())
    else:
        encode(plainer(value, lenient), write, lenient, room - 1)


def encode_map(value: Any, write: Write, lenient: bool, room: int) -> None:
    items = list(value.values())
    kinds = map(type, items)
    form = known_form(*value, *kinds) if len(items) <= MAX_FORM_KEYS else Form(value, kinds)
    write(form.start)
    if form.pack:
        fields = form.fields.copy()
        fields[1::2] = items
        try:
            return write(form.pack(*fields))
        except struct.error:
            pass  # An integer needs more than 64 bits.
    for key, item in zip(form.keys, items):
        write(key)
        encode(item, write, lenient, room)


class Form:
    """The keys of a map, encoded. If its values are all numbers, one call packs the whole."""

    def __init__(self, keys: Iterable[object], kinds: Iterable[type]) -> None:
        texts = [str(key).encode("utf-8", "replace") for key in keys]
        self.keys = [LENGTH.pack(len(text)) + text for text in texts]
        self.start = tagged_length(MAP, len(texts))
        self.pack: Optional[Callable[..., bytes]] = None
        numbers = [NUMBERS[kind] for kind in kinds if kind in NUMBERS]
        if len(numbers) == len(texts):
            heads = [key + tag for key, (tag, _) in zip(self.keys, numbers)]
            formats = (f"{len(head)}s{code}" for head, (_, code) in zip(heads, numbers))
            self.pack = struct.Struct("<" + "".join(formats)).pack
            self.fields: List[object] = [field for head in heads for field in (head, None)]


# Infos have the same keys and types on nearly every step. `typed` keeps the keys 1 and True apart.
@functools.lru_cache(MAX_FORMS, typed=True)
def known_form(*keys_then_kinds: Any) -> Form:
    count = len(keys_then_kinds) // 2
    return Form(keys_then_kinds[:count], keys_then_kinds[count:])


def plainer(value: Any, lenient: bool) -> object:
    """The plain data that is closest to a value of another type."""
    if isinstance(value, np.ndarray) or (isinstance(value, np.generic) and value.dtype.kind == "U"):
        return value.tolist()
    if isinstance(value, int):
        return int(value) if -(1 << 63) <= value < 1 << 63 else float(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, (bytes, bytearray)):
        return np.frombuffer(value, np.uint8)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, range) or type(value).__name__ == "deque":
        return list(value)
    if hasattr(value, "__array__") and not isinstance(value, (type, np.generic)):
        # A tensor on a GPU, or with a gradient, refuses.
        with contextlib.suppress(Exception):
            return np.asarray(value)
    name = type(value).__name__
    if not lenient:
        raise NotPlain(f"it holds a {name}, which is not plain data")
    # The default repr has an address in it, which would differ from run to run.
    text = repr(value)
    return f"<{name}>" if " at 0x" in text else text


def decode(data: bytes, at: int) -> Tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    tag = data[at]
    at += 1
    if tag == NULL:
        return None, at
    if tag == BOOL:
        return bool(data[at]), at + 1
    if tag in (INT, FLOAT):
        return struct.unpack_from("<q" if tag == INT else "<d", data, at)[0], at + 8
    if tag == TEXT:
        return decode_text(data, at)
    if tag == ARRAY:
        dtype, rank = DTYPES[data[at] - 1], data[at + 1]
        shape = struct.unpack_from(f"<{rank}Q", data, at + 2)
        at += 2 + 8 * rank
        end = at + int(np.prod(shape, dtype=np.int64)) * dtype.itemsize
        array = np.frombuffer(bytearray(data[at:end]), dtype).reshape(shape)
        return (array if rank else array[()]), end
    (count,) = LENGTH.unpack_from(data, at)
    at += 4
    keys, items = [], []
    for _ in range(count):
        if tag == MAP:
            key, at = decode_text(data, at)
            keys.append(key)
        item, at = decode(data, at)
        items.append(item)
    if tag == MAP:
        return dict(zip(keys, items)), at
    return (tuple(items) if tag == TUPLE else items), at


def decode_text(data: bytes, at: int) -> Tuple[str, int]:
    end = at + 4 + LENGTH.unpack_from(data, at)[0]
    return data[at + 4 : end].decode("utf-8"), end
