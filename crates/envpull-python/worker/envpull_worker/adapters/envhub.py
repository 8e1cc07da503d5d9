"""LeRobot's EnvHub: an `env.py` whose `make_env` gives a vector for each task of each suite."""

import contextlib
import importlib
import inspect
import re
import sys
import types
from typing import Any, Dict, List, Optional

from .. import registrations
from ..failures import Failure
from .gym import Player, form_of, parameters
from .vector import Vector

ENTRY = "env:make_env"
# What LeRobot calls the suite of a result that names none.
UNNAMED = "hub_env"
SET_HERE = {"n_envs": 1, "use_async_envs": False}


def ids(modules: List[str]) -> List[Dict[str, Any]]:
    make_env = getattr(sys.modules.get("env"), "make_env", None)
    if "env" not in modules or "n_envs" not in parameters(make_env):
        return []
    try:
        tasks = tasks_of(call({}))
    except Exception:
        # Making it gives the same error, where it is reported with its remedy.
        return [{"id": f"*/{UNNAMED}-v0", "entry": ENTRY + "#envhub:", "kwargs": {}}]
    found = []
    for key, env in tasks.items():
        suite = key or getattr(getattr(env, "spec", None), "id", None) or spec_id(member_of(env))
        name = re.sub(r"[^A-Za-z0-9_.]+", "-", suite if key else suite.rpartition("/")[2])
        id = name if not key and re.search(r"-v\d+$", name) else name + "-v0"
        api = "envhub" if member_of(env) is not None else "vector:envhub"
        found.append({"id": "*/" + id, "entry": f"{ENTRY}#{api}:{key}", "kwargs": {}})
        close(env)
    return found


def spec_id(env: Any) -> str:
    return getattr(getattr(env, "spec", None), "id", None) or UNNAMED


def call(kwargs: Dict[str, Any]) -> Any:
    make_env = importlib.import_module("env").make_env
    names = parameters(make_env)
    usual = {key: value for key, value in SET_HERE.items() if key in names or "**" in names}
    if isinstance(kwargs.get("cfg"), dict):
        # LeRobot passes an object with attributes.
        kwargs = {**kwargs, "cfg": types.SimpleNamespace(**kwargs["cfg"])}
    return make_env(**{**usual, **kwargs})


def tasks_of(result: Any) -> Dict[str, Any]:
    """By `SUITE/TASK`. A result that is one environment or vector has the empty key."""
    if not isinstance(result, dict):
        return {"": result}
    return {f"{suite}/{task}": env for suite in result for task, env in result[suite].items()}


def is_vector(env: Any) -> bool:
    return isinstance(env, importlib.import_module("gymnasium.vector").VectorEnv)


def member_of(env: Any) -> Any:
    """The one environment, unless the vector is more than Gymnasium's plain one around it."""
    if type(env) is importlib.import_module("gymnasium.vector").SyncVectorEnv and env.num_envs == 1:
        return env.envs[0]
    return None if is_vector(env) else env


def close(env: Any) -> None:
    with contextlib.suppress(Exception):
        env.close()


def find(key: str, request: Dict[str, Any]) -> registrations.Found:
    is_whole = form_of(request) == "vector"
    count = {"n_envs": request["caller"]["num_envs"]} if is_whole else {}

    def create(**kwargs: Any) -> Any:
        tasks = tasks_of(call({**count, **kwargs}))
        env = tasks.pop(key, None)
        for other in tasks.values():
            close(other)
        if env is None:
            problem = (
                f"`make_env` gave no task `{key}`, but {', '.join(tasks) or 'one environment'}"
            )
            raise Failure("argument", problem)
        if not is_whole:
            member = member_of(env)
            # Gymnasium before 1.0 closes a vector's members when the vector is dropped.
            if member is not None and member is not env:
                env.closed = True
            return env if member is None else member
        vectors = importlib.import_module("gymnasium.vector")
        return env if is_vector(env) else vectors.SyncVectorEnv([lambda: env])

    signature = inspect.signature(importlib.import_module("env").make_env)
    own = [each for each in signature.parameters.values() if each.name not in SET_HERE]
    create.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    return create, None, request["kwargs"]


def player(env: Any, render_mode: Optional[str]) -> Player:
    return (Vector if is_vector(env) else Player)(env, render_mode)


PLAYER = player
