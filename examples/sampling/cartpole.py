"""Learns CartPole from the sampler's batches, with a policy gradient in plain NumPy.

python examples/sampling/cartpole.py [SEED] [LOG_FOLDER]
"""

from __future__ import annotations

import sys
import time
from typing import Any

import envpull
import numpy as np
from envpull.sample import MeanStdFilter, Sampler
from numpy.typing import NDArray

ID = "CartPole-v1"
Floats = NDArray[np.floating[Any]]


class Agent:
    """A linear policy, and a value function that is quadratic in the observation."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.weights: Floats = np.zeros(4)
        self.value_weights: Floats = np.zeros(15)

    def __call__(self, inputs: dict[str, Any]) -> dict[str, Any]:
        obs = inputs["obs"]
        chance = 0.5 + 0.5 * np.tanh(obs @ self.weights / 2)
        actions = self.rng.random(len(obs)) < chance
        values = features(obs) @ self.value_weights
        return {"actions": actions, "chance": chance, "vf_preds": values}

    def learn(self, batch: dict[str, Any]) -> None:
        """One step of natural policy gradient, and a new fit of the values."""
        scores = batch["obs"] * (batch["actions"] - batch["chance"])[:, None]
        advantages = batch["advantages"] - batch["advantages"].mean()
        gradient = advantages @ scores / len(scores)
        fisher = scores.T @ scores / len(scores) + 1e-4 * np.eye(4)
        step = np.linalg.solve(fisher, gradient)
        self.weights = self.weights + step * np.sqrt(0.05 / (gradient @ step + 1e-12))
        fit = np.linalg.lstsq(features(batch["obs"]), batch["value_targets"], rcond=None)
        self.value_weights = fit[0]


PAIRS = np.triu_indices(5)


def features(obs: Floats) -> Floats:
    terms: Floats = np.column_stack([obs, np.ones(len(obs))])
    return terms[:, PAIRS[0]] * terms[:, PAIRS[1]]


def main(seed: int, log_folder: str | None) -> None:
    start, threshold = time.perf_counter(), envpull.spec(ID).reward_threshold or np.inf
    logger = envpull.record.TensorBoardLogger(log_folder) if log_folder else None
    agent, steps = Agent(seed), 0
    returns: list[float] = []
    sampler = Sampler(
        ID,
        agent,
        num_envs=64,
        rollout_fragment_length=250,
        gae=(0.99, 0.95),
        observation_filter=MeanStdFilter(),
        seed=seed,
    )
    for _, batch in zip(range(200), sampler):
        agent.learn(batch)
        metrics = sampler.metrics()
        steps += metrics["env_steps_this_iter"]
        if logger:
            logger.log(metrics, steps)
        returns = [*returns, *metrics["hist_stats"]["episode_reward"]][-100:]
        print(f"{steps:7} steps: the last {len(returns)} episodes scored {np.mean(returns):.1f}")
        if np.mean(returns) >= threshold:
            print(f"Reached {threshold} in {time.perf_counter() - start:.1f} s.")
            return
    sys.exit(f"Did not reach {threshold}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0, sys.argv[2] if sys.argv[2:] else None)
