"""Environments that need something of their caller, or that a careless probe would misjudge."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Once(gymnasium.Env):
    observation_space = action_space = spaces.Discrete(2)
    reward = 1

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.reward, True, False, {}


class Die(Once):
    def __init__(self, sides, render_mode):
        self.reward = sides


class Loaded(Die):
    def __init__(self, weight, **kwargs):
        super().__init__(**kwargs)


class Table(Once):
    def __init__(self, rows=None, title=None):
        self.reward = len(rows)


class Rival:
    def __init__(self, kind, bonus=0):
        if kind != "fair":
            raise ValueError(f"no such title or kind: {kind}")
        self.strength = 5 + bonus


class Duel(Once):
    def __init__(self, rival=None, title=None, scale=int, rules=None):
        if rival is None:
            rival = Rival("Fair")
        if rules:
            with open(rules) as file:
                self.reward = int(file.read())
        self.reward *= scale(rival.strength)


class Atlas(Once):
    def __init__(self, chart="/no/such/chart"):
        open(chart).close()


class Lamp(Once):
    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, render_mode=None):
        self.canvas = np.ones((2, 2, 3), np.uint8) if render_mode else None

    def reset(self, *, seed=None, options=None):
        self.reward = int(self.canvas.sum())
        return 0, {}


class Maze(Once):
    def reset(self, *, seed=None, options=None):
        self.reward = options["goal"]
        return 0, {}


class Lax(Once):
    def reset(self, seed, options):
        self.reward = options.get("goal", 3)
        return 0, {}


class Dial(gymnasium.Env):
    def reset(self, *, seed=None, options=None):
        return [0.0], {}

    def step(self, action):
        return [action[0]], action[0], True, False, {}


class Quitter(Once):
    def close(self):
        quit()


class Late(Once):
    steps = 0

    def step(self, action):
        self.steps += 1
        return 0, np.no_such_name if self.steps == 20 else 0, False, False, {}


class Seeded(Once):
    def __init__(self):
        np.random.RandomState(-1)


class Board(Once):
    def __init__(self, width=2):
        np.zeros(4)[:width] = np.ones(width)
