"""Three players take stones. Who empties the heap is out, and it is filled again."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils import OrderEnforcingWrapper


class raw_env(AECEnv):
    metadata = {"name": "heap_v1", "render_modes": ["rgb_array"], "is_parallelizable": False}
    possible_agents = ["player_0", "player_1", "player_2"]

    def __init__(self, stones=7, render_mode=None, has_vector_rewards=False):
        self.stones, self.render_mode = stones, render_mode
        self.unit = np.float32([1, 2]) if has_vector_rewards else 1
        self.sights = {agent: spaces.Box(0, np.inf, (2,)) for agent in self.possible_agents}
        self.moves = {agent: spaces.Discrete(3) for agent in self.possible_agents}

    def observation_space(self, agent):
        return self.sights[agent]

    def action_space(self, agent):
        return self.moves[agent]

    def observe(self, agent):
        self.looks += 1
        return np.float32([self.heap, len(self.agents)])

    def reset(self, seed=None, options=None):
        self.agents, self.heap, self.looks = list(self.possible_agents), self.stones, 0
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "ab")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "ab")
        self.pass_to(self.agents[0])

    def pass_to(self, agent):
        self.agent_selection = agent
        mask = np.int8(np.arange(3) < self.heap)
        self.infos = {each: {"action_mask": mask * (each == agent)} for each in self.agents}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            return self._was_dead_step(action)
        if action >= self.heap:
            raise ValueError(f"there are only {self.heap} stones")
        self.heap -= int(action) + 1
        self._clear_rewards()
        self._cumulative_rewards[mover] = 0
        if self.heap == 0:
            self.heap = self.stones
            self.rewards = {each: self.unit * (-1 if each == mover else 2) for each in self.agents}
            out = self.agents if len(self.agents) == 2 else [mover]
            self.terminations.update(dict.fromkeys(out, True))
        self._accumulate_rewards()
        self.pass_to(self.agents[(self.agents.index(mover) + 1) % len(self.agents)])
        self._deads_step_first()

    def render(self):
        assert self.agents, "like many games, it cannot be drawn with no players"
        return np.full((32, 32, 3), 30 * self.heap, np.uint8)

    def close(self):
        pass


def env(**kwargs):
    return OrderEnforcingWrapper(raw_env(**kwargs))
