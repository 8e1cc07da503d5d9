import copy
import pickle

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors
from gymnasium.vector import SyncVectorEnv

BEFORE_1 = gymnasium.__version__.startswith("0.")
HAS_MODES = hasattr(gymnasium.vector, "AutoresetMode")
MODES = [None, "NextStep", "SameStep", "Disabled"] if HAS_MODES else [None]


def rows_that_count(infos):
    return {
        key: tuple(column[infos[f"_{key}"]]) if f"_{key}" in infos else column
        for key, column in infos.items()
    }


def assert_same(ours, theirs):
    assert isinstance(theirs, type(ours)) or np.isscalar(theirs)
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        if BEFORE_1:
            # It makes columns of numbers or of objects, going by the first value that it sees.
            ours, theirs = (rows_that_count(infos) for infos in (ours, theirs))
        pairs = [(ours[key], theirs[key]) for key in theirs]
    elif isinstance(theirs, tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        assert len(ours) == len(theirs)
        pairs = zip(ours, theirs)
    else:
        assert getattr(ours, "dtype", None) == getattr(theirs, "dtype", None) or np.isscalar(theirs)
        return np.testing.assert_equal(ours, theirs)
    for pair in pairs:
        assert_same(*pair)


def compare_with_gymnasiums(id, mode, **kwargs):
    """The same environments in our vector and in Gymnasium's give the same in every detail."""
    choice = {"autoreset_mode": mode} if mode else {}
    ours = envpull.make_vec(id, 3, **choice, **kwargs)
    theirs = SyncVectorEnv([lambda: envpull.make(id, **kwargs)] * 3, **choice)
    assert isinstance(ours, gymnasium.vector.VectorEnv)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert_same(ours.reset(seed=4), theirs.reset(seed=4))
    ours.action_space.seed(0)
    episodes = 0
    for _ in range(40):
        actions = ours.action_space.sample()
        step = ours.step(actions)
        assert_same(step, theirs.step(actions))
        ended = step[2] | step[3]
        episodes += ended.sum()
        if mode == "Disabled" and ended.any():
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in (ours, theirs)))
    assert episodes >= 3
    ours.close()
    theirs.close()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("id", ["CartPole-v1", "FrozenLake-v1", "Blackjack-v1", "Taxi-v4"])
def test_core_environments_match_gymnasiums_vector(id, mode):
    compare_with_gymnasiums(id, mode, max_episode_steps=12)


@pytest.mark.parametrize("mode", MODES[-2:])
def test_a_python_package_matches_gymnasiums_vector(echo, mode):
    compare_with_gymnasiums(echo, mode, space="nested", length=4)


def test_returned_arrays_never_change_unless_asked():
    for copies in (True, False):
        envs = envpull.make_vec("CartPole-v1", 4, copy=copies)
        envs.reset(seed=0)
        first = envs.step([0] * 4)
        kept = copy.deepcopy(first)
        second = envs.step([1] * 4)
        assert [new is old for new, old in zip(second, first[:4])] == [not copies] * 4
        assert np.array_equal(first[0], kept[0]) == copies


def test_a_reused_array_that_the_caller_altered_is_left_alone():
    envs, plain = (envpull.make_vec("CartPole-v1", 4, copy=copies) for copies in (False, True))
    observations = envs.reset(seed=0)[0]
    plain.reset(seed=0)
    observations.resize(1, refcheck=False)
    assert_same(envs.step([0] * 4), plain.step([0] * 4))


def test_seeds_may_be_a_list():
    rows = envpull.make_vec("CartPole-v1", 3).reset(seed=[9, None, np.int64(2)])[0]
    single = envpull.make("CartPole-v1")
    np.testing.assert_equal(rows[[0, 2]], [single.reset(seed=9)[0], single.reset(seed=2)[0]])


def test_works_under_gymnasiums_vector_wrappers():
    wrappers = gymnasium.wrappers if BEFORE_1 else gymnasium.wrappers.vector
    envs = envpull.make_vec("Pendulum-v1", 2, max_episode_steps=3)
    if BEFORE_1:
        envs = gymnasium.vector.VectorEnvWrapper(envs)
        envs.num_envs = 2
    envs = wrappers.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    infos = [envs.step(np.zeros((2, 1)))[4] for _ in range(12)]
    lengths = [info["episode"]["l"].tolist() for info in infos if "episode" in info]
    assert lengths == [[3, 3]] * (4 if BEFORE_1 else 3)


def test_renders_each_member():
    envs = envpull.make_vec("FrozenLake-v1", 2, render_mode="ansi", is_slippery=False)
    envs.reset(seed=0)
    envs.step([1, 2])
    first, second = envs.render()
    assert first != second
    assert envs.call("render") == (first, second)


