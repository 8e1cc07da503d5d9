from gymnasium import spaces
from pettingzoo import ParallelEnv


class Race(ParallelEnv):
    """The hare ends when it arrives; the tortoise is cut short a step later."""

    metadata = {"name": "race"}
    possible_agents = ["hare", "tortoise"]

    def __init__(self, length):
        self.length = length

    def observation_space(self, agent):
        return spaces.Discrete(10)

    def action_space(self, agent):
        return spaces.Discrete(3 if agent == "hare" else 2)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = list(self.possible_agents), 0
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.steps += 1
        terminated = {agent: agent == "hare" and self.steps == self.length for agent in actions}
        truncated = dict.fromkeys(actions, self.steps > self.length)
        self.agents = [agent for agent in actions if not (terminated[agent] or truncated[agent])]
        rewards = {agent: float(action) for agent, action in actions.items()}
        infos = {agent: {"steps": self.steps} for agent in actions}
        return dict.fromkeys(actions, self.steps), rewards, terminated, truncated, infos
