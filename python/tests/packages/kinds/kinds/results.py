import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import pathlib
import uuid

import gymnasium
import numpy as np
from gymnasium import spaces

PROCESS = uuid.uuid4()


class Plain(gymnasium.Env):
    def __init__(self):
        self.observation_space = spaces.Box(-1e9, 1e9, (2,), np.float32)
        self.action_space = spaces.Discrete(2)
        self.time = 0

    def process(self):
        """Names the process, as its id does not in a sandbox."""
        return PROCESS

    def observe(self):
        return np.float32([self.time, 0])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        return self.observe(), 1.0, self.time == 30, False, {}


IMAGE = spaces.Box(0, 255, (20, 10, 3), np.uint8)
PICTURE = (np.arange(600) % 251).astype(np.uint8).reshape(20, 10, 3)
PARTS = spaces.Dict(a=spaces.Discrete(9), image=IMAGE)
# For each kind: the space, and what a step returns under it.
OBSERVATIONS = {
    "doubles": (spaces.Box(-1e9, 1e9, (2,), np.float32), np.float64([16777217, 0.1])),
    "list": (spaces.Box(-9, 9, (2,), np.float32), [1, 2.5]),
    "overflow": (spaces.Box(0, 255, (2,), np.uint8), np.float64([0.7, 300])),
    "transposed": (IMAGE, PICTURE.reshape(10, 20, 3)),
    "none": (spaces.Box(-9, 9, (2,), np.float32), None),
    "numpy-integer": (spaces.Discrete(9), np.int16(3)),
    "late-key": (PARTS, {"a": 1, "image": PICTURE, "enemy": "near"}),
    "other-order": (PARTS, {"image": PICTURE, "a": 1}),
    "ordered": (PARTS, collections.OrderedDict(a=np.int64(1), image=PICTURE)),
    "missing-key": (PARTS, {"a": 1}),
    "tuple-as-list": (spaces.Tuple([spaces.Discrete(9), IMAGE]), [2, PICTURE]),
    "unbounded": (spaces.Box(-np.inf, np.inf, (2,), np.int64), np.int64([-(2**62), 7])),
    "scalar": (spaces.Box(0, 1, (), np.float32), np.float32(0.25)),
    "graph": (
        spaces.Graph(spaces.Discrete(3), None),
        spaces.GraphInstance(np.int64([1, 2]), None, None),
    ),
}
REWARDS = {
    "float": 0.5,
    "int": 3,
    "float32": np.float32(0.1),
    "vector": np.float32([5, -5]),
    "dict": {"food": 1.5, "risk": -2},
    "none": None,
}


class Returns(Plain):
    def __init__(self, observation="doubles", reward="float"):
        super().__init__()
        self.observation_space, self.later = OBSERVATIONS[observation]
        self.reward = REWARDS[reward]
        self.observation_space.seed(0)
        self.first = self.observation_space.sample()

    def observe(self):
        return self.later if self.time else self.first

    def step(self, action):
        self.time += 1
        return self.observe(), self.reward, np.bool_(self.time == 3), 0, {}


class Echo(Plain):
    """Tells what it was given."""

    def __init__(self, space="box", given=None):
        super().__init__()
        box = spaces.Box(-1, 1, (2,), np.float32)
        both = spaces.Dict(gear=spaces.Discrete(3), push=box)
        self.action_space = {"box": box, "discrete": spaces.Discrete(3), "dict": both}[space]
        self.given = given

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], {"told": repr((self.given, options or None))}

    def step(self, action):
        return *super().step(action)[:4], {"told": repr(action)}


Place = collections.namedtuple("Place", "x y")


class Why(enum.Enum):
    CRASH = "crash"


class Move(enum.IntEnum):
    LEFT, RIGHT = range(2)


@dataclasses.dataclass
class Score:
    points: int
    place: Place


class Infos(Plain):
    def step(self, action):
        info = {
            "place": Place(1, 2.0),
            "why": Why.CRASH,
            "move": Move.RIGHT,
            "score": Score(3, Place(0, 0)),
            "clash": {1: "int", "1": "text", (0, 1): 2.0},
            "large": [2**63, -(2**200)],
            "generator": self.np_random.bit_generator.state,
            "bytes": (b"ab\0", bytearray(b"c")),
            "surrogate": "a\udcff",
            "sets": ({3, 10}, frozenset("x")),
            "numbers": (1 + 2j, decimal.Decimal("1.10"), fractions.Fraction(1, 3), range(2, 9, 3)),
            "masked": np.ma.array([1.0, 99.0], mask=[0, 1]),
            "arrays": [
                np.array(2.5),
                np.array(["ab", "c"]),
                np.complex64([1j]),
                np.array([None, 1]),
            ],
            "record": np.array([(1, 2.5)], [("a", "i2"), ("b", "f4")]),
            "dates": (np.datetime64("2020-01-01"), datetime.datetime(2020, 1, 2, 3, 4, 5, 6)),
            "queues": (collections.deque([1], 5), collections.Counter("aab")),
            "default": collections.defaultdict(list, a=[1]),
            "path": pathlib.Path("maps/a.txt"),
            7: "a key that is no text",
        }
        return *super().step(action)[:4], info


class Remark(Plain):
    def step(self, action):
        return *super().step(action)[:4], {"a set"}


class Resizing(Plain):
    def reset(self, *, seed=None, options=None):
        self.size = options["size"]
        self.observation_space = spaces.Box(0, self.size, (self.size,), np.float32)
        self.action_space.n = np.int64(self.size)
        return super().reset(seed=seed)

    def observe(self):
        return np.arange(self.size, dtype=np.float32)

    def step(self, action):
        self.action_space = spaces.Discrete(self.size + self.time + 1)
        return super().step(action)


class Even(spaces.Discrete):
    def sample(self, mask=None, probability=None):
        return super().sample() // 2 * 2

    def contains(self, x):
        return x % 2 == 0


class Legal(Plain):
    def __init__(self):
        super().__init__()
        self.action_space = Even(100)
        self.observation_space = spaces.Box(-9, 9, (2,), np.float32, seed=5)


class Keyed(Plain):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Dict({0: spaces.Discrete(99), 1: spaces.Discrete(99)})
        self.action_space = spaces.Dict({5: spaces.Discrete(3)})

    def observe(self):
        return {0: self.time, 1: 7}

    def step(self, action):
        return self.observe(), float(action[5]), False, False, {}


class Drawing(Plain):
    metadata = {"render_modes": ["rgb_array", "depth_array", "both"], "render_fps": 8, "by": "me"}

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode = render_mode

    def render(self):
        depth = np.linspace(0, 7, 6, dtype=np.float32).reshape(2, 3)
        frames = {"rgb_array": PICTURE / 255.5, "depth_array": depth, "both": (PICTURE, depth)}
        return frames[self.render_mode]


class Touchy(Plain):
    def reset(self, seed=None):
        return super().reset(seed=seed)

    def step(self, action):
        if action == 1:
            raise KeyError("no such move")
        return super().step(action)


class Patient(Plain):
    def __init__(self, timeout=10, isolate="no"):
        super().__init__()
        self.timeout, self.isolate = timeout, isolate
