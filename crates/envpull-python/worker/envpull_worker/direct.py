"""Plays an environment in a plain loop, as the measure of what the worker must give."""

from typing import Any, Dict, List

from . import causes, making, rewards, wire
from .random_play import NoActions, RandomPlay


def play(request: Dict[str, Any]) -> bytes:
    """The reply that tells an episode from seed 0: each action, with its results."""
    game = RandomPlay(making.make(request))
    game.reset()
    moments = [moment(game)]
    while not game.is_over and len(moments) <= request["steps"]:
        try:
            game.offer()
        except Exception as error:
            if isinstance(error, NoActions) or causes.is_refusal(error):
                break
            raise
        moments.append(moment(game))
        if sum(map(len, moments)) > wire.MAX_MESSAGE // 8:
            break
    game.player.close()
    return wire.joined(
        [b"", bytes([wire.DONE]), wire.tagged_length(wire.LIST, len(moments)), *moments]
    )


def moment(game: RandomPlay) -> bytes:
    """Encoded at once, since the package may go on to change what it returned."""
    (observation, info), reward = game.player.last, game.reward
    if game.team is not None:
        reward, named = paid(observation), zip(game.team.numbers, observation)
        observation = {name: agent[0] for name, agent in named if agent[2]}
    results = [observation, reward, game.is_over, wire.as_info(info)]
    parts = [wire.message(0, result, True)[5:] for result in results]
    return b"".join([wire.tagged_length(wire.LIST, 5), game.action or bytes([wire.NULL]), *parts])


def paid(turn: Any) -> List[float]:
    numbers = (rewards.number(reward) for _, reward, _ in turn)
    return [float("nan") if number is None else number for number in numbers]
