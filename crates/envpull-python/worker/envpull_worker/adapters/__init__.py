"""A file for each API that environments are written to.

`gym` serves one agent, in any era. Each API for several has a `recognise`, and is listed here.
"""

from typing import Optional

from . import lists, parallel
from .gym import Player
from .team import ACTS, TRUNCATED, Team, Turn

__all__ = ["ACTS", "TRUNCATED", "Team", "Turn", "team_of"]

TEAMS = [parallel.recognise, lists.recognise]


def team_of(player: Player) -> Optional[Team]:
    """The environment's agents, if it has several."""
    return next(filter(None, (recognise(player) for recognise in TEAMS)), None)
