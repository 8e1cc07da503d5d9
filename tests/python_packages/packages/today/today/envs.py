import os
import sys
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Walk(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 12}
    observation_space = spaces.Box(-1000, 1000, (2,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, stride=1, extra=None, render_mode=None):
        self.stride, self.extra, self.render_mode = stride, extra, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = (options or {}).get("place", 0)
        return self.look(), {"start": self.place}

    def step(self, action):
        print("printing must not disturb the protocol")
        self.place += self.stride * int(action)
        return self.look(), 0.5, self.place >= 100, False, {"thing": object()}

    def look(self):
        return np.array([self.place, self.draw()])

    def draw(self):
        return self.np_random.integers(1000)

    def render(self):
        return f"at {self.place}" if self.render_mode == "ansi" else np.full((3, 5, 3), 0.2)

    def scaled(self, by, plus=0):
        return self.stride * by + plus

    def powers(self, power):
        return {1: 2**power, "half": 2.0**-power}

    def surroundings(self):
        return {"gymnasium": gymnasium.__version__, "path": sys.path, "home": os.environ["HOME"]}


def Global(**kwargs):
    env = Walk(**kwargs)
    env.draw = lambda: getattr(np.random, "randint")(1000)  # noqa: B009
    return env


class Coin(spaces.Space):
    def sample(self, mask=None):
        return ["heads", "tails"][self.np_random.integers(2)]


class Ragged(gymnasium.Env):
    """Observes its last action."""

    action_space = observation_space = spaces.Dict(
        coin=Coin(),
        either=spaces.OneOf([spaces.Discrete(3), spaces.Box(0, 1, (2,))]),
        fixed=spaces.Tuple([spaces.MultiBinary(3), spaces.MultiDiscrete([3, 4], start=[-1, 5])]),
        graph=spaces.Graph(spaces.Box(0, 1, (2,)), spaces.Discrete(2)),
        items=spaces.Sequence(spaces.Discrete(5)),
        word=spaces.Text(4),
    )

    def reset(self, *, seed=None, options=None):
        return self.action_space.sample(), {}

    def step(self, action):
        fits = all(self.action_space[key].contains(action[key]) for key in action if key != "coin")
        return action, float(fits), False, False, {}


class Misdeclared(Walk):
    observation_space = spaces.Box(0, 1, (7,))


class Team(gymnasium.Env):
    """Agent n ends after n + 1 steps."""

    n_agents = 2
    observation_space = action_space = spaces.Tuple([spaces.Discrete(9), spaces.Discrete(4)])

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return (0, 0), {}

    def step(self, actions):
        self.steps += 1
        return (
            actions,
            [1.0, 10.0],
            [self.steps >= 1, self.steps >= 2],
            False,
            {"steps": self.steps},
        )


class Faulty(Walk):
    def step(self, action):
        if self.stride != 1:
            raise ValueError("this stride is too long")
        return super().step(action)


class Puppet(Walk):
    """Runs `code` in each step."""

    def __init__(self, code=""):
        super().__init__()
        self.code = code

    def step(self, action):
        exec(self.code, {"self": self, "os": os, "sys": sys, "time": time})
        return super().step(action)


class Tensor:
    def __array__(self, *_, **__):
        raise RuntimeError("it has a gradient")


class Screen(Walk):
    """Has a large observation, and an info that all of its kind share."""

    observation_space = spaces.Box(0, 2**31 - 1, (301, 203), np.int32)
    info = {"tensor": Tensor()}

    def step(self, action):
        *result, _ = super().step(action)
        self.info["place"] = self.place
        return *result, self.info

    def look(self):
        screen = np.arange(301 * 203, dtype=np.int32).reshape(301, 203) + self.place
        return np.asfortranarray(screen) if self.place % 3 == 0 else screen


class Unready(Walk):
    def __init__(self):
        import no_such_engine  # noqa: F401
