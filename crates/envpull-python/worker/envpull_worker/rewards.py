"""Rewards that are not one number."""

from typing import Any, Optional

import numpy as np

from .failures import Failure

# The name under which a spec lists `Weighted` among its wrappers.
ENTRY = "envpull:LinearReward"


def number(reward: Any) -> Optional[float]:
    """The reward as a vector environment holds it, if it is one real number."""
    if isinstance(reward, (int, float, np.integer, np.floating, np.bool_)):
        return float(reward)
    if isinstance(reward, dict):
        return None
    try:
        array = np.asarray(reward)
        is_one = array.size == 1 and array.dtype.kind in "biufO"
        return float(array.item()) if is_one else None
    except (TypeError, ValueError):
        return None


class Weighted:
    """A wrapper, for any era, that pays the dot product of the reward and the caller's weights."""

    def __init__(self, env: Any, weights: Any) -> None:
        self.env = env
        self.reward_weights = np.asarray(weights, np.float64)
        self.has_agents = hasattr(env, "possible_agents")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)

    def reset(self, *args: Any, **kwargs: Any) -> Any:
        return self.env.reset(*args, **kwargs)

    def step(self, action: Any) -> Any:
        observation, reward, *endings, info = self.env.step(action)
        if self.has_agents:
            weighed: Any = {agent: self.weigh(own) for agent, own in reward.items()}
        else:
            weighed, info = self.weigh(reward), {**(info or {}), "vector_reward": reward}
        return (observation, weighed, *endings, info)

    def weigh(self, reward: Any) -> float:
        parts = np.ravel(list(reward.values()) if isinstance(reward, dict) else reward)
        if parts.shape != self.reward_weights.shape or parts.dtype.kind not in "biuf":
            problem = f"{len(self.reward_weights)} weights do not fit the reward {reward!r:.200}"
            raise Failure("argument", problem, "give one weight for each of its numbers, in order")
        return float(np.dot(parts, self.reward_weights))


class WeightedTurns(Weighted):
    """The same for PettingZoo's turn-based API, whose rewards are attributes."""

    def step(self, action: Any) -> None:
        self.env.step(action)

    def last(self, observe: bool = True) -> Any:
        observation, reward, *rest = self.env.last(observe)
        return (observation, self.weigh(reward), *rest)

    @property
    def rewards(self) -> Any:
        return {agent: self.weigh(own) for agent, own in self.env.rewards.items()}

    @property
    def _cumulative_rewards(self) -> Any:
        return {agent: self.weigh(own) for agent, own in self.env._cumulative_rewards.items()}

    def weigh(self, reward: Any) -> float:
        # PettingZoo clears a reward of any shape to this.
        return 0.0 if type(reward) is int and reward == 0 else super().weigh(reward)
