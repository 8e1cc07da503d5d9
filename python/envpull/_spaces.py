"""The library's spaces as Gymnasium's."""

from __future__ import annotations

import contextlib
import copy
import functools
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from envpull._crossing.values import revive_generator
from envpull.errors import UsageError


class _Own:
    """Mixed into a space whose `sample` or `contains` the package has written itself."""

    # A handle on the package's space. A pickle leaves it behind.
    _own: Any = None
    _overridden: tuple[str, ...] = ()
    # Vectors seed many copies of a space that they never sample, so the worker hears of it late.
    _seeds_to_tell: tuple[Any, ...] = ()

    def seed(self, seed: Any = None) -> Any:
        self._seeds_to_tell = (seed,)
        return super().seed(seed)  # type: ignore[misc]

    @property
    def np_random(self) -> Any:
        if self._np_random is None:
            super().seed()  # type: ignore[misc]
        return self._np_random

    def sample(self, *args: Any, **kwargs: Any) -> Any:
        if "sample" not in self._overridden:
            return super().sample(*args, **kwargs)  # type: ignore[misc]
        seeds, self._seeds_to_tell = self._seeds_to_tell, ()
        for seed in seeds:
            with contextlib.suppress(AttributeError, NotImplementedError):
                self._own.seed(seed)
        given = {name: value for name, value in kwargs.items() if value is not None}
        return self._own.sample(*args, **given)

    def contains(self, x: Any) -> bool:
        if "contains" in self._overridden:
            return bool(self._own.contains(x))
        return bool(super().contains(x))  # type: ignore[misc]

    def __getattr__(self, name: str) -> Any:
        if self._own is None or name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} has no attribute `{name}`")
        return getattr(self._own, name)

    def _local_state(self) -> dict[str, Any]:
        return {name: item for name, item in vars(self).items() if name not in vars(_Own)}

    def __reduce_ex__(self, protocol: object) -> Any:
        return _blank, (type(self).__bases__[-1],), self._local_state()

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        twin = _blank(type(self))
        vars(twin).update(vars(self), **copy.deepcopy(self._local_state(), memo))
        # Where the environment is being copied too, its copy has a space of its own.
        twin._own = memo.get(id(self._own), self._own)
        return twin


def _blank(kind: type) -> Any:
    return object.__new__(kind)


@functools.cache
def _with_own(base: type) -> type:
    return type(base.__name__, (_Own, base), {"__module__": __name__})


