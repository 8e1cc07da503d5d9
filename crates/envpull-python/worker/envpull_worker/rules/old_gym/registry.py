"""The registry of earlier gyms: its arguments, its methods, its `make` and its scoreboard."""

import inspect
import types
from typing import Any, Dict

from ... import imports
from ...adapters.gym import five_results, package_is_old, resets_with_seed

LIMIT_TAG = "wrapper_config.TimeLimit.max_episode_steps"


class Registry(Dict[str, Any]):
    """The dict of gym 0.26, with the members of the class that it replaced."""

    def all(self) -> Any:
        return list(self.values())

    def spec(self, id: str) -> Any:
        return self[id]

    @property
    def env_specs(self) -> "Registry":
        return self


def install(gym: Any) -> None:
    registration = gym.envs.registration
    registration.registry = gym.envs.registry = Registry(registration.registry)
    new_register, new_make = registration.register, registration.make
    known = {*inspect.signature(new_register).parameters}

    def register(id: str, entry_point: Any = None, **fields: Any) -> None:
        tags = fields.get("tags") or {}
        steps = fields.get("max_episode_steps") or fields.get("timestep_limit")
        fields.update(
            max_episode_steps=steps or tags.get(LIMIT_TAG), kwargs=fields.get("kwargs") or {}
        )
        new_register(id, entry_point, **{key: fields[key] for key in fields if key in known})
        if id in registration.registry:
            registration.registry[id].tags = tags

    class OldResults(gym.Wrapper):  # type: ignore[misc]
        """One of gym's own environments, as an old package expects it to behave."""

        next_seed = None

        def seed(self, seed: Any = None) -> Any:
            self.next_seed = seed
            return [seed]

        def reset(self) -> Any:
            seed, self.next_seed = self.next_seed, None
            return self.env.reset(seed=seed)[0]

        def step(self, action: Any) -> Any:
            observation, reward, terminated, truncated, info = five_results(self.env.step(action))
            return observation, reward, terminated or truncated, info

        def render(self, mode: str = "human", **_: Any) -> Any:
            self.unwrapped.render_mode = mode
            return self.env.render()

    def make(id: Any, **kwargs: Any) -> Any:
        if not package_is_old():
            return new_make(id, **kwargs)
        env = new_make(id, disable_env_checker=True, **kwargs)
        if not resets_with_seed(env):
            return env
        if isinstance(env, gym.wrappers.TimeLimit):
            return gym.wrappers.TimeLimit(OldResults(env.env), env._max_episode_steps)
        return OldResults(env)

    for module in (gym, gym.envs, registration):
        module.register, module.make = register, make
    # The entry point was optional.
    registration.EnvSpec.__init__.__defaults__ = (None, *registration.EnvSpec.__init__.__defaults__)
    registration.EnvSpec.tags = {}
    registration.EnvSpec._kwargs = property(lambda spec: spec.kwargs)
    registration.EnvSpec._entry_point = property(lambda spec: spec.entry_point)
    registration.EnvSpec._env_name = property(lambda spec: spec.name)
    registration.EnvSpec.timestep_limit = property(lambda spec: spec.max_episode_steps)
    install_scoreboard()


def install_scoreboard() -> None:
    """Keeps the groups and summaries that packages wrote for the scoreboard of gym's first year."""
    board = types.SimpleNamespace(groups={}, envs={})

    def add_group(id: str, name: str = "", description: str = "", **_: Any) -> None:
        board.groups[id] = {"name": name}

    def add_task(
        id: str, group: str = "", summary: str = "", description: str = "", **_: Any
    ) -> None:
        board.envs[id] = {"group": group, "summary": summary, "description": description}

    members = {"registry": board, "add_group": add_group, "add_task": add_task}
    imports.provide("gym.scoreboard", **members)
    imports.provide("gym.scoreboard.registration", **members)
