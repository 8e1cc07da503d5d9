"""What the members of one engine have in common."""

from __future__ import annotations

from typing import Any

from envpull import _native
from envpull._objects import Objects
from envpull.errors import Error


class Tether:
    """It leads to no member, so an environment that is dropped ends its worker at once."""

    # A constructor may call the caller's functions before there is an engine.
    engine: _native.Engine
    was_written = False
    # Whether a write went to a part of an attribute, which only an exact checkpoint keeps.
    was_written_inside = False
    # Whether a method of native code was called, which may have changed anything.
    was_called = False
    # What a function of the caller's raised during this call, and the text that the worker got.
    raised: tuple[BaseException, str] | None = None

    def __init__(self, objects: Objects) -> None:
        self.objects = objects

    def share(self, shares: bool = True) -> None:
        """Says whether the engine has to call `push` and `pull`."""
        if hasattr(self, "engine"):
            self.engine.share_values(shares)

    def spell(self, value: Any) -> tuple[str | None, Any]:
        spelt = self.objects.spell(value)
        if self.objects.is_crowded():
            self.share()
        return spelt

    def blame(self, error: Error | None) -> None:
        """Raises the caller's own exception, if that is what came back through the package."""
        raised, self.raised = self.raised, None
        if raised and error and raised[1] in error.args[0]:
            raise raised[0] from error
