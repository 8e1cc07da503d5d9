import sys

import envpull
import numpy as np
import pytest
from gymnasium import spaces
from support import ROOT, run

pytestmark = pytest.mark.slow
EXAMPLE = ROOT / "examples" / "python" / "train_sb3.py"


@pytest.mark.parametrize("id", ["CartPole-v1", "FrozenLake-v1"])
def test_gives_what_sb3s_own_vector_gives(id):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor

    ours = envpull.sb3.make_vec(id, num_envs=4, seed=1, max_episode_steps=12)
    theirs = VecMonitor(DummyVecEnv([lambda: envpull.make(id, max_episode_steps=12)] * 4))
    theirs.seed(1)
    assert isinstance(ours, VecEnv)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    endings = set()
    for actions in np.random.default_rng(0).integers(ours.action_space.n, size=(200, 4)):
        steps = ours.step(actions), theirs.step(actions)
        for info in [*steps[0][3], *steps[1][3]]:
            if "episode" in info:
                del info["episode"]["t"]
                endings.add(("terminal_observation" in info, info["TimeLimit.truncated"]))
        np.testing.assert_equal(*steps)
        np.testing.assert_equal(ours.venv.reset_infos, theirs.venv.reset_infos)
    assert endings == {(True, False), (True, True)}


def test_discrete_spaces_are_shifted_to_zero(echo):
    envs = envpull.sb3.make_vec(echo, 2, space="shifted", length=1)
    assert envs.action_space == envs.observation_space == spaces.Discrete(3)
    assert all(observation in envs.observation_space for observation in envs.reset())
    infos = envs.step(np.array([0, 2]))[3]
    assert envs.get_attr("last") == [-1, 1]
    assert [info["terminal_observation"] for info in infos] == [0, 2]
    envs.close()


def test_attributes_methods_and_reset_options(echo):
    envs = envpull.sb3.make_vec(echo, 2)
    envs.set_attr("length", 9, indices=1)
    assert envs.get_attr("length") == [5, 9]
    assert envs.env_method("add", 1, second=2, indices=[0]) == [3]
    assert not envs.has_attr("nothing")
    envs.set_options([{"level": 1}, {"level": 2}])
    envs.reset()
    assert [info["options"]["level"] for info in envs.venv.reset_infos] == [1, 2]
    envs.close()


def test_a_tensor_is_an_action():
    import torch

    envs, plain = (envpull.make_vec("Pendulum-v1", 2) for _ in range(2))
    np.testing.assert_equal(envs.reset(seed=0), plain.reset(seed=0))
    np.testing.assert_equal(envs.step(torch.ones(2, 1)), plain.step([[1], [1]]))


def test_sb3_makes_a_registered_id_that_cannot_draw(echo):
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env(echo)
    assert (envs.render_mode, envs.reset().shape) == (None, (1,))
    envs.close()


def test_the_example_solves_cartpole():
    assert "reached the threshold" in run(sys.executable, EXAMPLE, "cartpole", timeout=1800)


def test_the_example_updates_a_cnn_on_doom(tmp_path):
    home = {"ENVPULL_HOME": str(tmp_path)}
    run(sys.executable, "-m", "envpull", "pull", "pypi:ppaquette-gym-doom==0.0.6", env=home)
    report = run(sys.executable, EXAMPLE, "doom", env=home, timeout=1800)
    assert "policy_gradient_loss" in report
    assert "trained on 512 frames of shape (120, 160, 3)" in report


def test_make_atari_env_takes_a_pulled_id(real):
    from stable_baselines3.common.env_util import make_atari_env

    envs = make_atari_env("envpull:real/BreakoutNoFrameskip-v4", 2, seed=0)
    first = envs.reset()
    assert first.shape == (2, 84, 84, 1)
    ends = [envs.step(np.array([1, 1]))[2].any() for _ in range(150)]
    assert any(ends), "a life is lost"
    assert envs.get_attr("ale")[0].lives() < 5


@pytest.mark.parametrize("is_native", [False, True])
def test_her_and_maskable_ppo_reach_the_environments_methods(kinds, is_native):
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import DQN, HerReplayBuffer

    def make(id):
        return envpull.sb3.make_vec(id, 2) if is_native else envpull.make(id)

    her = DQN("MultiInputPolicy", make("kinds/Goal-v0"), replay_buffer_class=HerReplayBuffer)
    assert set(her.learn(300).replay_buffer.sample(64).rewards.flatten().tolist()) == {-1, 0}
    masked = MaskablePPO("MlpPolicy", make("kinds/Arm-v0"), n_steps=64).learn(128)
    assert not masked.rollout_buffer.actions.any()
