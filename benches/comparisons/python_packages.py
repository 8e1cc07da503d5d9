"""Pulling Python packages

A first pull into an empty store, which resolves, installs and probes, beside `python -m venv` and
`pip install` of the same release. The caches of pip and uv are warm. Disk is that of ten small
Gymnasium packages, beside the same files with none shared.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Row, beside, binary, fresh_home, output, seconds, uv

RELEASES = [
    "gym-anytrading==2.0.0",
    "flappy-bird-gymnasium==0.4.0",
    "gym-sokoban==0.0.6",
    "minigrid==3.0.0",
]
TINY = """
import gymnasium
class Tiny(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None): return 0, {}
    def step(self, action): return 0, 0, True, False, {}
gymnasium.register(f"bench/{__name__}-v0", f"{__name__}:Tiny")
"""


def pull(release: str) -> float:
    with fresh_home():
        return seconds(binary(), "pull", f"pypi:{release}", "--adopt")


def pip(release: str) -> float:
    with fresh_home() as folder:
        created = seconds(sys.executable, "-m", "venv", folder / "venv")
        return created + seconds(folder / "venv/bin/pip", "install", release)


def disk() -> Row:
    with fresh_home() as folder:
        for number in range(10):
            package = folder / f"tiny{number}"
            package.mkdir()
            (package / "requirements.txt").write_text("gymnasium")
            (package / f"tiny{number}.py").write_text(TINY)
            output(binary(), "pull", package)
        builds = [
            found.parents[1] for found in Path(os.environ["ENVPULL_HOME"]).rglob("venv/pyvenv.cfg")
        ]
        files = [path.lstat() for build in builds for path in build.rglob("*")]
    shared = sum({file.st_ino: file.st_size for file in files}.values())
    return Row(
        "Disk for ten packages", shared, "nothing shared", sum(f.st_size for f in files), unit="B"
    )


def run() -> Iterator[Row]:
    os.environ["PATH"] += os.pathsep + str(uv().parent)
    for release in RELEASES:
        ours, theirs = functools.partial(pull, release), functools.partial(pip, release)
        ours(), theirs()
        pulled, installed = beside(ours, theirs, rounds=3)
        yield Row(f"First pull of {release}", pulled, "venv + pip", installed, target=2, unit="s")
    yield disk()
