"""The generators of `random` and `numpy.random`, which all environments of a process share."""

import functools
import hashlib
import random
from typing import Any, Callable, Dict, NamedTuple, Optional, Set

import numpy as np


class Global(NamedTuple):
    state: Callable[[], Any]
    restore: Callable[[Any], None]
    seed: Callable[[Any], None]


GLOBALS = {
    "random": Global(random.getstate, random.setstate, random.seed),
    "numpy": Global(np.random.get_state, np.random.set_state, np.random.seed),
}
# The generators that the package has seeded itself.
SEEDED: Set[str] = set()


def noticing(name: str, seed: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(seed)
    def seed_and_notice(*args: Any, **kwargs: Any) -> None:
        SEEDED.add(name)
        seed(*args, **kwargs)

    # Pickles find a function by these.
    seed_and_notice.__module__ = "random" if name == "random" else "numpy.random"
    seed_and_notice.__qualname__ = "seed"
    return seed_and_notice


random.seed = noticing("random", random.seed)
np.random.seed = noticing("numpy", np.random.seed)


def seed_globals(seed: int) -> None:
    GLOBALS["random"].seed(seed)
    GLOBALS["numpy"].seed(seed % 2**32)


def fingerprint() -> Any:
    """Differs after any draw."""
    state: Any = np.random.get_state()
    return random.getstate(), state[1].tobytes(), state[2:]


class Start:
    """Where the global generators stand as one member of a vector is constructed.

    The first member goes on from the caller's `states`, as it would in the caller. The others,
    and its own later draws, derive from those, so that no two streams are the same.
    """

    def __init__(self, seed: Optional[int], states: Optional[Dict[str, Any]], member: int) -> None:
        self.seed, self.states, self.member = seed, states or {}, member
        # The states that the constructor has drawn the caller's generators on to.
        self.drawn: Dict[str, Any] = {}

    def begin(self) -> None:
        SEEDED.clear()
        if self.seed is not None:
            seed_globals(self.seed + self.member)
        for name, state in self.states.items():
            if self.member == 0:
                GLOBALS[name].restore(state)
            else:
                self.derive(name, "construct")

    def end(self) -> None:
        for name in self.states.keys() - SEEDED:
            state = GLOBALS[name].state()
            if self.member == 0 and digest(state) != digest(self.states[name]):
                self.drawn[name] = state
            self.derive(name, "play")

    def derive(self, name: str, purpose: str) -> None:
        seed = digest((*self.states[name], self.member, purpose))
        GLOBALS[name].seed(np.frombuffer(seed, "<u4") if name == "numpy" else seed)


def digest(state: Any) -> bytes:
    parts = [part.tolist() if isinstance(part, np.ndarray) else part for part in state]
    return hashlib.sha256(repr(parts).encode()).digest()


def seed_space(space: Any, seed: int) -> None:
    """Environments sample their own spaces, for a start or an opponent, and seldom seed them."""
    if own_generator(space) is None:
        space.seed(seed % 2**32)
        space.envpull_generator = space._np_random


def own_generator(space: Any) -> Any:
    """The generator of a space that the package or the caller has seeded, or None."""
    generator = getattr(space, "_np_random", None)
    seeds = getattr(getattr(generator, "bit_generator", None), "_seed_seq", None)
    # With no seed, NumPy takes 128 bits from the system.
    is_seeded = isinstance(getattr(seeds, "entropy", None), int) and seeds.entropy < 2**64  # type: ignore[union-attr]
    is_ours = generator is getattr(space, "envpull_generator", None)
    return generator if is_seeded and not is_ours else None
