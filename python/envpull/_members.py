"""The members of a vector, one by one."""

from __future__ import annotations

import copy
import functools
from typing import Any

from envpull import _checks
from envpull._base import Attributes
from envpull._handles import Handle
from envpull._inside import OUTERMOST
from envpull._opened import Opened
from envpull.errors import _error


class Member(Attributes):
    """One member of a vector, for reaching its attributes. Only the vector steps it."""

    def __init__(self, opened: Opened, index: int, **shared: Any) -> None:
        vars(self).update(shared, _envpull=opened, _envpull_index=index)

    def __getattr__(self, name: str) -> Any:
        return self._envpull_get(name)

    @property
    def unwrapped(self) -> Member:
        return self

    def render(self) -> Any:
        return self._envpull.frame(self._envpull_index)

    def step(self, *args: Any, **kwargs: Any) -> Any:
        message = "a member of a vector is stepped and reset only through the vector"
        raise _error("usage", message, 'reset some with `options={"reset_mask": mask}`')

    reset = step

    def __repr__(self) -> str:
        return f"<member {self._envpull_index} of {self._envpull.spec.id}>"


def members(envs: Any, count: int, spaces: tuple[Any, Any]) -> list[Member]:
    shared = {name: getattr(envs, name) for name in ("metadata", "render_mode", "spec")}
    shared["observation_space"], shared["action_space"] = spaces
    return [Member(envs._envpull, index, **shared) for index in range(count)]


def call(member: Member, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    """As Gymnasium's vectors do, an attribute that cannot be called is given as it is."""
    found = dotted(member, name)
    if not callable(found):
        return found
    return found(*map(_own, args), **{key: _own(value) for key, value in kwargs.items()})


def _own(value: Any) -> Any:
    """Members must not come to share a value, so each gets a copy."""
    return value if isinstance(value, Handle) else copy.deepcopy(value)


def dotted(member: Member, name: str) -> Any:
    first, *rest = _checks.text("name", name).split(".")
    return functools.reduce(getattr, rest, member.get_wrapper_attr(first))


def assign(member: Member, name: str, value: Any) -> None:
    value = _own(value)
    holder, _, last = _checks.text("name", name).rpartition(".")
    if holder:
        setattr(dotted(member, holder), last, value)
    elif last in vars(member):
        member._envpull_member().set(last, value, OUTERMOST)
    else:
        member.set_wrapper_attr(last, value)
