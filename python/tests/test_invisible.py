"""What has no counterpart in a direct run: workers, handles, weights and refusals."""

import copy
import gc
import os
import pickle
import random

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors

pytestmark = pytest.mark.usefixtures("kinds")


def observations(name, workers, steps=20, **kwargs):
    envs = envpull.make_vec(f"kinds/{name}-v0", 4, num_threads=workers, **kwargs)
    first, _ = envs.reset(seed=5)
    return np.stack([first, *(envs.step(np.zeros(4, np.int64))[0] for _ in range(steps))], 1)


@pytest.mark.parametrize("name", ["Counter", "Tally", "Spring", "Gusty", "Cached"])
def test_each_member_plays_as_a_lone_environment_whatever_the_workers(name):
    together = observations(name, 1)
    np.testing.assert_array_equal(together, observations(name, 3))
    alone = envpull.make(f"kinds/{name}-v0")
    played = [alone.reset(seed=8)[0], *(alone.step(0)[0] for _ in range(20))]
    np.testing.assert_array_equal(together[3], played)


@pytest.mark.parametrize(("name", "processes"), [("Cached", 1), ("Arm", 1), ("Tally", 4)])
def test_members_share_a_process_unless_they_share_state(name, processes):
    envs = envpull.make_vec(f"kinds/{name}-v0", 4, num_threads=1)
    assert len(set(envs.call("process"))) == processes


def test_a_draw_that_no_source_shows_stops_members_that_share_a_process():
    with pytest.raises(errors.EnvError, match="depend on the number of workers"):
        observations("Hidden", 1, steps=80)
    assert observations("Hidden", 4, steps=80).any()


def test_members_have_worlds_of_their_own_that_the_callers_seed_repeats():
    def worlds(seed, workers):
        np.random.seed(seed)
        random.seed(seed)
        return np.concatenate([observations("World", workers, 0)[:, 0] for _ in range(2)])

    first = worlds(1, 1)
    assert len(np.unique(first)) == first.size
    np.testing.assert_array_equal(first, worlds(1, 2))
    assert not np.isin(worlds(2, 1), first).any()


def test_unseeded_play_differs_by_instance_and_repeats_with_the_callers_seed():
    def gusts():
        np.random.seed(6)
        envs = [envpull.make("kinds/Gusty-v0") for _ in range(2)]
        return [(env.reset(), [env.step(0)[0][0] for _ in range(14)])[1][-1] for env in envs]

    first = gusts()
    assert first[0] != first[1]
    assert gusts() == first
    assert np.random.rand() == np.random.RandomState(6).rand()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_vectors_batch_vector_and_dict_rewards(mode):
    for kind, paid in {
        "vector": [[5, -5]] * 2,
        "dict": {"food": [1.5] * 2, "risk": [-2] * 2},
    }.items():
        envs = envpull.make_vec("kinds/Returns-v0", 2, reward=kind, autoreset_mode=mode)
        envs.reset()
        rewards = [envs.step([0, 0])[1] for _ in range(4)]
        np.testing.assert_equal(rewards[:3], [paid] * 3)
        zeros = dict.fromkeys(paid, np.zeros(2)) if kind == "dict" else np.zeros((2, 2))
        np.testing.assert_equal(rewards[3], zeros if mode == "NextStep" else paid)
        envs.send([0], [1])
        (last,) = np.atleast_1d(
            envs.recv(1)[1]["food"] if kind == "dict" else envs.recv(1)[1][:, 0]
        )
        assert last == (1.5 if kind == "dict" else 5)


def test_weights_make_one_number():
    for kind, total in {"vector": 2.5, "dict": 0.5}.items():
        env = envpull.make("kinds/Returns-v0", reward=kind, reward_weights=[1, 0.5])
        env.reset()
        _, reward, _, _, info = env.step(0)
        assert (reward, len(info["vector_reward"])) == (total, 2)
    env = envpull.make("kinds/Returns-v0", reward="vector", reward_weights=[1])
    env.reset()
    with pytest.raises(errors.ArgumentError, match="1 weights do not fit"):
        env.step(0)
    with pytest.raises(errors.ArgumentError, match="one number already"):
        envpull.make("CartPole-v1", reward_weights=[1])


def test_a_handle_neither_pickles_nor_passes_for_the_packages_class():
    model = envpull.make("kinds/Arm-v0").unwrapped.model
    with pytest.raises(errors.ArgumentError, match="cannot be pickled"):
        pickle.dumps(model)
    assert model.__class__.__module__.startswith("envpull.")
    assert not hasattr(model.copy_masses_to, "__globals__")


