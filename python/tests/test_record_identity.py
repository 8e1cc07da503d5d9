"""What a record says was played, where a vector of Gymnasium's stands in between."""

import envpull
import gymnasium
import pytest
from envpull.record import RecordEpisodeStatistics
from record_support import Counter, lines


def first_line(envs, path):
    envs = RecordEpisodeStatistics(envs, path=path)
    envs.reset(seed=0)
    while not envs.episode_count:
        envs.step([0] * envs.num_envs)
    envs.close()
    return lines(path)[0]


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_pulled_environment_keeps_its_build(tmp_path, maze, mode):
    options = {"size": 5, "max_episode_steps": 2}
    theirs = gymnasium.make_vec(maze, 2, vectorization_mode=mode, **options)
    line = first_line(theirs, tmp_path / "theirs")
    expected = first_line(envpull.make_vec(maze, 2, **options), tmp_path / "ours")
    for key in ("id", "source", "build", "kwargs", "wrappers", "max_episode_steps", "about"):
        assert line[key] == expected[key]


def test_members_that_differ_are_not_taken_for_the_first(tmp_path):
    def wrappers(*lengths):
        envs = gymnasium.vector.SyncVectorEnv([lambda n=n: Counter(n) for n in lengths])
        return first_line(envs, tmp_path / str(lengths))["wrappers"]

    assert wrappers(2, 2) == []
    assert [] != wrappers(2, 3) != wrappers(2, 4)
