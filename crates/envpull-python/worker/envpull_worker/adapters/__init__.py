"""A file for each API that environments are written to.

`gym` serves one agent, in any era. An API that is told by looking at an environment with several
agents has a `recognise`, and is listed in `TEAMS`.

An API with ids of its own is listed in `APIS`. Its entries are `MODULE:NAME#API:KEY`, and it has:

- `ids(modules)`: the definitions of a package's ids;
- `find(key, request)`: what makes the environment, its Gymnasium spec or None, and its kwargs;
- `PLAYER`: the `Player` that gives such an environment today's form.

`vector:` before `API:KEY`, or before a Gymnasium id, marks an id that is only a vector.
"""

import importlib
import importlib.util
from typing import Any, Dict, List, Optional, Tuple

from . import aec, lists, parallel
from .gym import Player, form_of
from .team import ACTS, TRUNCATED, Team, Turn

__all__ = ["ACTS", "TRUNCATED", "Team", "Turn", "api_of", "ids", "team_of"]

TEAMS = [aec.recognise, parallel.recognise, lists.recognise]
# Each with the library that a package of that kind has. Builds store these names.
APIS = {
    "envhub": "env",
    "openenv": "openenv",
    "pettingzoo": "pettingzoo",
    "reasoning_gym": "reasoning_gym",
    "textarena": "textarena",
    "vector": None,
}


def team_of(player: Player) -> Optional[Team]:
    """The environment's agents, if it has several."""
    team: Optional[Team] = player.team()
    return team or next(filter(None, (recognise(player) for recognise in TEAMS)), None)


def load(api: str) -> Any:
    """Most workers need none of them, and start sooner without."""
    return importlib.import_module("." + api, __name__)


def ids(modules: List[str]) -> List[Dict[str, Any]]:
    """The ids that a package has outside Gymnasium's registry."""
    present = [
        api for api, library in APIS.items() if library and importlib.util.find_spec(library)
    ]
    return [env for api in present for env in load(api).ids(modules)]


def api_of(request: Dict[str, Any]) -> Tuple[Any, str]:
    """The adapter of a `create` request, or None for gym's; and the id or key after the `#`."""
    id = request["entry"].partition("#")[2]
    api, colon, key = id.partition(":")
    if api == "vector" and key.partition(":")[0] in APIS:
        api, colon, key = key.partition(":")
    if colon and api in APIS:
        return load(api), key
    return load("vector") if form_of(request) == "vector" else None, id
