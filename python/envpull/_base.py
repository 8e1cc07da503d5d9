"""What single, vector and multi-agent environments have in common."""

from __future__ import annotations

import importlib.util
from typing import Any

from gymnasium.envs.registration import EnvSpec

from envpull import _native
from envpull._options import is_option, open_engine
from envpull._progress import warn
from envpull._registration import entry_points
from envpull._spec import Spec
from envpull._window import Window


class Base:
    """Owns an engine, shows it to a person if asked, and pickles as the way to open it again."""

    metadata: dict[str, Any]
    render_mode: str | None
    spec: EnvSpec | None

    def _open(self, id: str, num_envs: int, autoreset: str, options: dict[str, Any]) -> None:
        self._engine: _native.Engine = open_engine(id, num_envs, autoreset, **options)
        self._spec = self._engine.spec()
        self._given = {key: value for key, value in options.items() if key != "_build"}
        description = self._engine.description()
        fps = description["render_fps"]
        self.render_mode = options.get("render_mode")
        self.metadata = {
            "render_modes": _with_human(description["render_modes"]),
            "render_fps": int(fps) if fps.is_integer() else fps,
        }
        self.spec = _gymnasium_spec(self._spec, self._given)
        self._window = Window(self._spec.id, fps) if self.render_mode == "human" else None

    def _show(self) -> None:
        if self._window is not None:
            self._window.show(self._engine.render(0))

    def _frame(self, index: int) -> Any:
        """What `render()` returns: nothing in `human` mode, where every step is shown."""
        if self.render_mode is None:
            warn(f"{self._spec.id} draws nothing, because it was made with no `render_mode`")
            return None
        return None if self._window is not None else self._engine.render(index)

    def _close(self) -> None:
        self._engine.close()
        if self._window is not None:
            self._window.close()

    def _arguments(self) -> dict[str, Any]:
        """The keywords with which the constructor makes another of these."""
        return self._given

    def __reduce__(self) -> tuple[Any, ...]:
        recipe = (type(self), self._spec.id, self._spec.build, self._arguments())
        # `gymnasium.make` replaces the spec with one that its wrappers build on.
        return _restore, recipe, {"spec": self.spec}


def _restore(kind: Any, id: str, build: str, arguments: dict[str, Any]) -> Any:
    """Pickles name this function, so its name and arguments stay."""
    return kind(id, _build=build, **arguments)


def _with_human(modes: list[str]) -> list[str]:
    # `check_env` tries every mode that is listed, so one that cannot work here is left out.
    can_show = importlib.util.find_spec("pygame") if "rgb_array" in modes else "ansi" in modes
    return ["human", *modes] if can_show else modes


def _gymnasium_spec(spec: Spec, options: dict[str, Any]) -> EnvSpec:
    kwargs = {key: value for key, value in spec.kwargs.items() if not is_option(key)}
    kwargs.update(options)
    kwargs.pop("max_episode_steps", None)
    entry_point, vector_entry_point = entry_points(spec.id)
    return EnvSpec(
        spec.id,
        entry_point=entry_point,
        vector_entry_point=vector_entry_point,
        reward_threshold=spec.reward_threshold,
        nondeterministic=spec.nondeterministic,
        max_episode_steps=spec.max_episode_steps,
        kwargs=kwargs,
    )


def given(**options: Any) -> dict[str, Any]:
    """The options that differ from their defaults, so that a spec shows only those."""
    defaults = open_engine.__kwdefaults__ or {}
    return {key: value for key, value in options.items() if value is not defaults[key]}


class Single(Base):
    """One environment, whose insides can be reached where it is a Python package."""

    def get_attr(self, name: str) -> Any:
        """An attribute of the package's own environment, as plain data."""
        return self._engine.get_attr(0, name)

    def set_attr(self, name: str, value: Any) -> None:
        """Sets an attribute of the package's own environment to plain data."""
        self._engine.set_attr(0, name, value)

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Calls a method of the package's own environment, with plain data in and out."""
        return self._engine.call(0, name, args, kwargs)

    def render(self) -> Any:
        """A frame in the mode that was chosen at creation."""
        return self._frame(0)

    def close(self) -> None:
        """Ends the environment and its worker. Closing twice is allowed."""
        self._close()
