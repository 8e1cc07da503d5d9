"""PettingZoo's packages with no manifest, turn-based games, and packages' own vectors."""

import functools
import json
import os
import pickle
import sys
from pathlib import Path

import av
import differential
import envpull
import game_scripts
import gymnasium
import numpy as np
import pytest
from envpull import errors, record
from envpull.multi_agent import MultiAgentEnv
from support import run

HEAP, HERD = "games/heap-v1", "games/Herd-v0"
PLAYERS = ["player_0", "player_1", "player_2"]


@pytest.fixture(scope="session", name="pettingzoo")
def _pettingzoo():
    envpull.pull("pypi:pettingzoo", requirements=["pygame-ce"], quiet=True)
    return "pettingzoo/tictactoe-v3"


@functools.cache
def seen_directly(owner, id):
    home = Path(os.environ["ENVPULL_HOME"])
    (python,) = home.glob(f"v1/builds/*/{envpull.spec(id).build}/venv/bin/python")
    env = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    return json.loads(run(python, game_scripts.__file__, owner, env=env, cwd=home))


@pytest.mark.parametrize(
    ("owner", "name"), [(owner, name) for owner, it in game_scripts.SCRIPTS.items() for name in it]
)
def test_a_script_cannot_tell_a_pulled_game(request, owner, name):
    expected = seen_directly(owner, request.getfixturevalue(owner))[name]
    seen = differential.seen(game_scripts.Pulled(owner), *game_scripts.SCRIPTS[owner][name])
    assert len(seen) == len(expected) > 0
    for at, (ours, theirs) in enumerate(zip(seen, expected)):
        assert ours == theirs, f"at result {at}"


def test_games_are_found_by_their_modules_and_in_the_registry(games):
    names = {spec.id[6:] for spec in envpull.list() if spec.id.startswith("games/")}
    assert names == {"heap-v1", "duel-v0", "short_heap-v2", "Herd-v0", "Walk-v0", "Walk-v1"}
    assert envpull.make_aec("games/short_heap-v2").unwrapped.stones == 4


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("fixture", "id"),
    [("games", HEAP), ("pettingzoo", "pettingzoo/connect_four-v3"), ("tag", "example/Tag-v0")],
)
def test_pettingzoos_own_tests_pass(request, fixture, id):
    from pettingzoo.test import api_test, seed_test

    request.getfixturevalue(fixture)
    api_test(envpull.make_aec(id, max_episode_steps=25), 100)
    seed_test(lambda: envpull.make_aec(id), 20)


def test_a_native_game_asks_only_the_agent_whose_turn_it_is(turns):
    env = envpull.make_aec(turns, max_episode_steps=3)
    with pytest.raises(errors.NeedsResetError):
        env.step(0)
    env.reset()
    seen, actions = [], iter([3, 1, 2, None, None])
    for agent in env.agent_iter():
        seen.append((agent, *env.last()[:4]))
        env.step(next(actions))
    assert seen == [
        ("first", 0, 0.0, False, False),
        ("second", 3, -3.0, False, False),
        ("first", 1, 2.0, False, False),
        ("first", 2, 2.0, False, True),
        ("second", 2, -1.0, False, True),
    ]


def test_a_time_limit_counts_moves_and_truncates_who_is_left(games):
    env = envpull.make_aec(HEAP, stones=1, max_episode_steps=1)
    env.reset()
    env.step(0)
    endings = {}
    for agent in env.agent_iter():
        endings[agent] = env.last()[1:4]
        env.step(None)
    assert endings == dict(zip(PLAYERS, [(-1, True, False), (2, False, True), (2, False, True)]))


def test_weights_make_a_number_of_each_players_reward(games):
    env = envpull.make_aec(HEAP, stones=1, has_vector_rewards=True, reward_weights=[1, 10])
    env.reset()
    assert env.last()[1] == 0
    env.step(0)
    assert (env.last()[1], env.rewards) == (-21, dict(zip(PLAYERS, [-21, 42, 42])))


def test_elsewhere_a_step_is_one_move_and_an_agent_leaves_by_itself(games):
    env = MultiAgentEnv(HEAP, stones=1)
    assert list(env.reset()[0]) == ["player_0"]
    observations, rewards, terminated, _, _ = env.step({"player_0": 0})
    assert {agent: seen.tolist() for agent, seen in observations.items()} == {
        "player_0": [1, 3],
        "player_1": [1, 2],
    }
    assert rewards == dict(zip(PLAYERS, [-1, 2, 2]))
    assert [agent for agent, ended in terminated.items() if ended] == ["player_0"]
    _, rewards, terminated, _, _ = env.step({"player_1": 0})
    assert rewards == {"player_1": -1, "player_2": 2}
    assert terminated == {"player_1": True, "player_2": True, "__all__": True}


