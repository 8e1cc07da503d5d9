"""Reads and writes the attributes of an environment and of what it holds."""

import difflib
from typing import Any

from .adapters.gym import Player
from .failures import Failure


def holder(player: Player, name: str, innermost: bool = False) -> Any:
    """The layer whose attribute `name` is: the outermost that has it, or the environment first."""
    if innermost and (name in getattr(player.inner, "__dict__", ()) or name in dir(player.inner)):
        return player.inner
    found = player.holder(name)
    return player.inner if found is None else found


def get(thing: Any, name: str) -> Any:
    try:
        return getattr(thing, name)
    except AttributeError as error:
        names = dir(thing)
        if name in names:
            raise Failure("argument", str(error), raised="AttributeError") from None
        close = difflib.get_close_matches(name, names, 1)
        hint = f"did you mean `{close[0]}`?" if close else None
        problem = f"{type(thing).__name__} has no attribute `{name}`"
        raise Failure("argument", problem, hint, "AttributeError") from None


def assign(thing: Any, name: str, value: Any) -> None:
    try:
        setattr(thing, name, value)
    except AttributeError as error:
        problem = f"`{name}` cannot be set: {error}"
        raise Failure("argument", problem, raised="AttributeError") from None
