"""The package operations. Each does what the command of the same name does."""

from __future__ import annotations

import builtins

from envpull import _native
from envpull._spec import Spec


def list() -> builtins.list[Spec]:
    """The spec of every id that can be made, core environments included."""
    return _native.specs()


def spec(id: str) -> Spec:
    """The spec of one id. Nothing is run."""
    return _native.spec(id)
