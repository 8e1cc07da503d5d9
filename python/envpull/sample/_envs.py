"""The environments of a sampler, from an id or from what `make_vec` gave."""

from __future__ import annotations

from typing import Any

from gymnasium import Space, spaces

from envpull._options import open_inside
from envpull._own_vector import OwnVectorEnv
from envpull._vector import VectorEnv
from envpull._vector_api import autoreset_mode_of
from envpull._window import Window
from envpull.errors import UsageError


class Envs:
    def __init__(
        self, env: object, num_envs: int | None, render: bool, kwargs: dict[str, Any]
    ) -> None:
        if isinstance(env, str):
            # The sampler does the resetting itself, so every mode gives the same batches.
            autoreset_mode_of(kwargs.pop("autoreset_mode", None))
            kwargs = {"render_mode": "rgb_array", **kwargs} if render else kwargs
            self.inside, _ = open_inside(env, 1 if num_envs is None else num_envs, **kwargs)
        elif isinstance(env, OwnVectorEnv):
            raise UsageError(
                "the sampler resets members itself, so it takes no package's own vector"
            )
        elif not isinstance(env, VectorEnv):
            raise UsageError(
                f"`env` must be an id, or what `make_vec` gave with no wrapper on it, not {env!r}"
            )
        elif kwargs or num_envs not in (None, env.num_envs):
            raise UsageError(
                f"`{next(iter(kwargs), 'num_envs')}` cannot change environments that are made"
            )
        else:
            self.inside, kwargs = env._envpull.inside, env._envpull.given
        # The `inside` is kept for the functions of the caller's that the environments call.
        self.engine = self.inside.engine
        spec, description = self.engine.spec(), self.engine.description()
        is_human = kwargs.get("render_mode") == "human"
        self.window = Window(spec.id, description["render_fps"]) if is_human else None
        self.agents = [*description["action_space"]["spaces"]] if description["multi_agent"] else []
        wants_worker = any(kwargs.get(key) for key in ("isolate", "timeout", "restart_failed"))
        wants_worker |= spec.commit is not None and kwargs.get("isolate") is None
        self.are_remote = wants_worker or spec.kind not in ("core", "crate", "dylib")


def plain_space(space: Space[Any]) -> dict[str, Any]:
    """A space of fixed size as the library reads it."""
    if isinstance(space, spaces.Box):
        bounds = {"low": space.low, "high": space.high}
        return {"type": "box", "dtype": str(space.dtype), "shape": space.shape, **bounds}
    if isinstance(space, spaces.Discrete):
        return {"type": "discrete", "n": space.n, "start": space.start}
    if isinstance(space, spaces.MultiDiscrete):
        ranges = {"nvec": space.nvec, "start": space.start}
        return {"type": "multi_discrete", "dtype": str(space.dtype), **ranges}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "multi_binary", "shape": space.shape}
    if isinstance(space, spaces.Tuple):
        return {"type": "tuple", "spaces": [plain_space(part) for part in space.spaces]}
    if isinstance(space, spaces.Dict):
        return {"type": "dict", "spaces": {key: plain_space(part) for key, part in space.items()}}
    raise UsageError(f"`observation_space` must be a Gymnasium space of fixed size, not {space!r}")
