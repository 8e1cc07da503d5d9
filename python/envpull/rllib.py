"""Makes envpull's ids work in RLlib."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import envpull
from envpull import multi_agent
from envpull._options import open_engine
from envpull.errors import _error

try:
    from ray.rllib.env.multi_agent_env import MultiAgentEnv as _RllibEnv
    from ray.tune.registry import register_env
except ImportError as cause:
    raise _error("missing-module", "RLlib is not installed", "pip install 'ray[rllib]'") from cause

__all__ = ["register"]


def register(id: str, /, **options: Any) -> None:
    """Lets `config.environment(id)` name an environment with one agent or several.

    `options` are those of `envpull.make`, and RLlib's `env_config` goes over them. Every worker
    must have the build that is installed here: see `envpull.cluster.runtime_env`.
    """
    engine = open_engine(id, 1, **options)
    spec, has_agents = engine.spec(), engine.description()["multi_agent"]
    engine.close()
    options = {**options, "_build": spec.build}
    register_env(id, functools.partial(_create, spec.id, has_agents, options))


def _create(
    id: str, has_agents: bool, options: dict[str, Any], config: Mapping[str, Any] | None
) -> Any:
    options = {**options, **(config or {})}
    if has_agents:
        return _MultiAgentEnv(id, **options)
    # RLlib adds this key where it is told to use an environment's own vector form.
    if "num_envs" in options:
        return envpull.make_vec(id, **options)
    return envpull.make(id, **options)


class _MultiAgentEnv(multi_agent.MultiAgentEnv, _RllibEnv):  # type: ignore[misc]
    """RLlib asks for its own base class."""

    def __init__(self, id: str, /, **options: Any) -> None:
        super().__init__(id, **options)
        _RllibEnv.__init__(self)
