"""Starting and pulling

Each figure but the last is a whole process, from start to exit. The maze is `examples/maze`, pulled
from a local repository, and uv installs a small Python package from one. A repeated pull looks at
every file of the build, so that it can mend damage. The last row compares `make`
of that maze from a new `Registry`, with 1,000 packages installed and with one; a ratio of 0.5 means
that it takes twice as long.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Row, beside, binary, fresh_home, output, seconds, uv, venv

ID = "example/Maze-v0"
PACKAGES = 1000

GYMNASIUM = "import gymnasium; gymnasium.make('CartPole-v1').reset(seed=0)"
PYPROJECT = '[project]\nname = "tiny"\nversion = "1.0"\n'


def commit(folder: Path) -> str:
    """Makes `folder` a repository, and returns the address of its one commit."""
    git = ["git", "-C", folder, "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"]
    output(*git, "init")
    output(*git, "add", "--all")
    output(*git, "commit", "--no-gpg-sign", "--message=Start")
    return f"{folder.as_uri()}@{output(*git, 'rev-parse', 'HEAD').strip()}"


def make_seconds(home: Path) -> float:
    """Times `make` inside a Rust program, where the start of a process does not hide it."""
    program = ["cargo", "bench", "--bench=time_make", "--"]
    return float(output(*program, home, ID))


def run() -> Iterator[Row]:
    python = venv("packages", "gymnasium")
    with fresh_home() as folder:
        for part in ["examples/maze", "crates/envpull-sdk"]:
            target = shutil.ignore_patterns("target")
            shutil.copytree(ROOT / part, folder / "maze" / part, ignore=target)
        pull = [binary(), "pull", f"{commit(folder / 'maze')}#subdirectory=examples/maze"]
        output(*pull)

        ours, peer = beside(
            lambda: seconds(binary(), "run", ID, "--episodes=1", "--seed=0"),
            lambda: seconds(python, "-c", GYMNASIUM),
            rounds=15,
        )
        yield Row("Start to a finished maze episode", ours, "Gymnasium, to a reset", peer, 20, "s")

        (folder / "tiny").mkdir()
        (folder / "tiny" / "pyproject.toml").write_text(PYPROJECT)
        (folder / "tiny" / "tiny.py").touch()
        output(uv(), "venv", "--python", python, folder / "venv")
        address = f"tiny @ git+{commit(folder / 'tiny')}"
        install = [uv(), "pip", "install", "--python", folder / "venv", address]
        output(*install)
        ours, peer = beside(lambda: seconds(*pull), lambda: seconds(*install), rounds=15)
        yield Row("Pulling an installed commit", ours, "uv pip install", peer, 2, "s")
        with fresh_home():
            doom = [binary(), "pull", "pypi:ppaquette-gym-doom==0.0.6"]
            output(*doom)
            ours, peer = beside(lambda: seconds(*doom), lambda: seconds(*install), rounds=15)
        yield Row("The same for Doom's large build", ours, "uv pip install", peer, 2, "s")

        crowded, alone = Path(os.environ["ENVPULL_HOME"]), folder / "alone"
        shutil.copytree(crowded, alone)
        others = [folder / "others" / str(number) for number in range(PACKAGES - 1)]
        for other in others:
            other.mkdir(parents=True)
            manifest = f'[[env]]\nid = "owner{other.name}/Pole-v0"\nbase = "CartPole-v1"\n'
            (other / "envpull.toml").write_text(manifest)
        output(binary(), "pull", "--no-probe", *others)
        ours, peer = beside(lambda: make_seconds(crowded), lambda: make_seconds(alone))
        yield Row(f"`make` among {PACKAGES:,} packages", ours, "among one", peer, 0.5, "s")
