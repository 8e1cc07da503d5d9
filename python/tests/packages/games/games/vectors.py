import functools

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv


class Walk(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}
    observation_space = spaces.Box(0, 99, (1,), np.float64)
    action_space = spaces.Discrete(2)

    def __init__(self, goal, render_mode=None):
        self.goal, self.render_mode = goal, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.random(1), 0
        return self.place, {}

    def step(self, action):
        self.place, self.steps = self.place + action, self.steps + 1
        return self.place, self.goal, self.steps == self.goal, False, {"steps": self.steps}

    def render(self):
        return np.full((32, 32, 3), 40 * self.steps % 256, np.uint8)


def herd(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, render_mode=None):
    """Like a benchmark of several tasks, it decides how many members there are."""
    makers = [functools.partial(Walk, goal, render_mode) for goal in (2, 3, 5)]
    return SyncVectorEnv(makers, autoreset_mode=autoreset_mode)


class Walks(VectorEnv):
    """Its results are of other types than Gymnasium's vectors give, and its infos have no masks."""

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}
    single_observation_space, single_action_space = Walk.observation_space, Walk.action_space

    def __init__(self, num_envs, goal, max_episode_steps, num_threads=0):
        self.num_envs, self.given = num_envs, (goal, max_episode_steps, num_threads)
        self.observation_space = spaces.Box(0, 99, (num_envs, 1), np.float64)
        self.action_space = spaces.MultiDiscrete([2] * num_envs)

    def reset(self, *, seed=None, options=None):
        self.places = np.zeros((self.num_envs, 1))
        return self.places, {"told": repr((seed, options))}

    def step(self, actions):
        self.send(actions)
        return self.recv()

    def send(self, actions):
        self.places = self.places + np.asarray(actions)[:, None]

    def recv(self):
        places = self.places[:, 0]
        infos = {"env_id": np.arange(self.num_envs, dtype=np.int32)}
        return self.places, np.int32(places), places >= self.given[0], np.uint8(places > 4), infos
