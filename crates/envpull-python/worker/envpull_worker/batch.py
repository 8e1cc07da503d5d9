"""The environments of one worker: making them, and deciding whether they may share it."""

import contextlib
from typing import Any, Callable, Dict, List, Optional, Tuple

from . import adapters, making, randomness, spaces, stepping
from .adapters.gym import MODES, Player
from .failures import Failure
from .random_play import look, space_of
from .spaces import Node


class Batch:
    """The environments that one `create` request asked for."""

    def __init__(self) -> None:
        self.players: List[Player] = []
        # One for each player, if they have several agents. A team remembers who has ended.
        self.teams: List[adapters.Team] = []
        # The row that is being worked on, to blame for an exception.
        self.row: Optional[int] = None

    def create(self, request: Dict[str, Any]) -> Optional[Dict[str, Any]]:
        """The description, or None if each environment needs a process of its own."""
        own = request["member_kwargs"] or [{}] * request["count"]
        requests = [{**request, "kwargs": {**request["kwargs"], **kwargs}} for kwargs in own]
        # They keep the caller's functions alive, for a restart.
        self.requests, self.request, caller = requests, requests[0], request["caller"]
        if caller.get("options") and making.own_parameters(request) & set(caller["options"]):
            raise Failure("argument", "it has a parameter with the name of an option of envpull's")
        for row in range(request["count"]):
            self.row = row
            member = request["first"] + row
            start = randomness.Start(request["seed"], caller.get("generators"), member)
            self.players.append(making.make(requests[row], start))
            if row == 0:
                self.drawn = start.drawn
                if request["count"] > 1 and shares_state(self.players[0]):
                    return None
        self.row = None
        first = self.players[0]
        self.teams = [team for team in map(adapters.team_of, self.players) if team]
        self.dtypes = {} if request["wrappers"] else request["settings"]["dtypes"]
        self.observations, self.actions = self.spaces_of(first)
        self.check_spaces()
        return {
            "observation_space": self.observations.describe(),
            "action_space": self.actions.describe(),
            "multi_agent": bool(self.teams),
            "render_modes": [mode for mode in MODES if mode in first.render_modes()],
            "render_fps": first.render_fps(),
        }

    def spaces_of(self, player: Player) -> Tuple[Node, Node]:
        """The observation space and the action space, as they are now."""
        declared = space_of(player, "observation")
        known = spaces.with_dtypes(declared, self.dtypes)
        if known is None:
            self.dtypes = {**self.dtypes, **spaces.seen_dtypes(declared, self.look_at_spare())}
            known = spaces.with_dtypes(declared, self.dtypes)
        return known or declared, space_of(player, "action")

    def look_at_spare(self) -> List[Any]:
        """Observations of an environment that is made for the purpose, and leaves no trace."""
        states = {name: each.state() for name, each in randomness.GLOBALS.items()}
        seen: List[Any] = []
        # If the spare fails, so will the real one, at the call that is to blame.
        with contextlib.suppress(Exception), contextlib.closing(making.make(self.request)) as spare:
            seen = look(spare)
        for name, state in states.items():
            randomness.GLOBALS[name].restore(state)
        return seen

    def check_spaces(self) -> None:
        """The host compares workers, so members that share one must be compared here."""
        first = [stepping.spelling(node) for node in (self.observations, self.actions)]
        for row, player in enumerate(self.players[1:], 1):
            if [stepping.spelling(node) for node in self.spaces_of(player)] != first:
                self.row = row
                hint = "make them one at a time"
                raise Failure("environment", "its members differ in their spaces", hint)

    def attach(self, memory: Any, layout: Dict[str, Any]) -> Callable[[Any], bytes]:
        """Gives the function that makes the reply to a `step` request."""
        return stepping.Stepper(self, memory, layout).stepper()

    def close(self) -> None:
        for player in self.players:
            player.close()


def shares_state(player: Player) -> bool:
    # A lone environment starts sooner without this import.
    from . import shared_state

    return shared_state.find(player) is not None
