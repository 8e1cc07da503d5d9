import functools

import gymnasium
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers.vector import ClipReward


def make_env(n_envs=1, use_async_envs=False, cfg=None):
    def vector(id, **kwargs):
        return SyncVectorEnv([functools.partial(gymnasium.make, id, **kwargs)] * n_envs)

    steps = cfg.steps if cfg else 5
    return {
        "poles": {0: vector("CartPole-v1", max_episode_steps=steps), 1: vector("Pendulum-v1")},
        "soft cars": {0: ClipReward(vector("MountainCar-v0"), -0.5, 0)},
    }
