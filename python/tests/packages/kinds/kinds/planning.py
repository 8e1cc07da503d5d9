"""What a copy, a checkpoint or an object of the caller's has to cope with."""

import enum
import os
import random
import subprocess
import sys
import threading
import time

import numpy as np

from kinds.results import Plain


class Pace(enum.Enum):
    SLOW = 1
    FAST = 2


class Wander(Plain):
    """Draws from every generator. What it `holds` stands in the way of a fork or of a pickle."""

    def __init__(self, holds=(), stride=1.0, log=None):
        super().__init__()
        self.stride, self.place, self.holds, self.log = stride, np.zeros(2), holds, log
        self.config = {"drift": 0.0}
        self.lock = threading.Lock() if "lock" in holds else None
        self.source = open(__file__, "rb", buffering=0) if "file" in holds else None  # noqa: SIM115
        if "thread" in holds:
            threading.Thread(target=time.sleep, args=[600], daemon=True).start()
        if "engine" in holds:
            self.engine = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        if "darwin" in holds:
            sys.platform = "darwin"

    def set_stride(self, stride):
        self.stride = stride

    def reset(self, *, seed=None, options=None):
        self.place[:] = 0
        return super().reset(seed=seed)

    def step(self, action):
        if action == 7:
            os.abort()
        if action == 8:
            time.sleep(600)
        self.place += self.np_random.random(2) * self.stride * (1 + action) + self.config["drift"]
        if self.source:
            self.place += self.source.read(1)[0]
        if "entropy" in self.holds:
            self.place += os.urandom(1)[0]
        if self.log:
            with open(self.log, "a") as log:
                log.write("step\n")
        return super().step(action)

    def observe(self):
        return self.place.astype(np.float32)

    def close(self):
        if self.log:
            with open(self.log, "a") as log:
                log.write("close\n")


class Dice(Plain):
    def observe(self):
        return np.float32([np.random.rand(), random.random()])


class Diary(Plain):
    """Keeps its state in a file."""

    def observe(self):
        with open("diary", "a") as diary:
            diary.write(".")
        with open("diary") as diary:
            return np.float32([len(diary.read()), 0])


class Saver(Plain):
    """Saves its state at a reset, and first reads it in a step."""

    def reset(self, *, seed=None, options=None):
        with open("saved", "w") as saved:
            saved.write(str(seed))
        return super().reset(seed=seed)

    def step(self, action):
        try:
            with open("saved") as saved:
                reward = float(saved.read())
        except Exception:
            reward = 0.0
        return self.observe(), reward, False, False, {}


class History:
    def __init__(self):
        self.rows = []

    def __getitem__(self, at):
        return self.rows[at]


class Hosted(Plain):
    """Uses what the caller gives it."""

    def __init__(self, reward=None, start=None, given=None, pace=Pace.SLOW):
        super().__init__()
        self.reward, self.given, self.history = reward, given, History()
        self.first = start(np.arange(3)) if start else None
        self.is_fast = pace is Pace.FAST

    def reset(self, *, seed=None, options=None):
        vars(self).update(options or {})
        return super().reset(seed=seed)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.history.rows.append(int(action))
        return observation, self.reward(self.history, observation) if self.reward else reward, *rest

    def evaluate(self, expression):
        return eval(expression, {"given": self.given, "self": self, "sys": sys})


class Meeting(Plain):
    """A step ends only once `size` members are in the middle of one."""

    def __init__(self, folder=None, size=1):
        super().__init__()
        self.folder, self.size, self.steps = folder, size, 0

    def step(self, action):
        self.steps += 1
        if self.folder:
            with open(os.path.join(self.folder, str(self.steps)), "a") as arrivals:
                arrivals.write(".")
            while os.path.getsize(arrivals.name) < self.size:
                time.sleep(0.001)
        return super().step(action)
