"""Python 2 looked for a module beside the one that imports it, as Python 3 does for a script.

A script in a folder above would also have given the modules beside itself.
"""

import importlib
import linecache
import os
import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any, Dict, Optional

from ... import imports


def applies(settings: Dict[str, Any]) -> bool:
    return True


def install() -> None:
    sys.meta_path.append(Siblings(bool(imports.MAY_BE_PYTHON_2)))


def is_needed(frame: FrameType, beside: str) -> bool:
    """An indented import may be a test for a library, after which a neighbour is merely named."""
    file = frame.f_code.co_filename
    line = linecache.getline(file, frame.f_lineno)
    # What wraps a library is often named after it.
    is_around = file.startswith(beside + os.sep) and f" {os.path.basename(beside)}." not in line
    return file != beside + ".py" and not is_around and line.startswith(("import", "from"))


class Siblings:
    """Finds `import name` beside or above the importing module, if nothing else has it."""

    def __init__(self, is_old: bool) -> None:
        self.is_old = is_old

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[ModuleSpec]:
        frame: Optional[FrameType] = sys._getframe(1)
        while frame is not None and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        package = frame.f_globals.get("__package__") if frame else None
        if path is not None or frame is None or not imports.is_own(package):
            return None
        folder, is_old = os.path.dirname(frame.f_code.co_filename), self.is_old
        while package:
            beside = os.path.join(folder, name)
            is_there = os.path.isfile(beside + ".py") or os.path.isdir(beside)
            if is_there and (is_old or is_needed(frame, beside)):
                loader: Any = self
                return ModuleSpec(name, loader, origin=f"{package}.{name}")
            folder, package, is_old = os.path.dirname(folder), package.rpartition(".")[0], False
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        # Its own files may import it by this name, and must not find the empty stand-in.
        del sys.modules[module.__name__]
        sys.modules[module.__name__] = importlib.import_module(str(module.__spec__.origin))
