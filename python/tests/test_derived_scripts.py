"""A training script that takes only an id plays a derived one, with its package's own wrapper."""

import envpull
import pytest
from support import script, venv_python

# It never imports envpull, and needs a discrete action and an array, as CleanRL's scripts do.
ROLLOUT = """
    import sys
    import gymnasium as gym

    def make():
        return gym.wrappers.RecordEpisodeStatistics(gym.make(sys.argv[1]))

    envs = gym.vector.SyncVectorEnv([make, make])
    assert isinstance(envs.single_action_space, gym.spaces.Discrete)
    envs.action_space.seed(1)
    envs.reset(seed=1)
    lengths = []
    while not lengths:
        observations, _, _, _, infos = envs.step(envs.action_space.sample())
        lengths += [int(info["episode"]["l"][0]) for info in infos.get("final_info", []) if info]
    envs.close()
    print(observations.shape, max(lengths))
"""

CASES = [
    (
        "pypi:minigrid==3.0.0",
        "minigrid/MiniGrid-Empty-8x8-v0",
        "minigrid.wrappers:FlatObsWrapper",
        "(2, 2835) 3",
    ),
    (
        "pypi:ppaquette-gym-doom==0.0.6",
        "ppaquette/DoomMyWayHome-v0",
        "ppaquette_gym_doom.wrappers:ToDiscrete('minimal')",
        "(2, 480, 640, 3) 3",
    ),
]


@pytest.mark.parametrize(("source", "base", "wrapper", "printed"), CASES, ids=["minigrid", "doom"])
def test_on_the_gymnasium_that_cleanrl_pins(home, source, base, wrapper, printed):
    envpull.pull(source, adopt=base.startswith("minigrid"), quiet=True)
    envpull.derive(base, "user/Task-v0", wrappers=[wrapper], max_episode_steps=3)
    python = venv_python("gymnasium==0.29.1", "numpy<2")
    assert script(ROLLOUT, "envpull:user/Task-v0", python=python).strip() == printed
