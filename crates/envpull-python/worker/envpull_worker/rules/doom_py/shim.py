"""The API of `doom_py`, on top of `vizdoom`."""

import importlib
import os
import re
import tempfile
from typing import Any, Optional

from ...imports import provide

# doom-py's formats had red and blue the other way round in memory.
FORMATS = {"BGR24": "RGB24", "BGRA32": "RGBA32", "ABGR32": "ARGB32", "CBCGCR": "CRCGCB"}
FORMATS.update({new: old for old, new in FORMATS.items()})
# vizdoom drops a whole list of buttons for one name that it does not know.
BUTTONS = {"ALATTACK": "ALTATTACK"}
RENAMED = {**FORMATS, **BUTTONS}


class State:
    """A game state under doom-py's names. After an episode's end it has no image."""

    def __init__(self, state: Any, last: Optional["State"]) -> None:
        self.number: int = state.number if state else last.number if last else 0
        self.image_buffer = state.screen_buffer if state else None
        self.game_variables = state.game_variables if state else None


def install() -> None:
    vizdoom: Any = importlib.import_module("vizdoom")
    folder = os.path.dirname(vizdoom.__file__)

    class Loader:
        def get_vizdoom_path(self) -> str:
            return os.path.join(folder, "vizdoom")

        def get_freedoom_path(self) -> str:
            return os.path.join(folder, "freedoom2.wad")

        def get_scenario_path(self, name: str) -> str:
            return os.path.join(folder, "scenarios", name)

    class DoomGame(vizdoom.DoomGame):  # type: ignore[misc]
        last_state: Optional[State] = None

        def load_config(self, path: str) -> Any:
            with open(path, encoding="latin-1") as file:
                text = file.read()
            text = re.sub(r"\w+", lambda word: RENAMED.get(word[0].upper(), word[0]), text)
            # Paths in the file are relative to it, and the copy lies elsewhere.
            beside = os.path.dirname(os.path.abspath(path))
            text = re.sub(
                r"(?im)^(\s*\w+path\s*=\s*)(\S.*)$",
                lambda line: line[1] + os.path.join(beside, line[2]),
                text,
            )
            with tempfile.NamedTemporaryFile("w", encoding="latin-1", suffix=".cfg") as copy:
                copy.write(text)
                copy.flush()
                return super().load_config(copy.name)

        def set_screen_format(self, format: Any) -> None:
            name = FORMATS.get(format.name, format.name)
            super().set_screen_format(getattr(vizdoom.ScreenFormat, name))

        def get_state(self) -> State:
            self.last_state = State(super().get_state(), self.last_state)
            return self.last_state

    members = {name: value for name, value in vars(vizdoom).items() if not name.startswith("_")}
    members.update(DoomGame=DoomGame, Loader=Loader)
    provide("doom_py", **members)
    provide("doom_py.vizdoom", **members)
