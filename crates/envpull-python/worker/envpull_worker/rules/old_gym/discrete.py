"""`gym.envs.toy_text.discrete`: the base of tabular environments until gym 0.21."""

import importlib
from typing import Any, Dict, List, Optional, Tuple

import numpy as np

gym: Any = importlib.import_module("gym")


def categorical_sample(probabilities: Any, generator: Any) -> int:
    return int((np.cumsum(probabilities) > generator.rand()).argmax())


class DiscreteEnv(gym.Env):  # type: ignore[misc]
    """`P[state][action]` lists (probability, next state, reward, done); `isd` weighs the starts."""

    def __init__(self, nS: int, nA: int, P: Any, isd: Any) -> None:
        self.nS, self.nA, self.P, self.isd = nS, nA, P, isd
        self.action_space = gym.spaces.Discrete(nA)
        self.observation_space = gym.spaces.Discrete(nS)
        self.lastaction: Optional[int] = None
        self.seed()
        self.s = categorical_sample(isd, self.np_random)

    def seed(self, seed: Optional[int] = None) -> List[int]:
        self.np_random, used = gym.utils.seeding.np_random(seed)
        return [used]

    def reset(self) -> int:
        self.s, self.lastaction = categorical_sample(self.isd, self.np_random), None
        return self.s

    def step(self, action: int) -> Tuple[int, float, bool, Dict[str, float]]:
        outcomes = self.P[self.s][action]
        chosen = categorical_sample([outcome[0] for outcome in outcomes], self.np_random)
        probability, self.s, reward, done = outcomes[chosen]
        self.lastaction = action
        return int(self.s), reward, done, {"prob": probability}

    # A subclass from before gym 0.9.6 reaches its base by these names.
    _seed, _reset, _step = seed, reset, step
