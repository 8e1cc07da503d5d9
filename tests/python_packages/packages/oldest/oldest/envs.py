import os

import gym
import numpy as np
import sibling
from gym import spaces
from gym.envs.classic_control import CartPoleEnv
from gym.envs.toy_text import discrete
from gym.utils import seeding


class Pixels(gym.Env):
    metadata = {"render.modes": ["human", "rgb_array"], "video.frames_per_second": 35}

    def __init__(self):
        self.action_space = spaces.MultiDiscrete([[0, 1], [-10, 10]])
        self.observation_space = spaces.Box(0, 255, (2, 2))
        self._seed()

    def _seed(self, seed=None):
        self.np_random, seed = seeding.np_random(seed)
        return [seed]

    def _reset(self):
        with open(os.path.join("/tmp", "oldest.txt"), "w") as file:
            file.write("a fixed path in /tmp")
        return np.zeros((2, 2), np.uint8)

    def _step(self, action):
        info = {"draw": self.np_random.randint(1000000), "sum": sibling.total(3)}
        return np.full((2, 2), action[1] + 10, np.uint8), np.float(1), False, info

    def _render(self, mode="human", close=False):
        from gym.envs.classic_control import rendering

        viewer = rendering.Viewer(40, 20)
        viewer.set_bounds(0, 4, 0, 2)
        square = viewer.draw_polygon([(0, 0), (1, 0), (1, 1), (0, 1)], color=(1, 0, 0))
        square.add_attr(rendering.Transform(translation=(3, 1)))
        viewer.add_onetime(rendering.Image("arrow.png", 1, 1))
        return viewer.render(return_rgb_array=mode == "rgb_array")


class Cut(Pixels):
    def _step(self, action):
        return self._reset(), 0, True, {"TimeLimit.truncated": bool(action[0])}


class Halved(gym.ObservationWrapper):
    def _observation(self, observation):
        return observation // 2


class Lake(discrete.DiscreteEnv):
    def __init__(self):
        moves = {state: {0: [(1.0, 1, 5.0, True)]} for state in (0, 1)}
        super().__init__(2, 1, moves, [1.0, 0.0])


class Ice(Lake):
    def _step(self, action):
        state, reward, done, info = super()._step(action)
        return state, -reward, done, info


class Pole(CartPoleEnv):
    def _step(self, action):
        return np.array(self.state), 9.0, True, {}


class Pair(gym.Env):
    action_space = observation_space = [spaces.Discrete(3), spaces.Discrete(5)]

    def reset(self):
        return [0, 0]

    def step(self, actions):
        return actions, [1, 2], [True, True], {}
