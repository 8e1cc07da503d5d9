"""Environments with several agents, as a `pettingzoo.AECEnv`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from envpull._inside import OUTERMOST
from envpull._zoo import ZooEnv, pettingzoo
from envpull.errors import NeedsResetError, _error
from envpull.multi_agent import ByAgent

Last = tuple[Any, Any, bool, bool, dict[str, Any]]


def _of_game(name: str) -> Any:
    """An attribute of the API, which is the package's own if its game takes turns."""

    def get(env: AECEnv) -> Any:
        if env._envpull_is_own:
            return env._envpull_member().get(name, OUTERMOST)
        if name not in vars(env):
            raise AttributeError(f"{name} cannot be accessed before reset")
        return vars(env)[name]

    def assign(env: Any, value: Any) -> None:
        if env._envpull_is_own:
            env._envpull_member().set(name, value, OUTERMOST)
        else:
            vars(env)[name] = value

    return property(get, assign)


class AECEnv(ZooEnv, pettingzoo.AECEnv):  # type: ignore[misc]
    """What `make_aec` returns.

    A PettingZoo game answers each call itself. The agents of any other environment give their
    actions one after another, and it steps when all that must act have done so.
    """

    _envpull_form = "aec"
    _envpull_is_own = False

    agents = _of_game("agents")
    agent_selection = _of_game("agent_selection")
    rewards = _of_game("rewards")
    _cumulative_rewards = _of_game("_cumulative_rewards")
    terminations = _of_game("terminations")
    truncations = _of_game("truncations")
    infos = _of_game("infos")

    def __init__(self, id: str, /, **options: Any) -> None:
        super().__init__(id, **options)
        is_own = self._envpull.about.get("takes_turns", False)
        self._envpull_set(_envpull_is_own=is_own, _envpull_moves=0)
        # What each agent last saw, who must act before the next step, and what they have chosen.
        self._envpull_set(_envpull_seen={}, _envpull_due=[], _envpull_chosen={})

    def _envpull_invoke(self, name: str, *arguments: Any) -> Any:
        return self._envpull.inside.package().ask("invoke", name, arguments)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begins an episode."""
        start = self._envpull.engine.reset_one(seed, options)
        self._envpull_set(_envpull_moves=0)
        if self._envpull_is_own:
            self._envpull.show()
            return
        self._envpull_set(_envpull_seen={})
        self._envpull_set(_cumulative_rewards={}, _skip_agent_selection=None)
        self._envpull_begin_round(*start)

    def step(self, action: Any) -> None:
        """Takes the action of `agent_selection`, which is `None` once that agent has ended."""
        if self._envpull_is_own:
            self._envpull_invoke("step", action)
            if action is not None:
                self._envpull_count_move()
                self._envpull.show()
            return
        if not vars(self).get("agents"):
            raise NeedsResetError(f"{self._envpull.spec.id} has no agent left: reset it")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise _error("action", f"`{agent}` has ended, so its only action is None")
            self._was_dead_step(None)
            return
        chosen = {**self._envpull_chosen, agent: action}
        due = [other for other in self._envpull_due if other not in chosen]
        step = None if due else self._envpull.engine.step_one(chosen)
        self._cumulative_rewards[agent] = 0
        if step is None:
            self._envpull_set(_envpull_chosen=chosen)
            self.agent_selection = due[0]
            self._clear_rewards()
        else:
            self._envpull_begin_round(step[0], step[4])

    def _envpull_count_move(self) -> None:
        """The engine sees none of a PettingZoo game's moves, so the time limit is kept here."""
        self._envpull_set(_envpull_moves=self._envpull_moves + 1)
        if self._envpull_moves == self._envpull.spec.max_episode_steps:
            going_on = [agent for agent, ended in self.terminations.items() if not ended]
            self.truncations.update(dict.fromkeys(going_on, True))

    def _envpull_begin_round(self, observation: ByAgent, info: ByAgent) -> None:
        (seen, rewards, terminations, truncations, own), waiting, common = self._results(
            observation, info
        )
        due = [agent for agent in vars(self)["agents"] if agent not in waiting]
        self._envpull_seen.update(seen)
        self._envpull_set(_envpull_due=due, _envpull_chosen={})
        before = self._cumulative_rewards
        self._envpull_set(
            agents=list(rewards),
            agent_selection=next(iter([*due, *rewards]), None),
            rewards=rewards,
            _cumulative_rewards={agent: before.get(agent, 0) + rewards[agent] for agent in rewards},
            terminations=terminations,
            truncations=truncations,
            infos={agent: {**common, **own[agent]} for agent in own},
            _skip_agent_selection=None,
        )
        self._deads_step_first()

    def observe(self, agent: str) -> Any:
        """What `agent` sees now."""
        if self._envpull_is_own:
            return self._envpull_invoke("observe", agent)
        if not self._envpull_seen:
            raise NeedsResetError(f"{self._envpull.spec.id} shows nothing before a reset")
        return self._envpull_seen.get(self._known(agent))

    def last(self, observe: bool = True) -> Last:
        """The observation, reward since its last move, endings and info of `agent_selection`."""
        if not self._envpull_is_own:
            return super().last(observe)  # type: ignore[no-any-return]
        results, info = self._envpull.inside.package().ask("last", observe)
        return (*results, info)

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        """Gives `agent_selection` until no agent is left."""
        if self._envpull_is_own:
            iterable: Iterable[str] = self._envpull_member().get("agent_iter", OUTERMOST)(max_iter)
            return iterable
        return super().agent_iter(max_iter)  # type: ignore[no-any-return]
