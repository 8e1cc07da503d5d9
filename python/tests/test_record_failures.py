"""The recorders under a kill, a full disk, a fork and a long episode."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from envpull import errors, record
from record_support import Counter, decode, lines, moments, names, play
from support import script
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

PRELUDE = f"""
import os, resource, sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
import numpy as np
from record_support import Counter, play
from envpull import errors
from envpull.record import *
folder = sys.argv[1]
noise = lambda time: np.random.default_rng(time).integers(256, size=(64, 64, 3), dtype=np.uint8)
"""


def program(source):
    return PRELUDE + textwrap.dedent(source)


def scalars(folder):
    return EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload().Scalars("x")


def test_after_a_kill_all_that_was_finished_opens(tmp_path):
    source = """
        env = RecordEpisodeStatistics(Counter(4), path=folder + "/episodes.jsonl")
        env = RecordVideo(env, folder, episode_trigger=lambda episode: True)
        loggers = [TensorBoardLogger(folder), JsonLogger(folder)]
        for step in range(3):
            play(env)
            for logger in loggers:
                logger.log({"x": step}, step)
        env.reset()
        env.step(0)
        print("in mid-episode", flush=True)
        sys.stdin.read()
    """
    command = [sys.executable, "-c", program(source), tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"in mid-episode\n"
        child.kill()
    assert [len(decode(path)) for path in tmp_path.glob("*.mp4")] == [5, 5, 5]
    assert len(lines(tmp_path / "episodes.jsonl")) == len(lines(tmp_path / "results.jsonl")) == 3
    assert len(scalars(tmp_path)) == 3


def test_a_full_disk_is_a_named_error_and_leaves_whole_records(tmp_path):
    source = """
        env = RecordEpisodeStatistics(Counter(), path=folder + "/episodes.jsonl")
        board, log, media = TensorBoardLogger(folder), JsonLogger(folder), JsonLogger(folder + "/m")
        def log_media():
            media.log({"x": Image.from_frame(noise(0))}, 0)
            media.flush()
        def film(kind):
            play(RecordVideo(Counter(200, draw=noise), folder + "/videos", video_format=kind))
        works = [lambda: play(env), lambda: board.log({"x": 1}, 0), lambda: log.log({"x": 1}, 0)]
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3001, unlimited[1]))
        for work in [*works, log_media, lambda: film("mp4"), lambda: film("gif")]:
            done = 0
            try:
                for done in range(1000):
                    work()
            except errors.FileError as error:
                assert folder in str(error)
                print(done)
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        for work in works:
            work()
    """
    episodes, events, results, *media = map(int, script(program(source), tmp_path).split())
    assert len(lines(tmp_path / "episodes.jsonl")) == episodes + 1
    assert len(scalars(tmp_path)) == events + 1
    assert len(lines(tmp_path / "results.jsonl")) == results + 1
    assert media == [0, 0, 0]
    assert names(tmp_path / "videos") == names(tmp_path / "m" / "media") == []


@pytest.mark.parametrize(
    "make",
    [
        record.TensorBoardLogger,
        record.JsonLogger,
        lambda folder: record.RecordVideo(Counter(), folder),
        lambda folder: record.RecordEpisodeStatistics(Counter(), path=folder / "episodes.jsonl"),
    ],
)
def test_an_unwritable_folder_is_found_at_the_start(tmp_path, make):
    (tmp_path / "file").touch()
    with pytest.raises(errors.FileError, match="file/records"):
        make(tmp_path / "file" / "records")


def test_nothing_is_lost_without_a_close_or_to_a_forked_child(tmp_path):
    source = """
        env = RecordVideo(Counter(9), folder)
        logger = JsonLogger(folder)
        env.reset()
        env.step(0)
        logger.log({"x": Video.from_frames(map(noise, range(50)))}, 0)
        if os.fork() == 0:
            sys.exit()
        os.wait()
        env.step(0)
        logger.log({"x": Video.from_frames(map(noise, range(50)))}, 1)
    """
    script(program(source), tmp_path, timeout=120)
    assert len(decode(tmp_path / "rl-video-episode-0.mp4")) == 3
    assert [len(decode(path)) for path in (tmp_path / "media").iterdir()] == [50, 50]


def test_a_forked_child_that_plays_on_leaves_its_parents_video_alone(tmp_path):
    source = """
        env = RecordVideo(Counter(300), folder)
        env.reset()
        if os.fork() == 0:
            env.unwrapped.draw = noise
        else:
            os.wait()
        while not env.step(0)[2]:
            pass
    """
    script(program(source), tmp_path, timeout=120)
    assert names(tmp_path) == ["rl-video-episode-0.mp4"]
    assert moments(tmp_path / "rl-video-episode-0.mp4") == [(0, t % 12) for t in range(301)]


@pytest.mark.parametrize("content", ['{\n  "mine": 1\n}\n', "\nmy notes\n"])
def test_a_file_that_only_begins_as_a_record_does_is_left_alone(tmp_path, content):
    (tmp_path / "mine").write_text(content)
    with pytest.raises(errors.FileError, match="holds something else"):
        record.RecordEpisodeStatistics(Counter(), path=tmp_path / "mine")
    assert (tmp_path / "mine").read_text() == content


def test_a_blank_file_takes_records_again_and_again(tmp_path):
    (tmp_path / "results.jsonl").write_text("\r\n")
    for step in range(2):
        record.JsonLogger(tmp_path).log({}, step)
    assert (tmp_path / "results.jsonl").read_text().count('"results"') == 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_however_long_the_episode(tmp_path):
    source = """
        env = RecordVideo(Counter(10**6, draw=noise), folder)
        env.reset()
        for steps in (300, 2000):
            for _ in range(steps):
                env.step(0)
            print(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize())
    """
    early, late = map(int, script(program(source), tmp_path).split())
    assert late - early < (tmp_path / "rl-video-episode-0.mp4").stat().st_size / 4


def test_the_scoreboard_warns_of_a_damaged_line_at_the_callers_line(tmp_path):
    path = tmp_path / "episodes.jsonl"
    play(record.RecordEpisodeStatistics(Counter(), path=path), 2)
    path.write_text(path.read_text()[:-20])
    with pytest.warns(UserWarning, match="damaged line 2") as seen:
        assert record.scoreboard(tmp_path, tmp_path / "site").exists()
    assert seen[0].filename == __file__
