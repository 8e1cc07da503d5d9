"""An argument of the wrong type is a `UsageError` that names it, wherever it is given."""

import envpull
import numpy as np
import pytest
from envpull import errors, record
from envpull.sample import AsyncSampler, MeanStdFilter
from record_support import Counter
from test_sampler import cartpole, lean

RAGGED = [[1], [1, 2]]


def wait(timeout):
    with AsyncSampler("CartPole-v1", lean) as sampler:
        return sampler.sample(timeout)


CALLS = [
    ("NoneType", lambda _: record.RecordEpisodeStatistics(None)),
    ("path", lambda _: record.RecordEpisodeStatistics(Counter(), path=3)),
    ("stats_key", lambda _: record.RecordEpisodeStatistics(Counter(), stats_key=[])),
    ("single", lambda _: record.vector.RecordEpisodeStatistics(Counter())),
    ("single", lambda folder: record.vector.RecordVideo(Counter(), folder)),
    ("video_folder", lambda _: record.RecordVideo(Counter(), 3)),
    ("fps", lambda folder: record.RecordVideo(Counter(), folder, fps="3")),
    ("name_prefix", lambda folder: record.RecordVideo(Counter(), folder, name_prefix=3)),
    ("video_format", lambda folder: record.RecordVideo(Counter(), folder, video_format=3)),
    ("video_name", lambda folder: record.RecordVideo(Counter(), folder).start_recording(3)),
    ("episode_id", lambda _: record.capped_cubic_video_schedule(-1)),
    ("folder", lambda _: record.TensorBoardLogger(3)),
    ("media_keys", lambda folder: record.JsonLogger(folder, media_keys=None)),
    ("fps", lambda _: record.Video(np.zeros((2, 3, 5, 5)), fps=None)),
    ("frames", lambda _: record.Video.from_frames(3)),
    ("`array`", lambda _: record.Image(RAGGED)),
    ("`array`", lambda _: record.Histogram(RAGGED)),
    ("folders", lambda folder: record.scoreboard([3], folder)),
    ("out", lambda folder: record.scoreboard(folder, None)),
    ("clip", lambda _: MeanStdFilter("a")),
    ("other", lambda _: MeanStdFilter().merge(3)),
    ("other", lambda _: MeanStdFilter().sync(None)),
    ("observations", lambda _: MeanStdFilter()("x")),
    ("initial_state", lambda _: cartpole(initial_state=[RAGGED])),
    ("timeout", lambda _: wait("1")),
    ("reset_mask", lambda _: envpull.make_vec("CartPole-v1").reset(options={"reset_mask": RAGGED})),
    ("autoreset mode", lambda _: envpull.make_vec("CartPole-v1", autoreset_mode=np.arange(2))),
    ("autoreset mode", lambda _: cartpole(autoreset_mode="bogus")),
    ("constraints", lambda folder: envpull.pull(folder, constraints=3)),
    ("folder", lambda _: envpull.init(3)),
]


@pytest.mark.parametrize(("named", "call"), CALLS)
def test_the_argument_is_named(tmp_path, named, call):
    with pytest.raises(errors.UsageError, match=named):
        call(tmp_path)


def test_an_unknown_agent_has_no_spaces(tag):
    env = envpull.make_parallel(tag)
    for space in (env.observation_space, env.action_space):
        with pytest.raises(errors.UsageError, match="chaser"):
            space("nobody")


def test_forms_that_look_wrong_and_are_not():
    assert len(wait(float("inf"))["obs"]) == 200
    np.testing.assert_equal(next(cartpole(autoreset_mode="SameStep")), next(cartpole()))
    lake = envpull.make("FrozenLake-v1", desc=np.asarray(["SFF", "HFG"], dtype="c"))
    assert lake.observation_space.n == 6
