"""Plays an environment in a plain loop, as the measure of what the worker must give."""

import copy
from typing import Any, Dict, List

import numpy as np

from . import adapters, making, rewards, wire
from .adapters.gym import five_results
from .random_play import actions_of, sample


def play(request: Dict[str, Any]) -> bytes:
    """The reply that tells an episode from seed 0: each action, with its results."""
    player = making.make(request)
    team = adapters.team_of(player)
    moments: List[bytes] = []
    reward: Any
    is_over: Any

    def note(action: Any, observation: Any, reward: Any, is_over: Any, info: Any) -> None:
        moment = [action, observation, reward, bool(is_over), wire.as_info(info)]
        # Encoded at once, since the package may go on to change what it returned.
        moments.append(wire.message(0, moment, True)[5:])

    def by_agent(turn: Any) -> Dict[str, Any]:
        assert team is not None
        return {name: agent[0] for name, agent in zip(team.numbers, turn) if agent[2]}

    if team is None:
        (observation, info), reward = player.reset(0, None), 0.0
    else:
        turn, info = team.reset(0, None)
        observation, reward = by_agent(turn), paid(turn)
    note(None, observation, reward, False, info)
    # Sampling seeds a space, which the environment may draw from too.
    actions = copy.deepcopy(actions_of(player))
    for step in range(request["steps"]):
        action = sample(actions, step)
        given = copy.deepcopy(action)
        if team is None:
            observation, reward, terminated, truncated, info = five_results(player.env.step(given))
            is_over = np.all(terminated) or np.all(truncated)
        else:
            acting = [at for at, agent in enumerate(turn) if agent[2] & adapters.ACTS]
            turn, info = team.step(team.numbered(given, acting))
            observation, reward = by_agent(turn), paid(turn)
            is_over = not any(agent[2] & adapters.ACTS for agent in turn)
        note(action, observation, reward, is_over, info)
        if is_over or sum(map(len, moments)) > wire.MAX_MESSAGE // 8:
            break
    player.close()
    return wire.joined(
        [b"", bytes([wire.DONE]), wire.tagged_length(wire.LIST, len(moments)), *moments]
    )


def paid(turn: Any) -> List[float]:
    numbers = (rewards.number(reward) for _, reward, _ in turn)
    return [float("nan") if number is None else number for number in numbers]
