"""Finds the script that this process runs, whose project counts from any working folder."""

from __future__ import annotations

import os
import sys
import traceback
from pathlib import Path

from envpull import _native

# For the processes that a script starts and that have no script of their own, as Ray's workers.
_INHERITED = "ENVPULL_SCRIPT"


def announce() -> None:
    # Under a debugger, a profiler or pytest, the script is the outermost file that is no tool's.
    callers = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
    main = getattr(sys.modules.get("__main__"), "__file__", None)
    script = next(filter(_is_users, [main or "", *reversed(callers)]), os.environ.get(_INHERITED))
    if script and _native.set_script(script):
        os.environ[_INHERITED] = os.path.abspath(script)
    else:
        os.environ.pop(_INHERITED, None)


def _is_users(file: str) -> bool:
    """A virtual environment may lie in one project and serve another, so its files say nothing."""
    folders = Path(os.path.abspath(file)).parents
    libraries = Path(os.__file__).parent, Path(__file__).parent
    return (
        os.path.isfile(file)
        and not (folders[0].parent / "pyvenv.cfg").exists()
        and not any(
            it in libraries or it.name in ("site-packages", "dist-packages") for it in folders
        )
    )
