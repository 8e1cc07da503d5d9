"""Environments as they were written for the gym of 2016."""

from gym.envs.registration import register, registry
from gym.scoreboard.registration import add_group, add_task

assert any(spec.id == "CartPole-v1" for spec in registry.all())
assert "CartPole-v1" in registry.env_specs

register("test/Pixels-v0", entry_point="oldest.envs:Pixels", timestep_limit=7)
register(
    "test/Cut-v0",
    entry_point="oldest.envs:Cut",
    tags={"wrapper_config.TimeLimit.max_episode_steps": 9},
)
register("test/Lake-v0", entry_point="oldest.envs:Lake")
register("test/Ice-v0", entry_point="oldest.envs:Ice")
register("test/Pole-v0", entry_point="oldest.envs:Pole")
register("test/Pair-v0", entry_point="oldest.envs:Pair")
add_group(id="old", name="Old things", description="")
add_task(id="test/Pixels-v0", group="old", summary="Shows its action.")
