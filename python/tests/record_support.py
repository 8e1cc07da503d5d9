"""An environment whose frames say which step they show, and real readers of what is recorded."""

import json

import av
import gymnasium
import numpy as np


class Counter(gymnasium.Env):
    """Step t pays t. Frames are red by the step and green by the episode, in steps of 20."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}  # noqa: RUF012
    observation_space = gymnasium.spaces.Discrete(10**6)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, length=3, render_mode="rgb_array", draw=None):
        self.length, self.render_mode, self.draw = length, render_mode, draw
        self.episode = -1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episode, self.time = self.episode + 1, 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return self.time, float(self.time), self.time == self.length, False, {}

    def render(self):
        if self.draw:
            return self.draw(self.time)
        colour = [self.time % 12 * 20, self.episode % 12 * 20, 120]
        return np.full((32, 48, 3), colour, np.uint8)


def play(env, episodes=1, seed=None):
    for _ in range(episodes):
        env.reset(seed=seed)
        seed = None
        while not any(env.step(0)[2:4]):
            pass


def decode(path):
    """The frames of a video, as FFmpeg decodes them."""
    with av.open(str(path)) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def moment(frame):
    """The episode and step that a Counter's frame shows."""
    red, green, _ = np.median(frame, axis=(0, 1)) / 20
    return round(green), round(red)


def moments(path):
    return [moment(frame) for frame in decode(path)]


def distance(first, second):
    return np.abs(np.asarray(first, float) - second).mean()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def lines(path):
    """Strict JSON, in which NaN is an error."""
    return [json.loads(line, parse_constant=int) for line in path.read_text().splitlines()]
