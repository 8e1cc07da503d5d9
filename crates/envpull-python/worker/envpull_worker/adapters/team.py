"""The one form that every API for several agents is given."""

from typing import Any, Dict, List, Optional, Sequence, Tuple

from ..failures import Failure
from ..spaces import Node
from .gym import Player

PRESENT, ACTS, TERMINATED, TRUNCATED = 1, 2, 4, 8
COMMON = "__common__"
# For each agent: its observation or None, its reward and its status. Then the infos by agent.
Turn = Tuple[List[Tuple[Any, Any, int]], Dict[str, Any]]


def status(terminated: Any, truncated: Any) -> int:
    ending = (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0)
    return PRESENT | (ending or ACTS)


class Team:
    """The agents of one environment, in a fixed order."""

    # Whether the environment wants an action for an agent that has ended.
    takes_ended_agents = False

    def __init__(self, player: Player, names: Sequence[Any]) -> None:
        self.player = player
        self.names = list(names)
        self.numbers = {str(name): at for at, name in enumerate(self.names)}
        # The last results as the package gave them, where it gives them by agent.
        self.returned: Optional[Tuple[Any, ...]] = None

    def numbered(self, actions: Any, acting: List[int]) -> Dict[int, Any]:
        """The caller's own dict of actions, by the numbers of the agents that act."""
        if not isinstance(actions, dict):
            raise Failure("action", f"{actions!r:.80} is not a dict of each agent's action")
        for name in actions:
            if str(name) not in self.numbers:
                raise Failure("action", f"`{name}` is not one of {', '.join(self.numbers)}")
        given = {self.numbers[str(name)]: action for name, action in actions.items()}
        for at in acting:
            if at not in given:
                raise Failure("action", f"`{self.names[at]}` is missing")
        waiting = () if self.takes_ended_agents else given.keys() - acting
        return {at: action for at, action in given.items() if at not in waiting}

    def space(self, which: str) -> Node:
        """A dict of each agent's `observation` or `action` space."""
        raise NotImplementedError

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Turn:
        raise NotImplementedError

    def step(self, actions: Dict[int, Any]) -> Turn:
        """Takes the action of each agent that acts, by its number."""
        raise NotImplementedError
