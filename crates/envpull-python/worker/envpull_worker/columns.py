"""Moves observations into shared memory and actions out of it.

Each space is compiled once into closures, so that a step does no work that depends on its kind.
"""

from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

import numpy as np

from . import spaces, wire
from .crossing.values import Tagged
from .failures import warn
from .spaces import Node

# How an observation stands to what its columns hold: it is that, it has the same numbers in other
# types, or it has more than they can hold, such as finer floats or another key.
SAME, RETYPED, RICHER = range(3)
# A smaller array is sent again sooner than it is looked up in its column.
WORTH_SPARING = 256

Writer = Callable[[int, Any], int]
Reader = Callable[[int], Any]
Offsets = Iterator[Tuple[int, Optional[int]]]


class Misfit(Exception):
    """An observation that Gymnasium's vectors could not stack either."""


class Columns:
    """The columns of one batch."""

    def __init__(self, memory: Any, count: int, cells: List[bytes]) -> None:
        self.memory = memory
        self.count = count
        # The side channel of the current step: what goes out, and what came in.
        self.cells = cells
        self.actions: Dict[Tuple[int, int], Any] = {}
        self.written: Dict[Node, Tuple[int, Any]] = {}

    def numbers(self, offset: int, code: Any, width: int = 1) -> Any:
        """A view that reads and writes Python numbers, faster than NumPy does."""
        size = self.count * width * np.dtype(code).itemsize
        return memoryview(self.memory)[offset : offset + size].cast(code)

    def counter(self, offset: int) -> Any:
        return memoryview(self.memory)[offset : offset + 8].cast("Q")

    def array(self, node: Node, offset: int) -> Any:
        return np.ndarray((self.count, *node.shape), node.dtype, self.memory, offset)

    def writer(self, node: Node, offsets: Offsets) -> Writer:
        if node.kind in ("tuple", "dict"):
            return self.parts_writer(node, offsets)
        column, offset = next(offsets)
        if offset is None:
            return self.cell_writer(node, column)
        rows, shape, dtype, ndarray = self.array(node, offset), node.shape, node.dtype, np.ndarray
        self.written[node], places = (column, rows), by_row(rows)

        def write_array(row: int, value: Any) -> int:
            # NumPy would broadcast a smaller array without a word.
            if type(value) is ndarray and value.shape == shape and value.dtype is dtype:
                places[row][...] = value
                return SAME
            return convert(value, node, rows, row)

        numbers, int64 = self.numbers(offset, "q") if node.kind == "discrete" else None, np.int64

        def write_integer(row: int, value: Any) -> int:
            kind = type(value)
            if kind is int64 or (kind is int and -(1 << 63) <= value < 1 << 63):
                numbers[row] = value  # type: ignore[index]
                return SAME if kind is int else RETYPED
            return convert(value, node, rows, row)

        return write_integer if node.kind == "discrete" else write_array

    def parts_writer(self, node: Node, offsets: Offsets) -> Writer:
        parts = [(key, self.writer(child, offsets)) for key, child in node.children.items()]
        is_dict, count = node.kind == "dict", len(parts)
        usual_type, usual_keys = dict if is_dict else tuple, [str(key) for key in node.children]

        def write_parts(row: int, value: Any) -> int:
            fit = SAME
            for key, write in parts:
                try:
                    part = value[key]
                except (LookupError, TypeError):
                    raise Misfit(f"it has no part {key!r}, which its space declares") from None
                fit |= write(row, part)
            if len(value) != count:
                return RICHER
            if fit:
                return min(fit, RICHER)
            is_usual = type(value) is usual_type and (not is_dict or list(value) == usual_keys)
            return SAME if is_usual else RETYPED

        return write_parts

    def cell_writer(self, node: Node, column: int) -> Writer:
        add, is_custom = self.cells.append, node.kind == "custom"

        # A mission stays the same for a whole episode.
        texts: List[Any] = [(None, b"")] * self.count

        def write_cell(row: int, value: Any) -> int:
            if type(value) is str:
                if value != texts[row][0]:
                    texts[row] = value, wire.cell(row, column, value)
                add(texts[row][1])
                return SAME
            add(wire.cell(row, column, value if is_custom else without_classes(value)))
            return SAME if is_custom else RETYPED

        return write_cell

    def outline(self, node: Optional[Node], value: Any) -> Any:
        """An observation that has just been written, in which large arrays name their columns."""
        if node is None:
            return value
        if node.children and type(value) is dict:
            return {key: self.outline(node.children.get(key), part) for key, part in value.items()}
        if node.children and type(value) in (tuple, list):
            parts = enumerate(value)
            return type(value)([self.outline(node.children.get(at), part) for at, part in parts])
        is_array = node in self.written and type(value) is np.ndarray
        if is_array and value.size >= WORTH_SPARING and value.dtype == node.dtype:
            return Tagged("column", self.written[node][0])
        return value

    def reader(self, node: Node, offsets: Offsets, python_ints: bool) -> Reader:
        if node.kind in ("tuple", "dict"):
            children = node.children.items()
            parts = [(key, self.reader(child, offsets, python_ints)) for key, child in children]
            if node.kind == "dict":
                return lambda row: {key: read(row) for key, read in parts}
            sequence = list if isinstance(node.space, list) else tuple
            return lambda row: sequence([read(row) for _, read in parts])
        column, offset = next(offsets)
        if offset is None:
            return lambda row: spaces.revive(node.space, self.actions[row, column])
        rows = self.array(node, offset)
        if node.kind == "discrete":
            read: Reader = (self.numbers(offset, "q") if python_ints else rows).__getitem__
            dtype = np.dtype(getattr(node.space, "dtype", None) or np.int64)
            # Such a space does not contain a wider number, whatever its value.
            return read if python_ints or dtype == np.int64 else lambda row: rows[row].astype(dtype)
        # An environment may keep its action, and the next step overwrites this one.
        places = by_row(rows)
        return lambda row: places[row].copy()

    def check_bounds(self, row: int) -> None:
        if not all(spaces.holds(node, rows[row]) for node, (_, rows) in self.written.items()):
            warn("an observation lies outside the observation space that the package declares")


def by_row(rows: Any) -> List[Any]:
    """A view of each row, since making one costs as much as copying a small array."""
    return [rows[row, ...] for row in range(len(rows))]


def convert(value: Any, node: Node, rows: Any, row: int) -> int:
    """Writes an observation that is not yet an array of its leaf's shape and dtype."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise Misfit(f"it is {value!r:.80}, where numbers are declared")
    if array.shape != node.shape:
        raise Misfit(f"it has the shape {array.shape}, and its space {node.shape}")
    if type(value) is np.ndarray and array.dtype == rows.dtype:
        rows[row] = array
        return SAME
    if rows.dtype.kind == "f":
        rows[row] = array
        is_wider = array.dtype.itemsize > rows.dtype.itemsize or array.dtype.kind != "f"
        return RICHER if is_wider and array.dtype != rows.dtype else RETYPED
    with np.errstate(invalid="ignore"):
        whole = array.astype(rows.dtype)
    if array.dtype != rows.dtype and (whole != array).any():
        raise Misfit(f"it has values that {rows.dtype}, its space's dtype, cannot hold")
    rows[row] = whole
    return RETYPED


def without_classes(value: Any) -> Any:
    """A graph, sequence or text, as the plain tuples and text that any host can read."""
    if isinstance(value, tuple):
        return tuple(map(without_classes, value))
    if isinstance(value, dict):
        return {key: without_classes(part) for key, part in value.items()}
    return str.__str__(value) if isinstance(value, str) else value
