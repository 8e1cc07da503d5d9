"""What a record says was played, where a wrapper or a vector of Gymnasium's stands in between."""

import envpull
import gymnasium
import pytest
from envpull.record import RecordEpisodeStatistics
from record_support import Counter, lines, play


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


class Scaled(gymnasium.Wrapper):
    def __init__(self, env, **settings):
        super().__init__(env)
        self.by = settings["factor"]


class ClippedAndScaled(gymnasium.wrappers.ClipReward):
    def __init__(self, env, factor):
        super().__init__(env, 0, 1)
        self.factor = factor


class Recorded(gymnasium.wrappers.TransformReward):
    def __init__(self, env, factor):
        gymnasium.utils.RecordConstructorArgs.__init__(self, factor=factor)
        super().__init__(env, lambda reward: reward * factor)


class TimeLimit(gymnasium.Wrapper):
    def __init__(self, env, factor):
        super().__init__(env)
        self._factor = factor


@pytest.mark.parametrize(
    ("wrapper", "is_comparable"),
    [(Scaled, False), (ClippedAndScaled, True), (Recorded, True), (TimeLimit, True)],
)
def test_a_wrappers_settings_never_pass_for_others(tmp_path, wrapper, is_comparable):
    for factor in (1, 1, 100):
        play(RecordEpisodeStatistics(wrapper(Counter(), factor=factor), path=tmp_path / "e"))
    one, again, other = (line["wrappers"] for line in lines(tmp_path / "e"))
    assert one != other and (one == again) == is_comparable


def test_gymnasiums_vector_wrappers_are_compared_by_their_arguments(tmp_path):
    envs = gymnasium.wrappers.vector.ClipReward(envpull.make_vec("CartPole-v1"), 0, 1)
    [wrapper] = first_line(envs, tmp_path / "e")["wrappers"]
    assert wrapper["kwargs"] == {"min_reward": 0, "max_reward": 1}


def test_members_that_cannot_be_compared_are_not_said_to_differ(tmp_path):
    envs = gymnasium.vector.SyncVectorEnv([lambda: Scaled(Counter(), factor=1)] * 2)
    assert [it["entry"] for it in first_line(envs, tmp_path / "e")["wrappers"]] == ["Scaled"]
