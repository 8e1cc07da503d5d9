"""An environment's spaces, random legal actions from them, and what a little random play shows.

A draw leaves the global generators and those of the spaces as they were. A lone environment that
refuses an action, by a `raise` or an `assert` about it, is offered others.
"""

import collections
import contextlib
import random
import time
from typing import Any, Deque, Dict, Iterator, List, Optional

import numpy as np

from . import adapters, causes, handles, moves, randomness, spaces, wire
from .adapters.gym import Player, five_results
from .columns import without_classes
from .crossing.values import NotPlain, Tagged
from .failures import Failure
from .spaces import Node

LOOK_STEPS = 8
# How many actions are offered in one step to an environment that refuses them, and for how long.
MAX_OFFERS, OFFERING_SECONDS = 1000, 2
# Where spaces keep their generators.
GENERATORS = {"_np_random", "np_random"}
# The parameters of a `sample` that draws among the moves which an observation allows.
STATE_PARAMETERS = [["state"], ["obs"], ["observation"]]
# The handles of the latest actions that are the package's own objects.
MAX_LENT, NO_ROW = 1 << 16, -1
LENT: Deque[int] = collections.deque()


class NoActions(Failure):
    """Only a caller who knows the environment can play it."""

    def __init__(self, problem: str) -> None:
        hint = "step it from a program, with actions of your own"
        super().__init__("action", problem, hint, needs="actions")


def space_of(player: Player, which: str) -> Node:
    team = adapters.team_of(player)
    return team.space(which) if team else spaces.read(getattr(player.env, which + "_space", None))


def samples_itself(node: Node) -> bool:
    return spaces.is_overridden(node.space, "sample")


def sample(node: Node, seed: int, observation: Any = None) -> Any:
    """A random action, from the package's own spaces. It seeds them."""
    if node.kind in ("tuple", "dict") and not samples_itself(node):
        parts = enumerate(node.children.items())
        values = {key: sample(child, seed * 31 + at) for at, (key, child) in parts}
        return values if node.kind == "dict" else tuple(values.values())
    if not hasattr(node.space, "sample"):
        lack = "no action_space" if node.space is None else "an action_space with no sample()"
        raise NoActions(f"it declares {lack}, so no random action can be drawn")
    with contextlib.suppress(AttributeError, NotImplementedError):
        node.space.seed(seed % 2**32)
    asks = samples_itself(node) and causes.required(node.space.sample) in STATE_PARAMETERS
    return node.space.sample(observation) if asks else node.space.sample()


@contextlib.contextmanager
def without_trace(node: Node, seed: int) -> Iterator[None]:
    """Seeds the generators for a draw, and puts them back, since the environment uses them too."""
    states = [(each, each.state()) for each in randomness.GLOBALS.values()]
    instances = (each.space for each in node.nodes() if not isinstance(each.space, type))
    stores = [getattr(space, "__dict__", {}) for space in instances]
    kept = [(store, {name: store[name] for name in GENERATORS & store.keys()}) for store in stores]
    randomness.seed_globals(seed)
    try:
        yield
    finally:
        for generator, state in states:
            generator.restore(state)
        for store, generators in kept:
            for name in GENERATORS:
                store.pop(name, None)
            store.update(generators)


def own_move(
    player: Player, node: Node, seen: Any, seed: int, agent: Optional[moves.Agent], always: bool
) -> List[Any]:
    """One agent's action. Unless `always`, none if any value of its space would do as well."""
    rules = list(moves.rules(player, seen[0], seen[1], agent))
    always = always or any(each.kind == "custom" or samples_itself(each) for each in node.nodes())
    if not (rules or always):
        return []
    rng = random.Random(seed)
    with without_trace(node, seed):
        for rule in rules:
            for action in moves.legal(
                node, rule, rng, lambda part: sample(part, rng.getrandbits(31))
            ):
                return [action]
        return [sample(node, seed, seen[0])] if always else []


