"""`envpull.Sampler`. The library's own tests cover how its options combine."""

import json
import pickle
import sys

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors
from envpull.sample import MeanStdFilter, Sampler
from gymnasium import spaces
from support import ROOT, run

COLUMNS = {"obs", "new_obs", "actions", "rewards", "terminateds", "truncateds", "eps_id", "t"}


def lean(inputs):
    return inputs["obs"][:, 2] > 0


def cartpole(policy=lean, num_envs=2, **options):
    return Sampler("CartPole-v1", policy, num_envs, **{"seed": 0, **options})


def tag_policies():
    return {
        "chase": lambda inputs: np.sign(inputs["obs"][:, 2:4] - inputs["obs"][:, :2]) + 1,
        "flee": lambda inputs: np.zeros(len(inputs["obs"]), int),
    }


def by_role(agent):
    return "chase" if agent == "chaser" else "flee"


def gymnasium_rows(seed, steps, horizon, soft):
    """The transitions of a plain loop over Gymnasium's own CartPole."""
    env = gymnasium.make("CartPole-v1")
    (obs, _), t = env.reset(seed=seed), 0
    for _ in range(steps):
        action = int(obs[2] > 0)
        new_obs, reward, terminated, _, _ = env.step(action)
        at_horizon = t + 1 == horizon and not terminated
        truncated = at_horizon and not soft
        yield obs, new_obs, action, reward, terminated, truncated, t
        obs = env.reset()[0] if terminated or truncated else new_obs
        t = 0 if terminated or at_horizon else t + 1