def test_a_write_that_cannot_arrive_raises_and_is_undone():
    env = envpull.make("kinds/Arm-v0")
    env.reset(seed=0)
    with pytest.raises(errors.ArgumentError, match="`generator` cannot go"):
        env.unwrapped.gain = (gain for gain in [1])
    goals = env.unwrapped.config["goals"]
    goals.append(gain for gain in [1])
    with pytest.raises(errors.ArgumentError, match="`generator` cannot go"):
        env.step(0)
    env.step(0)
    assert goals == [1, 2, 0]
    with pytest.raises(errors.ArgumentError, match="another environment"):
        env.unwrapped.model = envpull.make("kinds/Arm-v0").unwrapped.model
    with pytest.raises(AttributeError, match="render_mode='ansi'"):
        env.unwrapped.render_mode = "ansi"


def test_values_that_either_side_lets_go_of_cost_nothing_more():
    env = envpull.make("kinds/Arm-v0")
    env.reset(seed=0)
    kept = []
    for _ in range(20):
        kept += [env.unwrapped.action_masks(), env.unwrapped.model.masses]
        env.unwrapped.config["noise"] += 1
        env.step(0)
    mirrors = env._envpull.inside.package()._mirrors.by_number
    assert len(mirrors) == 1
    kept.clear()
    env.step(0)
    assert not mirrors


def test_a_dropped_environment_ends_its_worker_without_a_collection():
    gc.disable()
    try:
        env = envpull.make("kinds/Arm-v0")
        env.unwrapped.model.masses[0] = 2
        workers = len(os.listdir("/dev/fd"))
        del env
        assert len(os.listdir("/dev/fd")) < workers
    finally:
        gc.enable()


def test_a_spec_makes_the_environment_again():
    env = gymnasium.make("envpull:kinds/Tuned-v0", gain=5)
    again = gymnasium.make(copy.deepcopy(env.spec)).unwrapped
    assert (again.gain, again.size, again.names) == (5, (2, 3), {1: "one"})


def test_an_error_of_the_packages_class_pickles():
    env = envpull.make("kinds/Touchy-v0")
    env.reset()
    with pytest.raises(errors.EnvError) as caught:
        env.step(1)
    again = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(again, KeyError)
    assert str(again) == str(caught.value)


def test_a_core_environments_values_write_through_or_refuse():
    ours, theirs = envpull.make("CartPole-v1"), gymnasium.make("CartPole-v1")
    for env in (ours, theirs):
        env.unwrapped.np_random = np.random.default_rng(3)
        env.reset()
        env.unwrapped.gravity = 20.0
        env.unwrapped.state[2] = 0.1
        env.unwrapped.np_random.random()
    np.testing.assert_equal(ours.step(1), theirs.step(1))
    np.testing.assert_equal(ours.reset(), theirs.reset())
    with pytest.raises(AttributeError, match="no attribute `gravty`"):
        ours.unwrapped.gravty = 1.0
    taxi = envpull.make("Taxi-v4").unwrapped
    assert taxi.P == gymnasium.make("Taxi-v4").unwrapped.P
    assert list(taxi.decode(taxi.encode(1, 2, 3, 0))) == [1, 2, 3, 0]
    with pytest.raises(ValueError, match="read-only"):
        taxi.desc[0, 0] = b"x"


def test_members_of_a_core_vector_have_attributes_and_maps_of_their_own():
    def maps(seed):
        np.random.seed(seed)
        envs = envpull.make_vec("FrozenLake-v1", 8, map_name=None)
        return [desc.tobytes() for desc in envs.get_attr("desc")]

    assert len(set(maps(1))) == 8
    assert maps(1) == maps(1) != maps(2)
    envs = envpull.make_vec("Pendulum-v1", 2)
    envs.envs[1].unwrapped.g = 3.0
    assert envs.get_attr("g") == (10.0, 3.0)


def test_members_get_their_own_copy_of_what_is_set():
    envs, start = envpull.make_vec("kinds/Arm-v0", 2, num_threads=1), np.zeros(2)
    envs.reset(seed=0)
    envs.set_attr("position", start)
    np.testing.assert_equal([envs.step([0, 0])[0] for _ in range(2)][1], [[2, 2]] * 2)
    assert not start.any()


def test_an_info_that_is_no_dict_comes_inside_one():
    env, envs = envpull.make("kinds/Remark-v0"), envpull.make_vec("kinds/Remark-v0", 1)
    env.reset(), envs.reset()
    assert env.step(0)[4] == {"info": {"a set"}}
    assert envs.step([0])[4]["info"][0] == {"a set"}
