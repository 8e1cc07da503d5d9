"""Pages from the doc comments at the top of Rust files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import envpull
import gymnasium

GROUPS = {
    "classic": ("Classic control", ["cartpole", "mountain_car", "pendulum", "acrobot"]),
    "toy_text": ("Toy text", ["blackjack", "frozen_lake", "cliff_walking", "taxi"]),
}


def library(root: Path) -> Iterator[str]:
    yield "# The Rust API"
    yield "This is the overview. In a clone, `cargo doc --open` shows every item."
    yield _comment(root / "src/lib.rs")
    for module in "record", "sample":
        yield f"## envpull::{module}"
        yield _comment(root / f"src/{module}.rs")


def environments(root: Path) -> Iterator[str]:
    source = root / "crates/envpull-envs/src"
    specs = [spec for spec in envpull.list() if spec.kind == "core"]
    yield "# Built-in environments"
    yield _comment(source / "lib.rs")
    for folder, (group, modules) in GROUPS.items():
        yield f"## {group}"
        members = [spec for spec in specs if spec.group == group]
        heading = "| Id | Observation | Action | Time limit | Threshold | Frames |\n" + "|---" * 6
        yield "\n".join([f"{heading}|", *map(_row, members)])
        yield _comment(source / folder / "mod.rs")
        for module in modules:
            name = module.replace("_", "")
            yield f"### {next(it.entry for it in members if it.entry.lower() == name)}"
            yield _comment(source / folder / f"{module}.rs")
    yield "## MiniGrid"
    yield _comment(source / "minigrid/mod.rs")


def _row(spec: envpull.Spec) -> str:
    with envpull.make(spec.id, render_mode="rgb_array") as env:
        env.reset(seed=0)
        height, width, _ = env.render().shape
        cells = [
            f"`{spec.id.removeprefix('envpull/')}`",
            _space(env.observation_space),
            _space(env.action_space),
            str(spec.max_episode_steps or ""),
            f"{spec.reward_threshold:g}" if spec.reward_threshold else "",
            f"{width} by {height}, {env.metadata['render_fps']:g} a second",
        ]
    return f"| {' | '.join(cells)} |"


def _space(space: object) -> str:
    if isinstance(space, gymnasium.spaces.Box):
        return f"{space.shape[0]} {space.dtype}"
    return ", ".join(re.findall(r"Discrete\(\d+\)", str(space)))


def _comment(path: Path) -> str:
    """Without what only rustdoc understands: links to items, and hidden lines in examples."""
    text = "\n".join(re.findall(r"(?m)^//! ?(.*)", path.read_text("utf-8")))

    def example(block: re.Match[str]) -> str:
        language = block[1].replace("no_run", "") or "rust"
        shown = re.sub(r"(?m)^# .*\n", "", block[2])
        return f"```{language}\n{shown}```"

    text = re.sub(r"(?s)```(\w*)\n(.*?)```", example, text)
    return re.sub(r"\[(`[^`]+`)\]", r"\1", re.sub(r"(?m)^# ", "## ", text))