def draw(player: Player, seed: int, declared: Optional[Node] = None) -> List[Any]:
    """A legal action, as the package takes it; with several agents, a dict of those that act.

    A host can draw from the `declared` space itself. Then an agent's action is given only where the
    package has a say, and the list is empty if it has none.
    """
    team = adapters.team_of(player)
    node = space_of(player, "action")
    if team is None:
        is_new = declared is None or not node.is_like(declared)
        return own_move(player, node, player.last or (None, None), seed, None, is_new)
    unbegun: adapters.Turn = ([(None, 0.0, adapters.ACTS)] * len(team.names), {})
    turn, infos = player.last or unbegun
    acting = [at for at, agent in enumerate(turn) if agent[2] & adapters.ACTS]
    actions = {}
    for at, (name, own) in enumerate(node.children.items()):
        if at in acting:
            is_new = declared is None or not own.is_like(declared.children[name])
            seen, agent = (turn[at][0], infos.get(str(name))), moves.Agent(name, at, acting == [at])
            for action in own_move(player, own, seen, seed * 31 + at, agent, is_new):
                actions[name] = action
    return [actions] if actions else []


def for_host(node: Node, action: Any) -> Any:
    """An action as the host holds it. One of the package's own objects stays here."""
    if node.kind == "dict":
        return {str(key): for_host(node.children[key], part) for key, part in action.items()}
    if node.kind == "tuple":
        return tuple(map(for_host, node.children.values(), action))
    if node.dtype is not None:
        return np.asarray(action)[()]
    if node.kind != "custom":
        return without_classes(action)
    with contextlib.suppress(NotPlain):
        if same_types(wire.decode(wire.message(0, action), 5, handles.revive)[0], action):
            return action
    if len(LENT) == MAX_LENT:
        handles.free(NO_ROW, [LENT.popleft()])
    LENT.append(handles.lend(NO_ROW, action).data[0])
    return Tagged("handle", LENT[-1])


def same_types(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    return not isinstance(one, (tuple, list)) or all(map(same_types, one, other))


class RandomPlay:
    """Episodes from seed 0, with no host in the loop. Results are as the adapters give them."""

    def __init__(self, player: Player) -> None:
        self.player, self.team = player, adapters.team_of(player)
        self.draws = 0
        self.action: Any = None
        self.reward: Any = 0.0
        self.is_over = False

    def reset(self) -> Any:
        """Gives the observation, as `step` does."""
        self.player.last = (self.team or self.player).reset(0, None)
        self.action, self.reward, self.is_over = None, 0.0, False
        return self.observation()

    def step(self) -> Any:
        limit = time.monotonic() + OFFERING_SECONDS
        for _ in range(MAX_OFFERS - 1):
            try:
                return self.offer()
            except Exception as error:
                if not causes.is_refusal(error) or time.monotonic() > limit:
                    raise
        return self.offer()

    def offer(self) -> Any:
        self.draws += 1
        (action,) = draw(self.player, self.draws - 1) or [{}]
        # Encoded at once, since the package may change what it is given.
        self.action = wire.message(0, action, True)[5:]
        if self.team is None:
            observation, self.reward, ended, cut, info = five_results(self.player.env.step(action))
            self.player.last = observation, info
            self.is_over = bool(np.all(ended) or np.all(cut))
        else:
            self.player.last = self.team.step(self.team.numbered(action, self.acting()))
            self.is_over = not self.acting()
        return self.observation()

    def acting(self) -> List[int]:
        return [at for at, agent in enumerate(self.player.last[0]) if agent[2] & adapters.ACTS]

    def observation(self) -> Any:
        if self.team is None:
            return self.player.last[0]
        by_agent: Dict[Any, Any] = dict(zip(self.team.names, self.player.last[0]))
        return {name: agent[0] for name, agent in by_agent.items()}


def look(player: Player) -> List[Any]:
    """The first observations of an episode, as far as it plays."""
    game, seen = RandomPlay(player), []
    with contextlib.suppress(Exception):
        seen.append(game.reset())
        while not game.is_over and len(seen) <= LOOK_STEPS:
            seen.append(game.step())
    return seen
