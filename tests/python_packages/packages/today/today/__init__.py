"""Environments on today's Gymnasium, each with one habit that real packages have."""

import gymnasium

from . import envs

for name in ["Walk", "Global", "Ragged", "Misdeclared", "Team", "Faulty", "Puppet", "Unready"]:
    gymnasium.register(f"test/{name}-v0", f"today.envs:{name}", max_episode_steps=50)
gymnasium.register("test/Screen-v0", "today.envs:Screen")
gymnasium.register("test/Opaque-v0", envs.Walk, kwargs={"stride": 3, "extra": {1: (2, int)}})
