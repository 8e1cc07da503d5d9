"""The same scripts, on a core environment and on Gymnasium's."""

import envpull
import gymnasium
import numpy as np
import pytest


def tuned_pole(make):
    env = make("CartPole-v1")
    env.reset(seed=0)
    env.unwrapped.length *= 3
    env.unwrapped.state[2] = 0.1
    yield [env.step(1)[0].tolist() for _ in range(5)]
    env.unwrapped.np_random = np.random.default_rng(4)
    yield env.unwrapped.np_random.random(), env.reset()[0].tolist()


def generator_before_reset(make):
    env = make("MountainCar-v0")
    env.unwrapped.np_random = np.random.default_rng(9)
    yield env.reset()[0].tolist()


def edited_table(make):
    env = make("FrozenLake-v1", is_slippery=False)
    env.reset(seed=0)
    lake = env.unwrapped
    yield len(lake.P), list(lake.P[14][2]), lake.desc.tolist(), lake.desc[1, 1] == b"H"
    lake.P[14][2] = [(1.0, 3, 7, False)]
    lake.s = 14
    yield env.step(2)[:4], lake.s


def wide_actions(make):
    for name in ["Pendulum-v1", "MountainCarContinuous-v0"]:
        env = make(name)
        env.reset(seed=0)
        for action in [np.array([0.3]), [0.7], np.float32([0.3]), np.array([1]), np.array([-0.9])]:
            seen, reward, *_ = env.step(action)
            yield seen.tolist(), round(float(reward), 12)


def taxi_methods(make):
    if "Taxi-v4" not in gymnasium.registry:
        pytest.skip("this Gymnasium has an earlier Taxi")
    taxi = make("Taxi-v4").unwrapped
    yield taxi.encode(3, 1, 2, 0), tuple(taxi.decode(328)), taxi.action_mask(328).tolist()


@pytest.mark.parametrize(
    "script", [tuned_pole, generator_before_reset, edited_table, wide_actions, taxi_methods]
)
def test_a_script_gives_what_it_gives_under_gymnasium(script):
    if script is wide_actions and np.lib.NumpyVersion(np.__version__) < "2.0.0":
        pytest.skip("NumPy 1 promotes float32 in another way")
    assert list(script(envpull.make)) == list(script(gymnasium.make))


def test_a_vector_has_parameters_for_each_member_and_takes_float64():
    ours = envpull.make_vec("Pendulum-v1", 9)
    theirs = gymnasium.make_vec("Pendulum-v1", 9, vectorization_mode="sync")
    actions = np.linspace(-1, 1, 9)[:, None] / 3
    for envs in (ours, theirs):
        envs.reset(seed=0)
        envs.step(actions)
        envs.set_attr("g", [float(g) for g in range(9)])
        envs.step(actions)
    assert ours.get_attr("g") == theirs.get_attr("g")
    np.testing.assert_allclose(ours.step(actions)[1], theirs.step(actions)[1], rtol=0, atol=1e-13)


def test_a_write_that_cannot_take_effect_raises():
    lake = envpull.make("FrozenLake-v1").unwrapped
    with pytest.raises((envpull.Error, AttributeError, ValueError)):
        lake.desc[0, 1] = b"H"
    with pytest.raises((envpull.Error, AttributeError)):
        lake.is_slippery = False
    assert lake.desc[0, 1] == b"F"
