"""Spells pandas' objects as arrays and labels, since its pickles do not cross between versions."""

from __future__ import annotations

import datetime
import sys
from typing import Any

import numpy as np

from envpull.errors import _error


def is_pandas(value: object) -> bool:
    return any(base.__module__.partition(".")[0] == "pandas" for base in type(value).__mro__)


def spell(value: Any) -> tuple[Any, ...]:
    """The name of a form in the worker's `tables.py`, and its parts."""
    pandas = sys.modules["pandas"]
    if type(value) is pandas.DataFrame:
        columns = [_values(column, f"the column {label!r}") for label, column in value.items()]
        return "DataFrame", columns, value.columns, value.index, dict(value.attrs)
    if type(value) is pandas.Series:
        return "Series", _values(value, "a Series"), value.index, value.name, dict(value.attrs)
    if isinstance(value, pandas.RangeIndex):
        return "RangeIndex", (value.start, value.stop, value.step), value.name
    if isinstance(value, pandas.MultiIndex):
        codes = [np.asarray(level) for level in value.codes]
        return "MultiIndex", list(value.levels), codes, list(value.names)
    if isinstance(value, pandas.Index):
        has_step = isinstance(value, (pandas.DatetimeIndex, pandas.TimedeltaIndex))
        return "Index", _values(value, "an index"), value.name, value.freq if has_step else None
    return _array(value) or _scalar(value) or _refuse(f"a {type(value).__name__}")


def _values(column: Any, what: str) -> Any:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return column.array if _array(column.array[:0]) else _refuse(f"{what}, of {column.dtype},")


def _array(array: Any) -> tuple[Any, ...] | None:
    pandas = sys.modules["pandas"]
    if not isinstance(array, pandas.api.extensions.ExtensionArray):
        return None
    dtype = array.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        return "Categorical", np.array(array.codes), array.categories, bool(array.ordered)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return "array of times", np.asarray(array.tz_convert(None)), _zone(dtype.tz)
    if isinstance(dtype, pandas.PeriodDtype):
        return "array of periods", np.array(array.asi8), array.freq
    if isinstance(dtype, pandas.IntervalDtype):
        return "array of intervals", array.left, array.right, array.closed
    if dtype.name == "str":
        return "array of text", array.to_numpy(object)
    if dtype.name.rstrip("0123456789") in ("Int", "UInt", "Float", "boolean", "string"):
        return "nullable array", array.to_numpy(object, na_value=None), dtype.name
    return None


def _scalar(value: Any) -> tuple[Any, ...] | None:
    pandas = sys.modules["pandas"]
    if value is pandas.NaT or value is pandas.NA:
        return "constant", "NaT" if value is pandas.NaT else "NA"
    if isinstance(value, pandas.Timestamp):
        return "Timestamp", value.asm8, value.tz and _zone(value.tz)
    if isinstance(value, pandas.Timedelta):
        return "Timedelta", value.asm8
    if isinstance(value, pandas.Period):
        return "Period", value.ordinal, value.freq
    if isinstance(value, pandas.Interval):
        return "Interval", value.left, value.right, value.closed
    if isinstance(value, pandas.offsets.BaseOffset):
        settings = {key: item for key, item in value.kwds.items() if key != "calendar"}
        return "offset", type(value).__name__, value.n, settings
    return None


def _zone(zone: Any) -> str:
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if name is None and (shift := zone.utcoffset(None)) is not None:
        name = str(datetime.timezone(shift))
    return str(name or _refuse(f"the time zone {zone}"))


def _refuse(what: str) -> Any:
    message = f"{what} has no form that every version of pandas reads"
    raise _error("argument", message, "convert it to one of NumPy's or pandas' plain types")
