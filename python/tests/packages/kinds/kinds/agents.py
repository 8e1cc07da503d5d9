import numpy as np
import pettingzoo
from gymnasium import spaces


class Relay(pettingzoo.ParallelEnv):
    """Agents are numbers, and the first ends with no last observation."""

    metadata = {"name": "relay"}
    possible_agents = [1, 2]
    state_space = spaces.Box(0, 9, (2,), np.float32)

    def __init__(self, has_vector_rewards=False):
        self.reward = np.float32([1, 2]) if has_vector_rewards else np.float32(0.1)

    def observation_space(self, agent):
        return spaces.Box(0, 9, (1,), np.float32)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def state(self):
        return np.float32([self.time, len(self.agents)])

    def reset(self, seed=None, options=None):
        self.agents, self.time = [1, 2], 0
        return {agent: np.float64([0.1]) for agent in self.agents}, {1: {}, 2: {"first": b"x"}}

    def step(self, actions):
        self.time += 1
        acted, self.agents = self.agents, [agent for agent in self.agents if agent > self.time - 1]
        return (
            {agent: np.float64([self.time / 3]) for agent in self.agents},
            {agent: self.reward * int(actions[agent]) for agent in acted},
            {agent: agent not in self.agents for agent in acted},
            dict.fromkeys(acted, False),
            {agent: {"told": repr(actions)} for agent in acted},
        )