@pytest.mark.parametrize("seed", range(12))
def test_batches_equal_a_plain_loop_over_gymnasium(seed):
    rng = np.random.default_rng(seed)
    num_envs, length = int(rng.integers(1, 6)), int(rng.integers(1, 80))
    horizon, soft = [(None, False), (30, False), (30, True)][seed % 3]
    mode = ["NextStep", "SameStep", "Disabled"][seed // 4]
    envs = envpull.make_vec("CartPole-v1", num_envs=num_envs, autoreset_mode=mode)
    options = {"rollout_fragment_length": length, "horizon": horizon, "soft_horizon": soft}
    with envpull.Sampler(envs, lean, seed=seed, **options) as sampler:
        batches = [next(sampler) for _ in range(3)]
    assert batches[0].keys() == COLUMNS
    names = ["obs", "new_obs", "actions", "rewards", "terminateds", "truncateds", "t"]
    for env in range(num_envs):
        expected = zip(*gymnasium_rows(seed + env, 3 * length, horizon, soft))
        for name, column in zip(names, expected):
            ours = [batch[name][env * length : (env + 1) * length] for batch in batches]
            np.testing.assert_allclose(np.concatenate(ours), np.array(column), atol=1e-5)


def test_columns_have_rllibs_types_and_are_not_copied_or_reused():
    sampler = cartpole()
    batch = sampler.sample()
    kept = {name: column.copy() for name, column in batch.items()}
    view = sampler.sample()["obs"][::2]
    seen = view.copy()
    for _ in range(3):
        sampler.sample()
    sampler.close()
    np.testing.assert_array_equal(view, seen)
    types = [batch[name].dtype for name in ("obs", "rewards", "terminateds", "eps_id", "actions")]
    assert types == [np.float32, np.float32, bool, np.int64, np.int64]
    for name, column in batch.items():
        assert not column.flags.owndata and column.flags.writeable and len(column) == 400
        np.testing.assert_array_equal(column, kept[name])


def test_state_history_extra_outputs_and_advantages():
    def policy(inputs):
        count = len(inputs["obs"])
        assert inputs.keys() == {"obs", "state_in_0", "prev_actions", "prev_rewards", "t"}
        return {
            "actions": inputs["t"] % 2,
            "state_out_0": inputs["state_in_0"] + 1.0,
            "vf_preds": np.full(count, 10.0),
            "action_logp": [-0.5] * count,
        }

    columns = ["prev_actions", "prev_rewards", "t"]
    state = [np.array([0, 100], np.float32)]
    options = {"initial_state": state, "gae": (0.5, 1.0), "horizon": 3, "clip_rewards": 0.5}
    batch = cartpole(policy, 1, rollout_fragment_length=4, columns=columns, **options).sample()
    assert batch["state_in_0"].tolist() == [[0, 100], [1, 101], [2, 102], [0, 100]]
    assert batch["prev_actions"].tolist() == [0, 0, 1, 0]
    assert batch["prev_rewards"].tolist() == [0, 0.5, 0.5, 0]
    assert batch["action_logp"].tolist() == [-0.5] * 4
    assert batch["value_targets"].tolist() == [2.125, 3.25, 5.5, 5.5]
    assert (batch["advantages"] == batch["value_targets"] - 10).all()


def test_complete_episodes_are_whole():
    for batch, _ in zip(cartpole(batch_mode="complete_episodes"), range(3)):
        assert len(batch["t"]) >= 400
        assert (batch["t"] == 0).sum() == batch["terminateds"].sum() == len(set(batch["eps_id"]))


def test_actions_are_unsquashed_for_the_environment_alone():
    sent = []
    callbacks = {"on_episode_step": lambda episode: sent.append(episode.action.item())}
    actions = np.array([[-0.5], [3.0]])
    options = {"rollout_fragment_length": 1, "normalize_actions": True, "callbacks": callbacks}
    batch = Sampler("Pendulum-v1", lambda _: actions, 2, clip_rewards=True, **options).sample()
    assert sent == [-1, 2]
    assert batch["actions"].tolist() == actions.tolist() and batch["rewards"].tolist() == [-1, -1]


@pytest.mark.parametrize("space", ["shifted", "shifted_multi", "matrix", "bytes", "binary"])
def test_flattening_is_gymnasiums(echo, space):
    envs = envpull.make_vec(echo, num_envs=2, space=space)
    single, action_space = envs.single_observation_space, envs.action_space
    options = {"rollout_fragment_length": 4, "flatten": True}
    batch = Sampler(envs, lambda _: action_space.sample(), **options).sample()
    expected = [spaces.flatten(single, action) for action in batch["actions"]]
    np.testing.assert_array_equal(batch["new_obs"], np.array(expected, np.float32), strict=True)


def test_nested_values_and_infos_from_a_worker_that_steps_when_ready(echo):
    def policy(inputs):
        return {"actions": inputs["obs"]}

    options = {"columns": ["infos"], "min_ready": 1, "batch_mode": "complete_episodes"}
    options.update(rollout_fragment_length=5, postprocess=lambda trajectory, _: None)
    with Sampler(echo, policy, 2, space="nested", **options) as sampler:
        batch = sampler.sample()
    dice, text = batch["new_obs"]["z"]
    assert text.dtype == object and text.tolist() == batch["actions"]["z"][1].tolist()
    assert set(dice) <= {5, 6, 7} and batch["obs"]["a"].shape == (len(text), 2)
    assert [info["steps"] for info in batch["infos"]] == (batch["t"] + 1).tolist()


def test_agents_share_policies_and_see_each_others_trajectories(tag):
    calls, policies = [], tag_policies()

    def flee(inputs):
        calls.append(inputs["agent_index"].tolist())
        return policies["flee"](inputs)

    def company(trajectory, others):
        assert len(set(trajectory["eps_id"]) | set(others["chaser"]["eps_id"])) == 1
        return {"others": np.full(len(trajectory["t"]), len(others))}

    sampler = Sampler(
        tag,
        {**policies, "flee": flee},
        num_envs=2,
        policy_mapping_fn=by_role,
        batch_mode="complete_episodes",
        postprocess={"flee": company},
        seed=0,
    )
    batch, metrics = sampler.sample(), sampler.metrics()
    assert calls[0] == [1, 1, 2, 2] and len(calls) == metrics["env_steps_this_iter"] / 2
    assert batch["chase"]["actions"].shape[1:] == (2,) and "others" not in batch["chase"]
    assert set(batch["flee"]["others"]) == {2}
    episodes = metrics["episodes_this_iter"]
    chased = batch["chase"]["rewards"].sum() / episodes
    assert metrics["agent_reward_mean"]["chaser"] == pytest.approx(chased, abs=1e-5)
    assert len(metrics["hist_stats"]["policy_flee_reward"]) == 2 * episodes


def test_an_observation_function_gives_agents_one_space(tag):
    def head_count(observations, episode):
        return {agent: np.array([len(observations), episode.length]) for agent in observations}

    agents = ["chaser", "runner_0", "runner_1"]
    space = spaces.Dict({agent: spaces.Box(0, 1000, (2,), np.int16) for agent in agents})
    policies = {
        "chase": lambda inputs: np.ones((len(inputs["obs"]), 2), int),
        "flee": tag_policies()["flee"],
    }
    options = {"observation_fn": head_count, "observation_space": space, "seed": 0}
    batch = Sampler(tag, policies, policy_mapping_fn=lambda agent, _: by_role(agent), **options)
    fleeing = batch.sample()["flee"]
    assert fleeing["obs"].dtype == np.int16 and fleeing["obs"][0].tolist() == [3, 0]
    assert (fleeing["new_obs"][:, 1] == fleeing["t"] + 1).all()


class Reporter:
    def on_episode_start(self, episode):
        episode.user_data["frames"] = [episode.frame]
        episode.hist_data["angles"] = []

    def on_episode_step(self, episode):
        episode.user_data["frames"].append(episode.frame)
        episode.hist_data["angles"].append(episode.observation[2])

    def on_episode_end(self, episode):
        episode.custom_metrics["length"] = episode.length
        episode.add_extra_batch({"from": episode.env_id})
        if episode.frame is not None:
            episode.media["play"] = envpull.record.Video.from_frames(episode.user_data["frames"])

    def on_sample_end(self, batch):
        batch["rewards"] *= 2
        return [{"from": "sample"}]


def test_callbacks_feed_the_metrics_and_the_metrics_feed_the_loggers(tmp_path):
    sampler = cartpole(callbacks=Reporter, render=True, horizon=3, rollout_fragment_length=3)
    assert next(sampler)["rewards"].tolist() == [2] * 6
    assert [next(sampler)["from"] for _ in range(3)] == [0, 1, "sample"]
    metrics = sampler.metrics()
    assert metrics["custom_metrics"] == {"length_mean": 3, "length_min": 3, "length_max": 3}
    assert len(metrics["hist_stats"]["angles"]) == 6
    assert len(metrics["sampler_perf"]) == 5
    for logger in (envpull.record.JsonLogger, envpull.record.TensorBoardLogger):
        with logger(tmp_path / logger.__name__) as log:
            log.log(metrics, 6)
            log.log(sampler.metrics(), 7)
    (lines,) = (tmp_path / "JsonLogger").glob("*.json*")
    first = json.dumps(json.loads(lines.read_text().splitlines()[0]))
    assert '"episode_reward_mean": 3.0' in first and "play" in first
    (events,) = (tmp_path / "TensorBoardLogger").glob("events.*")
    for tag in (b"episode_reward_mean", b"hist_stats/angles", b"episode_media/play"):
        assert tag in events.read_bytes()


def test_human_mode_shows_each_step():
    options = {"render_mode": "human", "rollout_fragment_length": 2}
    with cartpole(**options) as sampler:
        sampler.sample()
        assert sys.modules["pygame"].display.get_surface().get_size() == (600, 400)
    assert not sys.modules["pygame"].display.get_init()


def test_filters_pool_through_pickles():
    driver, seen = MeanStdFilter(), []
    for seed in (0, 2):
        own = MeanStdFilter()
        callbacks = dict.fromkeys(
            ["on_episode_start", "on_episode_step"], lambda now: seen.append(now.observation)
        )
        cartpole(observation_filter=own, callbacks=callbacks, seed=seed).sample()
        driver.merge(pickle.loads(pickle.dumps(own.take_changes())))
    seen = np.array(seen, np.float64)
    assert driver.count == len(seen)
    np.testing.assert_allclose([driver.mean, driver.std], [seen.mean(0), seen.std(0, ddof=1)])
    np.testing.assert_allclose(driver(seen), (seen - driver.mean) / driver.std, atol=1e-5)
    with pytest.raises(errors.UsageError, match="of 4 numbers, not 3"):
        driver([1, 2, 3])


def test_the_example_learns_cartpole():
    assert "Reached 475" in run(sys.executable, ROOT / "examples/sampling/cartpole.py")


def test_gae_values_a_waiting_agents_observation_at_its_own_step(turns):
    shown = []

    def policy(inputs):
        shown.append(inputs["t"].tolist())
        return {"actions": inputs["t"] * 0, "vf_preds": inputs["t"] * 1.0}

    sampler = Sampler(turns, policy, rollout_fragment_length=5, columns=["t"], gae=(1, 1))
    assert sampler.sample()["t"].tolist() == [0, 2, 1, 3]
    assert shown[-1] == [4, 5]
