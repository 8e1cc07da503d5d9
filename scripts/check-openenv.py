"""Holds OpenEnv's own environments to their own servers.

    python scripts/check-openenv.py [NAME...]

Each is pulled by its id, unless it is installed. One session is then played through envpull, and
through OpenEnv's client and the environment's server on loopback, which is not confined. Every
observation, reward and ending must be equal, and so must the last state, but for UUIDs and
the seconds that code took to run.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path
from typing import Any

import envpull

Json = dict[str, Any]
SERVED = Path(__file__).resolve().parents[1] / "python/tests/text_scripts.py"
UNREPEATED = re.compile(r'[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|"\w*execution_time": [^,\n]+')
DIRECT = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", "no_proxy": "127.0.0.1"}


def each(field: str, *values: Any) -> list[Json]:
    return [{field: value} for value in values]


def tool(name: str, **arguments: Any) -> Json:
    return {"type": "call_tool", "tool_name": name, "arguments": arguments}


# The keywords of a reset, and the actions.
SESSIONS: dict[str, tuple[Json, list[Json]]] = {
    "atari_env": ({}, each("action_id", 0, 2, 2, 3, 1)),
    "carla_env": ({}, each("action_type", "observe", "emergency_stop", "observe")),
    "coding_env": ({}, each("code", "x = 6", "print(x * 7)", "1 / 0")),
    "connect4_env": ({}, each("column", 3, 4, 3, 4, 3, 4, 3)),
    "echo_env": ({}, [{"type": "list_tools"}, tool("echo_message", message="é"), tool("none")]),
    "grid_world": ({}, each("action", "UP", *["DOWN", "RIGHT"] * 4)),
    "maze_env": ({"seed": 1}, each("action", 0, 1, 2, 3, 3, 1, 1)),
    "reasoning_gym": ({"dataset_name": "chain_sum", "seed": 4, "size": 3}, each("answer", "1")),
    "repl": ({"context": "a b"}, each("code", "n = len(context)", "print(n)", "FINAL(n)")),
    "wildfire_env": ({}, [{"action": "wait"}, {"action": "water", "x": 2, "y": 3}] * 4),
}


def pulled(id: str, reset: Json, actions: list[Json]) -> Any:
    options = {key: value for key, value in reset.items() if key != "seed"}
    with envpull.make(id) as env:
        observation, info = env.reset(seed=reset.get("seed"), options=options)
        results = [(observation, info.get("reward", 0.0), info.get("done", False))]
        results += [env.step(action)[:3] for action in actions]
        return results, env.get_attr("state")


def served(id: str, reset: Json, actions: list[Json]) -> Any:
    spec = envpull.spec(id)
    entry = spec.entry.partition("#")[0]
    home = Path(os.environ.get("ENVPULL_HOME") or Path.home() / ".local/share/envpull")
    [python] = home.glob(f"v1/builds/*/{spec.build}/venv/bin/python")
    case = json.dumps([[entry, entry.partition(".")[0], reset, actions]])
    printed = subprocess.check_output([python, SERVED, "served", case], env=os.environ | DIRECT)
    [(results, state)] = json.loads(printed)
    return [(seen, reward or 0.0, done) for seen, reward, done in results], state


def lines(session: Any) -> list[str]:
    return UNREPEATED.sub("…", json.dumps(session, sort_keys=True, indent=1)).splitlines()


def main() -> int:
    differing = []
    for name in sys.argv[1:] or SESSIONS:
        id = f"huggingface/{name}-v0"
        if id not in [spec.id for spec in envpull.list()]:
            envpull.pull(id)
        ours, theirs = (lines(play(id, *SESSIONS[name])) for play in (pulled, served))
        if ours == theirs:
            print(id, "is equal")
            continue
        differing.append(id)
        first = next(pair for pair in zip_longest(ours, theirs) if pair[0] != pair[1])
        print(id, "gives {!r} where its server gives {!r}".format(*first))
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
