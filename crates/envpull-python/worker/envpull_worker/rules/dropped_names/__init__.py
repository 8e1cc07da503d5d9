"""NumPy and the standard library have dropped names that were common in gym's early years."""

import collections
import collections.abc
import time
from typing import Any, Dict

import numpy as np

NUMPY_ALIASES = {kind.__name__: kind for kind in (bool, complex, float, int, object, str)}


def applies(settings: Dict[str, Any]) -> bool:
    return bool(settings["gym"])


def install() -> None:
    # NumPy 2 has a `bool` and a `long` again, and relies on them.
    for name, kind in {**NUMPY_ALIASES, "long": int, "unicode": str}.items():
        vars(np).setdefault(name, kind)
    vars(np).setdefault("asscalar", lambda array: array.item())
    for name in collections.abc.__all__:
        vars(collections).setdefault(name, getattr(collections.abc, name))
    vars(time).setdefault("clock", time.perf_counter)
