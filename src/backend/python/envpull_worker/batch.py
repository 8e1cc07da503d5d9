"""The environments of one worker, and the loop that steps them."""

import contextlib
from typing import Any, Callable, Dict, List, Optional

import numpy as np

from . import agents, making, spaces, wire
from .columns import Columns
from .eras import Player, five_results
from .failures import Failure, warn
from .random_play import actions_of, look, space_of
from .spaces import Node

STEP, RESET, SEED_AND_RESET, SKIP = range(4)
Options = Optional[Dict[str, Any]]
# Encoded as each row is played, since environments may share one dict.
Infos = List[bytes]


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

    def attach(self, memory: Any, layout: Dict[str, Any]) -> Callable[[Any], bytes]:
        """Gives the function that makes the reply to a `step` request."""
        columns = Columns(memory, len(self.players))
        infos: Infos = []
        teams = [team for team in map(agents.team_of, self.players) if team]
        loop = self.team_loop if teams else self.single_loop
        step_rows = loop(columns, layout, infos, teams)
        commands = columns.numbers(layout["commands"], "B")
        side = columns.observations

        def step(request: Any) -> bytes:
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
            return wire.step_reply(infos, side) if infos or side else wire.NOTHING

        return step

    def single_loop(
        self, columns: Columns, layout: Dict[str, Any], infos: Infos, _: object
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
                        infos.append(wire.row_info(row, info))
            except BaseException:
                self.row = row
                raise

        return step_rows

    def team_loop(
        self,
        columns: Columns,
        layout: Dict[str, Any],
        infos: Infos,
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
                    infos.append(wire.row_info(row, info))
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
