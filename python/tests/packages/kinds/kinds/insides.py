import weakref

import numpy as np
from gymnasium import spaces

from kinds.results import Move, Plain


class Model:
    def __init__(self):
        self.memory = np.ones(6)
        self.joints = [Joint("hip"), Joint("knee")]

    @property
    def masses(self):
        """A new view at each reading, as an engine gives."""
        return self.memory[:3]

    @property
    def limits(self):
        view = self.memory[2:]
        view.flags.writeable = False
        return view

    def copy_masses_to(self, out):
        out[:] = self.masses

    def __len__(self):
        return len(self.joints)

    def __getitem__(self, at):
        return self.joints[at]


class Joint:
    def __init__(self, name):
        self.name, self.angle = name, 0.0

    def __eq__(self, other):
        return self.name == other.name


class Arm(Plain):
    moves = Move

    def __init__(self, size=None, names=None, gain=1):
        super().__init__()
        self.model, self.gain, self._secret = Model(), gain, 4
        self.config = {"noise": 0.0, "goals": [1, 2], "walls": {(0, 1)}}
        self.size, self.names = size, names
        self.position = np.zeros(2)
        self.reward_space = spaces.Box(0, 1, (1,))
        self.lent = weakref.WeakValueDictionary()

    def step(self, action):
        self.position += self.model.masses[:2] * self.gain
        self.config["goals"].append(int(action))
        reward = self.config["noise"] + self.model[1].angle + self._secret + self.np_random.random()
        return self.position.astype(np.float32), reward, False, False, {"config": repr(self.config)}

    @property
    def total(self):
        return self.position.sum()

    def compute_reward(self, achieved, desired, info):
        return -np.abs(achieved - desired).sum(-1) * self.gain

    def action_masks(self):
        return np.array([True, self.gain > 1])

    def new_joint(self):
        joint = self.lent[len(self.lent)] = Joint("new")
        return joint

    def count_lent(self):
        return len(self.lent)


class Goal(Plain):
    def __init__(self):
        super().__init__()
        place = spaces.Box(-99, 99, (1,), np.float32)
        self.observation_space = spaces.Dict(
            observation=place, achieved_goal=place, desired_goal=place
        )

    def observe(self):
        at = np.float32([self.time])
        return {"observation": at, "achieved_goal": at, "desired_goal": np.float32([50])}

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, -1.0, *rest

    def compute_reward(self, achieved, desired, info):
        return -(achieved != desired).any(-1).astype(np.float32)
