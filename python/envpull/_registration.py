"""Makes installed ids known to Gymnasium."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import gymnasium

from envpull import _native
from envpull._options import RENDER_MODES


def register_ids() -> None:
    """Brings Gymnasium's registry up to date with what is installed.

    Importing envpull and its package operations do this. Call it after another process has pulled.
    """
    installed = {entry[0]: entry for entry in _native.registrations()}
    for id, known in list(gymnasium.registry.items()):
        now = (id, known.max_episode_steps, known.reward_threshold, known.nondeterministic)
        if known.entry_point == entry_points(id)[0] and installed.get(id) != now:
            del gymnasium.registry[id]
    for id, max_episode_steps, reward_threshold, nondeterministic in installed.values():
        if id in gymnasium.registry:
            continue
        entry_point, vector_entry_point = entry_points(id)
        # Gymnasium refuses a name that someone else has registered without a version.
        with contextlib.suppress(gymnasium.error.RegistrationError):
            gymnasium.register(
                id,
                entry_point=entry_point,
                vector_entry_point=vector_entry_point,
                max_episode_steps=max_episode_steps,
                reward_threshold=reward_threshold,
                nondeterministic=nondeterministic,
            )


def entry_points(id: str) -> tuple[str, str]:
    """The single and the vector entry point of `id`, which `__getattr__` below serves.

    They are text so that a spec can be saved as JSON, and they hold the id because Gymnasium 0.29
    gives a vector entry point none of the spec's kwargs.
    """
    return f"{__name__}:Env/{id}", f"{__name__}:VectorEnv/{id}"


def __getattr__(name: str) -> Any:
    kind, _, id = name.partition("/")
    if not id or kind not in ("Env", "VectorEnv"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import envpull

    if kind == "VectorEnv":
        return functools.partial(envpull.VectorEnv, id)
    # Gymnasium adds the time limit as a wrapper. One of our own would beat a caller's longer one.
    create: Any = functools.partial(envpull.Env, id, max_episode_steps=-1)
    create.metadata = {"render_modes": list(RENDER_MODES)}
    return create
