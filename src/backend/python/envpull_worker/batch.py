"""The environments of one worker, and the loop that steps them."""

import contextlib
from typing import Any, Callable, Dict, Iterator, List, Optional

import numpy as np

from . import agents, making, spaces
from .columns import Columns
from .eras import Player, five_results
from .failures import Failure, warn
from .spaces import Node

STEP, RESET, SEED_AND_RESET, SKIP = range(4)
LOOK_STEPS = 8
Options = Optional[Dict[str, Any]]


def space_of(player: Player, which: str) -> Node:
    team = agents.team_of(player)
    return team.space(which) if team else spaces.read(getattr(player.env, which + "_space", None))


def sample(node: Node, seed: int) -> Any:
    """A random action, from the package's own spaces."""
    if node.kind in ("tuple", "dict"):
        parts = enumerate(node.children.items())
        values = {key: sample(child, seed * 31 + at) for at, (key, child) in parts}
        return values if node.kind == "dict" else tuple(values.values())
    with contextlib.suppress(AttributeError, NotImplementedError):
        node.space.seed(seed % 2**32)
    return node.space.sample()


def actions_of(player: Player) -> Node:
    actions = space_of(player, "action")
    if actions.kind == "custom" and actions.space is None:
        raise Failure("manifest", "it declares no action_space")
    return actions


def look(player: Player) -> List[Any]:
    """Plays the start of an episode, and gives the observations."""
    seen: List[Any] = []
    try:
        for observation in observations_of(player):
            seen.append(observation)
    except Exception:
        # Board games raise on an illegal move, which random play soon makes.
        if len(seen) < 2:
            raise
    return seen


def observations_of(player: Player) -> Iterator[Any]:
    team, actions = agents.team_of(player), actions_of(player)
    if team is None:
        yield player.reset(0, None)[0]
        for step in range(LOOK_STEPS):
            observation, _, ended, cut, _ = five_results(player.env.step(sample(actions, step)))
            yield observation
            if np.all(ended) or np.all(cut):
                return
        return
    turn, _ = team.reset(0, None)
    for step in range(LOOK_STEPS):
        yield {name: agent[0] for name, agent in zip(team.names, turn)}
        drawn = enumerate(sample(actions, step).values())
        acting = {at: action for at, action in drawn if turn[at][2] & agents.ACTS}
        if not acting:
            return
        turn, _ = team.step(acting)


