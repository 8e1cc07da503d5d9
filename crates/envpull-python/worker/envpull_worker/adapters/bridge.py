"""What the adapters of APIs for language agents share. Their packages need not have Gymnasium."""

import random
import string
from typing import Any, Dict, Optional, Tuple

from ..failures import Failure
from .gym import Player

Step = Tuple[Any, Any, bool, bool, Dict[str, Any]]


class Space:
    def __init__(self) -> None:
        self.random = random.Random()

    def seed(self, seed: Optional[int] = None) -> None:
        self.random.seed(seed)


class Text(Space):
    """Any text. A `max_length` of 2^28 tells the host that `charset` is no limit."""

    charset, min_length, max_length = string.printable, 0, 1 << 28

    def contains(self, value: Any) -> bool:
        return isinstance(value, str)

    def sample(self) -> str:
        return "".join(self.random.choices(string.ascii_letters + string.digits + " []", k=8))


class Anything(Space):
    """The space of values that an API does not describe."""

    def sample(self) -> None:
        return None

    def contains(self, value: Any) -> bool:
        return True


def text_of(action: Any) -> str:
    if not isinstance(action, str):
        raise Failure("action", f"an action is text, not {action!r:.80}", raised="TypeError")
    return str(action)


class Bridged(Player):
    """Plays a bridge: an object with Gymnasium's `step` and `reset` around the package's own."""

    def __init__(self, env: Any, render_mode: Optional[str]) -> None:
        super().__init__(env, render_mode)
        self.draws_by_mode = False

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Tuple[Any, Any]:
        if seed is not None:
            self.seed(seed)
        observation, info = self.env.reset(seed=seed, options=options or {})
        return observation, info


def refuse_options(options: Dict[str, Any], *known: str) -> None:
    for key in sorted(options.keys() - set(known)):
        hint = "its options are: " + ", ".join(known) if known else "leave it out"
        raise Failure("argument", f"its reset() takes no option `{key}`", hint)
