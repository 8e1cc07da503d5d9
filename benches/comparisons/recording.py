"""Recording

Statistics: CartPole x4096 with random actions, with and without the recorder; a ratio of 0.87 is
a cost of 15%. Video: both wrappers film the same frames, drawn beforehand, and the time
includes saving the file. Logging: the median of calls 1001 to 1020 beside that of the first 20,
with 20 scalars, a histogram and an 84x84 image in each.
"""

from __future__ import annotations

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from harness import Row, beside, call, output, rate, venv


def run() -> Iterator[Row]:
    ours, bare = json.loads(output("cargo", "run", "--release", "--example=statistics_cost"))
    yield Row("Statistics from Rust", ours, "no statistics", bare, target=0.87)
    python = venv("recording", "gymnasium", "moviepy", envpull=True)
    ours, bare, theirs = call(python, stepping)
    yield Row("Statistics from Python", ours, "no statistics", bare, target=0.87)
    yield Row("Statistics from Python", ours, "Gymnasium's wrapper", theirs)
    for kind, what in [
        ("cartpole", "CartPole, 600x400"),
        ("panning", "a panning texture, 640x480"),
    ]:
        ours, theirs = call(python, filming, kind)
        yield Row(f"MP4 of {what}", ours, "Gymnasium", theirs, target=1, unit="frames/s")
    for logger in ("TensorBoardLogger", "JsonLogger"):
        late, early = call(python, logging, logger)
        yield Row(f"{logger}, 1000th call", late, "first call", early, target=0.9, unit="s")


def stepping() -> list[float]:
    import envpull
    import gymnasium
    import numpy as np

    actions = list(np.random.default_rng(0).integers(2, size=(64, 4096)))

    def measure(wrapper: Any) -> Any:
        envs = wrapper(envpull.make_vec("CartPole-v1", 4096, num_threads=1))
        envs.reset(seed=0)

        def work() -> None:
            for action in actions:
                envs.step(action)

        return lambda: rate(work, 64 * 4096, duration=0.2)

    theirs = gymnasium.wrappers.vector.RecordEpisodeStatistics
    wrappers = [envpull.record.RecordEpisodeStatistics, lambda envs: envs, theirs]
    return beside(*map(measure, wrappers), rounds=9)


def _frames(kind: str) -> list[Any]:
    import envpull
    import numpy as np

    if kind == "panning":
        cells = np.random.default_rng(0).integers(256, size=(120, 240, 3), dtype=np.uint8)
        texture = cells.repeat(6, axis=0).repeat(6, axis=1)
        return [texture[at // 2 : at // 2 + 480, 2 * at : 2 * at + 640].copy() for at in range(300)]
    env = envpull.make("CartPole-v1", render_mode="rgb_array")
    observation, _ = env.reset(seed=0)
    frames = []
    for _ in range(300):
        frames.append(env.render())
        observation = env.step(int(observation[2] + observation[3] > 0))[0]
    return frames


def filming(kind: str) -> list[float]:
    import envpull
    import gymnasium

    frames = _frames(kind)

    class Replay(gymnasium.Env[Any, Any]):
        metadata = {"render_modes": ["rgb_array"], "render_fps": 50}  # noqa: RUF012
        render_mode = "rgb_array"
        observation_space = action_space = gymnasium.spaces.Discrete(len(frames))

        def reset(self, **_: Any) -> Any:
            self.time = 0
            return 0, {}

        def step(self, action: int) -> Any:
            self.time += 1
            return self.time, 0.0, self.time == len(frames) - 1, False, {}

        def render(self) -> Any:
            return frames[self.time]

    def film(wrapper: Any) -> float:
        with tempfile.TemporaryDirectory() as folder:
            env = wrapper(Replay(), f"{folder}/videos")
            start = time.perf_counter()
            env.reset()
            while not env.step(0)[2]:
                pass
            env.close()
            return len(frames) / (time.perf_counter() - start)

    ours, theirs = envpull.record.RecordVideo, gymnasium.wrappers.RecordVideo
    return beside(lambda: film(ours), lambda: film(theirs), rounds=3)


def logging(name: str) -> list[float]:
    import numpy as np
    from envpull import record

    random = np.random.default_rng(0)
    results = {
        "scalars": {f"number {index}": random.random() for index in range(20)},
        "returns": random.normal(size=100),
        "media": {"frame": random.integers(256, size=(3, 84, 84), dtype=np.uint8)},
    }

    def seconds(logger: Any, step: int) -> float:
        start = time.perf_counter()
        logger.log(results, step)
        return time.perf_counter() - start

    # An old and a new logger take turns, so that a change in the machine's load hits both.
    with tempfile.TemporaryDirectory() as folder:
        old = getattr(record, name)(f"{folder}/old")
        for step in range(1000):
            old.log(results, step)
        old.flush()
        new = getattr(record, name)(f"{folder}/new")
        with old, new:
            late: list[float] = []
            early: list[float] = []
            for step in range(20):
                # Whichever goes first after a pause is slower, so each does in turn.
                calls = [(late, old, 1000 + step), (early, new, step)]
                for times, logger, number in calls[:: 1 if step % 2 else -1]:
                    times.append(seconds(logger, number))
    return [statistics.median(late), statistics.median(early)]