class Batch:
    """The environments that one `create` request asked for."""

    def __init__(self) -> None:
        self.players: List[Player] = []
        # The row that is being worked on, to blame for an exception.
        self.row: Optional[int] = None
        self.has_checked = False

    def create(self, request: Dict[str, Any]) -> Dict[str, Any]:
        for row in range(request["count"]):
            self.row = row
            self.players.append(making.make(request))
        self.row = None
        first = self.players[0]
        self.python_ints = request["settings"]["gym"]
        self.actions = actions_of(first)
        self.observations = self.observation_space(request)
        return {
            "observation_space": self.observations.describe(),
            "action_space": self.actions.describe(),
            "multi_agent": agents.team_of(first) is not None,
            "render_modes": first.render_modes(),
            "render_fps": first.render_fps(),
        }

    def observation_space(self, request: Dict[str, Any]) -> Node:
        """The declared space; where that cannot be trusted, a spare environment shows the truth."""
        declared = space_of(self.players[0], "observation")
        traits = request["settings"]["traits"]
        known = spaces.with_dtypes(declared, {} if request["wrappers"] else traits["dtypes"])
        if known is not None and not traits["misdeclared"]:
            return known
        # If the spare fails, so will the real one, at the call that is to blame.
        with contextlib.suppress(Exception), contextlib.closing(making.make(request)) as spare:
            return spaces.fitted(declared, look(spare))
        return declared

    def attach(self, memory: Any, layout: Dict[str, Any]) -> Callable[[Any], Any]:
        """Gives the function that serves a `step` request."""
        columns = Columns(memory, len(self.players))
        infos: List[List[Any]] = []
        teams = [team for team in map(agents.team_of, self.players) if team]
        loop = self.team_loop if teams else self.single_loop
        step_rows = loop(columns, layout, infos, teams)
        commands = columns.numbers(layout["commands"], "B")
        side = columns.observations

        def step(request: Any) -> Any:
            options = None
            if request is not None:
                options = request.get("options")
                columns.actions = {
                    (at, to): value for at, to, value in request.get("actions") or ()
                }
            if infos or side:
                del infos[:], side[:]
            step_rows(options)
            if commands[0] == SEED_AND_RESET and not teams and not self.has_checked:
                self.has_checked = True
                columns.check_bounds(0)
            return {"infos": infos, "observations": side} if infos or side else None

        return step

    def single_loop(
        self, columns: Columns, layout: Dict[str, Any], infos: List[List[Any]], _: object
    ) -> Callable[[Options], None]:
        write = columns.writer(self.observations, enumerate(layout["observations"]))
        read = columns.reader(self.actions, enumerate(layout["actions"]), self.python_ints)
        commands = columns.numbers(layout["commands"], "B")
        seeds = columns.numbers(layout["seeds"], "Q")
        rewards = columns.numbers(layout["rewards"], "d")
        terminations = columns.numbers(layout["terminated"], "B")
        truncations = columns.numbers(layout["truncated"], "B")
        working_on = columns.counter(layout["working_on"])
        rows = [(row, player, player.env) for row, player in enumerate(self.players)]

        def step_rows(options: Options) -> None:
            try:
                for row, player, env in rows:
                    working_on[0] = row
                    command = commands[row]
                    if command == STEP:
                        result = env.step(read(row))
                        if type(result) is not tuple or len(result) != 5:
                            result = five_results(result)
                        observation, reward, terminated, truncated, info = result
                        rewards[row] = reward if type(reward) is float else total(reward)
                        if terminated is not False and is_all(terminated):
                            terminations[row] = 1
                        if truncated is not False and is_all(truncated):
                            truncations[row] = 1
                    elif command == SKIP:
                        continue
                    else:
                        seed = seeds[row] if command == SEED_AND_RESET else None
                        observation, info = player.reset(seed, options)
                    if observation is None:
                        warn("it gave no observation, so the last one stands in")
                    else:
                        write(row, observation)
                    if isinstance(info, dict) and info:
                        infos.append([row, info])
            except BaseException:
                self.row = row
                raise

        return step_rows

    def team_loop(
        self,
        columns: Columns,
        layout: Dict[str, Any],
        infos: List[List[Any]],
        teams: List[agents.Team],
    ) -> Callable[[Options], None]:
        observations, actions = enumerate(layout["observations"]), enumerate(layout["actions"])
        writers = [
            columns.writer(node, observations) for node in self.observations.children.values()
        ]
        nodes = self.actions.children.values()
        readers = [columns.reader(node, actions, self.python_ints) for node in nodes]
        count = len(readers)
        commands = columns.numbers(layout["commands"], "B")
        seeds = columns.numbers(layout["seeds"], "Q")
        rewards = columns.numbers(layout["rewards"], "d")
        terminations = columns.numbers(layout["terminated"], "B")
        truncations = columns.numbers(layout["truncated"], "B")
        agent_rewards = columns.numbers(layout["agent_rewards"], "d", count)
        statuses = columns.numbers(layout["agent_status"], "B", count)
        working_on = columns.counter(layout["working_on"])
        acting: List[List[int]] = [[] for _ in teams]

        def step_rows(options: Options) -> None:
            for row, team in enumerate(teams):
                self.row = working_on[0] = row
                command = commands[row]
                if command == SKIP:
                    continue
                if command == STEP:
                    turn, info = team.step({at: readers[at](row) for at in acting[row]})
                else:
                    turn, info = team.reset(
                        seeds[row] if command == SEED_AND_RESET else None, options
                    )
                for at, (observation, reward, status) in enumerate(turn):
                    agent_rewards[row * count + at] = reward
                    statuses[row * count + at] = status
                    if status and observation is not None:
                        writers[at](row, observation)
                rewards[row] = sum(agent[1] for agent in turn)
                acting[row] = [at for at, agent in enumerate(turn) if agent[2] & agents.ACTS]
                if command == STEP and not acting[row]:
                    is_cut = any(agent[2] & agents.TRUNCATED for agent in turn)
                    (truncations if is_cut else terminations)[row] = 1
                if info:
                    infos.append([row, info])
            self.row = None

        return step_rows

    def close(self) -> None:
        for player in self.players:
            player.close()


def total(reward: Any) -> float:
    if isinstance(reward, (int, float, np.generic)):
        return float(reward)
    if reward is None:
        raise Failure("environment", "step() gave None as its reward")
    if np.size(reward) != 1:
        warn("its reward is a vector, and is given as the sum")
    return float(np.sum(reward))


def is_all(ending: Any) -> bool:
    return bool(np.all(ending) if isinstance(ending, (list, tuple, np.ndarray)) else ending)
