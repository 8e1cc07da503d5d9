import contextlib

import av
import envpull
import gymnasium
import numpy as np
import PIL.Image
import pytest
from envpull import errors
from envpull.record import RecordEpisodeStatistics, RecordVideo, capped_cubic_video_schedule, vector
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from record_support import Counter, decode, distance, moment, moments, names, play

FORMATS = ["mp4", "gif"]


def film(folder, env, video_format="mp4", **options):
    play(RecordVideo(env, folder, video_format=video_format, **options))
    return folder / f"rl-video-episode-0.{video_format}"


def test_the_default_schedule_is_gymnasiums():
    picked = list(filter(capped_cubic_video_schedule, range(3500)))
    assert picked == [0, 1, 8, 27, 64, 125, 216, 343, 512, 729, 1000, 2000, 3000]


@pytest.mark.parametrize("video_format", FORMATS)
def test_a_video_runs_from_the_reset_to_the_last_frame(tmp_path, video_format):
    play(RecordVideo(Counter(3), tmp_path, video_format=video_format), 10)
    assert names(tmp_path) == [f"rl-video-episode-{n}.{video_format}" for n in (0, 1, 8)]
    assert moments(tmp_path / names(tmp_path)[2]) == [(8, 0), (8, 1), (8, 2), (8, 3)]


@pytest.mark.parametrize(
    ("steps", "fps"), [(1, None), (119, 4), (120, 4), (121, 29.97), (250, 125)]
)
def test_an_mp4_keeps_every_frame_and_its_rate(tmp_path, steps, fps):
    path = film(tmp_path, Counter(steps), fps=fps)
    assert moments(path) == [(0, time % 12) for time in range(steps + 1)]
    with av.open(str(path)) as video:
        assert video.streams.video[0].codec_context.name == "h264"
        assert float(video.streams.video[0].average_rate) == pytest.approx(fps or 25)
        assert video.duration / av.time_base == pytest.approx((steps + 1) / (fps or 25), abs=1e-3)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_member_that_is_restarted_keeps_its_frames_so_far(tmp_path, echo, mode):
    options = {"autoreset_mode": mode, "render_mode": "rgb_array", "restart_failed": True}
    envs = envpull.make_vec(echo.replace("Echo", "Drawn"), 1, **options)
    envs = RecordVideo(envs, tmp_path, video_format="gif")
    envs.reset(seed=0)
    envs.step([0])
    envs.unwrapped.set_attr("trouble", "crash")
    assert envs.step([0])[3].all()
    envs.step([0])
    envs.close()
    assert [frame[0, 0, 0] for frame in decode(tmp_path / "rl-video-episode-0.gif")] == [50, 100]
    assert decode(tmp_path / "rl-video-episode-1.gif")[0][0, 0, 0] == 50


