"""Makes installed ids known to Gymnasium."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import sys
import traceback
from types import FrameType
from typing import Any, Optional

import gymnasium
from gymnasium.envs import registration
from gymnasium.envs.registration import EnvSpec

from envpull import _native, _progress
from envpull._env import Env
from envpull._options import RENDER_MODES
from envpull._spec import entry_points
from envpull._vector import make_vec
from envpull._vector_api import AROUND, BEFORE_1
from envpull.errors import UnknownIdError

# All that Gymnasium is told: an id, its time limit, its threshold and whether it is random.
_Entry = tuple[str, Optional[int], Optional[float], bool]

_registered: dict[str, _Entry] = {}
# What the program had registered under an id that is ours for one lookup.
_displaced: dict[str, EnvSpec] = {}


def register_ids() -> None:
    """Brings Gymnasium's registry up to date with what is installed.

    Importing envpull and its package operations do this. Call it after another process has pulled;
    `envpull.make` and the prefix below see new ids without it.

    The prefix `envpull:` makes Gymnasium do the import, so a script that takes only an id needs no
    change, in spawned and forked processes too:

    ```python
    env = gymnasium.make("envpull:ale-py/Pong-v5", max_episode_steps=500)
    envs = gymnasium.make_vec("envpull:envpull/CartPole-v1", 64)
    ```

    With the prefix, an id that has an owner always means envpull's, whatever your program has
    registered under that name. Built-in ids need their owner: `envpull:CartPole-v1` is Gymnasium's
    own CartPole.

    All `wrappers` of `gymnasium.make_vec` run in your process. Give it an id, since for an
    `EnvSpec` it takes wrappers only with `vectorization_mode="sync"`. Under Gymnasium 0.29 it
    cannot raise a time limit, and uses envpull's vector only with `vectorization_mode="custom"`.
    """
    installed = {entry[0]: entry for entry in _native.registrations()}
    for id, known in list(gymnasium.registry.items()):
        if _is_ours(known) and id not in _displaced and installed.get(id) != _registered.get(id):
            del gymnasium.registry[id]
    # Gymnasium refuses a name that someone else has registered without a version. Its `register`
    # reads the whole registry to find that out, which for hundreds of ids would slow every import.
    unversioned = {spec.id for spec in gymnasium.registry.values() if spec.version is None}
    for id, entry in installed.items():
        if id not in gymnasium.registry and id.rpartition("-v")[0] not in unversioned:
            gymnasium.registry[id], _registered[id] = EnvSpec(**_fields(entry)), entry


def serve_prefix() -> None:
    """Makes `envpull:ID` mean envpull's ID, whatever else the program registers under that name.

    Gymnasium takes the prefix only as a module to import, and has no hook for the lookup itself.
    """
    usual = registration._find_spec

    @functools.wraps(usual)
    def find_spec(env_id: str) -> EnvSpec:
        spec = find(env_id)
        return _for_call(spec, sys._getframe(1)) if _is_ours(spec) else spec

    def find(env_id: str) -> EnvSpec:
        if not _is_prefixed(env_id):
            spec = usual(env_id)
            return _current(spec.id) if _is_ours(spec) else spec
        try:
            return _current(env_id.partition(":")[2])
        except UnknownIdError:
            # Where Gymnasium lacks it too, callers expect Gymnasium's error.
            usual(env_id)
            raise

    registration._find_spec = find_spec
    # The lookup that is importing envpull has begun already, and will read the registry next.
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code is usual.__code__ and _is_prefixed(frame.f_locals["env_id"]):
            _displace(frame.f_locals["env_id"].partition(":")[2], frame.f_back)


def _wrappers_of(caller: FrameType | None) -> Any:
    """Those that Gymnasium's `make_vec` would refuse for a vector entry point, if it is calling."""
    if caller is None or caller.f_code is not registration.make_vec.__code__ or BEFORE_1:
        return None
    mode = caller.f_locals.get("vectorization_mode")
    is_ours = getattr(mode, "value", mode) in (None, "vector_entry_point")
    return caller.f_locals.get("wrappers") if is_ours else None


def _for_call(spec: EnvSpec, caller: FrameType | None) -> EnvSpec:
    """A spec's kwargs go before the arguments of `make_vec`, and reach the entry point."""
    if not (wrappers := _wrappers_of(caller)):
        return spec
    return dataclasses.replace(spec, kwargs={"wrappers": [], AROUND: _Uncopied(wrappers)})


class _Uncopied(list[Any]):
    """Gymnasium copies a spec, and would not have copied these."""

    def __deepcopy__(self, memo: dict[int, Any]) -> _Uncopied:
        return self


def _is_prefixed(env_id: str) -> bool:
    """A pulled id has an owner. `envpull:CartPole-v1` stays Gymnasium's own."""
    return env_id.startswith("envpull:") and "/" in env_id


def _is_ours(spec: EnvSpec) -> bool:
    return spec.entry_point == entry_points(spec.id)[0]


def _current(id: str) -> EnvSpec:
    """The spec of `id` as it is installed now. Gymnasium applies its time limit itself."""
    spec = _native.spec(id)
    if registration.parse_env_id(id)[2] is None:
        _progress.warn(f"`{id}` has no version, so {spec.id} is used")
    entry = spec.id, spec.max_episode_steps, spec.reward_threshold, spec.nondeterministic
    known = gymnasium.registry.get(spec.id)
    if known is not None and not _is_ours(known):
        return EnvSpec(**_fields(entry))
    if known is None or _registered.get(spec.id) != entry:
        gymnasium.registry[spec.id], _registered[spec.id] = EnvSpec(**_fields(entry)), entry
    return gymnasium.registry[spec.id]


def _displace(id: str, caller: FrameType | None) -> None:
    """Stands in for each spec that `id` can mean, until the entry loads."""
    if _wrappers_of(caller):
        with contextlib.suppress(UnknownIdError):
            # Registers it, so that there is a spec to stand in for.
            _current(id)
    namespace, name, version = registration.parse_env_id(id)
    for key, spec in list(gymnasium.registry.items()):
        if (spec.namespace, spec.name) == (namespace, name) and version in (None, spec.version):
            ours = _for_call(_current(id), caller)
            _displaced[key], gymnasium.registry[key] = spec, ours


def _fields(entry: _Entry) -> dict[str, Any]:
    names = "id", "max_episode_steps", "reward_threshold", "nondeterministic"
    single, vector = entry_points(entry[0])
    return {**dict(zip(names, entry)), "entry_point": single, "vector_entry_point": vector}


class _AnyMode(list[str]):
    """Only a package's worker knows its modes. Gymnasium collects the frames of a `_list` mode."""

    def __contains__(self, mode: object) -> bool:
        return not str(mode).endswith("_list")


def __getattr__(name: str) -> Any:
    kind, _, id = name.partition("/")
    if not id or kind not in ("Env", "VectorEnv", "OwnVectorEnv"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    gymnasium.registry.update(_displaced)
    _displaced.clear()
    if kind != "Env":
        mode = "vector_entry_point" if kind == "OwnVectorEnv" else None
        return functools.partial(make_vec, id, vectorization_mode=mode)
    # Gymnasium adds the time limit as a wrapper. One of our own would beat a caller's longer one.
    create: Any = functools.partial(Env, id, max_episode_steps=-1)
    create.metadata = {"render_modes": _AnyMode(RENDER_MODES)}
    return create
