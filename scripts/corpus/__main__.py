"""Pulls, plays and renders real packages from PyPI, and prints how each went.

    xvfb-run -a python scripts/corpus [NAME...]

Run it in a Python that has envpull and pettingzoo. It fails if fewer than 90% of the packages play,
or if one that repeats itself plays differently through envpull than it does directly.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from direct import SEED, numbers

HERE = Path(__file__).resolve().parent
COLUMNS = ["Package", "Runs on", "Ids", "Played", "Frame", "Beside a direct run"]


@dataclass
class Outcome:
    cells: list[str]
    plays: bool
    differs: bool = False


class Failed(Exception):
    """A step failed. The text is its cause."""


def run(*command: object, cwd: Path) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, timeout=900)
    except subprocess.TimeoutExpired:
        raise Failed("it took more than 15 minutes") from None
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise Failed(next((line for line in lines if line.startswith("error")), lines[-1]))
    return done.stdout


def envpull(*args: object, cwd: Path) -> str:
    return run(sys.executable, "-m", "envpull", *args, cwd=cwd)


def replay(id: str, actions: list[Any], out: Path) -> None:
    """Takes the direct run's actions through envpull."""
    import envpull

    is_team = bool(json.loads(os.environ["CORPUS_AGENTS"]))
    env: Any = envpull.make_parallel(id) if is_team else envpull.make(id)
    seen = numbers(env.reset(seed=SEED)[0])
    for action in actions:
        observation, reward, *_ = env.step(dict(zip(env.agents, action)) if is_team else action)
        seen += numbers([observation, sum(reward.values()) if is_team else reward])
    env.close()
    np.save(out, np.concatenate(seen))


def draw(id: str) -> None:
    """Prints the size of a frame."""
    import envpull

    make = envpull.make_parallel if json.loads(os.environ["CORPUS_AGENTS"]) else envpull.make
    env: Any = make(id, render_mode="rgb_array")
    env.reset(seed=SEED)
    frame = env.render()
    env.close()
    print(f"{frame.shape[1]}x{frame.shape[0]}")


def compare(id: str, build: Path, record: dict[str, Any], folder: Path) -> str:
    settings = json.dumps({**record, "gym": record["era"] == "gym"})
    direct = [build / "venv/bin/python", "-B", "-s", HERE / "direct.py", id.split("/")[-1]]

    def play(name: str, *command: object) -> bytes:
        run(*command, cwd=folder)
        return (folder / f"{name}.npy").read_bytes()

    first = play("direct", *direct, settings, "direct")
    if play("ours", sys.executable, HERE, "--replay", id) == first:
        return "same"
    # A package that walks over a set of objects repeats itself only most of the time.
    again = (play("direct", *direct, settings, "direct") for _ in range(10))
    return "**differs**" if all(each == first for each in again) else "does not repeat itself"


def write_entry(package: str, summary: str, ids: list[str], index: Path) -> None:
    envs = "".join(f'    {{ id = "{id}" }},\n' for id in ids)
    head = f'source = "pypi:{package}"\nsummary = "{summary}"\noptions = {{ adopt = true }}\n'
    path = index / "packages" / "pypi" / f"{package}.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{head}env = [\n{envs}]\n")


def examine(row: list[str], folder: Path, index: Path | None) -> Outcome:
    release, name, *summary = row
    os.environ["ENVPULL_HOME"] = str(folder / "home")
    title = release.replace("==", " ")
    try:
        envpull("pull", f"pypi:{release}", "--adopt", cwd=folder)
        listed = json.loads(envpull("list", "--json", cwd=folder))
        ids = [spec["id"] for spec in listed if spec["kind"] == "python"]
        id = next(id for id in ids if id.endswith(f"/{name}"))
        envpull("run", id, "--episodes=2", "--max-episode-steps=100", "--seed=0", cwd=folder)
    except Failed as cause:
        return Outcome([title, "", "", f"**no**: {cause}", "", ""], plays=False)

    info = json.loads(envpull("info", id, "--json", cwd=folder))
    os.environ["CORPUS_AGENTS"] = json.dumps(info["agents"])
    build = next((folder / "home").rglob("venv/pyvenv.cfg")).parents[1]
    stored = json.loads((build / "build.json").read_text())
    record = stored["python"]
    title = f"{release.split('==')[0]} {info['version']}"
    if index and summary:
        broken = {each["id"] for each in stored.get("unplayed", []) if each["failed"]}
        write_entry(release, summary[0], [id for id in ids if id not in broken], index)
    site = next(build.glob("venv/lib/python*/site-packages"))
    library = next(site.glob(f"{record['era']}-*.dist-info")).stem.replace("-", " ")
    try:
        frame = "none offered"
        if "rgb_array" in info["render_modes"]:
            frame = run(sys.executable, HERE, "--draw", id, cwd=folder).strip()
    except Failed as cause:
        frame = f"**no**: {cause}"
    try:
        verdict = compare(id, build, record, folder)
    except Failed as cause:
        verdict = f"not compared: {cause}"
    runs_on = f"{library}, Python {site.parent.name.removeprefix('python')}"
    cells = [title, runs_on, str(len(ids)), f"`{name}`", frame, verdict]
    return Outcome(cells, plays=True, differs="differs" in verdict)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="packages of packages.txt; all by default")
    parser.add_argument("--index", type=Path, help="write entries for those that play here")
    parser.add_argument("--replay", help=argparse.SUPPRESS)
    parser.add_argument("--draw", help=argparse.SUPPRESS)
    args = parser.parse_args()
    # Each of these needs a process of its own, because a process reads ENVPULL_HOME once.
    if args.replay:
        replay(args.replay, json.loads(Path("direct.json").read_text()), Path("ours.npy"))
        return 0
    if args.draw:
        draw(args.draw)
        return 0

    lines = (HERE / "packages.txt").read_text().splitlines()
    rows = [line.split(maxsplit=2) for line in lines if line and not line.startswith("#")]
    known = {row[0].split("==")[0]: row for row in rows}
    for unknown in set(args.names) - set(known):
        parser.error(f"{unknown} is not in packages.txt")
    os.environ.pop("ENVPULL_PROJECT", None)
    os.environ.update(SDL_VIDEODRIVER="dummy", MPLBACKEND="Agg", PYTHONHASHSEED="0")
    print(f"| {' | '.join(COLUMNS)} |\n|---|---|--:|---|---|---|")
    outcomes = []
    for package in args.names or known:
        with tempfile.TemporaryDirectory(prefix="envpull-corpus-") as folder:
            outcomes.append(examine(known[package], Path(folder), args.index))
        print(
            f"| {' | '.join(cell.replace('|', '/') for cell in outcomes[-1].cells)} |", flush=True
        )
    playing = sum(outcome.plays for outcome in outcomes)
    print(f"\n{playing} of {len(outcomes)} play.")
    return int(playing < 0.9 * len(outcomes) or any(outcome.differs for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
