"""A folder for each repair: why it is needed, when it applies, its shim and its test.

A rule is keyed by an era or a dependency, never by a package. Its shim loads only where it applies.
Whether it applies goes into the lock, so that must not depend on the machine.
"""

from typing import Any, Dict, List, Optional

from ..failures import Failure
from . import doom_py, dropped_names, highway_env, mujoco_gl, old_gym, python_2, siblings

# In the order in which they are installed.
RULES = [mujoco_gl, highway_env, doom_py, dropped_names, python_2, siblings, old_gym]
NAMED = {rule.__name__.rpartition(".")[2]: rule for rule in RULES}


def names(settings: Dict[str, Any]) -> List[str]:
    """The build's own rules. One that envpull gains later never reaches a pinned build."""
    pinned: Optional[List[str]] = settings.get("repairs")
    return [name for name in NAMED if NAMED[name].applies(settings)] if pinned is None else pinned


def install(settings: Dict[str, Any]) -> None:
    for name in names(settings):
        if name not in NAMED:
            problem = f"it was pinned with the repair `{name}`, which this envpull lacks"
            raise Failure("manifest", problem, "upgrade envpull")
        NAMED[name].install()
