"""The recorders around PettingZoo's parallel environments."""

import envpull
import pytest
from envpull import errors, record
from envpull.multi_agent import MultiAgentEnv
from envpull.record.parallel import RecordEpisodeStatistics, RecordVideo
from pettingzoo.test import parallel_api_test
from record_support import Counter, decode, lines, names
from test_multi_agent import chase


@pytest.mark.parametrize("limit", [2, 100], ids=["truncated", "terminated"])
def test_the_record_is_that_of_all_agents_as_one(tmp_path, tag, limit):
    options = {"render_mode": "rgb_array", "max_episode_steps": limit, "size": 12}
    path = tmp_path / "episodes.jsonl"
    env = RecordVideo(envpull.make_parallel(tag, **options), tmp_path)
    env = RecordEpisodeStatistics(env, path=path)
    as_one = record.RecordEpisodeStatistics(envpull.make(tag, **options), path=path)
    observations, infos = env.reset(seed=0)
    as_one.reset(seed=0)
    while env.agents:
        assert not any("episode" in info for info in infos.values())
        actions = chase(observations)
        observations, *_, infos = env.step(actions)
        as_one.step(actions)

    line, expected = ({**line, "run": 0, "seconds": 0} for line in lines(path))
    assert line == {**expected, "return": pytest.approx(expected["return"])}
    assert line["truncated"] == (limit == 2)
    assert {info["episode"]["l"] for info in infos.values()} == {line["length"]}
    assert len(decode(tmp_path / "rl-video-episode-0.mp4")) == line["length"] + 1


def test_they_pass_pettingzoos_own_test(tmp_path, tag):
    env = envpull.make_parallel(tag, render_mode="rgb_array", max_episode_steps=5)
    env = RecordEpisodeStatistics(RecordVideo(env, tmp_path))
    parallel_api_test(env)
    env.close()
    assert env.episode_count > 0 and names(tmp_path)


def test_the_wrong_kind_of_environment_is_sent_to_the_right_recorder(tag):
    with pytest.raises(errors.UsageError, match=r"envpull\.record\.parallel"):
        record.RecordEpisodeStatistics(envpull.make_parallel(tag))
    for env in (Counter(), MultiAgentEnv(tag)):
        with pytest.raises(errors.UsageError, match="make_parallel"):
            RecordEpisodeStatistics(env)
