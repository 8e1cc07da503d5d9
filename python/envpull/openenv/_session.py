"""An envpull environment as an OpenEnv `Environment`. Nothing else of it can be reached."""

from __future__ import annotations

import contextlib
import math
import threading
import uuid
from collections.abc import Iterator
from typing import Any

import pydantic
from openenv.core.env_server import types
from openenv.core.env_server.interfaces import Environment

import envpull
from envpull.errors import _error
from envpull.multi_agent import MultiAgentEnv
from envpull.openenv._json import action_of, to_json
from envpull.record._statistics import as_number


class Game:
    """What all sessions of an app share."""

    def __init__(self, id: str, kwargs: dict[str, Any]) -> None:
        with envpull.make(id, **kwargs) as env:
            self.spec, self.kwargs = env._envpull.spec, kwargs
            self.has_agents = env._envpull.description["multi_agent"]
            # One of OpenEnv's own keeps its fields, so that its typed client works.
            self.is_openenv = "#openenv:" in self.spec.entry
            actions, observations = env.action_space, env.observation_space
            if self.is_openenv:
                self.action_class = _with_schema(types.Action, actions.schema)  # type: ignore[attr-defined]
                self.observation_class = _with_schema(types.Observation, observations.schema)  # type: ignore[attr-defined]
                return
        self.action_class = pydantic.create_model(
            "Action", __base__=types.Action, action=(Any, pydantic.Field(description=str(actions)))
        )
        self.observation_class = pydantic.create_model(
            "Observation",
            __base__=types.Observation,
            observation=(Any, pydantic.Field(description=str(observations))),
            info=(Any, ...),
            truncated=(bool, False),
            **({"rewards": (Any, {})} if self.has_agents else {}),
        )

    def make(self) -> Any:
        kind = MultiAgentEnv if self.has_agents else envpull.Env
        # A session that begins after an update must not play another build.
        return kind(self.spec.id, _build=self.spec.build, **self.kwargs)


def _with_schema(base: Any, schema: dict[str, Any]) -> Any:
    """A model that takes any fields. The environment's own model checks them, in its worker."""
    schema = to_json(schema)

    class Fields(base):  # type: ignore[misc]
        model_config = pydantic.ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
            return schema

    return Fields


@contextlib.contextmanager
def _briefly() -> Iterator[None]:
    """A client is told the cause, and not the package's traceback or the server's remedies."""
    try:
        yield
    except envpull.Error as error:
        cause = str(error.args[0]).partition("\nTraceback")[0]
        raise RuntimeError(f"{error.kind}: {cause}") from error


class Session(Environment):  # type: ignore[misc]
    """It opens its environment at the first reset, so that asking for a schema costs nothing."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, game: Game, places: threading.BoundedSemaphore) -> None:
        super().__init__()
        self._game, self._places = game, places
        self._env: Any = None
        self._state = types.State()

    def reset(self, seed: Any = None, episode_id: Any = None, **options: Any) -> Any:
        state = types.State(episode_id=episode_id or str(uuid.uuid4()))
        if self._game.is_openenv and episode_id is not None:
            options["episode_id"] = episode_id
        with _briefly():
            observation, info = self._open().reset(seed=seed, options=options or None)
        self._state = state
        return self._observed(observation, info)

    def _open(self) -> Any:
        if self._env is None:
            if not self._places.acquire(blocking=False):
                raise _error("limit", "the server has as many environments open as it allows")
            try:
                self._env = self._game.make()
            except BaseException:
                self._places.release()
                raise
        return self._env

    def step(self, action: Any, timeout_s: Any = None, **kwargs: Any) -> Any:
        with _briefly():
            if self._env is None:
                raise _error("needs-reset", "reset first, in the same WebSocket session")
            if self._game.is_openenv:
                given = action.model_dump(exclude_unset=True)
            else:
                given = action_of(self._env.action_space, action.action)
            observation, reward, terminated, truncated, info = self._env.step(given)
            self._state.step_count += 1
            more = {"rewards": to_json(reward)} if self._game.has_agents else {}
            if self._game.has_agents:
                terminated, truncated = terminated["__all__"], truncated["__all__"]
            total = sum(map(_number, reward.values() if self._game.has_agents else [reward]))
        if not self._game.is_openenv:
            more["truncated"] = bool(truncated)
        done = bool(terminated or truncated)
        return self._observed(observation, info, reward=total, done=done, **more)

    def _observed(self, observation: Any, info: Any, **outcome: Any) -> Any:
        if self._game.is_openenv:
            fields = {"metadata": info, **observation}
        else:
            fields = {"observation": to_json(observation), "info": to_json(info)}
        return self._game.observation_class(**fields, **outcome)

    @property
    def state(self) -> Any:
        """For one of OpenEnv's own, what its own server would give."""
        if not self._game.is_openenv or self._env is None:
            return self._state
        with _briefly():
            return types.State(**self._env.get_attr("state"))

    def get_metadata(self) -> Any:
        spec = self._game.spec
        about = spec.summary or spec.description or spec.id
        return types.EnvironmentMetadata(name=spec.id, description=about, version=spec.version)

    def close(self) -> None:
        env, self._env = self._env, None
        if env is not None:
            try:
                env.close()
            finally:
                self._places.release()


def _number(reward: Any) -> float:
    number = as_number(reward)
    if number is None or not math.isfinite(number):
        problem = f"the reward is {reward!r:.80}, and OpenEnv carries one finite number"
        raise _error("environment", problem + "; a vector needs `reward_weights` at the server")
    return number
