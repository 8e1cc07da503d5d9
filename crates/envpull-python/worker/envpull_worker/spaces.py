"""Reads the spaces of any gym or Gymnasium into one small tree."""

import contextlib
from collections.abc import Mapping
from typing import Any, Dict, Iterator, List, Optional, Sequence, Tuple

import numpy as np

from . import wire
from .failures import warn

KINDS = {
    "Box": "box",
    "Discrete": "discrete",
    "MultiDiscrete": "multi_discrete",
    "MultiBinary": "multi_binary",
    "Tuple": "tuple",
    "Dict": "dict",
    "Text": "text",
    "Sequence": "sequence",
    "Graph": "graph",
    "OneOf": "one_of",
}
LIBRARIES = ("gym", "gymnasium", __name__.partition(".")[0])
Path = Tuple[Any, ...]


class Node:
    """A space. Tuples and dicts have `children`; leaves of fixed size have a `dtype`."""

    def __init__(
        self, kind: str, space: Any, dtype: Any = None, shape: Sequence[int] = (), **fields: Any
    ) -> None:
        self.kind = kind
        self.space = space
        self.dtype = None if dtype is None else np.dtype(dtype)
        self.shape = tuple(int(size) for size in shape)
        self.fields = fields
        self.children: Dict[Any, Node] = {}

    def leaves(self, path: Path = ()) -> Iterator[Tuple[Path, "Node"]]:
        if self.kind not in ("tuple", "dict"):
            yield path, self
        for key, child in self.children.items():
            yield from child.leaves((*path, key))

    def nodes(self) -> Iterator["Node"]:
        yield self
        for child in self.children.values():
            yield from child.nodes()

    def is_like(self, other: "Node") -> bool:
        """Whether the two have the same values."""
        return wire.message(0, self.describe()) == wire.message(0, other.describe())

    def describe(self) -> Dict[str, Any]:
        """The space as `envpull.h` describes it."""
        value: Dict[str, Any] = {"type": self.kind}
        for name, field in self.fields.items():
            # The protocol's arrays of no dimensions are NumPy's scalars.
            value[name] = field[()] if isinstance(field, np.ndarray) else field
        if self.kind == "tuple":
            value["spaces"] = [child.describe() for child in self.children.values()]
        elif self.kind == "dict":
            value["spaces"] = {str(key): child.describe() for key, child in self.children.items()}
        elif self.dtype is not None:
            value.update(dtype=self.dtype.name, shape=list(self.shape))
        return value

    def lacks_dtype(self) -> bool:
        """Whether this is an old Box, whose observations alone tell its dtype."""
        declares = getattr(self.space, "dtype", None) is not None
        return self.kind == "box" and getattr(self.space, "envpull_lacks_dtype", not declares)


def kind_of(space: object) -> str:
    for base in type(space).__mro__:
        if base.__name__ in KINDS and base.__module__.partition(".")[0] in LIBRARIES:
            return KINDS[base.__name__]
    if isinstance(space, (list, tuple)):
        return "tuple"
    return "dict" if isinstance(space, Mapping) else "custom"


def is_overridden(space: Any, method: str) -> bool:
    module = getattr(getattr(space, method, None), "__module__", "gym")
    # An adapter's spaces have values that no description holds.
    return str(module).partition(".")[0] not in LIBRARIES or ".adapters." in str(module)


def branch(kind: str, children: Dict[Any, Node], space: object = None) -> Node:
    node = Node(kind, space)
    node.children = children
    return node


def read(space: Any) -> Node:
    kind = kind_of(space)
    if kind in ("tuple", "dict"):
        parts = getattr(space, "spaces", space)
        items = parts.items() if kind == "dict" else enumerate(parts)
        return branch(kind, {key: read(part) for key, part in items}, space)
    if kind == "box":
        dtype = getattr(space, "dtype", None)
        return box(space, np.float32 if dtype is None else dtype, np.shape(space.low))
    if kind == "discrete":
        return Node(kind, space, np.int64, n=int(space.n), start=int(getattr(space, "start", 0)))
    if kind == "multi_discrete":
        if hasattr(space, "nvec"):
            nvec, start = np.asarray(space.nvec), getattr(space, "start", 0)
        else:
            nvec, start = np.asarray(space.high - space.low + 1), space.low
        dtype = nvec.dtype if nvec.dtype.kind in "iu" else np.dtype(np.int64)
        start = np.broadcast_to(start, nvec.shape).astype(dtype)
        return Node(kind, space, dtype, nvec.shape, nvec=nvec.astype(dtype), start=start)
    if kind == "multi_binary":
        return Node(kind, space, np.int8, np.atleast_1d(space.n).tolist())
    if kind == "text":
        letters = getattr(space, "character_list", None) or sorted(space.charset)
        lengths = {"min_length": space.min_length, "max_length": space.max_length}
        return Node(kind, space, charset="".join(letters), **lengths)
    if kind == "sequence":
        item = read(space.feature_space).describe()
        return Node(kind, space, item=item, stack=bool(getattr(space, "stack", False)))
    if kind == "graph":
        edge = None if space.edge_space is None else read(space.edge_space).describe()
        return Node(kind, space, node=read(space.node_space).describe(), edge=edge)
    if kind == "one_of":
        return Node(kind, space, spaces=[read(part).describe() for part in space.spaces])
    return Node("custom", space, name=type(space).__name__)


