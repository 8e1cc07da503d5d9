"""What PettingZoo's two kinds of environment have in common."""

from __future__ import annotations

from typing import Any

from gymnasium import Space

from envpull._inside import OUTERMOST
from envpull.errors import UsageError, _error
from envpull.multi_agent import _Agents

try:
    import pettingzoo
except ImportError as cause:
    _message = f"`make_parallel` and `make_aec` need PettingZoo: {cause}"
    raise _error("missing-module", _message, "pip install pettingzoo") from None

__all__ = ["ZooEnv", "pettingzoo"]


class ZooEnv(_Agents):
    def __init__(self, id: str, /, **options: Any) -> None:
        super().__init__(id, **options)
        self.metadata.setdefault("name", self._envpull.spec.id)

    def _envpull_keeps(self, name: str) -> bool:
        # PettingZoo's own tests set this on every environment.
        return super()._envpull_keeps(name) or (name == "max_cycles" and not hasattr(self, name))

    def state(self) -> Any:
        """The view of the whole environment, where it offers one."""
        try:
            state = self._envpull_member().get("state", OUTERMOST)
        except AttributeError:
            raise NotImplementedError(f"{self._envpull.spec.id} has no `state`") from None
        return state() if callable(state) else state

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[self._known(agent)]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[self._known(agent)]

    def _known(self, agent: str) -> str:
        if agent not in self.observation_spaces:
            raise UsageError(f"{agent!r} is not one of the agents {self.possible_agents}")
        return agent
