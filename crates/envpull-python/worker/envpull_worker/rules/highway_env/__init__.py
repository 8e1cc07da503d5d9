"""`highway_env` draws blank frames under SDL's `dummy` driver, but not under `offscreen`.

That cannot be every package's default: the SDL in old wheels of pygame may lack it.
"""

import importlib.util
import os
from typing import Any, Dict


def applies(settings: Dict[str, Any]) -> bool:
    return importlib.util.find_spec("highway_env") is not None


def install() -> None:
    if os.environ.get("SDL_VIDEODRIVER") == "dummy":
        os.environ["SDL_VIDEODRIVER"] = "offscreen"
