import pickle

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors


def started(id, count=None, **kwargs):
    env = envpull.make(id, **kwargs) if count is None else envpull.make_vec(id, count, **kwargs)
    env.reset(seed=0)
    return env


def first_observation(id, action, count=None):
    return started(id, count).step(action)[0]


@pytest.mark.parametrize("one", [True, np.int64(1), np.uint8(1), np.array(1), np.array(1, ">i2")])
def test_every_form_of_a_discrete_action(one):
    np.testing.assert_equal(*(first_observation("CartPole-v1", action) for action in (one, 1)))


@pytest.mark.parametrize(
    "one",
    [
        [1],
        (1.0,),
        [np.float16(1)],
        np.ones(1, np.int8),
        np.ones(1, ">f8"),
        np.ones(1, np.longdouble),
        np.ones(4)[::4],
    ],
)
def test_every_form_of_a_box_action(one):
    actions = one, np.ones(1, np.float32)
    np.testing.assert_equal(*(first_observation("Pendulum-v1", action) for action in actions))


@pytest.mark.parametrize(
    "actions",
    [
        [0, 1, 1],
        (False, True, np.int8(1)),
        np.array([0, 1, 1], np.uint64),
        np.array([0, 1, 1], ">i8"),
        np.array([0, 1, 1], object),
        np.array([False, True, True]),
        np.array([1, 1, 0])[::-1],
        np.array([[0, 9], [1, 9], [1, 9]])[:, 0],
        np.frombuffer(b"\0" + np.array([0, 1, 1]).tobytes(), np.int64, offset=1),
    ],
)
def test_every_form_of_a_batch_of_actions(actions):
    both = actions, np.array([0, 1, 1])
    np.testing.assert_equal(*(first_observation("CartPole-v1", each, 3) for each in both))


def test_an_action_in_column_order_keeps_its_meaning(echo):
    action = np.arange(6, dtype=np.float32).reshape(3, 2).T
    with started(echo, space="matrix") as env:
        np.testing.assert_equal(env.step(action)[0], action)


@pytest.mark.parametrize(
    "action", [2, -1, 0.5, float("nan"), 2**64, 2**63, None, "1", b"1", [0, 1], {}, 1j, object()]
)
def test_an_unfit_action_steps_nothing(action):
    env = started("CartPole-v1")
    with pytest.raises(errors.ActionError):
        env.step(action)
    np.testing.assert_equal(env.step(1)[0], first_observation("CartPole-v1", 1))


@pytest.mark.parametrize(
    "actions",
    [1, [], [0, 1], [0, 1, 1, 1], [0, [1, 1], 1], [0, None, 1], "011", np.zeros((3, 2), int), None],
)
def test_an_unfit_batch_steps_nothing(actions):
    envs = started("CartPole-v1", 3)
    with pytest.raises(errors.ActionError):
        envs.step(actions)
    np.testing.assert_equal(envs.step([1] * 3)[0], first_observation("CartPole-v1", [1] * 3, 3))


@pytest.mark.parametrize("wrong", [5, 0.5])
def test_an_unfit_row_is_named(wrong):
    with pytest.raises(errors.ActionError) as raised:
        started("CartPole-v1", 3).step([0, 1, wrong])
    assert raised.value.env_index == 2


def test_a_number_is_never_wrapped_around_to_fit(echo):
    with started(echo, space="bytes") as env:
        assert env.step([1, 256])[0] == [1, 256]
    with pytest.raises(errors.ActionError):
        started("CartPole-v1").step(2**64 + 1)


def test_the_parts_of_a_vectors_actions_must_all_be_there(echo):
    whole = {"z": ([5], ["x"]), "a": [[0, 1]]}
    envs = started(echo, 1, space="nested")
    for action in [{"z": whole["z"]}, {**whole, "b": 1}, {**whole, "z": ([5],)}, [1, 2]]:
        with pytest.raises(errors.ActionError):
            envs.step(action)
    assert envs.step(whole)[4]["steps"] == [1]


def test_a_step_before_reset_is_gymnasiums_error_too():
    with pytest.raises(errors.NeedsResetError) as raised:
        envpull.make("CartPole-v1").step(0)
    assert isinstance(raised.value, gymnasium.error.ResetNeeded)


@pytest.mark.parametrize(
    ("id", "error"),
    [
        ("nobody/CartPole-v1", errors.UnknownOwnerError),
        ("CartPol-v1", errors.UnknownNameError),
        ("CartPole-v9", errors.UnknownVersionError),
        ("not an id", errors.UnknownIdError),
        (None, errors.UsageError),
    ],
)
def test_unknown_ids(id, error):
    with pytest.raises(error):
        envpull.make(id)


def endless():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"gravty": 1}, TypeError),
        ({"render_mode": "ansi"}, TypeError),
        ({"render_mode": "depth"}, TypeError),
        ({"g": {1, 2}}, TypeError),
        ({"g": {1: 2}}, TypeError),
        ({"g": "\ud800"}, TypeError),
        ({"g": endless()}, errors.LimitError),
        ({"g": range(10**12)}, errors.LimitError),
        ({"autoreset": True}, TypeError),
        ({"wrappers": "a:B"}, TypeError),
        ({"wrappers": [len]}, TypeError),
        ({"wrappers": ["a:B"]}, TypeError),
        ({"env_kwargs": 3}, TypeError),
        ({"max_episode_steps": 0}, errors.UsageError),
        ({"max_episode_steps": 1.5}, errors.UsageError),
        ({"timeout": -1}, errors.UsageError),
        ({"timeout": float("nan")}, errors.UsageError),
        ({"num_envs": 0}, errors.UsageError),
        ({"num_envs": -1}, errors.UsageError),
        ({"num_envs": 10**13}, errors.LimitError),
        ({"num_threads": "two"}, errors.UsageError),
        ({"autoreset_mode": "sometimes"}, errors.UsageError),
    ],
)
def test_unfit_options(options, error):
    with pytest.raises(error) as raised:
        envpull.make_vec("Pendulum-v1", **options)
    assert isinstance(raised.value, envpull.Error)


@pytest.mark.parametrize(
    "arguments",
    [
        {"seed": -1},
        {"seed": 1.5},
        {"seed": 2**64},
        {"seed": [1]},
        {"seed": "12"},
        {"options": [1]},
        {"options": {"reset_mask": [1, 0]}},
        {"options": {"reset_mask": np.ones(3, bool)}},
    ],
)
def test_unfit_resets(arguments):
    with pytest.raises((errors.UsageError, errors.ArgumentError)):
        started("CartPole-v1", 2).reset(**arguments)


@pytest.mark.parametrize("env_ids", [[2], [-1], [0.5], "0"])
def test_sending_to_a_member_that_does_not_exist(env_ids):
    with pytest.raises(errors.UsageError):
        started("CartPole-v1", 2).send([0], env_ids)


@pytest.mark.parametrize("huge", [range(10**15), range(10**30)])
def test_a_list_too_long_to_hold_does_not_end_the_interpreter(huge):
    envs = started("CartPole-v1", 2)
    for call in (lambda: envs.reset(seed=huge), lambda: envs.send([0], huge)):
        with pytest.raises(errors.LimitError):
            call()


def test_an_error_survives_pickling():
    with pytest.raises(envpull.Error) as raised:
        envpull.make("CartPol-v1")
    twin = pickle.loads(pickle.dumps(raised.value))
    assert (type(twin), twin.kind, str(twin)) == (
        type(raised.value),
        "unknown-name",
        str(raised.value),
    )
    assert "CartPole-v1" in str(twin)
