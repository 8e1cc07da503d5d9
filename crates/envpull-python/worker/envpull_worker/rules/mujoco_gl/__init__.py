"""MuJoCo draws through a window unless MUJOCO_GL says otherwise, and a server has no display."""

import importlib.util
import sys
from typing import Any, Dict


def applies(settings: Dict[str, Any]) -> bool:
    return importlib.util.find_spec("mujoco") is not None


def install() -> None:
    if sys.platform == "linux":
        from . import shim

        shim.install()
