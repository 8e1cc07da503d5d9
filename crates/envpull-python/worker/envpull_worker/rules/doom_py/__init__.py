"""`doom_py` no longer builds, so its successor `vizdoom` is installed in its place."""

from typing import Any, Dict


def applies(settings: Dict[str, Any]) -> bool:
    return "doom-py" in settings["substituted"]


def install() -> None:
    from . import shim

    shim.install()