def box(space: Any, dtype: Any, shape: Sequence[int]) -> Node:
    dtype = np.dtype(dtype)
    if dtype not in wire.CODES:
        return Node("custom", space, name=f"Box of {dtype}")
    low, high = bound(space.low, dtype, -np.inf), bound(space.high, dtype, np.inf)
    if np.any(low > high):
        warn("a Box has a lower bound above its upper bound")
        low, high = np.minimum(low, high), np.maximum(low, high)
    return Node("box", space, dtype, shape, low=low, high=high)


def bound(given: Any, dtype: Any, widest: float) -> Any:
    """A bound in `dtype`, as one number if it is the same everywhere."""
    values = np.asarray(given)
    if values.size and (values == values.flat[0]).all():
        values = np.asarray(values.flat[0])
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), widest, values)
    if values.dtype == dtype or dtype.kind not in "iu":
        return values.astype(dtype)
    # The largest int64 is no float, so the limits are put in after the cast.
    limits = np.iinfo(dtype)
    below, above = values <= limits.min, values >= limits.max
    fitted = np.array(np.where(below | above, 0, values), dtype)
    fitted[below], fitted[above] = limits.min, limits.max
    return fitted


def label(path: Path, node: Node) -> str:
    """Names a leaf in the store. The shape is part of it, since kwargs can change a space."""
    return ".".join(map(str, path)) + str(list(node.shape))


def with_dtypes(node: Node, dtypes: Dict[str, str], path: Path = ()) -> Optional[Node]:
    """The space with the dtypes that the probe saw, or None if it did not see them all."""
    if node.lacks_dtype():
        dtype = dtypes.get(label(path, node))
        return None if dtype is None else box(node.space, dtype, node.shape)
    children = {}
    for key, child in node.children.items():
        known = with_dtypes(child, dtypes, (*path, key))
        if known is None:
            return None
        children[key] = known
    return branch(node.kind, children, node.space) if children else node


def seen_dtypes(node: Node, seen: List[Any], path: Path = ()) -> Dict[str, str]:
    """For each Box that declares no dtype, that of the observations that were `seen`."""
    seen = [value for value in seen if value is not None]
    found = {}
    for key, child in node.children.items():
        parts = []
        for value in seen:
            with contextlib.suppress(LookupError, TypeError):
                parts.append(value[key])
        found.update(seen_dtypes(child, parts, (*path, key)))
    if node.lacks_dtype():
        dtype = node.dtype
        with contextlib.suppress(TypeError, ValueError):
            dtype = np.result_type(*{np.asarray(value).dtype for value in seen})
            if not all(isinstance(value, np.ndarray) for value in seen) and dtype.kind != "f":
                # A list of whole numbers at the start of an episode says little about later ones.
                dtype = np.dtype(np.float64)
        found[label(path, node)] = str(dtype if dtype in wire.CODES else node.dtype)
    return found


def holds(node: Node, value: Any) -> bool:
    """Whether a value of the right shape lies within a leaf's bounds."""
    fields = node.fields
    if node.kind == "box":
        return bool(np.all(value >= fields["low"]) and np.all(value <= fields["high"]))
    if node.kind in ("discrete", "multi_discrete"):
        offset = value - fields["start"]
        return bool(np.all(offset >= 0) and np.all(offset < fields.get("n", fields.get("nvec"))))
    return True


def revive(space: Any, value: Any) -> Any:
    """An action that was given as plain data, in the types that its space samples."""
    kind = kind_of(space)
    if kind == "graph":
        parts = (None if part is None else np.asarray(part) for part in value)
        return type(space.sample())(*parts)
    if kind == "one_of":
        return value[0], revive(space.spaces[int(value[0])], value[1])
    if kind == "sequence" and not getattr(space, "stack", False):
        return tuple(revive(space.feature_space, item) for item in value)
    parts = getattr(space, "spaces", space)
    if kind == "tuple":
        return (list if isinstance(space, list) else tuple)(map(revive, parts, value))
    if kind == "dict":
        return {key: revive(part, value[str(key)]) for key, part in parts.items()}
    if kind in ("box", "multi_discrete", "multi_binary"):
        is_float = np.asarray(value).dtype.kind == "f"
        return np.asarray(value, None if is_float else getattr(space, "dtype", None))
    return value
