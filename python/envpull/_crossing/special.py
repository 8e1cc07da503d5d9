"""The special methods that a handle forwards. Pickling and `__class__` are never among them."""

import operator
from typing import Any, Callable, Dict

import numpy as np

COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
ARITHMETIC = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
OTHERS = ["getitem", "setitem", "delitem", "contains", "neg", "pos", "abs", "invert", "index"]


def by_operator(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(operator, f"__{name}__")
    return function


def reflected(name: str) -> Callable[..., Any]:
    return lambda thing, other: by_operator(name)(other, thing)


# What each does, by its name without underscores.
SPECIAL: Dict[str, Callable[..., Any]] = {
    **{name: by_operator(name) for name in [*COMPARISONS, *ARITHMETIC, *OTHERS]},
    **{"i" + name: by_operator("i" + name) for name in ARITHMETIC},
    **{"r" + name: reflected(name) for name in ARITHMETIC},
    **{each.__name__: each for each in (len, iter, next, reversed, hash, repr, format)},
    **{each.__name__: each for each in (bool, int, float, str)},
    "call": lambda *args, **kwargs: args[0](*args[1:], **kwargs),
    "array": lambda thing, dtype=None, copy=None: np.asarray(thing, dtype),
    "enter": lambda thing: thing.__enter__(),
    "exit": lambda thing: thing.__exit__(None, None, None),
}
