import io
import sys
import threading

import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest
import tensorboardX
from envpull import errors
from envpull.record import Histogram, Image, JsonLogger, TensorBoardLogger, Video
from record_support import decode, distance, lines, names
from support import run
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

LOGGERS = [TensorBoardLogger, JsonLogger]


def events(folder):
    return EventAccumulator(str(folder), size_guidance={"images": 0, "histograms": 0}).Reload()


def logged(folder, results, **options):
    with TensorBoardLogger(folder, **options) as logger:
        logger.log(results, 7)
    return events(folder)


def pictures(event):
    opened = PIL.Image.open(io.BytesIO(event.encoded_image_string))
    return np.array([frame.convert("RGB") for frame in PIL.ImageSequence.Iterator(opened)])


def noise(*shape, dtype=np.uint8):
    """Few enough colours for a GIF to be exact."""
    levels = np.random.default_rng(0).integers(4, size=shape)
    return (levels * 85).astype(dtype) if dtype == np.uint8 else (levels / 3).astype(dtype)


def test_scalars_are_named_by_their_nesting(tmp_path):
    results = {
        "loss": 0.25,
        "zero": 0,
        "episodes": {"return mean": np.float32(2.5), 3: {"done": True, "n": np.array(4)}},
        "left out": {
            "text": "x",
            "none": None,
            "empty": [],
            "mixed": [1, "x"],
            "class": np.ndarray,
        },
    }
    read = logged(tmp_path, results)
    values = {tag: read.Scalars(tag)[0].value for tag in read.Tags()["scalars"]}
    nested = {"episodes/return_mean": 2.5, "episodes/3/done": 1, "episodes/3/n": 4}
    assert values == {"loss": 0.25, "zero": 0, **nested}
    assert read.Scalars("loss")[0].step == 7 and read.Tags()["histograms"] == []


@pytest.mark.parametrize(
    "values",
    [[0], [1, 2, 2, 500], [-3.5, 0.0, 1e-13], np.random.default_rng(0).normal(size=(9, 99))],
)
def test_a_histogram_is_tensorboardxs(tmp_path, values):
    with tensorboardX.SummaryWriter(tmp_path / "theirs") as writer:
        writer.add_histogram("h", np.array(values), 7)
    theirs = events(tmp_path / "theirs").Histograms("h")[0].histogram_value
    read = logged(tmp_path / "ours", {"bare": values, "typed": Histogram(values)})
    for tag in ("bare", "typed"):
        ours = read.Histograms(tag)[0].histogram_value
        assert (ours.bucket, ours.bucket_limit) == (theirs.bucket, theirs.bucket_limit)
        for field in ("min", "max", "num", "sum", "sum_squares"):
            assert getattr(ours, field) == pytest.approx(getattr(theirs, field))


def test_a_histogram_keeps_huge_numbers_and_drops_those_that_are_not_finite(tmp_path):
    read = logged(tmp_path, {"h": [np.nan, -1e30, np.inf, 1e30], "nothing": [np.nan]})
    histogram = read.Histograms("h")[0].histogram_value
    assert (histogram.num, histogram.bucket[1], histogram.bucket[-1]) == (2, 1, 1)
    assert read.Tags()["histograms"] == ["h"]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(3, 5, 7), (1, 5, 7), (2, 3, 5, 7), (11, 1, 5, 7)])
def test_an_image_is_tensorboardxs(tmp_path, shape, dtype):
    array = noise(*shape, dtype=dtype)
    with tensorboardX.SummaryWriter(tmp_path / "theirs") as writer:
        (writer.add_image if len(shape) == 3 else writer.add_images)("i", array, 7)
    theirs = events(tmp_path / "theirs").Images("i")[0]
    read = logged(tmp_path / "ours", {"typed": Image(array), "media": {"bare": array}})
    for tag in ("typed", "media/bare"):
        ours = read.Images(tag)[0]
        assert (ours.width, ours.height) == (theirs.width, theirs.height)
        np.testing.assert_array_equal(pictures(ours), pictures(theirs))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize(("count", "channels"), [(1, 3), (2, 1), (3, 3), (5, 3)])
def test_a_video_has_tensorboardxs_grid_and_20_frames_a_second(tmp_path, count, channels, dtype):
    array = noise(count, 4, channels, 5, 7, dtype=dtype)
    expected = np.round(tensorboardX.utils._prepare_video(array) * 255)
    event = logged(tmp_path, {"episode_media": {"v": array}}).Images("episode_media/v")[0]
    assert pictures(event).shape == (4, event.height, event.width, 3)
    assert np.abs(pictures(event) - expected).max() <= 1
    assert PIL.Image.open(io.BytesIO(event.encoded_image_string)).info["duration"] == 50


def test_lists_stand_side_by_side_or_join_in_time(tmp_path):
    image, video = noise(3, 5, 7), noise(1, 2, 3, 5, 7)
    media = {"images": [image, 255 - image], "videos": (video, 255 - video)}
    read = logged(tmp_path, {"media": media, "mixed": [Image(image), 1.5]})
    expected = np.concatenate(media["images"], axis=2).transpose(1, 2, 0)
    np.testing.assert_array_equal(pictures(read.Images("media/images")[0])[0], expected)
    expected = np.concatenate(media["videos"], axis=1)[0].transpose(0, 2, 3, 1)
    np.testing.assert_array_equal(pictures(read.Images("media/videos")[0]), expected)
    assert read.Images("mixed/0") and read.Scalars("mixed/1")


