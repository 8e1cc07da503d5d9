"""The package manager for reinforcement-learning environments.

```python
import envpull

envpull.pull("gymnasium/HalfCheetah-v5")
env = envpull.make("gymnasium/HalfCheetah-v5")
```

It serves Python 3.9 and later, NumPy 1 and 2, and Gymnasium from 0.29.1. Importing it registers
every installed id with Gymnasium: see `register_ids`.

The functions that change what is installed do what the commands of the same names do. They show
their progress on stderr, or in a notebook's cell, unless you pass `quiet=True`. `offline=True`
rules the network out. A Ctrl-C stops them, and leaves what is installed as it was.
"""

from __future__ import annotations

import importlib as _importlib
import typing as _typing

from envpull import _progress, _registration, _script, errors
from envpull._env import Env, make
from envpull._native import __version__
from envpull._packages import (
    Change,
    Found,
    derive,
    gc,
    init,
    pull,
    refresh,
    remove,
    search,
    spec,
    sync,
    update,
)
from envpull._packages import list as list
from envpull._publishing import Finding, Publication, check, publish, yank
from envpull._registration import register_ids
from envpull._spec import Spec
from envpull._vector import VectorEnv, make_vec
from envpull.errors import Error

if _typing.TYPE_CHECKING:
    from envpull import cluster as cluster
    from envpull import compat as compat
    from envpull import multi_agent as multi_agent
    from envpull import openenv as openenv
    from envpull import record as record
    from envpull import rllib as rllib
    from envpull import sample as sample
    from envpull import sb3 as sb3
    from envpull._aec import AECEnv as AECEnv
    from envpull._parallel import ParallelEnv as ParallelEnv
    from envpull.sample import Sampler as Sampler

__all__ = [
    "Change",
    "Env",
    "Error",
    "Finding",
    "Found",
    "Publication",
    "Sampler",
    "Spec",
    "VectorEnv",
    "__version__",
    "check",
    "derive",
    "errors",
    "gc",
    "init",
    "make",
    "make_aec",
    "make_parallel",
    "make_vec",
    "publish",
    "pull",
    "refresh",
    "register_ids",
    "remove",
    "search",
    "spec",
    "sync",
    "update",
    "yank",
]
# Left out of `import *`: `list` would hide the built-in one, and two classes need PettingZoo.


def make_aec(id: str, **kwargs: _typing.Any) -> AECEnv:
    """Makes a multi-agent environment as a `pettingzoo.AECEnv`, with the options of `make`.

    A PettingZoo module with an `env` gives its own game, call for call. One that has only a
    `parallel_env` gives `parallel_to_aec` of that. In any other environment, the agents that must
    act are asked in turn, and then it steps. A game must declare `possible_agents`, and its
    `max_episode_steps` counts moves.

    Everywhere else, such as in `envpull run` and the sampler, a module's `parallel_env` is used. If
    it has none, a step is one move, after which every agent is observed and gets its reward, and
    those that have ended leave.
    """
    from envpull._aec import AECEnv

    return AECEnv(id, **kwargs)


def make_parallel(id: str, **kwargs: _typing.Any) -> ParallelEnv:
    """Makes a multi-agent environment as a `pettingzoo.ParallelEnv`, with the options of `make`.

    Every agent in the episode is observed at each step, and has the shared infos in its own. One
    whose turn it is not needs no action. A time limit truncates every agent that is left. A
    PettingZoo package gives its own results, `state()` and `state_space`.

    `make` and `make_vec` take such an id too. Their spaces are dicts by agent, in which an absent
    agent's observation is stale. The reward is the sum, and the endings are the whole episode's.
    """
    from envpull._parallel import ParallelEnv

    return ParallelEnv(id, **kwargs)


# These load on first use, so that importing envpull stays quick and needs no optional package.
_MODULES = {"cluster", "compat", "multi_agent", "openenv", "record", "rllib", "sample", "sb3"}
_MEMBERS = {"AECEnv": "_aec", "ParallelEnv": "_parallel", "Sampler": "sample"}


def __getattr__(name: str) -> _typing.Any:
    if name in _MODULES:
        return _importlib.import_module(f"envpull.{name}")
    if name in _MEMBERS:
        return getattr(_importlib.import_module(f"envpull.{_MEMBERS[name]}"), name)
    raise AttributeError(f"module 'envpull' has no attribute {name!r}")


_script.announce()
_registration.serve_prefix()
try:
    register_ids()
except Error as _error:
    # The import must succeed, because `pull` and `sync` are how a registry is mended.
    _progress.warn(f"envpull registered no ids with Gymnasium: {_error}")
