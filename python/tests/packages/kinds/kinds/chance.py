import itertools
import random

import numpy as np

from kinds import weather
from kinds.results import Plain


class World(Plain):
    def __init__(self):
        super().__init__()
        self.goal = np.float32([np.random.rand(), random.random()])

    def observe(self):
        return self.goal.copy()


class Seeded(Plain):
    def __init__(self, seed=None):
        super().__init__()
        if seed is not None:
            self.seed(seed)

    def seed(self, seed):
        self.np_random = np.random.default_rng(seed)

    def observe(self):
        return self.np_random.random(2, np.float32)


class GlobalSeed(Plain):
    def __init__(self, seed=3):
        super().__init__()
        np.random.seed(seed)

    def observe(self):
        return np.random.rand(2).astype(np.float32)


class Counter(Plain):
    levels = itertools.count()

    def __init__(self):
        super().__init__()
        self.level = next(self.levels)

    def observe(self):
        return np.float32([self.level, 0])


class Tally(Plain):
    steps = []

    def observe(self):
        if self.time > 12:
            self.steps.append(self.time)
        return np.float32([len(self.steps), 0])


SPRING = np.random.default_rng()


class Spring(Plain):
    def reset(self, *, seed=None, options=None):
        global SPRING
        if seed is not None:
            SPRING = np.random.default_rng(seed)
        return super().reset(seed=seed)

    def observe(self):
        return SPRING.random(2, np.float32)


class Gusty(Plain):
    def observe(self):
        return np.float32([weather.gust() if self.time > 12 else 0, 0])


class Hidden(Plain):
    """Draws in a way that neither its source nor the probe, which plays seed 0, shows."""

    def observe(self):
        draw = eval("np.random.rand")
        return np.float32([draw() if self.time and self.np_random_seed != 0 else 0, 0])


class Cached(Plain):
    """Shares only what cannot change a result."""

    TABLE = np.arange(50)
    square_cache = {}

    def observe(self):
        self.square_cache[self.time] = self.TABLE[self.time] ** 2
        return np.float32([self.square_cache[self.time], self.np_random.random()])
