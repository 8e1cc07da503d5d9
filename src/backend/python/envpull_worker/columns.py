"""Moves observations into shared memory and actions out of it.

Each space is compiled once into closures, so that a step does no work that depends on its kind.
"""

from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

import numpy as np

from . import spaces
from .failures import Failure, warn
from .spaces import Node

Writer = Callable[[int, Any], None]
Reader = Callable[[int], Any]
Offsets = Iterator[Tuple[int, Optional[int]]]


class Columns:
    """The columns of one batch."""

    def __init__(self, memory: Any, count: int) -> None:
        self.memory = memory
        self.count = count
        # The side channel of the current step: what goes out, and what came in.
        self.observations: List[List[Any]] = []
        self.actions: Dict[Tuple[int, int], Any] = {}
        self.written: List[Tuple[Node, Any]] = []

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
            parts = [(key, self.writer(child, offsets)) for key, child in node.children.items()]

            def write_parts(row: int, value: Any) -> None:
                for key, write in parts:
                    try:
                        part = value[key]
                    except (LookupError, TypeError):
                        problem = f"an observation has no part {key!r}, which its space declares"
                        raise Failure("environment", problem) from None
                    write(row, part)

            return write_parts
        column, offset = next(offsets)
        if offset is None:
            return lambda row, value: self.observations.append([row, column, value])
        rows, shape, dtype, ndarray = self.array(node, offset), node.shape, node.dtype, np.ndarray
        self.written.append((node, rows))

        def write_array(row: int, value: Any) -> None:
            # NumPy would broadcast a smaller array without a word.
            if type(value) is ndarray and value.shape == shape and value.dtype is dtype:
                rows[row] = value
            else:
                rows[row] = converted(value, node)

        def write_integer(row: int, value: Any) -> None:
            rows[row] = value if type(value) is int else converted(value, node)

        return write_integer if node.kind == "discrete" else write_array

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
        return lambda row: rows[row, ...].copy()

    def check_bounds(self, row: int) -> None:
        if not all(spaces.holds(node, rows[row]) for node, rows in self.written):
            warn("an observation lies outside the observation space that the package declares")


def converted(value: Any, node: Node) -> Any:
    """An observation that is not yet an array of its leaf's shape and dtype."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise Failure("environment", f"an observation is {value!r:.80}, where numbers are declared")
    if array.shape != node.shape:
        if array.size != int(np.prod(node.shape)):
            problem = f"an observation has the shape {array.shape}, and its space {node.shape}"
            raise Failure("environment", problem)
        array = array.reshape(node.shape)
    assert node.dtype is not None
    if node.dtype.kind != "f" and array.dtype != node.dtype:
        whole = array.astype(node.dtype)
        if (whole != array).any():
            warn(f"an observation has values that {node.dtype}, its space's dtype, cannot hold")
        return whole
    return array
