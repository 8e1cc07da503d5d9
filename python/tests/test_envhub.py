"""LeRobot's EnvHub: a folder with `env.py` and `make_env`."""

import envpull
import numpy as np
import pytest
from support import ROOT


@pytest.fixture(scope="module")
def ids():
    return envpull.pull(ROOT / "python/tests/packages/hub", quiet=True)[0].ids


def test_each_task_of_each_suite_is_an_id(ids):
    assert [id.partition("/")[2] for id in ids] == ["poles-0-v0", "poles-1-v0", "soft-cars-0-v0"]


def test_a_task_is_its_vectors_member_with_its_wrappers(ids):
    env, same = envpull.make(ids[0], cfg={"steps": 2}), envpull.make("CartPole-v1")
    assert np.array_equal(env.reset(seed=1)[0], same.reset(seed=1)[0])
    assert [env.step(0)[3] for _ in range(2)] == [False, True]


def test_a_tasks_own_vector_can_be_asked_for(ids):
    own, ours = envpull.make_vec(ids[1], 3, "vector_entry_point"), envpull.make_vec(ids[1], 3)
    assert np.array_equal(own.reset(seed=1)[0], ours.reset(seed=1)[0])
    actions = np.float32([[1], [0], [-1]])
    assert np.array_equal(own.step(actions)[0], ours.step(actions)[0])


def test_a_vector_that_is_more_than_its_members_stays_whole(ids):
    envs = envpull.make_vec(ids[2], 2)
    envs.reset(seed=0)
    assert envs.step(np.array([0, 2]))[1].tolist() == [-0.5, -0.5]
    with pytest.raises(envpull.Error, match="only a vector"):
        envpull.make(ids[2])
