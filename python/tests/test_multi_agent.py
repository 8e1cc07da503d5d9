import pickle
import warnings

import envpull
import numpy as np
import pettingzoo
import pytest
from envpull import errors
from envpull.multi_agent import MultiAgentEnv
from pettingzoo.test import parallel_api_test, parallel_seed_test

AGENTS = ["chaser", "runner_0", "runner_1"]
STAY = {"chaser": [1, 1], "runner_0": 0, "runner_1": 0}


def chase(observations):
    """The chaser heads for the first runner that is left, and the runners stay."""
    here, *runners = observations["chaser"].reshape(-1, 2)
    target = next(cell for cell in runners if cell[0] >= 0)
    return {**STAY, "chaser": np.sign(target - here) + 1}


def test_passes_pettingzoos_own_tests(tag):
    env = envpull.make_parallel(tag)
    assert isinstance(env, pettingzoo.ParallelEnv)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(env)
        parallel_seed_test(lambda: envpull.make_parallel(tag))


def test_agents_have_their_own_spaces_and_finish_at_different_times(tag):
    env = envpull.make_parallel(tag, size=12)
    assert env.possible_agents == AGENTS
    assert env.observation_space("chaser") != env.observation_space("runner_0")
    assert env.action_space("chaser") != env.action_space("runner_0")
    observations, _ = env.reset(seed=0)
    leavers, chasers_return = [], 0
    while env.agents:
        before, actions = env.agents, chase(observations)
        observations, rewards, terminated, _, infos = env.step({a: actions[a] for a in before})
        assert list(observations) == list(rewards) == list(infos) == before
        assert all(observations[agent] in env.observation_space(agent) for agent in before)
        chasers_return += rewards["chaser"]
        if any(terminated.values()):
            leavers.append(sum(terminated.values()))
    assert (leavers, chasers_return) == ([1, 2], 2)


def test_the_rllib_view_says_when_all_have_terminated(tag):
    env = MultiAgentEnv(tag)
    observations, _ = env.reset(seed=0)
    assert list(observations) == env.agents == AGENTS
    while env.agents:
        observations, _, terminated, truncated, _ = env.step(chase(observations))
        assert (terminated["__all__"], truncated["__all__"]) == (not env.agents, False)


def test_a_time_limit_truncates_every_agent(tag):
    env = MultiAgentEnv(tag, max_episode_steps=2)
    env.reset(seed=0)
    everyone = [*AGENTS, "__all__"]
    assert env.step(STAY)[2:4] == (dict.fromkeys(everyone, False),) * 2
    assert env.step(STAY)[2:4] == (dict.fromkeys(everyone, False), dict.fromkeys(everyone, True))
    assert env.agents == []


@pytest.mark.parametrize(
    ("actions", "named"),
    [
        ({"chaser": [1, 1], "runner_0": 0}, "runner_1"),
        ({**STAY, "runner_9": 0}, "runner_9"),
        ({**STAY, "runner_0": 5}, "runner_0"),
        ({**STAY, "chaser": 1}, "chaser"),
    ],
)
def test_an_unfit_action_names_its_agent(tag, actions, named):
    env = envpull.make_parallel(tag)
    env.reset(seed=0)
    with pytest.raises(errors.ActionError, match=named):
        env.step(actions)


def test_rllib_sees_only_the_agent_whose_turn_it_is(turns):
    env = MultiAgentEnv(turns)
    assert env.reset() == ({"first": 0}, {"first": {"moves": 0}, "__common__": {"clock": 0}})
    observations, rewards, terminated, _, infos = env.step({"first": 3})
    assert (observations, rewards) == ({"second": 3}, {"first": 3.0, "second": -3.0})
    assert terminated == {"first": False, "second": False, "__all__": False}
    assert infos == {"second": {}, "__common__": {"clock": 1}}
    with pytest.raises(errors.ActionError, match="second"):
        env.step({"first": 1})


def test_pettingzoo_sees_every_agent_and_only_one_action_counts(turns):
    env = envpull.make_parallel(turns)
    env.reset()
    observations, _, _, _, infos = env.step({"first": 3, "second": 1})
    assert observations == {"first": 3, "second": 3}
    assert infos == {"first": {"clock": 1, "moves": 1}, "second": {"clock": 1}}


def test_pickles_and_draws(tag):
    env = envpull.make_parallel(tag, runners=3, size=4, render_mode="rgb_array")
    twin = pickle.loads(pickle.dumps(env))
    np.testing.assert_equal(twin.reset(seed=1), env.reset(seed=1))
    assert (twin.num_agents, twin.render().shape) == (4, (96, 96, 3))


def test_make_gives_all_agents_as_one(tag):
    env = envpull.make(tag)
    assert list(env.reset(seed=0)[0]) == AGENTS
    assert env.step(STAY)[1] == pytest.approx(0.02)


def test_a_single_agent_environment_is_refused():
    with pytest.raises(errors.UsageError, match=r"envpull\.make"):
        envpull.make_parallel("CartPole-v1")
