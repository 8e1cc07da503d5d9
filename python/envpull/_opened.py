"""An engine, with all that an environment object keeps beside it."""

from __future__ import annotations

import contextlib
import importlib.util
from typing import Any

from gymnasium import Space
from gymnasium.envs.registration import EnvSpec

from envpull._crossing.values import NotPlain
from envpull._inside import Inside, marked
from envpull._options import is_option, open_inside
from envpull._progress import warn
from envpull._spaces import to_gymnasium
from envpull._spec import entry_points
from envpull._window import Window
from envpull.errors import ClosedError, NeedsResetError, WorkerError


def as_given(options: dict[str, Any]) -> dict[str, Any]:
    """The caller's own options, without those that a pickle adds."""
    return {key: value for key, value in options.items() if key not in ("_build", "_saved")}


class Opened:
    """It is one attribute of its owner, so that it hides few names of a package's own."""

    is_copy = False

    def __init__(
        self, id: str, num_envs: int, autoreset: str, options: dict[str, Any], **manner: Any
    ) -> None:
        self.inside: Inside
        self.inside, self.about = open_inside(id, num_envs, autoreset, **options, **manner)
        self.engine = engine = self.inside.engine
        self.spec, self.description = engine.spec(), engine.description()
        self.given = as_given(options)
        self.render_mode: str | None = options.get("render_mode")
        fps = self.description["render_fps"]
        self.window = Window(self.spec.id, fps) if self.render_mode == "human" else None

    def __deepcopy__(self, memo: dict[int, Any]) -> Opened:
        twin = object.__new__(Opened)
        twin.__dict__ = self.__dict__.copy()
        twin.inside, twin.is_copy = self.inside.copy(memo), True
        twin.engine = memo[id(self.engine)] = twin.inside.engine
        memo[id(self)] = twin
        if self.window is not None:
            twin.window = Window(self.spec.id, self.description["render_fps"])
            memo[id(self.window)] = twin.window
        self.inside.pass_values_to(twin.inside, memo)
        return twin

    def spaces(self, index: int = 0) -> tuple[Space[Any], Space[Any]]:
        """One environment's observation space and action space."""
        if self.engine.is_python:
            observations, actions = self.inside.package(index).ask("spaces", False)
            return observations, actions
        both = self.description["observation_space"], self.description["action_space"]
        return to_gymnasium(both[0]), to_gymnasium(both[1])

    def metadata(self) -> dict[str, Any]:
        fps = self.description["render_fps"]
        modes = self.about.get("render_modes", self.description["render_modes"])
        # `check_env` tries every mode that is listed, so one that cannot work here is left out.
        can_show = importlib.util.find_spec("pygame") if "rgb_array" in modes else "ansi" in modes
        shown = ["human"] if can_show and "human" not in modes else []
        return {
            **self.about.get("metadata", {}),
            "render_modes": shown + [mode for mode in modes if can_show or mode != "human"],
            "render_fps": int(fps) if fps.is_integer() else fps,
        }

    def registered_kwargs(self) -> dict[str, Any]:
        kwargs = {**self.about.get("kwargs", {}), **self.spec.kwargs}
        for name, value in self.about.get("stored_kwargs", {}).items():
            # One that comes back whole is known again, but the caller may change a part of these.
            if name not in self.given and isinstance(value, (list, dict)):
                with contextlib.suppress(NotPlain):
                    kwargs[name] = marked(kwargs[name])
        own = self.about.get("options", ())
        return {key: value for key, value in kwargs.items() if key in own or not is_option(key)}

    def gymnasium_spec(self) -> EnvSpec:
        spec, kwargs = self.spec, {**self.registered_kwargs(), **self.given}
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

    def show(self) -> None:
        if self.window is not None:
            self.window.show(self.engine.render(0))

    def frame(self, index: int) -> Any:
        """What `render()` returns: nothing in `human` mode, where every step is shown."""
        if self.render_mode is None:
            warn(f"{self.spec.id} draws nothing, because it was made with no `render_mode`")
        if self.render_mode is None or self.window is not None:
            return None
        return (self.engine.render_as_returned if self.engine.is_python else self.engine.render)(
            index
        )

    def close(self) -> None:
        try:
            # The package's `close` may read what was last written.
            with contextlib.suppress(ClosedError, NeedsResetError, WorkerError):
                if self.engine.is_python:
                    self.inside.push(only_writes=True)
                    # A copy that is only dropped leaves the original's files alone.
                    for index in range(self.inside.count if self.is_copy else 0):
                        self.inside.package(index).ask("close_at_end")
        finally:
            self.engine.close()
            if self.window is not None:
                self.window.close()
