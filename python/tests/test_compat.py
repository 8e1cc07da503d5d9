"""These run here without gym, and from test_versions.py on real releases of it."""

import importlib.util

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors
from envpull.compat import to_gym

gym = importlib.import_module("gym") if importlib.util.find_spec("gym") else None
spaces = (gym or gymnasium).spaces
STYLE = "0.26" if gym and gym.__version__.startswith("0.26") else "0.21"
STAY = {"chaser": [1, 1], "runner_0": 0, "runner_1": 0}


def test_the_style_and_spaces_are_those_of_the_installed_gym():
    env = to_gym(envpull.make("Blackjack-v1"))
    assert env.observation_space == spaces.Tuple(tuple(map(spaces.Discrete, (32, 11, 2))))
    assert type(env.action_space) is spaces.Discrete
    env.reset()
    assert len(env.step(0)) == (5 if STYLE == "0.26" else 4)


@pytest.mark.skipif(not gym, reason="runs from test_versions.py, where gym is installed")
def test_gyms_own_checker_and_wrappers_accept_it():
    from gym.utils.env_checker import check_env

    env = to_gym(envpull.make("CartPole-v1", max_episode_steps=3))
    assert isinstance(env, gym.Env)
    check_env(env)
    env = gym.wrappers.RecordEpisodeStatistics(env)
    env.reset()
    assert [env.step(0) for _ in range(3)][-1][-1]["episode"]["l"] == 3


def test_the_old_style():
    env = to_gym(envpull.make("Pendulum-v1", max_episode_steps=2), style="0.21")
    assert env.seed(5) == [5]
    first = env.reset()
    np.testing.assert_equal(first, envpull.make("Pendulum-v1").reset(seed=5)[0])
    assert env.step([0])[2:] == (False, {})
    last = env.step([0])
    assert last[2:] == (True, {"TimeLimit.truncated": True})
    with pytest.warns(UserWarning, match="call reset"):
        np.testing.assert_equal(env.step([0]), (last[0], 0.0, True, {}))
    assert not np.array_equal(env.reset(), first)


def test_an_ending_of_its_own_is_no_time_limit():
    env = to_gym(envpull.make("Blackjack-v1"), style="0.21")
    env.reset()
    assert env.step(0)[2:] == (True, {})


def test_the_newer_style():
    env = to_gym(envpull.make("CartPole-v1", render_mode="rgb_array"), style="0.26")
    np.testing.assert_equal(env.reset(seed=5), envpull.make("CartPole-v1").reset(seed=5))
    assert env.step(0)[1:] == (1.0, False, False, {})
    assert env.render().ndim == 3


def test_an_id_gives_a_class_that_takes_a_config():
    kind = to_gym("FrozenLake-v1", style="0.21", map_name="8x8")
    assert kind().observation_space.n == 64
    env = kind({"map_name": "4x4"})
    assert isinstance(env, kind)
    assert env.observation_space.n == 16
    env.reset()
    assert env.render(mode="rgb_array").ndim == 3
    with pytest.raises(errors.ArgumentError, match='render_mode="ansi"'):
        env.render("ansi")


def test_a_start_that_gym_cannot_express_is_shifted_away(echo):
    env = to_gym(envpull.make(echo, space="shifted_multi"), style="0.21")
    assert env.action_space.nvec.tolist() == [3, 4]
    assert env.reset() in env.observation_space
    assert env.step([0, 3])[0].tolist() == [0, 3]
    assert env.env.get_attr("last").tolist() == [-1, 13]
    env.close()


def forms_of(tag):
    yield to_gym(tag, style="0.21")({"max_episode_steps": 2})
    yield to_gym(envpull.make(tag, max_episode_steps=2), style="0.21")
    yield to_gym(envpull.make_parallel(tag, max_episode_steps=2), style="0.21")


def test_several_agents_get_all_in_done(tag):
    for env in forms_of(tag):
        assert type(env.action_space["chaser"]) is spaces.MultiDiscrete
        env.seed(0)
        assert list(env.reset()) == list(STAY)
        assert env.step(STAY)[2] == dict.fromkeys([*STAY, "__all__"], False)
        _, _, done, info = env.step(STAY)
        assert done == dict.fromkeys([*STAY, "__all__"], True)
        assert info == {agent: {"TimeLimit.truncated": True} for agent in STAY}


def test_an_environment_need_have_no_frame_rate():
    env = gymnasium.make("CartPole-v1")
    env.metadata = {"render_fps": None}
    assert to_gym(env, style="0.21").metadata["video.frames_per_second"] == 30


def test_what_cannot_be_converted_is_refused():
    with pytest.raises(errors.UsageError):
        to_gym("CartPole-v1", style="0.9")
    with pytest.raises(errors.ArgumentError):
        to_gym(3)
