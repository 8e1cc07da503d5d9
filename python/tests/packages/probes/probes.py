"""An environment that shows the tests what reached it."""

import os
import threading
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Dice(gymnasium.Space):
    def sample(self, mask=None, probability=None):
        return f"d{self.np_random.integers(1, 7)}"

    def contains(self, x):
        return x in [f"d{face}" for face in range(1, 7)]

    def __eq__(self, other):
        return isinstance(other, Dice)


SPACES = {
    "discrete": lambda: spaces.Discrete(100),
    "narrow": lambda: spaces.Discrete(4, dtype=np.int32),
    "shifted": lambda: spaces.Discrete(3, start=-1),
    "shifted_multi": lambda: spaces.MultiDiscrete([3, 4], start=[-1, 10]),
    "matrix": lambda: spaces.Box(-100, 100, (2, 3), np.float32),
    "bytes": lambda: spaces.Box(0, 255, (2,), np.uint8),
    "half": lambda: spaces.Box(-1, 1, (), np.float16),
    "binary": lambda: spaces.MultiBinary(3),
    "text": lambda: spaces.Text(5, charset="abc"),
    "nested": lambda: spaces.Dict(
        [
            ("z", spaces.Tuple([spaces.Discrete(3, start=5), spaces.Text(4, charset="xy")])),
            ("a", spaces.Box(0, 1, (2,), np.float64)),
        ]
    ),
    "sequence": lambda: spaces.Sequence(spaces.Box(0, 1, (2,))),
    "graph": lambda: spaces.Graph(spaces.Box(0, 1, (2,)), spaces.Discrete(3)),
    "custom": Dice,
}


class Echo(gymnasium.Env):
    def __init__(self, space="discrete", length=5, timeout=None):
        self.observation_space, self.action_space = SPACES[space](), SPACES[space]()
        self.length, self.timeout = length, timeout
        self.steps, self.delay, self.trouble = 0, 0.0, None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        self.observation_space.seed(int(self.np_random.integers(2**32)))
        return self.observation_space.sample(), {"options": options or {}}

    def step(self, action):
        time.sleep(self.delay)
        if self.trouble == "crash":
            os._exit(7)
        if self.trouble == "raise":
            raise KeyError("trouble")
        self.steps, self.last = self.steps + 1, action
        info = {"steps": self.steps}
        if self.steps % 2 == 0:
            info["even"] = {"half": self.steps / 2}
        return action, 1.0, self.steps >= self.length, False, info

    def took_a_member(self):
        return bool(self.action_space.contains(self.last))

    def add(self, first, second=0):
        return first + second


class Drawn(Echo):
    """Gets lighter with each step, and cannot be drawn before a reset."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode, self.steps = render_mode, None

    def render(self):
        return np.full((16, 16, 3), 50 + 50 * self.steps, np.uint8)


class Walker(gymnasium.Env):
    """Walks at random for a few steps, as slowly as it is told to. A lock stops any pickle."""

    def __init__(self, step_delay=0, reset_delay=0, name=None, log=None, locked=False):
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.action_space = spaces.Discrete(3)
        self.step_delay, self.reset_delay, self.name, self.log = step_delay, reset_delay, name, log
        self.position, self.crashes = np.zeros(2), False
        self.lock = threading.Lock() if locked else None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        time.sleep(self.reset_delay)
        self.position[1] = 0
        if seed is not None:
            self.position[0] = 0
        return self.position.copy(), {}

    def step(self, action):
        time.sleep(self.step_delay)
        if self.crashes:
            os._exit(7)
        self.position += action + self.np_random.random(), 1
        return self.position.copy(), 1.0, bool(self.position[1] >= 2), False, {}

    def process(self):
        return os.getpid()

    def close(self):
        if self.log:
            with open(os.path.join(self.log, str(self.name)), "a") as file:
                file.write(f"{self.name} closed\n")


class Pair(Walker):
    """Two agents in lists, of which the first ends at once and the second never."""

    def __init__(self, step_delay=0):
        super().__init__(step_delay)
        self.observation_space = [self.observation_space] * 2
        self.action_space = [self.action_space] * 2

    def reset(self, *, seed=None, options=None):
        return [super().reset(seed=seed)[0]] * 2, {}

    def step(self, actions):
        return [super().step(sum(actions))[0]] * 2, [1.0, 2.0], [True, False], False, {}


class Scale(gymnasium.RewardWrapper):
    def __init__(self, env, factor=2):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return reward * self.factor


gymnasium.register("probes/Echo-v0", entry_point="probes:Echo", max_episode_steps=20)
gymnasium.register("probes/Walker-v0", entry_point="probes:Walker")
gymnasium.register("probes/Pair-v0", entry_point="probes:Pair", disable_env_checker=True)
gymnasium.register("probes/Drawn-v0", entry_point="probes:Drawn")
