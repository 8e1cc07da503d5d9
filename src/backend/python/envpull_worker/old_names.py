"""What NumPy and the standard library have dropped since gym's early years."""

import collections
import collections.abc
import time

import numpy as np

NUMPY_ALIASES = {"int": int, "float": float, "bool": bool, "object": object, "str": str}


def install() -> None:
    vars(np).update(NUMPY_ALIASES, complex=complex, long=int, unicode=str)
    vars(np).setdefault("asscalar", lambda array: array.item())
    for name in collections.abc.__all__:
        vars(collections).setdefault(name, getattr(collections.abc, name))
    vars(time).setdefault("clock", time.perf_counter)
