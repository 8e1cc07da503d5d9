"""Says what a wrapped environment plays, so that the scoreboard ranks only like with like."""

from __future__ import annotations

import functools
import importlib.metadata
import inspect
import os
import re
import sys
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.utils import RecordConstructorArgs

from envpull import _native
from envpull._options import is_option
from envpull._spec import Spec, entry_points
from envpull.record._common import engine_of, layers

_ORIGIN = ("id", "source", "commit", "version", "build", "working_copy", "pull_command")
_ABOUT = ("group", "summary", "description", "max_episode_steps", "reward_threshold")
# These watch or convert, and change neither rewards nor endings.
_PASSIVE = {
    "DictInfoToList",
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordTranscripts",
    "RecordVideo",
    "RenderCollection",
}
_MAX_DEPTH = 16
_TOKEN = re.compile(r"unknown [0-9a-f]{8}")


def describe(env: Any) -> dict[str, Any]:
    """The fields of a spec for `env`, with the wrappers that are around it."""
    engine = engine_of(env)
    fields = _of_gymnasium(env.unwrapped) if engine is None else _of_envpull(engine.spec())
    for wrapper in reversed(layers(env)):
        name = type(wrapper).__name__
        is_known = type(wrapper).__module__.partition(".")[0] in ("envpull", "gymnasium")
        if is_known and name == "TimeLimit":
            limit = int(wrapper._max_episode_steps)
            fields["max_episode_steps"] = min(limit, fields["max_episode_steps"] or limit)
        elif not (is_known and name in _PASSIVE):
            fields["wrappers"].append({"entry": name, "kwargs": _arguments(wrapper)})
    return fields


def _of_envpull(spec: Spec) -> dict[str, Any]:
    fields = {name: getattr(spec, name) for name in _ORIGIN + _ABOUT}
    return {**fields, "kwargs": _plain(spec.kwargs), "wrappers": list(spec.wrappers)}


def _of_gymnasium(env: Any) -> dict[str, Any]:
    members = getattr(env, "envs", None)
    if members:
        fields, *others = map(describe, members)
        # What cannot be compared already keeps this run apart, and is no sign that members differ.
        if len({_TOKEN.sub("", repr(member)) for member in (fields, *others)}) > 1:
            fields["wrappers"].append({"entry": "MembersDiffer", "kwargs": {"how": _unknown()}})
        return fields
    spec = getattr(env, "spec", None)
    kwargs = _arguments(env) if spec is None else _plain(spec.kwargs)
    for key in ("render_mode", "num_envs", "vectorization_mode"):
        kwargs.pop(key, None)
    if spec and spec.entry_point == entry_points(spec.id)[0]:
        return _of_members_elsewhere(spec.id, kwargs)
    entry = (spec and (spec.entry_point or spec.vector_entry_point)) or type(env)
    entry = entry if isinstance(entry, str) else _plain(entry)
    return {
        "id": type(env).__name__ if spec is None else spec.id,
        "source": entry,
        "version": _version(entry.partition(":")[0].partition(".")[0]),
        "kwargs": kwargs,
        "wrappers": [],
        # A single environment's limit is a wrapper, and is met further out.
        "max_episode_steps": spec.max_episode_steps if spec and hasattr(env, "num_envs") else None,
        "reward_threshold": spec and spec.reward_threshold,
    }


def _of_members_elsewhere(id: str, options: dict[str, Any]) -> dict[str, Any]:
    """An id of ours in Gymnasium's `AsyncVectorEnv`, whose members cannot be asked."""
    fields = _of_envpull(_native.spec(id))
    limit = options.get("max_episode_steps") or fields["max_episode_steps"]
    fields["max_episode_steps"] = None if limit == -1 else limit
    # Of the options, only these change the game.
    fields["kwargs"].update(
        (key, value)
        for key, value in options.items()
        if key in ("wrappers", "reward_weights", "env_kwargs", "member_kwargs")
        or not is_option(key)
    )
    return fields


def _unknown() -> str:
    """Text that is equal to no other."""
    return f"unknown {uuid.uuid4().hex[:8]}"


@functools.cache
def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except (importlib.metadata.PackageNotFoundError, ValueError):
        version = getattr(sys.modules.get(package), "__version__", None)
        return None if version is None else str(version)


def _arguments(layer: Any) -> dict[str, Any]:
    """What `layer` was made with. An argument that it did not keep is equal to no other."""
    maker = next(kind for kind in type(layer).__mro__ if "__init__" in vars(kind))
    if maker is object:
        return {}
    # What a base class saved are its own arguments, which need not be all.
    if RecordConstructorArgs in maker.__bases__ and hasattr(layer, "_saved_kwargs"):
        return {key: _plain(value) for key, value in layer._saved_kwargs.items()}
    # Gymnasium's vector wrappers often leave their arguments with a single one.
    kept = dict(getattr(vars(layer).get("wrapper"), "_saved_kwargs", {}))
    kept.update((key.lstrip("_"), value) for key, value in vars(layer).items())
    kept.update(getattr(layer, "_saved_kwargs", {}))
    _, *names = inspect.signature(vars(maker)["__init__"]).parameters
    names = [name for name in names if name not in ("env", "aec_env")]
    return {name: _plain(kept.get(name, _unknown())) for name in names}


def _plain(value: Any, depth: int = 0) -> Any:
    """`value` as plain data, with other objects as text that differs when they may."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, (bool, float, str)):
        return value
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    if isinstance(value, np.ndarray):
        return value if value.dtype.kind in "biuf" else _plain(value.tolist(), depth)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping) and depth < _MAX_DEPTH:
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple)) and depth < _MAX_DEPTH:
        return [_plain(item, depth + 1) for item in value]
    if inspect.isfunction(value) or inspect.isclass(value):
        name = f"{value.__module__}:{value.__qualname__}"
        # Two lambdas or closures of one name need not do the same.
        return f"{name} {_unknown()}" if "<" in name else name
    return repr(value)