def test_pickles_with_its_options():
    envs = envpull.make_vec("Pendulum-v1", 3, autoreset_mode="SameStep", g=1.0)
    twin = pickle.loads(pickle.dumps(envs))
    assert twin.metadata == envs.metadata
    assert_same(twin.reset(seed=0), envs.reset(seed=0))
    assert_same(twin.step(np.ones((3, 1))), envs.step(np.ones((3, 1))))


def test_send_and_recv_give_what_step_gives():
    envs, lockstep = (envpull.make_vec("FrozenLake-v1", 3) for _ in range(2))
    envs.send_reset(seed=1)
    np.testing.assert_equal(envs.recv()[0], lockstep.reset(seed=1)[0])
    expected = lockstep.step([1, 0, 2])
    envs.send([2, 1], env_ids=[2, 0])
    observations, rewards, _, _, infos = envs.recv(2)
    rows = infos["env_id"]
    assert sorted(rows) == [0, 2]
    assert_same((observations, rewards), (expected[0][rows], expected[1][rows]))
    assert_same(infos["prob"], expected[4]["prob"][rows])


def test_recv_does_not_wait_for_a_slow_member(echo):
    envs = envpull.make_vec(echo, 2, num_threads=2, length=1, autoreset_mode="SameStep")
    envs.reset()
    envs.set_attr("delay", [3600.0, 0.0])
    envs.send([7, 8])
    _, _, terminated, _, infos = envs.recv(1)
    assert (infos["env_id"].tolist(), terminated.tolist()) == ([1], [True])
    assert infos["final_observation" if BEFORE_1 else "final_obs"].tolist() == [8]
    envs.close()


def test_a_member_that_was_slow_goes_last_in_its_worker(echo):
    envs = envpull.make_vec(echo, 4, num_threads=1)
    envs.reset(seed=0)
    envs.set_attr("delay", [0.3, 0.0, 0.0, 0.0])
    envs.send([1, 2, 3, 4])
    envs.recv()
    envs.set_attr("delay", [3600.0, 0.0, 0.0, 0.0])
    envs.send([5, 6, 7, 8])
    observations, _, _, _, infos = envs.recv(3)
    assert dict(zip(infos["env_id"].tolist(), observations.tolist())) == {1: 6, 2: 7, 3: 8}
    assert infos["steps"].tolist() == [2, 2, 2]
    envs.close()


def test_attributes_of_each_member(echo):
    envs = envpull.make_vec(echo, 2)
    envs.set_attr("length", [1, 2])
    assert envs.get_attr("length") == (1, 2)
    envs.set_attr("length", 3)
    assert envs.get_attr("length") == (3, 3)
    assert envs.call("add", 1, second=2) == (3, 3)
    with pytest.raises(errors.UsageError, match="3 values for 2"):
        envs.set_attr("length", [1, 2, 3])
    envs.close()


@pytest.mark.parametrize(
    ("name", "value", "error", "kind", "text"),
    [
        ("trouble", "crash", errors.WorkerError, "worker-crashed", "7"),
        ("trouble", "raise", errors.EnvError, "environment", "KeyError"),
        ("delay", 3600, errors.WorkerError, "timeout", ""),
    ],
)
def test_a_failed_member_is_named(echo, name, value, error, kind, text):
    limit = {"timeout": 6, "env_kwargs": {"timeout": None}} if kind == "timeout" else {}
    envs = envpull.make_vec(echo, 2, num_threads=2, **limit)
    envs.reset()
    envs.set_attr(name, [0, value])
    with pytest.raises(error) as raised:
        envs.step([0, 0])
    assert (raised.value.kind, raised.value.env_index) == (kind, 1)
    assert text in str(raised.value)
    envs.close()


def test_a_crashed_member_restarts_as_a_truncation(echo):
    envs = envpull.make_vec(echo, 2, num_threads=2, restart_failed=True)
    envs.reset()
    envs.set_attr("trouble", [None, "crash"])
    _, _, _, truncated, infos = envs.step([0, 0])
    assert truncated.tolist() == [False, True]
    assert "restarted" in str(infos)
    envs.step([0, 0])
    assert envs.step([4, 5])[0].tolist() == [4, 5]
    envs.close()


@pytest.mark.skipif(gymnasium.__version__ < "1", reason="its make_vec takes only an id")
def test_a_vector_made_from_a_spec_has_no_limit_if_that_one_had_none():
    spec = envpull.make_vec("MountainCar-v0", 1, max_episode_steps=-1).spec
    envs = gymnasium.make_vec(spec)
    envs.reset(seed=0)
    assert not any(envs.step([0])[3][0] for _ in range(250))
