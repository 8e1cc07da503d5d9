"""Real suites

Each is stepped from a Python loop on all cores, with actions drawn beforehand, and a reset counts
as a step. All contenders stand ready and take 25 short turns each; a figure is the median.
EnvPool runs ports of its own, which give other episodes. The other peers run in the pulled build's
Python, and so with the same simulator. The plain loops are one process for each core, which step
their share of the environments and pass nothing on, so no vector of those can do much better. Pong
is preprocessed as usual: 4 frames a step, grey, 84 by 84, and the last 4 stacked. Memory is the
resident size of the largest worker, beside a process that holds the same environments itself.
"""

from __future__ import annotations

import contextlib
import importlib
import itertools
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from harness import Row, Standby, Work, beside, binary, fresh_home, output, turn, uv, venv

# The machine's speed drifts within a second, so long turns would not meet the same conditions.
TURN_SECONDS = 0.15
TURNS = 25
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

PONG = "ALE/Pong-v5"
DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"
LOOPS = f"{CORES} plain loops"
OWN = "ale-py's vector"


class Case(NamedTuple):
    original: str
    count: int
    # Each id that envpull plays it under, with its targets by peer.
    ours: dict[str, dict[str, float]]


# By what is pulled for them.
CASES = {
    "pypi:gymnasium[mujoco]==1.4.0": [
        Case("HalfCheetah-v5", 32, {"gymnasium/HalfCheetah-v5": {"EnvPool": 1, LOOPS: 0.95}}),
        Case("Ant-v5", 32, {"gymnasium/Ant-v5": {"EnvPool": 1.15, LOOPS: 0.95}}),
    ],
    "pypi:ale-py==0.12.1 --with opencv-python-headless": [
        Case(PONG, 16, {"ale-py/Pong-v5": {OWN: 0.95}})
    ],
    "pypi:minigrid==3.3.0": [
        Case(
            DOOR_KEY,
            256,
            {f"envpull/{DOOR_KEY}": {"EnvPool": 10}, f"minigrid/{DOOR_KEY}": {LOOPS: 0.95}},
        ),
    ],
}


def gymnasium_with(original: str) -> Any:
    for module in {PONG: ["ale_py"], DOOR_KEY: ["minigrid"]}.get(original, []):
        importlib.import_module(module)
    return importlib.import_module("gymnasium")


def make_original(original: str) -> Any:
    gymnasium = gymnasium_with(original)
    if original != PONG:
        return gymnasium.make(original)
    env = gymnasium.wrappers.AtariPreprocessing(gymnasium.make(PONG, frameskip=1))
    return gymnasium.wrappers.FrameStackObservation(env, 4)


def drawn_actions(space: Any, count: int) -> Iterator[Any]:
    """Batches without end. A short cycle would keep an agent in a corner."""
    batched = importlib.import_module("gymnasium.vector.utils").batch_space(space, count)
    batched.seed(0)
    return itertools.cycle([batched.sample() for _ in range(1009)])


def stepping(envs: Any, space: Any, count: int) -> Work:
    actions = drawn_actions(space, count)
    envs.reset()
    yield (lambda: envs.step(next(actions))), count
    envs.close()


def envpull_vector(env_id: str, count: int) -> Work:
    mode = {"vectorization_mode": "vector_entry_point"} if "Pong" in env_id else {}
    envs = importlib.import_module("envpull").make_vec(env_id, count, **mode)
    return stepping(envs, envs.single_action_space, count)


def envpool_vector(original: str, count: int) -> Work:
    sticky = {"repeat_action_probability": 0.25} if original == PONG else {}
    envs = importlib.import_module("envpool").make_gymnasium(
        original.removeprefix("ALE/"), num_envs=count, num_threads=CORES, **sticky
    )
    return stepping(envs, envs.spec.gymnasium_action_space, count)


def own_vector(original: str, count: int) -> Work:
    envs = gymnasium_with(original).make_vec(original, count, "vector_entry_point")
    return stepping(envs, envs.single_action_space, count)


def gymnasium_vector(original: str, count: int, kind: str) -> Work:
    # Shared memory cannot hold a mission.
    options = {"shared_memory": original != DOOR_KEY} if kind == "AsyncVectorEnv" else {}
    makers = [partial(make_original, original)] * count
    envs = getattr(gymnasium_with(original).vector, kind)(makers, **options)
    return stepping(envs, envs.single_action_space, count)


def plain_loop(original: str, count: int) -> Work:
    envs = [make_original(original) for _ in range(count)]
    actions, have_ended = drawn_actions(envs[0].action_space, count), [True] * count

    def play() -> None:
        for row, (env, action) in enumerate(zip(envs, next(actions))):
            if have_ended[row]:
                env.reset()
                have_ended[row] = False
            else:
                _, _, terminated, truncated, _ = env.step(action)
                have_ended[row] = terminated or truncated

    play()
    yield play, count


def compare(case: Case, build: Path) -> Iterator[Row]:
    python = venv("suites", "envpool==1.2.5", envpull=True)
    original, count, ours = case
    with contextlib.ExitStack() as stack:

        def start(*call: Any) -> Standby:
            return stack.enter_context(contextlib.closing(Standby(*call)))

        contenders = {env_id: [start(python, envpull_vector, env_id, count)] for env_id in ours}
        contenders["EnvPool"] = [start(python, envpool_vector, original, count)]
        if original == PONG:
            contenders[OWN] = [start(build, own_vector, original, count)]
        for kind in ("SyncVectorEnv", "AsyncVectorEnv"):
            contenders[kind] = [start(build, gymnasium_vector, original, count, kind)]
        shares = filter(None, ((count + core) // CORES for core in range(CORES)))
        contenders[LOOPS] = [start(build, plain_loop, original, share) for share in shares]

        # No turn counts until all are set up.
        for processes in contenders.values():
            turn(processes, TURN_SECONDS)
        turns = [partial(turn, processes, TURN_SECONDS) for processes in contenders.values()]
        rates = dict(zip(contenders, beside(*turns, rounds=TURNS)))
        for env_id, targets in ours.items():
            what = f"{env_id} x{count}"
            for peer in (name for name in contenders if name not in ours):
                yield Row(what, rates[env_id], peer, rates[peer], targets.get(peer))
            if not env_id.startswith("envpull/"):
                peer, name = (OWN, OWN) if original == PONG else (LOOPS, "a plain loop")
                worker, direct = (contenders[it][0].memory() for it in (env_id, peer))
                yield Row(f"{what}, each worker", worker, name, direct, unit="B")


def run() -> Iterator[Row]:
    os.environ["PATH"] += os.pathsep + str(uv().parent)
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    for pull, cases in CASES.items():
        with fresh_home() as folder:
            output(binary(), "pull", *pull.split(), "--python", version)
            [build] = folder.glob("home/**/venv/bin/python")
            for case in cases:
                yield from compare(case, build)
