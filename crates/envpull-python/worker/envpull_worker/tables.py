"""Makes pandas' objects with the build's pandas, as `envpull/_tables.py` spells them."""

import contextlib
import importlib
from typing import Any

from .failures import Failure


def revive(spelt: Any) -> Any:
    form, *parts = spelt
    try:
        pandas = importlib.import_module("pandas")
    except ModuleNotFoundError:
        problem = "it was given one of pandas' objects, and its build has no pandas"
        raise Failure("argument", problem, "pull it again with `--with pandas`") from None
    try:
        return FORMS[form](pandas, *parts)
    except Exception as error:
        problem = f"the build's pandas {pandas.__version__} cannot hold this {form}: {error}"
        hint = "convert that part, or pull it again with `--with` and your version of pandas"
        raise Failure("argument", problem, hint) from None


def series(pandas: Any, values: Any, index: Any, name: Any, attrs: Any) -> Any:
    made = pandas.Series(values, index=index, name=name, dtype=kept_dtype(values))
    return with_attrs(made, attrs)


def kept_dtype(values: Any) -> Any:
    """Given none, pandas would make text or dates of objects."""
    return object if values.dtype == object else None


def frame(pandas: Any, columns: Any, labels: Any, index: Any, attrs: Any) -> Any:
    numbered = {at: series(pandas, values, None, None, {}) for at, values in enumerate(columns)}
    made = pandas.DataFrame(numbered, index=range(len(index)), columns=range(len(columns)))
    made.columns, made.index = labels, index
    return with_attrs(made, attrs)


def with_attrs(made: Any, attrs: Any) -> Any:
    if attrs:
        made.attrs = attrs
    return made


def index(pandas: Any, values: Any, name: Any, offset: Any) -> Any:
    made = pandas.Index(values, name=name, dtype=kept_dtype(values), tupleize_cols=False)
    return made if offset is None else type(made)(made, freq=offset)


def offset(pandas: Any, name: str, count: int, settings: Any) -> Any:
    """By its class, since the names of frequencies have changed between versions."""
    return getattr(pandas.offsets, name)(count, **settings)


def zoned(pandas: Any, utc: Any, zone: Any) -> Any:
    return pandas.DatetimeIndex(utc).tz_localize("UTC").tz_convert(zone).array


def text(pandas: Any, values: Any) -> Any:
    """The `str` of pandas 3, where earlier ones have objects."""
    with contextlib.suppress(TypeError):
        return pandas.array(values, dtype=pandas.StringDtype(na_value=float("nan")))
    return values


def timestamp(pandas: Any, utc: Any, zone: Any) -> Any:
    moment = pandas.Timestamp(utc)
    return moment if zone is None else moment.tz_localize("UTC").tz_convert(zone)


def periods(pandas: Any, ordinals: Any, step: Any) -> Any:
    return pandas.arrays.PeriodArray(ordinals, dtype=pandas.PeriodDtype(step))


FORMS: Any = {
    "DataFrame": frame,
    "Series": series,
    "Index": index,
    "RangeIndex": lambda pandas, span, name: pandas.RangeIndex(*span, name=name),
    "MultiIndex": lambda pandas, levels, codes, names: pandas.MultiIndex(
        levels, codes, names=names
    ),
    "Categorical": lambda pandas, codes, categories, ordered: pandas.Categorical.from_codes(
        codes, categories, ordered
    ),
    "nullable array": lambda pandas, values, dtype: pandas.array(values, dtype=dtype),
    "array of text": text,
    "array of times": zoned,
    "array of periods": periods,
    "array of intervals": lambda pandas, *parts: pandas.arrays.IntervalArray.from_arrays(*parts),
    "offset": offset,
    "Timestamp": timestamp,
    "Timedelta": lambda pandas, span: pandas.Timedelta(span),
    "Period": lambda pandas, ordinal, step: pandas.Period(ordinal=ordinal, freq=step),
    "Interval": lambda pandas, *parts: pandas.Interval(*parts),
    "constant": getattr,
}
