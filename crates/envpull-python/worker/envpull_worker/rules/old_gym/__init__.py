"""Early gyms no longer install, and gym 0.26 has dropped much of what their packages use."""

from typing import Any, Dict


def applies(settings: Dict[str, Any]) -> bool:
    return bool(settings["bridged"])


def install() -> None:
    from . import bridge

    bridge.install()