class CustomSpace(Space[Any]):
    """A package's own kind of space, which samples and tests its values in the worker."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        raise UsageError(f"{self} can be sampled only as a space of an open Python environment")

    def contains(self, x: Any) -> bool:
        """Away from its worker, nothing is known to lie outside it."""
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CustomSpace) and other.name == self.name

    def __repr__(self) -> str:
        return f"CustomSpace({self.name!r})"


def to_gymnasium(described: dict[str, Any]) -> Space[Any]:
    """The space that this describes: as `envpull.h` does, or with all that a worker adds."""
    space: Any = _standard(described)
    if "generator" in described:
        space._np_random = described["generator"]
    if "own" in described:
        standard, space = space, _blank(_with_own(space.__class__))
        vars(space).update(vars(standard))
        space._own, space._overridden = described["own"], tuple(described["overridden"])
    return space  # type: ignore[no-any-return]


def _standard(space: dict[str, Any]) -> Space[Any]:
    kind = space["type"]
    if kind == "box":
        return _box(space)
    if kind == "discrete":
        discrete: Any = spaces.Discrete(space["n"], start=space["start"])
        if space.get("dtype", "int64") != "int64":
            discrete.dtype = dtype = np.dtype(space["dtype"])
            discrete.n, discrete.start = dtype.type(space["n"]), dtype.type(space["start"])
        return discrete  # type: ignore[no-any-return]
    if kind == "multi_discrete":
        return spaces.MultiDiscrete(space["nvec"], space["dtype"], start=space["start"])
    if kind == "multi_binary":
        shape = space["shape"]
        return spaces.MultiBinary(space.get("n", shape[0] if len(shape) == 1 else shape))
    if kind == "tuple":
        return spaces.Tuple([to_gymnasium(part) for part in space["spaces"]])
    if kind == "dict":
        parts = space["spaces"]
        pairs = zip(space["keys"], parts) if "keys" in space else parts.items()
        # Gymnasium would sort the keys of a dict, but keeps the order of pairs.
        return spaces.Dict([(key, to_gymnasium(part)) for key, part in pairs])
    if kind == "text":
        limits = {"min_length": space["min_length"], "max_length": space["max_length"]}
        return spaces.Text(charset=space["charset"], **limits)
    if kind == "sequence":
        return spaces.Sequence(to_gymnasium(space["item"]), stack=space["stack"])
    if kind == "graph":
        both: list[Any] = [space[key] and to_gymnasium(space[key]) for key in ("node", "edge")]
        return spaces.Graph(*both)
    if kind == "one_of" and hasattr(spaces, "OneOf"):
        return spaces.OneOf([to_gymnasium(choice) for choice in space["spaces"]])
    return CustomSpace(space.get("name", kind))


def _box(space: dict[str, Any]) -> spaces.Box:
    shape, dtype = tuple(space["shape"]), space["dtype"]
    low, high = (np.full(shape, space[bound], dtype) for bound in ("low", "high"))
    # Gymnasium has come to refuse bounds in the wrong order, which old packages declare.
    box = spaces.Box(
        np.asarray(np.minimum(low, high)), np.asarray(np.maximum(low, high)), shape, dtype
    )
    box.low, box.high = low, high
    for side in ("bounded_below", "bounded_above"):
        setattr(box, side, np.full(shape, space.get(side, getattr(box, side)), np.bool_))
    return box


def resumed(fresh: Any, saved: Any) -> Any:
    """`saved`, from a pickle, with each space's handle back that `fresh` has in the same place."""
    if isinstance(fresh, _Own) and type(saved) is type(fresh).__bases__[-1]:
        vars(fresh).update(vars(saved))
        return fresh
    if isinstance(saved, (spaces.Tuple, spaces.Dict)) and type(fresh) is type(saved):
        saved.spaces = resumed(fresh.spaces, saved.spaces)
    elif type(saved) is tuple and type(fresh) is tuple and len(fresh) == len(saved):
        return tuple(map(resumed, fresh, saved))
    elif isinstance(saved, list) and isinstance(fresh, list) and len(fresh) == len(saved):
        saved[:] = map(resumed, fresh, saved)
    elif isinstance(saved, dict) and isinstance(fresh, dict):
        saved.update({key: resumed(fresh.get(key), item) for key, item in saved.items()})
    return saved


_LEAVES = {spaces.Box, spaces.Discrete, spaces.Text}


class Frozen:
    """A native environment's space as it stood. Most copies are dropped before they need theirs."""

    __slots__ = ("fields", "generator", "kind")

    def __init__(self, space: Any) -> None:
        self.kind, self.fields = type(space), space.__dict__.copy()
        generator = space._np_random
        self.generator = generator and generator.bit_generator.state
        if self.kind in _LEAVES:
            return
        if self.kind is spaces.Tuple:
            self.fields["spaces"] = tuple(map(Frozen, space.spaces))
        elif self.kind is spaces.Dict:
            self.fields["spaces"] = {key: Frozen(part) for key, part in space.spaces.items()}
        else:
            self.fields = copy.deepcopy({**self.fields, "_np_random": None})

    def thawed(self) -> Any:
        space = _blank(self.kind)
        fields: dict[str, Any] = {**self.fields, "_np_random": None}
        if self.kind is spaces.Tuple:
            parts: Any = tuple(part.thawed() for part in fields.pop("spaces"))
        elif self.kind is spaces.Dict:
            parts = {key: part.thawed() for key, part in fields.pop("spaces").items()}
        vars(space).update(copy.deepcopy(fields))
        if self.kind in (spaces.Tuple, spaces.Dict):
            space.spaces = parts
        space._np_random = self.generator and revive_generator(self.generator)
        return space

    def __reduce__(self) -> Any:
        return _blank, (self.kind,), vars(self.thawed())

    def __deepcopy__(self, memo: dict[int, Any]) -> Frozen:
        return self


def needs_restyling(space: Space[Any]) -> bool:
    """Whether the library's columns, with text keys and int64 numbers, differ from its batches."""
    if isinstance(space, spaces.Dict):
        return any(type(key) is not str or needs_restyling(part) for key, part in space.items())
    if isinstance(space, spaces.Tuple):
        return any(map(needs_restyling, space.spaces))
    return isinstance(space, spaces.Discrete) and space.dtype != np.int64


def restyled(space: Space[Any], columns: Any) -> Any:
    """The library's columns, with the keys and dtypes of `space`."""
    if isinstance(space, spaces.Dict):
        return {key: restyled(part, columns[str(key)]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(restyled, space.spaces, columns))
    return columns.astype(space.dtype) if isinstance(space, spaces.Discrete) else columns
