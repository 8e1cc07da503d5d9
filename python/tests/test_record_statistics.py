import copy
import pickle

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors
from envpull.record import RecordEpisodeStatistics, RecordVideo
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from record_support import Counter, lines, play


def counters(mode, lengths=(2, 3, 5)):
    makers = [lambda length=length: Counter(length) for length in lengths]
    return SyncVectorEnv(makers, autoreset_mode=mode)


def test_an_episode_ends_with_its_return_length_and_time():
    env = RecordEpisodeStatistics(Counter(3), buffer_length=2)
    env.reset()
    assert [env.step(0)[4] for _ in range(2)] == [{}, {}]
    assert (env.episode_returns, env.episode_lengths) == (3.0, 2)
    episode = env.step(0)[4]["episode"]
    assert episode == {"r": 6.0, "l": 3, "t": env.time_queue[0]}
    play(env, 2)
    assert env.episode_count == 3
    assert (list(env.return_queue), list(env.length_queue)) == ([6.0, 6.0], [3, 3])


def test_a_reset_in_mid_episode_is_no_episode():
    env = RecordEpisodeStatistics(Counter(3))
    env.reset()
    env.step(0)
    play(env)
    assert (env.episode_count, list(env.return_queue)) == (1, [6.0])


def test_a_queue_that_was_kept_stays_up_to_date_and_can_be_cleared():
    env = RecordEpisodeStatistics(Counter(2))
    kept = env.return_queue
    play(env, 2)
    assert list(kept) == [3.0, 3.0]
    del kept
    play(env)
    env.return_queue.clear()
    play(env)
    assert (len(env.return_queue), len(env.length_queue)) == (1, 4)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_a_reset_step_belongs_to_no_episode(mode):
    # The bonus is also paid on reset steps, where it must not count.
    envs = gymnasium.wrappers.vector.TransformReward(counters(mode), lambda reward: reward + 100)
    envs = RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    seen = []
    for _ in range(30):
        _, _, terminated, _, infos = envs.step(np.zeros(3, int))
        assert infos.get("_episode", np.zeros(3, bool)).tolist() == terminated.tolist()
        for row in np.flatnonzero(terminated):
            seen.append((row, infos["episode"]["r"][row], infos["episode"]["l"][row]))
        if mode == AutoresetMode.DISABLED and terminated.any():
            envs.reset(options={"reset_mask": terminated})
    assert set(seen) == {(0, 203.0, 2), (1, 306.0, 3), (2, 515.0, 5)}
    assert envs.episode_count == (10 + 7 + 5 if mode == AutoresetMode.NEXT_STEP else 15 + 10 + 6)


def test_the_reset_step_of_gymnasiums_autoreset_wrapper_belongs_to_no_episode():
    env = RecordEpisodeStatistics(gymnasium.wrappers.Autoreset(Counter(2)))
    env.reset()
    for _ in range(8):
        env.step(0)
    assert list(env.length_queue) == [2, 2, 2]


def test_any_byte_but_zero_is_an_ending():
    class Odd(gymnasium.vector.VectorWrapper):
        def step(self, actions):
            observations, rewards, terminated, *rest = self.env.step(actions)
            return observations, rewards, (terminated.view(np.uint8) * 2).view(bool), *rest

    envs = RecordEpisodeStatistics(Odd(counters(AutoresetMode.NEXT_STEP, [1] * 64)))
    envs.reset()
    assert envs.step([0] * 64)[4]["_episode"].all()


def test_a_masked_reset_interrupts_only_its_rows():
    envs = RecordEpisodeStatistics(counters(AutoresetMode.NEXT_STEP, (3, 3)))
    envs.reset()
    envs.step([0, 0])
    envs.reset(options={"reset_mask": np.array([True, False])})
    assert envs.episode_lengths.tolist() == [0, 1]
    for _ in range(3):
        envs.step([0, 0])
    assert list(envs.return_queue) == [6.0, 6.0]


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_it_agrees_with_gymnasiums_wrapper(mode):
    envs = envpull.make_vec("CartPole-v1", num_envs=150, autoreset_mode=mode)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs, stats_key="theirs")
    envs = RecordEpisodeStatistics(envs)
    envs.reset(seed=1)
    kept = []
    for actions in np.random.default_rng(0).integers(2, size=(100, 150)):
        kept.append(envs.step(actions)[4])
    # They are compared only now, since an array that was returned must never change.
    for infos in kept:
        assert ("episode" in infos) == ("theirs" in infos)
        if "episode" in infos:
            np.testing.assert_array_equal(infos["_episode"], infos["_theirs"], strict=True)
            for key in "rl":
                np.testing.assert_array_equal(
                    infos["episode"][key], infos["theirs"][key], strict=True
                )
            assert (infos["episode"]["t"] > 0).tolist() == infos["_episode"].tolist()
    assert envs.episode_count == envs.env.episode_count > 300
    assert envs.return_queue == envs.env.return_queue


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_send_and_recv_give_the_episodes_of_lockstep(mode):
    def episodes(play):
        envs = RecordEpisodeStatistics(envpull.make_vec("CartPole-v1", 5, autoreset_mode=mode))
        seen = [[] for _ in range(5)]
        for members, infos in play(envs):
            for row in np.flatnonzero(infos.get("_episode", [])):
                seen[members[row]].append((infos["episode"]["r"][row], infos["episode"]["l"][row]))
        return [own[:4] for own in seen]

    def lockstep(envs):
        envs.reset(seed=3)
        for _ in range(60):
            yield range(5), envs.step([1] * 5)[4]

    def first_ready(envs):
        envs.send_reset(seed=3)
        for _ in range(200):
            infos = envs.recv(2)[4]
            yield infos["env_id"], infos
            envs.send([1, 1], infos["env_id"])

    expected = episodes(lockstep)
    assert episodes(first_ready) == expected and all(len(own) == 4 for own in expected)
    with pytest.raises(errors.UsageError, match="SyncVectorEnv cannot send"):
        RecordEpisodeStatistics(counters(mode)).send_reset()


