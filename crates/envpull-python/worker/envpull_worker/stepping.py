"""The loops that step a batch, and what they report beside the columns."""

import math
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Optional

import numpy as np

from . import adapters, randomness, rewards, spaces, wire
from .adapters.gym import five_results
from .columns import RICHER, SAME, Columns, Misfit
from .failures import Failure
from .spaces import Node

if TYPE_CHECKING:
    from .batch import Batch

STEP, RESET, SEED_AND_RESET, SKIP = range(4)
# Looking at the global generators costs more than a cheap step.
STEPS_BETWEEN_LOOKS = 64

Options = Optional[Dict[str, Any]]
# The caller's own objects, by row, for the actions that the columns do not hold.
Given = Optional[Dict[int, Any]]
Original = Dict[str, Any]


def spelling(node: Node) -> bytes:
    return wire.message(0, node.describe())


def actors(agents: Any) -> List[int]:
    return [at for at, agent in enumerate(agents) if agent[2] & adapters.ACTS]


class Stepper:
    def __init__(self, batch: "Batch", memory: Any, layout: Dict[str, Any]) -> None:
        self.batch, self.layout = batch, layout
        self.records = wire.Records("infos", "observations", "originals", "rewards")
        self.infos, cells, self.originals, self.reward_values = self.records.lists
        self.columns = columns = Columns(memory, len(batch.players), cells)
        self.commands = columns.numbers(layout["commands"], "B")
        self.seeds = columns.numbers(layout["seeds"], "Q")
        self.rewards = columns.numbers(layout["rewards"], "d")
        self.terminations = columns.numbers(layout["terminated"], "B")
        self.truncations = columns.numbers(layout["truncated"], "B")
        self.working_on = columns.counter(layout["working_on"])
        self.is_unbatched = batch.request["unbatched"]
        # Python callers see an episode's last observation unbatched too.
        self.keeps_originals = self.is_unbatched or batch.request["same_step"]
        # Old gym's Discrete sampled Python's integers, and packages of its time count on them.
        self.python_ints = batch.request["settings"]["gym"]
        self.has_checked = False

    def stepper(self) -> Callable[[Any], bytes]:
        teams = self.batch.teams
        step_rows = self.team_loop(teams) if teams else self.single_loop()
        if self.batch.request["count"] > 1:
            step_rows = self.guarded(step_rows)
        infos, cells, originals, reward_values = self.records.lists
        take_reply, nothing = self.records.take_reply, wire.NOTHING

        def step(request: Any) -> bytes:
            try:
                if request is None:
                    step_rows(None, None)
                elif type(request) is int:
                    step_rows(None, {0: request})
                else:
                    step_rows(request.get("options"), self.read_request(request))
            except BaseException:
                take_reply()
                raise
            return take_reply() if infos or cells or originals or reward_values else nothing

        return step

    def read_request(self, request: Dict[str, Any]) -> Given:
        self.columns.actions = {(at, to): value for at, to, value in request.get("actions") or ()}
        given = dict(request.get("given") or ())
        for row, point in request.get("points") or ():
            given[row] = self.revive(self.batch.actions, point)
        return given

    def revive(self, node: Node, point: Any) -> Any:
        if node.space is not None:
            return spaces.revive(node.space, point)
        parts = node.children.items()
        return {key: self.revive(part, point[str(key)]) for key, part in parts if str(key) in point}

    def guarded(self, step_rows: Callable[[Options, Given], None]) -> Any:
        """Stops members that share the global generators in a way that no source showed."""
        last, count = randomness.fingerprint(), 0
        commands = self.commands

        def look() -> None:
            if randomness.fingerprint() != last:
                raise Failure(
                    "environment",
                    "it has drawn from `random` or `numpy.random`, which the members in one "
                    "process share, so its results would depend on the number of workers",
                    "give each member a process: as many workers (`num_threads`) as environments",
                )

        def step_guarded(options: Options, given: Given) -> None:
            nonlocal last, count
            count += 1
            if SEED_AND_RESET in commands.tobytes():
                try:
                    look()
                    step_rows(options, given)
                finally:
                    last = randomness.fingerprint()
            else:
                step_rows(options, given)
                if count % STEPS_BETWEEN_LOOKS == 0:
                    look()

        return step_guarded

    def single_loop(self) -> Callable[[Options, Given], None]:
        batch, columns, layout = self.batch, self.columns, self.layout
        write = columns.writer(batch.observations, enumerate(layout["observations"]))
        read = columns.reader(batch.actions, enumerate(layout["actions"]), self.python_ints)
        commands, seeds, paid, working_on = self.commands, self.seeds, self.rewards, self.working_on
        terminations, truncations = self.terminations, self.truncations
        rows = [(row, player, player.env) for row, player in enumerate(batch.players)]
        is_unbatched, keeps_originals = self.is_unbatched, self.keeps_originals
        # An environment may change its spaces in any step, as its legal moves change.
        inner: Any = batch.players[0].inner
        has_spaces = hasattr(inner, "observation_space") and hasattr(inner, "action_space")
        watches_spaces = is_unbatched and has_spaces
        known: List[Any] = [None] * 3

        plain_rewards = {float} if is_unbatched else {float, int, np.float64, np.float32}
        table = wire.Infos(self.infos)
        usual, usual_rows, numbers = table.outline, table.rows, table.numbers

        def note_spaces(original: Optional[Original]) -> Original:
            actions = inner.action_space
            known[:] = inner.observation_space, actions, getattr(actions, "n", None)
            return {**(original or {}), "new_spaces": True}

        def step_rows(options: Options, given: Given) -> None:
            original: Optional[Original] = None
            try:
                for row, player, env in rows:
                    working_on[0] = row
                    command = commands[row]
                    if command == STEP:
                        result = env.step(given[row] if given and row in given else read(row))
                        if type(result) is not tuple or len(result) != 5:
                            result = five_results(result)
                        observation, reward, terminated, truncated, info = result
                        if type(reward) in plain_rewards:
                            paid[row] = reward
                        else:
                            original = self.pay(row, reward)
                        if terminated is not False:
                            original = self.end(
                                row, terminations, "terminated", terminated, original
                            )
                        if truncated is not False:
                            original = self.end(row, truncations, "truncated", truncated, original)
                    elif command == SKIP:
                        continue
                    else:
                        seed = seeds[row] if command == SEED_AND_RESET else None
                        observation, info = player.reset(seed, options)
                    player.last = observation, info
                    try:
                        fit = write(row, observation)
                        if fit and keeps_originals:
                            outline = columns.outline(batch.observations, observation)
                            original = observed(original, outline, fit)
                        if command and not self.has_checked:
                            self.has_checked = True
                            columns.check_bounds(row)
                    except Misfit as misfit:
                        original = observed(original, observation, misfit)
                    if watches_spaces and (
                        inner.observation_space is not known[0]
                        or inner.action_space is not known[1]
                        or (known[2] is not None and known[1].n is not known[2])
                    ):
                        original = note_spaces(original)
                    if original:
                        self.originals.append(wire.row_record(row, original))
                        original = None
                    if info if type(info) is dict else info is not None:
                        if type(info) is dict and [*info, *map(type, info.values())] == usual:
                            usual_rows.append(row)
                            numbers.extend(info.values())
                        else:
                            table.add_unusual(row, info)
            except BaseException:
                batch.row = row
                del usual_rows[:], numbers[:]
                raise
            if usual_rows:
                table.pack()

        return step_rows

    def pay(self, row: int, reward: Any) -> Optional[Original]:
        number = rewards.number(reward)
        self.rewards[row] = math.nan if number is None else number
        if number is None:
            self.reward_values.append(wire.row_record(row, reward))
        return {"reward": reward} if number is not None and self.is_unbatched else None

    def end(
        self, row: int, flags: Any, name: str, ending: Any, original: Optional[Original]
    ) -> Optional[Original]:
        is_many = isinstance(ending, (list, tuple, np.ndarray, dict))
        each = list(ending.values()) if isinstance(ending, dict) else ending
        flags[row] = bool(np.all(each) if is_many else ending)
        if is_many and not self.is_unbatched and bool(np.any(each)) != flags[row]:
            problem = f"`{name}` is {ending!r:.80}, and a vector holds one flag for each member"
            raise Failure("environment", problem, "make them one at a time")
        if ending is True or not self.is_unbatched:
            return original
        return {**(original or {}), name: ending}

    def team_loop(self, teams: List[adapters.Team]) -> Callable[[Options, Given], None]:
        batch, columns, layout = self.batch, self.columns, self.layout
        observations, actions = enumerate(layout["observations"]), enumerate(layout["actions"])
        observed_spaces = list(batch.observations.children.values())
        writers = [columns.writer(node, observations) for node in observed_spaces]
        nodes = batch.actions.children.values()
        readers = [columns.reader(node, actions, self.python_ints) for node in nodes]
        count = len(readers)
        agent_rewards = columns.numbers(layout["agent_rewards"], "d", count)
        statuses = columns.numbers(layout["agent_status"], "B", count)
        acting = [actors(team.player.last[0] if team.player.last else ()) for team in teams]

        def play(row: int, team: adapters.Team, options: Options, given: Given) -> adapters.Turn:
            if self.commands[row] != STEP:
                is_seeded = self.commands[row] == SEED_AND_RESET
                return team.reset(self.seeds[row] if is_seeded else None, options)
            if given and row in given:
                return team.step(team.numbered(given[row], acting[row]))
            return team.step({at: readers[at](row) for at in acting[row]})

        def pay(row: int, team: adapters.Team, turn: Any) -> None:
            numbers = [rewards.number(reward) for _, reward, _ in turn]
            paid = [math.nan if number is None else number for number in numbers]
            for at, number in enumerate(paid):
                agent_rewards[row * count + at] = number
            self.rewards[row] = sum(paid)
            if None in numbers:
                by_agent = {name: agent[1] for name, agent in zip(team.numbers, turn) if agent[2]}
                self.reward_values.append(wire.row_record(row, by_agent))

        def observe(row: int, team: adapters.Team, turn: Any) -> Optional[Original]:
            fit, misfit, outlines = SAME, None, {}
            for at, (name, (observation, _, status)) in enumerate(zip(team.numbers, turn)):
                statuses[row * count + at] = status
                if not status:
                    continue
                outlines[name] = observation
                if observation is None and not status & adapters.ACTS:
                    # PettingZoo lets an agent end with no last observation.
                    fit = RICHER
                    continue
                try:
                    fit = max(fit, writers[at](row, observation))
                except Misfit as error:
                    misfit = Misfit(f"for `{name}`, {error}")
                    continue
                if self.keeps_originals:
                    outlines[name] = columns.outline(observed_spaces[at], observation)
            is_told = misfit or (fit and self.keeps_originals)
            original = observed(None, outlines, misfit or fit) if is_told else None
            if not (self.is_unbatched and team.returned and batch.request["caller"]):
                return original
            seen, *rest = team.returned
            seen = {name: outlines.get(str(name), own) for name, own in seen.items()}
            return {**(original or {}), "by_agent": (seen, *rest, list(team.player.env.agents))}

        def step_rows(options: Options, given: Given) -> None:
            for row, team in enumerate(teams):
                batch.row = self.working_on[0] = row
                if self.commands[row] == SKIP:
                    continue
                turn, info = team.player.last = play(row, team, options, given)
                pay(row, team, turn)
                original = observe(row, team, turn)
                acting[row] = actors(turn)
                if self.commands[row] == STEP and not acting[row]:
                    is_cut = any(agent[2] & adapters.TRUNCATED for agent in turn)
                    (self.truncations if is_cut else self.terminations)[row] = 1
                if original:
                    self.originals.append(wire.row_record(row, original))
                if info:
                    self.infos.append(wire.row_info(row, info))
            batch.row = None

        return step_rows


def observed(original: Optional[Original], observation: Any, fit: Any) -> Original:
    """`original` with an observation that its columns do not hold as it is."""
    original = {**(original or {}), "observation": observation}
    if isinstance(fit, Misfit):
        original["misfit"] = str(fit)
    elif fit == RICHER:
        original["richer"] = True
    return original
