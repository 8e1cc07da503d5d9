"""A game that has only the parallel form."""

from gymnasium import spaces
from pettingzoo import ParallelEnv

THREE = spaces.Discrete(3)


class parallel_env(ParallelEnv):
    metadata = {"name": "duel_v0"}
    possible_agents = ["left", "right"]
    render_mode = None

    def observation_space(self, agent):
        return THREE

    def action_space(self, agent):
        return THREE

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        left, right = int(actions["left"]), int(actions["right"])
        self.agents = [] if left == right else self.agents
        return (
            {"left": right, "right": left},
            {"left": left - right, "right": right - left},
            dict.fromkeys(actions, left == right),
            dict.fromkeys(actions, False),
            {agent: {} for agent in actions},
        )
