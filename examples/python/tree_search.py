"""Plans with copies of an environment, and compares that with the random policy.

    envpull pull pypi:minigrid --adopt
    python examples/python/tree_search.py minigrid/MiniGrid-Empty-5x5-v0

The search is breadth first. Each node is a copy of its parent that has taken one more action, and
one that shows what another has shown is dropped. It suits any id with discrete actions.
"""

from __future__ import annotations

import argparse
import collections
import copy
import pickle
import statistics
from typing import Any, Callable

import envpull

Policy = Callable[[envpull.Env], list[Any]]


def search(env: envpull.Env, budget: int) -> list[Any]:
    """The actions with the best return among `budget` copies; of equals, the longest."""
    space: Any = env.action_space
    frontier = collections.deque([(env, 0.0, list[int]())])
    seen: set[bytes] = set()
    best = -float("inf"), 0, list[int]()
    while frontier and budget > 0:
        node, total, plan = frontier.popleft()
        for action in range(space.start, space.start + space.n):
            child, budget = copy.deepcopy(node), budget - 1
            observation, reward, terminated, truncated, _ = child.step(action)
            gained, longer = total + float(reward), [*plan, action]
            best = max(best, (gained, len(longer), longer))
            if not (terminated or truncated or (sight := pickle.dumps(observation)) in seen):
                seen.add(sight)
                frontier.append((child, gained, longer))
    return best[2]


def episode(env: envpull.Env, seed: int, policy: Policy) -> float:
    env.reset(seed=seed)
    env.action_space.seed(seed)
    total = 0.0
    while True:
        for action in policy(env):
            _, reward, terminated, truncated, _ = env.step(action)
            total += float(reward)
            if terminated or truncated:
                return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("id")
    parser.add_argument("--episodes", type=int, default=3)
    parser.add_argument("--budget", type=int, default=400, help="copies for each plan")
    arguments = parser.parse_args()
    policies: dict[str, tuple[Policy, int]] = {
        "tree search": (lambda env: search(env, arguments.budget), arguments.episodes),
        "random policy": (lambda env: [env.action_space.sample()], 20),
    }
    with envpull.make(arguments.id) as env:
        for name, (policy, episodes) in policies.items():
            mean = statistics.mean(episode(env, seed, policy) for seed in range(episodes))
            print(f"{name}: mean return {mean:.3f}")


if __name__ == "__main__":
    main()