def test_a_record_names_what_was_played(tmp_path, maze):
    path = tmp_path / "new folder" / "episodes.jsonl"
    play(RecordEpisodeStatistics(envpull.make(maze, size=5, max_episode_steps=4), path=path), 2, 7)
    spec = next(spec for spec in envpull.list() if spec.id == maze)
    first, second = lines(path)
    for key in ("id", "source", "commit", "version", "build"):
        assert first[key] == second[key] == getattr(spec, key)
    assert (second["kwargs"]["size"], second["max_episode_steps"], second["seed"]) == (5, 4, 7)
    assert (second["episode"], second["length"], second["truncated"]) == (1, 4, True)
    assert first["about"]["summary"] == spec.summary and "about" not in second


def test_each_member_has_its_own_seed(tmp_path):
    envs = RecordEpisodeStatistics(counters(AutoresetMode.SAME_STEP), path=tmp_path / "e.jsonl")
    envs.reset(seed=10)
    for _ in range(5):
        envs.step([0, 0, 0])
    assert {(e["env"], e["seed"]) for e in lines(tmp_path / "e.jsonl")} == {
        (0, 10),
        (1, 11),
        (2, 12),
    }


def test_wrappers_that_change_the_game_are_recorded(tmp_path):
    env = gymnasium.make("CartPole-v1", max_episode_steps=5, sutton_barto_reward=True)
    env = gymnasium.wrappers.ClipReward(env, -0.5, 0.5)
    play(RecordEpisodeStatistics(env, path=tmp_path / "e.jsonl"))
    [line] = lines(tmp_path / "e.jsonl")
    assert (line["id"], line["version"]) == ("CartPole-v1", gymnasium.__version__)
    assert (line["kwargs"], line["max_episode_steps"]) == ({"sutton_barto_reward": True}, 5)
    clipping = {"min_reward": -0.5, "max_reward": 0.5}
    assert line["wrappers"] == [{"entry": "ClipReward", "args": [], "kwargs": clipping}]


def test_settings_that_cannot_be_compared_are_equal_to_no_others(tmp_path):
    for scale in (1, 2):
        env = gymnasium.wrappers.TransformReward(Counter(), lambda r, scale=scale: r * scale)
        play(RecordEpisodeStatistics(env, path=tmp_path / "e.jsonl"))
    first, second = lines(tmp_path / "e.jsonl")
    assert first["wrappers"] != second["wrappers"]


def test_a_second_run_appends_even_after_a_cut_line(tmp_path):
    path = tmp_path / "e.jsonl"
    play(RecordEpisodeStatistics(Counter(), path=path), 2)
    cut = path.read_text()[:-20]
    path.write_text(cut)
    play(RecordEpisodeStatistics(Counter(4), path=path))
    assert path.read_text().startswith(cut + "\n")
    assert '"return":10.0' in path.read_text().splitlines()[2]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("my notes\n", "already-exists"),
        ('{"format":1,"step":0,"results":{}}\n', "already-exists"),
        ('{"format":2,"episode":0}\n', "newer-format"),
    ],
)
def test_another_kind_of_file_is_left_alone(tmp_path, content, kind):
    (tmp_path / "e.jsonl").write_text(content)
    with pytest.raises(envpull.Error) as raised:
        RecordEpisodeStatistics(Counter(), path=tmp_path / "e.jsonl")
    assert raised.value.kind == kind
    assert (tmp_path / "e.jsonl").read_text() == content


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("steps", [3, 5])
def test_a_copy_goes_on_from_where_the_original_stood(tmp_path, twin, steps):
    env = RecordEpisodeStatistics(gymnasium.wrappers.Autoreset(Counter(3)))
    env.reset()
    for _ in range(steps):
        env.step(0)
    other = twin(env)
    for _ in range(7 - steps):
        other.step(0)
    assert (other.episode_count, list(other.return_queue)) == (2, [6.0, 6.0])
    assert (env.episode_count, list(env.return_queue)) == (1, [6.0])
    filed = RecordEpisodeStatistics(Counter(), path=tmp_path / "e.jsonl")
    for writer in (filed, RecordVideo(Counter(), tmp_path)):
        with pytest.raises(errors.UsageError, match="wrap the copy"):
            twin(writer)


def test_bad_arguments_are_named():
    with pytest.raises(errors.UsageError, match="buffer_length"):
        RecordEpisodeStatistics(Counter(), buffer_length=-1)
    with pytest.raises(errors.UsageError, match="not str"):
        RecordEpisodeStatistics("CartPole-v1")
    with pytest.raises(errors.UsageError, match="stats_key"):
        play(RecordEpisodeStatistics(RecordEpisodeStatistics(Counter())))
