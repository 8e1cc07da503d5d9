"""Infos as Gymnasium's vectors give them: a column for each key, and a `_key` mask."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def with_masks(columns: dict[str, Any], valid: Mask) -> dict[str, Any]:
    """Declared infos, which have a value in every row, as they stand in the `valid` rows."""
    infos: dict[str, Any] = {}
    for key, column in columns.items():
        if isinstance(column, dict):
            column = with_masks(column, valid)
        elif isinstance(column, np.ndarray) and not valid.all():
            column[~valid] = 0
        infos[key], infos[f"_{key}"] = column, valid.copy()
    return infos


def objects(values: Iterable[tuple[int, Any]], count: int) -> NDArray[np.object_]:
    """A column that holds each value in its row, and None elsewhere."""
    column = np.full(count, None, dtype=object)
    for row, value in values:
        column[row] = value
    return column
