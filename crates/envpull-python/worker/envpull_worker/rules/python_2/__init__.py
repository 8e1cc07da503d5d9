"""Packages of gym's time may be Python 2, which no build can have.

`imports` has `source` compile each file that is, by its own syntax or by its package's.
"""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any, Dict, Optional

from ... import imports


def applies(settings: Dict[str, Any]) -> bool:
    return bool(settings["gym"])


def install() -> None:
    imports.MAY_BE_PYTHON_2.update(imports.OWN)
    sys.meta_path.append(Siblings())


class Siblings:
    """Finds `import name` beside the importing module, as Python 2 did, if nothing else has it."""

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[ModuleSpec]:
        frame: Optional[FrameType] = sys._getframe(1)
        while frame is not None and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        package = frame.f_globals.get("__package__") if frame else None
        if path is not None or frame is None or not imports.is_own(package):
            return None
        beside = os.path.join(os.path.dirname(frame.f_code.co_filename), name)
        if not (os.path.isfile(beside + ".py") or os.path.isdir(beside)):
            return None
        loader: Any = self
        return ModuleSpec(name, loader, origin=f"{package}.{name}")

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = importlib.import_module(str(module.__spec__.origin))
