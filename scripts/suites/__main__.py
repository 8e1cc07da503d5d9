"""Holds each benchmark suite to its direct run, and prints the table for the docs.

    python scripts/suites [NAME...] [--out DIR] [--index DIR]

Each is pulled with no flag into a new project. Three ids are played beside the package's own
`make`, and one is filmed. The lock is then installed into an empty store, where that id must play
the same. Run it in a Python that has envpull, pettingzoo, av and pillow.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from entries import write_entries
from play import Request
from table import SUITES, Suite, Task

HERE = Path(__file__).resolve().parent
COLUMNS = ["Pull", "Version", "Python", "Ids", "That play", "Compared", "Frame", "Seconds to pull"]
FILMED_STEPS = 20
# What a worker gets, where that could change a result.
DIRECT = {"PYTHONHASHSEED": "0", "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
DIRECT |= {
    "PYTHONPATH": "",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MPLBACKEND": "Agg",
}


class Failed(Exception):
    """A suite is not as promised. The text is why."""


@dataclass
class Project:
    """A folder with a store of its own."""

    folder: Path

    def run(self, *command: object, env: dict[str, str] | None = None) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        own = {"ENVPULL_HOME": str(self.folder / "store")}
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env={**os.environ, **own, **(env or {})},
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise Failed(f"exit status {done.returncode}:\n{done.stderr[-3000:]}")

    def envpull(self, *args: object) -> None:
        self.run(sys.executable, "-m", "envpull", *args)

    def build(self) -> Path:
        [record] = self.folder.glob("store/v1/builds/*/*/build.json")
        return record.parent

    def play(self, request: Request) -> list[str]:
        out = self.folder / "played.jsonl"
        python = self.build() / "venv/bin/python" if request.module else sys.executable
        command = [python, "-B", HERE / "play.py", json.dumps(request), out]
        self.run(*command, env=DIRECT if request.module else None)
        return out.read_text().splitlines()


def compare(direct: list[str], ours: list[str], subject: str) -> None:
    for at, lines in enumerate(itertools.zip_longest(direct, ours, fillvalue="{}")):
        expected, found = map(json.loads, lines)
        for key in {**expected, **found}:
            if expected.get(key) != found.get(key):
                raise Failed(
                    f"{subject} differs at result {at}, in its {key}:\n"
                    f"  direct:  {expected.get(key)!s:.1000}\n  envpull: {found.get(key)!s:.1000}"
                )


def film(project: Project, id: str, task: Task, out: Path) -> str:
    """Keeps a video and its last frame under the name `out`, and gives the frame's size."""
    kwargs = [f"--kwarg={key}={value!r}" for key, value in task.kwargs.items()]
    limit = f"--max-episode-steps={FILMED_STEPS}"
    project.envpull("run", id, *kwargs, limit, "--record", "filmed", "--video")
    video = shutil.copy(project.folder / "filmed/rl-video-episode-0.mp4", f"{out}.mp4")
    with av.open(video) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    last = frames[-1]
    av.VideoFrame.from_ndarray(last, format="rgb24").save(f"{out}.png")
    if all((frame == last).all() for frame in frames) or (last == last[0, 0]).all():
        raise Failed(f"nothing moves in the video of {id}")
    return f"{last.shape[1]}x{last.shape[0]}"


def examine(suite: Suite, project: Project, steps: int, out: Path) -> list[str]:
    """The cells that tell what was compared and filmed."""

    def pulled(task: Task) -> Request:
        return Request(task.api, suite.id_of(task), None, task.kwargs, steps)

    direct = []
    for task in suite.tasks:
        direct.append(
            project.play(pulled(task)._replace(name=task.registered, module=suite.module))
        )
        compare(direct[-1], project.play(pulled(task)), suite.id_of(task))
    first = suite.tasks[0]
    frame = film(project, suite.id_of(first), first, out / suite.name)

    clone = Project(project.folder.with_name("clone"))
    clone.folder.mkdir()
    for name in ["envpull.toml", "envpull.lock"]:
        shutil.copy(project.folder / name, clone.folder)
    clone.envpull("sync", "--locked")
    compare(direct[0], clone.play(pulled(first)), f"{suite.id_of(first)}, from the lock,")
    return [", ".join(f"`{suite.id_of(task).split('/')[1]}`" for task in suite.tasks), frame]


def pull(suite: Suite, project: Project) -> tuple[dict[str, Any], float]:
    """The record of its build, and the seconds that the pull took."""
    start = time.monotonic()
    project.envpull("pull", f"pypi:{suite.requirement}")
    return json.loads((project.build() / "build.json").read_text()), time.monotonic() - start


def entry_point(env: dict[str, Any]) -> str:
    return str(env["entry"]).partition("#")[0]


def playable(record: dict[str, Any], project: Project) -> list[dict[str, Any]]:
    """The definitions that play. An entry point that the probe had no time for is tried here."""
    unplayed = {it["id"]: it for it in record["unplayed"] if not it.get("needs")}
    tried: dict[str, bool] = {}

    def plays(env: dict[str, Any]) -> bool:
        if env["id"] not in unplayed or unplayed[env["id"]]["failed"]:
            return env["id"] not in unplayed
        entry = entry_point(env)
        if entry not in tried:
            tried[entry] = False
            with contextlib.suppress(Failed):
                project.envpull("run", env["id"], "--max-episode-steps=1")
                tried[entry] = True
        return tried[entry]

    return list(filter(plays, record["envs"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [suite.name for suite in SUITES if suite.tasks]
    parser.add_argument("names", nargs="*", metavar="NAME", help="of " + ", ".join(names))
    parser.add_argument("--steps", type=int, default=1000, help="for each id; 1000 by default")
    parser.add_argument("--out", type=Path, default=Path("target/suites"), help="for the videos")
    parser.add_argument("--index", type=Path, help="only pull, and write entries to this index")
    args = parser.parse_args()
    for unknown in set(args.names) - set(names):
        parser.error(f"there is no suite `{unknown}`")
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    os.environ.pop("ENVPULL_PROJECT", None)
    chosen = [suite for suite in SUITES if suite.name in (args.names or names)]
    if args.index:
        chosen = [suite for suite in SUITES if suite.package in {it.package for it in chosen}]
    else:
        args.out.mkdir(parents=True, exist_ok=True)
        print(f"| {' | '.join(COLUMNS)} |\n|---|---|---|--:|--:|---|---|--:|")

    listed, failed = [], set()
    for suite in chosen:
        with tempfile.TemporaryDirectory(prefix="envpull-suites-") as folder:
            project = Project(Path(folder, "project"))
            try:
                if not args.index:
                    project.envpull("init")
                record, seconds = pull(suite, project)
                playing = playable(record, project)
                # Where others of its entry point play, an id lacks only something on this machine.
                sound = {entry_point(env) for env in playing}
                listed.append((suite, [it for it in record["envs"] if entry_point(it) in sound]))
                if not args.index:
                    cells = [f"`pypi:{suite.requirement}`", record["version"]]
                    cells += [record["pins"]["python"]["python"], len(record["envs"])]
                    cells += [len(playing), *examine(suite, project, args.steps, args.out)]
                    print(f"| {' | '.join(map(str, cells))} | {seconds:.0f} |", flush=True)
            except Failed as cause:
                failed.add(suite.package)
                print(f"{suite.name}: {cause}", file=sys.stderr, flush=True)
    if args.index:
        write_entries([it for it in listed if it[0].package not in failed], args.index)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
