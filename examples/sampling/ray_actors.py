"""Runs samplers as Ray actors, and pools their batches, metrics and filters on the driver.

python examples/sampling/ray_actors.py [ID] [ACTORS]

Ray joins the cluster that RAY_ADDRESS names, or starts one. An id that was pulled needs a project,
whose lock the nodes install.
"""

from __future__ import annotations

import sys
from typing import Any

import envpull
import numpy as np
import ray
from envpull.sample import MeanStdFilter, Sampler
from gymnasium.vector.utils import batch_space

NUM_ENVS = 16
ROUNDS = 3


class Worker:
    def __init__(self, id: str, index: int, run_seed: int) -> None:
        # Environment i is seeded with seed + i, so actors' seeds lie NUM_ENVS apart.
        seed = run_seed + index * NUM_ENVS
        envs = envpull.make_vec(id, num_envs=NUM_ENVS)
        actions = batch_space(envs.single_action_space, NUM_ENVS)
        actions.seed(seed)
        self.filter = MeanStdFilter()
        self.sampler = Sampler(
            envs,
            lambda _: actions.sample(),
            flatten=True,
            observation_filter=self.filter,
            seed=seed,
        )

    def sample(self, pooled: MeanStdFilter) -> tuple[Any, ...]:
        """A learner would pass its weights here too."""
        self.filter.sync(pooled)
        batch, node = self.sampler.sample(), ray.get_runtime_context().get_node_id()
        return batch, self.sampler.metrics(), self.filter.take_changes(), node


def main(id: str, count: int) -> None:
    is_core = envpull.spec(id).kind == "core"
    ray.init(runtime_env=None if is_core else envpull.cluster.runtime_env())
    # Ray places the actors, restarts one that dies, and repeats the call that it was in.
    options = {"max_restarts": -1, "max_task_retries": 3, "scheduling_strategy": "SPREAD"}
    actor = ray.remote(num_cpus=1, **options)(Worker)
    workers = [actor.remote(id, index, run_seed=0) for index in range(count)]
    pooled = MeanStdFilter()
    for _ in range(ROUNDS):
        results = ray.get([worker.sample.remote(pooled) for worker in workers])
        batches, metrics, changes, nodes = zip(*results)
        for change in changes:
            pooled.merge(change)
        ids = np.concatenate([np.unique(batch["eps_id"]) for batch in batches])
        returns = [score for own in metrics for score in own["hist_stats"]["episode_reward"]]
        print(
            f"{sum(len(batch['rewards']) for batch in batches)} rows from {len(set(nodes))} nodes;",
            f"{len(np.unique(ids))} of {len(ids)} episode ids distinct;",
            f"filter of {pooled.count};",
            f"mean return {np.mean(returns):.2f}" if returns else "no episode ended",
        )


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "CartPole-v1", int(sys.argv[2]) if sys.argv[2:] else 2)