def test_the_sampler_gives_each_move_what_last_would(pettingzoo):
    def first_free(inputs):
        return inputs["obs"]["action_mask"].argmax(1)

    with envpull.Sampler(
        pettingzoo,
        first_free,
        num_envs=1,
        batch_mode="complete_episodes",
        rollout_fragment_length=1,
    ) as sampler:
        batch = sampler.sample()
    (batch,) = getattr(batch, "policy_batches", {"": batch}).values()
    assert batch["actions"].tolist() == [0, 2, 4, 6, 1, 3, 5]
    assert batch["rewards"].tolist() == [0, 0, 0, 1, 0, 0, -1]
    assert np.flatnonzero(batch["terminateds"]).tolist() == [3, 6]


def test_the_recorders_count_moves(games, tmp_path):
    env = envpull.make_aec(HEAP, stones=2, render_mode="rgb_array")
    env = record.aec.RecordEpisodeStatistics(env, path=tmp_path / "episodes.jsonl")
    env = record.aec.RecordVideo(env, tmp_path)
    env.reset(seed=0)
    told = {}
    for agent in env.agent_iter():
        *_, terminated, _, info = env.last()
        told[agent] = info.get("episode", {}).get("l"), env.infos[agent].get("episode", {}).get("r")
        env.step(None if terminated else 0)
    env.close()
    assert told == {"player_0": (4, 4.0), "player_1": (None, None), "player_2": (4, 4.0)}
    assert HEAP in (tmp_path / "episodes.jsonl").read_text()
    with av.open(tmp_path / "rl-video-episode-0.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) == 5


def episodes_of(*arguments):
    printed = run(sys.executable, "-m", "envpull", "run", *arguments, "--json")
    return [(it["return"], it["length"]) for it in map(json.loads, printed.splitlines())]


def test_run_plays_one_episode_of_each_member_of_a_vector(games, tmp_path):
    played = episodes_of(HERD, "--episodes", "2", "--record", tmp_path, "--video")
    assert played == [(2 * 2 + 3 * 3 + 5 * 5, 5)] * 2


def test_a_member_ends_on_its_final_observation(games):
    env = MultiAgentEnv(HERD)
    start = env.reset(seed=0)[0]["env_0"]
    env.step(dict.fromkeys(env.agents, 1))
    observations, _, terminated, _, infos = env.step(dict.fromkeys(env.agents, 1))
    assert terminated["env_0"]
    assert (observations["env_0"], infos["env_0"]) == (start + 1 + 1, {"steps": 2})


def test_an_own_vector_works_with_gymnasium_and_the_recorders(games, tmp_path):
    envs = gymnasium.make_vec(f"envpull:{HERD}", render_mode="rgb_array")
    assert envs.metadata["autoreset_mode"] is gymnasium.vector.AutoresetMode.SAME_STEP
    envs = record.vector.RecordVideo(record.RecordEpisodeStatistics(envs), tmp_path)
    envs.reset(seed=0)
    for _ in range(5):
        envs.step(np.zeros(3, np.int64))
    assert list(envs.env.return_queue) == [4, 9, 4, 25]
    envs.close()
    assert (tmp_path / "rl-video-episode-0.mp4").exists()


def test_an_own_vector_is_made_again_as_one(games):
    envs = envpull.make_vec("games/Walk-v0", 2, "vector_entry_point", max_episode_steps=9)
    for again in (pickle.loads(pickle.dumps(envs)), gymnasium.make_vec(envs.spec)):
        assert (again.num_envs, again.given) == (2, (3, 9, 0))
    assert type(envpull.make_vec("games/Walk-v0", 2)) is envpull.VectorEnv
    assert envpull.make_vec("CartPole-v1", 2, "vector_entry_point").num_envs == 2


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: envpull.make(HERD), "make_vec"),
        (lambda: envpull.make_vec(HERD, 1, "sync"), "only a vector"),
        (lambda: envpull.make_vec(HERD, 1, "threads"), "not a vectorization mode"),
        (lambda: envpull.make_vec(HERD, reward_weights=[1, 1, 1]), "no reward weights"),
        (lambda: envpull.make_vec("games/Walk-v1", 1, "vector_entry_point"), "registers no"),
        (lambda: envpull.make_vec(HEAP, 1, "vector_entry_point"), "registers no"),
        (lambda: envpull.make_aec("games/Walk-v1"), "only one agent"),
    ],
)
def test_what_an_id_does_not_offer_is_refused(games, make, told):
    with pytest.raises(envpull.Error, match=told):
        make()