def test_rendered_frames_are_drawn_as_they_are(tmp_path):
    frames = noise(2, 5, 7, 3)
    read = logged(tmp_path, {"i": Image.from_frame(frames[0]), "v": Video.from_frames(frames, 10)})
    np.testing.assert_array_equal(pictures(read.Images("i")[0]), frames[:1])
    np.testing.assert_array_equal(pictures(read.Images("v")[0]), frames)


def test_an_ordinary_array_is_never_drawn(tmp_path):
    results = {
        "weights": noise(3, 5, 7),
        "media": {"deep": noise(4, 5, 7)},
        "shots": noise(3, 5, 7),
    }
    read = logged(tmp_path / "a", results)
    assert read.Tags()["images"] == [] and len(read.Tags()["histograms"]) == 3
    assert logged(tmp_path / "b", results, media_keys=["shots"]).Tags()["images"] == ["shots"]
    with pytest.warns(UserWarning, match="Image.from_frame"):
        assert logged(tmp_path / "c", {"media": noise(5, 7, 3)}).Tags()["images"] == []


def test_a_tensor_whose_dtype_numpy_lacks_is_logged(tmp_path):
    class Tensor:
        """As in PyTorch, whose bfloat16 tensors refuse to become arrays."""

        def __init__(self, dtype):
            self.dtype = dtype

        detach = cpu = lambda self: self

        def float(self):
            return Tensor("torch.float32")

        def __array__(self, *args, **kwargs):
            return np.array(0.5, self.dtype.removeprefix("torch."))

    assert logged(tmp_path, {"loss": Tensor("torch.bfloat16")}).Scalars("loss")[0].value == 0.5


def test_a_second_logger_adds_to_the_first_ones_events(tmp_path):
    for step in range(3):
        TensorBoardLogger(tmp_path).log({"x": step}, step)
    assert [event.value for event in events(tmp_path).Scalars("x")] == [0, 1, 2]


def test_json_lines_are_appended_and_strict(tmp_path):
    JsonLogger(tmp_path).log({"first": 1}, 0)
    results = {"a": {"nan": np.nan, "array": np.arange(4).reshape(2, 2), "flags": np.array([True])}}
    JsonLogger(tmp_path).log({**results, "h": Histogram([1.5]), "path": tmp_path, 1: (None,)}, 1e3)
    first, second = lines(tmp_path / "results.jsonl")
    assert (first["format"], first["results"], second["step"]) == (1, {"first": 1}, 1000)
    plain = {"nan": None, "array": [[0, 1], [2, 3]], "flags": [True]}
    assert second["results"] == {"a": plain, "h": [1.5], "path": str(tmp_path), "1": [None]}


def test_json_refers_to_media_by_file(tmp_path):
    image = noise(3, 50, 70)
    video = np.arange(0, 250, 50, dtype=np.uint8).reshape(1, 5, 1, 1, 1) + np.zeros(
        (1, 32, 32), "u1"
    )
    with JsonLogger(tmp_path) as logger:
        logger.log({"media": {"../../image": image, "video": video}}, 3)
        image[:] = 0
    assert logger.path.stat().st_size < 300 and len(names(tmp_path / "media")) == 2
    media = lines(logger.path)[0]["results"]["media"]
    saved = PIL.Image.open(tmp_path / media["../../image"]["image"])
    np.testing.assert_array_equal(saved, noise(3, 50, 70).transpose(1, 2, 0))
    frames = decode(tmp_path / media["video"]["video"])
    assert [distance(frame, 50 * time) < 4 for time, frame in enumerate(frames)] == [True] * 5


def test_threads_share_a_logger(tmp_path):
    logger = JsonLogger(tmp_path)

    def work(first):
        for step in range(first, first + 100):
            logger.log({"x": step}, step)

    threads = [threading.Thread(target=work, args=[first]) for first in (0, 100, 200)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert sorted(line["step"] for line in lines(logger.path)) == list(range(300))


@pytest.mark.parametrize("kind", LOGGERS)
def test_bad_input_is_named_and_writes_nothing(tmp_path, kind):
    logger = kind(tmp_path)
    before = logger.path.read_bytes()
    circle = {}
    circle["self"] = [circle, circle]
    for results, step, error in [
        (circle, 0, errors.LimitError),
        ([1], 0, errors.UsageError),
        ({}, -1, errors.UsageError),
        ({}, 0.5, errors.UsageError),
        ({"media": np.zeros((1, 1, 70000))}, 0, errors.LimitError),
    ]:
        with pytest.raises(error):
            logger.log(results, step)
    logger.close()
    with pytest.raises(errors.ClosedError):
        logger.log({}, 0)
    assert logger.path.read_bytes() == before


@pytest.mark.parametrize(
    "make",
    [
        lambda: Image(np.zeros((5, 7))),
        lambda: Image(np.zeros((5, 7, 3))),
        lambda: Image(np.zeros((0, 3, 5, 7))),
        lambda: Video(np.zeros((1, 2, 2, 5, 7))),
        lambda: Video.from_frames([]),
    ],
)
def test_misshapen_media_is_refused(make):
    with pytest.raises(errors.RecordError):
        make()


@pytest.mark.parametrize(("steps", "stride"), [(9, 1), (600, 4)])
def test_run_puts_its_first_video_into_tensorboard(games, tmp_path, steps, stride):
    command = ["run", "games/Walk-v1", "--episodes=2", f"--kwarg=goal={steps}"]
    run(sys.executable, "-m", "envpull", *command, "--record", tmp_path, "--video")
    (event,) = events(tmp_path).Images("episode/video")
    shades = [40 * step % 256 for step in range(0, steps + 1, stride)]
    assert pictures(event)[:, 0, 0, 0].tolist() == shades
