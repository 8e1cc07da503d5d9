"""The package manager for reinforcement-learning environments."""

from __future__ import annotations

import importlib
from typing import Any

from envpull import errors
from envpull._native import __version__
from envpull.errors import Error

__all__ = ["Error", "__version__", "errors"]

# These load on first use, so that importing envpull stays quick and needs no optional package.
_MODULES = {"cluster", "compat", "record", "rllib", "sample", "sb3"}
_MEMBERS = {"Sampler": "sample"}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"envpull.{name}")
    if name in _MEMBERS:
        return getattr(importlib.import_module(f"envpull.{_MEMBERS[name]}"), name)
    raise AttributeError(f"module 'envpull' has no attribute {name!r}")
