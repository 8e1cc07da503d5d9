"""The random numbers of earlier gyms, so that a seed gives the episodes that it gave then."""

import hashlib
import os
import sys
from typing import Any, List, Optional, Tuple

import numpy as np

from ...adapters.gym import package_is_old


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

    def __reduce__(self) -> Any:
        """NumPy's own would make a copy that lacks these names."""
        return Generator, (self.bit_generator,)


class RandomState(np.random.RandomState):
    """The generator until gym 0.21. gym 0.26's own code draws from it by the newer name."""

    def integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self.randint(low, high, size, dtype)


def install(gym: Any) -> None:
    seeding = gym.utils.seeding
    modern = seeding.np_random

    def modern_random(seed: Optional[int]) -> Tuple[Any, int]:
        generator, entropy = modern(seed if seed is None else int(seed))
        return Generator(generator.bit_generator), entropy

    def np_random(seed: Optional[int] = None) -> Tuple[Any, int]:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith("gym.") or not package_is_old():
            return modern_random(seed)
        seed = create_seed(seed)
        high, low = divmod(hash_seed(seed), 1 << 32)
        return RandomState([low, high] if high else [low]), seed

    def seed_env(self: Any, seed: Optional[int] = None) -> List[int]:
        """`Env.seed`, which from gym 0.22 seeded the generator that `Env` provides."""
        if not (self._np_random is None or isinstance(self._np_random, Generator)):
            return []
        self._np_random, entropy = modern_random(seed)
        return [entropy]

    gym.Env.seed = seed_env
    seeding.np_random = np_random
    seeding.hash_seed = hash_seed
    seeding.create_seed = seeding._seed = create_seed
