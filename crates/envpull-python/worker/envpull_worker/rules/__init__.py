"""A folder for each repair: why it is needed, when it applies, its shim and its test.

A rule is keyed by an era or a dependency, never by a package. Its shim loads only where it applies.
"""

from typing import Any, Dict

from . import doom_py, dropped_names, mujoco_gl, old_gym, python_2, siblings

# In the order in which they are installed.
RULES = [mujoco_gl, doom_py, dropped_names, python_2, siblings, old_gym]


def install(settings: Dict[str, Any]) -> None:
    for rule in RULES:
        if rule.applies(settings):
            rule.install()
