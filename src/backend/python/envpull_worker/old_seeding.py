"""The random numbers of earlier gyms, so that a seed gives the episodes that it gave then."""

import hashlib
import os
import sys
from typing import Any, Iterator, Optional, Tuple

import numpy as np

from . import imports
from .eras import parameters


def subclasses(base: Any) -> Iterator[Any]:
    for child in base.__subclasses__():
        yield child
        yield from subclasses(child)


def package_is_old() -> bool:
    """Whether the package predates gym 0.22: none of its environments has `reset(seed=...)`."""
    return not any(
        "seed" in parameters(kind.reset)
        for kind in subclasses(sys.modules["gym"].Env)
        if imports.is_own(kind.__module__) and not kind.reset.__module__.startswith("gym.")
    )


def create_seed(seed: Any = None, max_bytes: int = 8) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(max_bytes), "little")
    if isinstance(seed, str):
        text = seed.encode()
        return int.from_bytes((text + hashlib.sha512(text).digest())[:max_bytes], "little")
    return int(seed) % (1 << 8 * max_bytes)


def hash_seed(seed: Any = None, max_bytes: int = 8) -> int:
    text = str(create_seed(None, max_bytes) if seed is None else seed)
    return int.from_bytes(hashlib.sha512(text.encode()).digest()[:max_bytes], "little")


class Generator(np.random.Generator):
    """The generator of gym 0.22 to 0.25, which still answered to RandomState's names."""

    def rand(self, *size: int) -> Any:
        return self.random(size or None)

    def randn(self, *size: int) -> Any:
        return self.standard_normal(size or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self.integers(low, high, size, dtype)

    def random_sample(self, size: Any = None) -> Any:
        return self.random(size)


class RandomState(np.random.RandomState):
    """The generator until gym 0.21. gym 0.26's own code draws from it by the newer name."""

    def integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self.randint(low, high, size, dtype)


def install(gym: Any) -> None:
    seeding = gym.utils.seeding
    modern = seeding.np_random

    def np_random(seed: Optional[int] = None) -> Tuple[Any, int]:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith("gym.") or not package_is_old():
            generator, entropy = modern(seed if seed is None else int(seed))
            return Generator(generator.bit_generator), entropy
        seed = create_seed(seed)
        high, low = divmod(hash_seed(seed), 1 << 32)
        return RandomState([low, high] if high else [low]), seed

    seeding.np_random = np_random
    seeding.hash_seed = hash_seed
    seeding.create_seed = seeding._seed = create_seed
