"""The library's spaces as Gymnasium's."""

from __future__ import annotations

import copy
from typing import Any, Callable

import numpy as np
from gymnasium import Space, spaces

from envpull import _native
from envpull.errors import UsageError

Draw = Callable[[int], Any]
"""Gives a value of a space from a seed."""


class CustomSpace(Space[Any]):
    """A package's own kind of space, which exists only in its worker. Its values are plain data."""

    def __init__(self, name: str, draw: Draw | None = None) -> None:
        super().__init__()
        self.name = name
        self._draw = draw

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if self._draw is None or mask is not None or probability is not None:
            raise UsageError(
                f"{self} can be sampled only as an open environment's action, unmasked"
            )
        return self._draw(int(self.np_random.integers(2**63)))

    def contains(self, x: Any) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CustomSpace) and other.name == self.name

    def __repr__(self) -> str:
        return f"CustomSpace({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return CustomSpace, (self.name,)

    def __deepcopy__(self, memo: dict[int, Any]) -> CustomSpace:
        twin = CustomSpace(self.name, self._draw)
        twin._np_random = copy.deepcopy(self._np_random, memo)
        return twin


def spaces_of(engine: _native.Engine) -> tuple[Space[Any], Space[Any]]:
    """One environment's observation space and action space."""
    description = engine.description()
    observations = to_gymnasium(description["observation_space"])
    return observations, to_gymnasium(description["action_space"], engine.sample_action)


def to_gymnasium(space: dict[str, Any], draw: Draw | None = None) -> Space[Any]:
    """The space that this plain data describes."""

    def part(key: str | int) -> Space[Any]:
        return to_gymnasium(space["spaces"][key], draw and (lambda seed: draw(seed)[key]))

    kind = space["type"]
    if kind == "box":
        shape, dtype = tuple(space["shape"]), space["dtype"]
        low, high = (np.full(shape, space[bound], dtype) for bound in ("low", "high"))
        return spaces.Box(low, high, shape, dtype)
    if kind == "discrete":
        return spaces.Discrete(space["n"], start=space["start"])
    if kind == "multi_discrete":
        return spaces.MultiDiscrete(space["nvec"], space["dtype"], start=space["start"])
    if kind == "multi_binary":
        shape = space["shape"]
        return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
    if kind == "tuple":
        return spaces.Tuple([part(index) for index in range(len(space["spaces"]))])
    if kind == "dict":
        # Gymnasium would sort the keys of a dict, but keeps the order of pairs.
        return spaces.Dict([(key, part(key)) for key in space["spaces"]])
    if kind == "text":
        limits = {"min_length": space["min_length"], "max_length": space["max_length"]}
        return spaces.Text(charset=space["charset"], **limits)
    if kind == "sequence":
        return spaces.Sequence(to_gymnasium(space["item"]), stack=space["stack"])
    if kind == "graph":
        parts: list[Any] = [space[key] and to_gymnasium(space[key]) for key in ("node", "edge")]
        return spaces.Graph(*parts)
    if kind == "one_of" and hasattr(spaces, "OneOf"):
        return spaces.OneOf([to_gymnasium(choice) for choice in space["spaces"]])
    return CustomSpace(space.get("name", kind), draw)