def test_a_gif_is_exact_and_keeps_time(tmp_path):
    def draw(time):
        frame = np.full((21, 35, 3), 250, np.uint8)
        frame[time // 4 : time // 4 + 3, time // 2 : time // 2 + 5] = [200, time // 2, 9]
        return frame

    gif = PIL.Image.open(film(tmp_path, Counter(29, draw=draw), "gif", fps=30))
    milliseconds = 0
    for time in range(30):
        gif.seek(time)
        milliseconds += gif.info["duration"]
        np.testing.assert_array_equal(gif.convert("RGB"), draw(time))
    assert (gif.n_frames, milliseconds) == (30, 1000)


def test_snippets_cross_episodes_as_in_gymnasium(tmp_path):
    options = {"step_trigger": lambda step: step % 6 == 1, "video_length": 3, "name_prefix": "x"}
    env = RecordVideo(Counter(3), tmp_path, **options)
    play(env, 3)
    assert (env.recording, env.episode_id, env.step_id) == (True, 2, 8)
    env.close()
    assert names(tmp_path) == ["x-step-1.mp4", "x-step-7.mp4"]
    assert moments(tmp_path / "x-step-1.mp4") == [(0, 2), (0, 3), (1, 0), (1, 1)]
    assert moments(tmp_path / "x-step-7.mp4") == [(2, 2), (2, 3)]


def test_recording_by_hand_and_a_reset_in_mid_episode(tmp_path):
    env = RecordVideo(Counter(9), tmp_path, episode_trigger=lambda episode: False)
    env.reset()
    env.start_recording("mine")
    env.step(0)
    env.step(0)
    env.reset()
    assert not env.recording
    assert moments(tmp_path / "mine.mp4") == [(0, 1), (0, 2)]
    env.start_recording("next")
    play(env)
    assert moments(tmp_path / "next.mp4") == [(2, time) for time in range(10)]


def test_episodes_that_an_autoreset_wrapper_begins_are_filmed(tmp_path):
    env = RecordVideo(gymnasium.wrappers.Autoreset(Counter(2)), tmp_path)
    env.reset()
    for _ in range(5):
        env.step(0)
    assert moments(tmp_path / "rl-video-episode-1.mp4") == [(1, 0), (1, 1), (1, 2)]


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_send_and_recv_give_the_videos_of_lockstep(tmp_path, mode):
    def videos(play):
        folder = tmp_path / play.__name__
        envs = envpull.make_vec("CartPole-v1", 3, render_mode="rgb_array", autoreset_mode=mode)
        envs = vector.RecordVideo(envs, folder, member=1, video_format="gif")
        with contextlib.closing(RecordEpisodeStatistics(envs)) as envs:
            play(envs)
        return [(folder / f"rl-video-episode-{n}.gif").read_bytes() for n in (0, 1)]

    def lockstep(envs):
        envs.reset(seed=3)
        for _ in range(25):
            ended = envs.step([1] * 3)[2]
            if mode is AutoresetMode.DISABLED and ended.any():
                envs.reset(options={"reset_mask": ended})

    def first_ready(envs):
        envs.send_reset(seed=3)
        received = 0
        while received < 25:
            _, _, ended, _, infos = envs.recv(1)
            received += infos["env_id"][0] == 1
            if mode is AutoresetMode.DISABLED and ended[0]:
                envs.send_reset(options={"reset_mask": np.arange(3) == infos["env_id"][0]})
            else:
                envs.send([1], infos["env_id"])

    assert videos(first_ready) == videos(lockstep)


@pytest.mark.parametrize(
    ("shape", "in_mp4"),
    [
        ((33, 47, 3), (34, 48)),
        ((33, 47), (34, 48)),
        ((32, 48, 1), (32, 48)),
        ((32, 48, 4), (32, 48)),
        ((1, 1, 3), (16, 16)),
        ((5, 7, 3), (20, 28)),
        ((2, 5000, 3), (16, 3840)),
        ((4000, 100), (3840, 96)),
    ],
)
@pytest.mark.parametrize("video_format", FORMATS)
def test_frames_of_any_size_and_kind(tmp_path, shape, in_mp4, video_format):
    env = Counter(2, draw=lambda time: np.full(shape, 60 + 60 * time, np.uint8))
    frames = decode(film(tmp_path, env, video_format))
    assert frames[0].shape[:2] == (in_mp4 if video_format == "mp4" else shape[:2])
    assert [distance(frame, 60 + 60 * time) < 4 for time, frame in enumerate(frames)] == [True] * 3


def test_a_frame_of_another_size_is_fitted(tmp_path):
    shapes = [(40, 80, 3), (200, 200, 3), (10, 20, 3)]
    env = Counter(2, draw=lambda time: np.full(shapes[time], 200, np.uint8))
    _, square, small = decode(film(tmp_path, env, "gif"))
    assert (square[:, 20:60] == 200).all() and not square[:, :20].any() and not square[:, 60:].any()
    assert small.shape == (40, 80, 3) and (small == 200).all()


def test_colours_survive_from_a_float_frame_that_is_not_contiguous(tmp_path):
    colours = np.array([[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [0.9, 0.6, 0.2]]])
    frame = colours.repeat(32, 0).repeat(32, 1).swapaxes(0, 1)
    decoded = decode(film(tmp_path, Counter(1, draw=lambda time: frame)))[-1]
    assert np.abs(decoded[16::32, 16::32] - frame[16::32, 16::32] * 255).max() < 6


def test_a_list_of_frames_is_filmed_and_still_handed_over(tmp_path):
    env = RecordVideo(gymnasium.wrappers.RenderCollection(Counter(2)), tmp_path)
    play(env)
    expected = [(0, 0), (0, 1), (0, 2)]
    assert moments(tmp_path / "rl-video-episode-0.mp4") == expected
    assert [moment(frame) for frame in env.render()] == expected


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_a_member_is_filmed_to_its_last_frame_in_each_mode(tmp_path, mode):
    alone = envpull.make("CartPole-v1", render_mode="rgb_array")
    alone.reset(seed=5 + 1)
    expected, ended = [alone.render()], False
    while not ended:
        ended = alone.step(1)[2]
        expected.append(alone.render())
    alone.reset()

    envs = envpull.make_vec("CartPole-v1", 3, render_mode="rgb_array", autoreset_mode=mode)
    envs = RecordVideo(envs, tmp_path, member=1)
    envs.reset(seed=5)
    while envs.episode_id < 1:
        terminated = envs.step([1, 1, 1])[2]
        if mode == AutoresetMode.DISABLED and terminated.any():
            envs.reset(options={"reset_mask": terminated})
    envs.close()
    frames = decode(tmp_path / "rl-video-episode-0.mp4")
    frames += decode(tmp_path / "rl-video-episode-1.mp4")
    expected.append(alone.render())
    assert len(frames) == len(expected)
    for index in (-1, -2):
        assert distance(frames[index], expected[index]) < distance(
            frames[index], expected[-3 - index]
        )


def test_a_grid_shows_every_member_and_follows_the_first(tmp_path):
    envs = SyncVectorEnv([lambda length=length: Counter(length) for length in (4, 1, 2)])
    envs = vector.RecordVideo(envs, tmp_path, video_aspect_ratio=(9, 2))
    envs.reset()
    for _ in range(5):
        envs.step([0, 0, 0])
    frames = decode(tmp_path / "rl-video-episode-0.mp4")
    assert (len(frames), frames[0].shape) == (5, (32, 144, 3))
    assert [moment(cell) for cell in np.hsplit(frames[-1], 3)] == [(0, 4), (2, 0), (1, 1)]


def test_gymnasiums_same_step_mode_never_shows_the_next_episode(tmp_path):
    envs = SyncVectorEnv([Counter] * 2, autoreset_mode=AutoresetMode.SAME_STEP)
    envs = RecordVideo(envs, tmp_path, lambda episode: episode == 1, record_first_only=True)
    envs.reset()
    for _ in range(7):
        envs.step([0, 0])
    assert moments(tmp_path / "rl-video-episode-1.mp4") == [(1, 0), (1, 1), (1, 2)]


def test_a_large_grid_shrinks_to_fit(tmp_path):
    frame = np.full((400, 600, 3), 90, np.uint8)
    envs = RecordVideo(SyncVectorEnv([lambda: Counter(draw=lambda time: frame)] * 54), tmp_path)
    envs.reset()
    envs.close()
    [whole] = decode(tmp_path / "rl-video-episode-0.mp4")
    assert whole.shape == (2160, 2160, 3) and distance(whole, 90) < 4


def test_frames_come_from_a_worker_process(tmp_path, maze):
    env = envpull.make(maze, render_mode="rgb_array", isolate=True, max_episode_steps=3)
    frames = decode(film(tmp_path, env, "gif"))
    assert len(frames) == 4
    np.testing.assert_array_equal(frames[-1], env.render())


def test_an_existing_video_is_kept(tmp_path):
    first = film(tmp_path, Counter(1)).read_bytes()
    assert film(tmp_path, Counter(2)).read_bytes() == first
    assert len(decode(tmp_path / "rl-video-episode-0.2.mp4")) == 3


@pytest.mark.parametrize("mode", [None, "ansi", "human"])
def test_no_pixels_is_a_named_error(tmp_path, mode):
    with pytest.raises(errors.RecordError, match='render_mode="rgb_array"') as raised:
        RecordVideo(Counter(render_mode=mode), tmp_path / "videos")
    assert isinstance(raised.value, ValueError) and names(tmp_path) == []


@pytest.mark.parametrize(
    "options",
    [
        {"fps": 0},
        {"fps": float("nan")},
        {"video_length": -1},
        {"name_prefix": "../up"},
        {"video_format": "avi"},
        {"episode_trigger": 5},
        {"member": 2},
        {"member": 1, "record_first_only": True},
        {"video_aspect_ratio": (0, 1)},
    ],
)
def test_unfit_options_are_refused_at_once(tmp_path, options):
    with pytest.raises(errors.UsageError):
        RecordVideo(SyncVectorEnv([Counter] * 2), tmp_path / "videos", **options)
    assert names(tmp_path) == []


@pytest.mark.parametrize("bad", [None, np.zeros((3, 32, 48), np.uint8), np.zeros((0, 4, 3))])
def test_a_bad_frame_is_an_error_that_keeps_the_frames_before_it(tmp_path, bad):
    good = np.zeros((32, 48, 3), np.uint8)
    env = RecordVideo(Counter(5, draw=lambda time: bad if time == 2 else good), tmp_path)
    with pytest.raises(errors.RecordError):
        play(env)
    env.close()
    assert len(decode(tmp_path / "rl-video-episode-0.mp4")) == 2


def test_a_triggers_exception_passes_through(tmp_path):
    with pytest.raises(ZeroDivisionError):
        play(RecordVideo(Counter(), tmp_path, step_trigger=lambda step: 1 / step))
