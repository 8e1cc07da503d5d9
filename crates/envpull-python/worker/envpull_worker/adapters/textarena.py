"""TextArena's games. One player has Gymnasium's form, and several are agents who take turns."""

import contextlib
import copy
import importlib
import inspect
import random
import re
import sys
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

from .. import imports, registrations, spaces, withheld
from ..failures import Failure
from ..spaces import Node
from .bridge import Anything, Bridged, Step, Text, refuse_options, text_of
from .team import ACTS, PRESENT, TERMINATED, Team, Turn

MAX_PLAYERS = 32
# The states that fix the number of players.
STATES = {"SinglePlayerState": 1, "TwoPlayerState": 2}


def registry() -> Dict[str, Any]:
    return getattr(sys.modules.get("textarena.envs.registration"), "ENV_REGISTRY", {})


def ids(modules: List[str]) -> List[Dict[str, Any]]:
    """TextArena puts a variant after the version, and an id has it before."""
    found = []
    for id, spec in registry().items():
        entry = registrations.entry_name(spec)
        if imports.is_own(entry.partition(":")[0]):
            name = re.sub(r"(-v\d+)(-.+)", r"\2\1", id)
            found.append({"id": "*/" + name, "entry": f"{entry}#textarena:{id}", "kwargs": {}})
    return found


def find(id: str, request: Dict[str, Any]) -> registrations.Found:
    for module in request["settings"]["modules"]:
        importlib.import_module(module)
    point = registry()[id].entry_point
    with needing_data():
        kind = imports.load(point) if isinstance(point, str) else point

    def create(num_players: Optional[int] = None, **kwargs: Any) -> Any:
        def construct() -> Any:
            return sys.modules["textarena"].make(id, **kwargs)

        if num_players is not None and (type(num_players) is not int or num_players < 1):
            raise Failure("argument", f"`num_players` must be 1 or more, not {num_players!r}")
        with needing_data():
            count = num_players or usual_players(kind, construct)
            game = construct()
        game.envpull_players = count
        return game

    own = [inspect.Parameter("num_players", inspect.Parameter.KEYWORD_ONLY, default=None)]
    for each in inspect.signature(kind).parameters.values():
        if (
            each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
            and each.name != own[0].name
        ):
            own.append(inspect.Parameter(each.name, each.KEYWORD_ONLY, default=None))
    create.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    return create, None, request["kwargs"]


def usual_players(kind: Any, construct: Callable[[], Any]) -> int:
    """The game's default, or else the fewest. Only a reset tells, so a spare one is asked."""
    named = getattr(getattr(kind.reset, "__code__", None), "co_names", ())
    for state in STATES.keys() & set(named):
        return STATES[state]
    before = random.getstate()
    try:
        spare = construct()
        asked = inspect.signature(kind.reset).parameters.get("num_players")
        if asked is not None and asked.default is not asked.empty:
            spare.reset(num_players=asked.default)
            return int(spare.state.num_players)
        for count in [*range(2, MAX_PLAYERS + 1), 1]:
            with contextlib.suppress(AssertionError, ValueError):
                spare.reset(num_players=count)
                return count
    finally:
        random.setstate(before)
    raise Failure("argument", "it refuses every number of players", "give `num_players`")


@contextlib.contextmanager
def needing_data() -> Iterator[None]:
    """Word games download their lists, which NLTK only prints a line about when it cannot."""
    try:
        yield
    except LookupError as error:
        wanted = re.search(r"nltk\.download\('([\w-]+)'\)", str(error))
        if not wanted:
            raise
        hint = f"run `python -m nltk.downloader {wanted[1]}`"
        if withheld.WITHHELD:
            hint += ", and " + withheld.advice("--read ~/nltk_data")
        raise Failure("missing-tool", f"the game needs NLTK's data `{wanted[1]}`", hint) from None


class Game:
    """One game with its wrappers. With a single player, this is the environment."""

    def __init__(self, env: Any) -> None:
        self.env, self.num_players = env, env.envpull_players
        self.wrappers = []
        while isinstance(env, sys.modules["textarena"].Wrapper):
            self.wrappers.append((env, copy.deepcopy({**vars(env), "env": None})))
            env = env.env
        # The wrappers forward this, and so are known as wrappers.
        self.unwrapped = self.game = env.unwrapped = env
        observing = sys.modules["textarena"].ObservationWrapper
        is_text = any(isinstance(wrapper, observing) for wrapper, _ in self.wrappers)
        self.observation_space, self.action_space = Text() if is_text else Anything(), Text()
        self.metadata = {"render_modes": ["ansi"] if hasattr(env, "get_board_str") else []}
        # Its state of `random`, which TextArena seeds and draws from, if others share the process.
        self.draws: Any = None
        self.seen: List[Any] = []
        self.mover: Optional[int] = None

    @contextlib.contextmanager
    def playing(self) -> Iterator[None]:
        if self.draws is None:
            yield
            return
        others = random.getstate()
        random.setstate(self.draws)
        try:
            yield
        finally:
            self.draws = random.getstate()
            random.setstate(others)

    def reset(self, seed: Optional[int], options: Dict[str, Any]) -> Tuple[Any, Dict[str, Any]]:
        refuse_options(options)
        # TextArena's wrappers never forget, so the last game's messages would open this one.
        for wrapper, fresh in self.wrappers:
            vars(wrapper).update(copy.deepcopy(fresh), env=wrapper.env)
        self.seen = ["" if isinstance(self.observation_space, Text) else []] * self.num_players
        with self.playing(), needing_data():
            if seed is not None:
                random.seed(seed)
            self.env.reset(num_players=self.num_players, seed=seed)
            self.observe()
        return self.seen[0], {}

    def observe(self) -> None:
        mover, observation = self.env.get_observation()
        self.mover, self.seen[mover] = mover, observation

    def move(self, action: Any) -> Tuple[Dict[str, Any], Optional[Tuple[Any, Any]]]:
        """The step's info; and at the game's end, the rewards and `game_info` by player."""
        if self.mover is None:
            raise Failure("needs-reset", "its game is over")
        with self.playing(), needing_data():
            is_over, info = self.env.step(action=text_of(action))
            if not is_over:
                self.observe()
                return info or {}, None
            rewards, outcomes = self.env.close()
            self.read_last_messages()
        return info or {}, (rewards or {}, outcomes)

    def read_last_messages(self) -> None:
        """TextArena shows only the player whose turn it is, so each is given one."""
        state = self.game.state
        last = state.current_player_id
        for player in range(self.num_players):
            state.current_player_id = player
            # TextArena's own loop never looks after the end, so a game need not be ready for it.
            with contextlib.suppress(Exception):
                self.observe()
        state.current_player_id, self.mover = last, None

    def step(self, action: Any) -> Step:
        info, ending = self.move(action)
        if ending is None:
            return self.seen[0], 0.0, False, False, info
        rewards, outcomes = ending
        return self.seen[0], rewards.get(0, 0.0), True, False, {**info, "game_info": outcomes[0]}

    def render(self) -> Any:
        return self.game.get_board_str()


class Arena(Bridged):
    # They write only a constant into the `role_mapping` that games share as a default.
    library = ("textarena.core", "textarena.state")

    def __init__(self, env: Any, render_mode: Optional[str]) -> None:
        super().__init__(Game(env), render_mode)

    def share_process(self) -> None:
        self.env.draws, self.has_own_random = random.getstate(), True

    def team(self) -> Optional[Team]:
        return Players(self) if self.env.num_players > 1 else None


PLAYER = Arena


class Players(Team):
    """A player that waits keeps what it last saw, since reading its messages would use them up.

    Only the infos can tell a vector's caller whose `turn` it is, and each player's `reward`.
    """

    def __init__(self, player: Arena) -> None:
        super().__init__(player, [f"player_{at}" for at in range(player.env.num_players)])

    def space(self, which: str) -> Node:
        space = getattr(self.player.env, which + "_space")
        return spaces.branch("dict", {name: spaces.read(space) for name in self.names})

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Turn:
        self.player.reset(seed, options)
        return self.waiting({})

    def waiting(self, infos: Dict[str, Any]) -> Turn:
        game = self.player.env
        players = [
            (seen, 0.0, PRESENT | (ACTS if at == game.mover else 0))
            for at, seen in enumerate(game.seen)
        ]
        return players, {**infos, "turn": self.names[game.mover]}

    def step(self, actions: Dict[int, Any]) -> Turn:
        game = self.player.env
        mover = game.mover
        info, ending = game.move(actions.get(mover))
        infos = {self.names[mover]: info} if info else {}
        if ending is None:
            return self.waiting(infos)
        rewards, outcomes = ending
        for at, name in enumerate(self.names):
            outcome = {"game_info": outcomes.get(at), "reward": float(rewards.get(at, 0.0))}
            infos[name] = {**infos.get(name, {}), **outcome}
        ended = PRESENT | TERMINATED
        return [(seen, rewards.get(at, 0.0), ended) for at, seen in enumerate(game.seen)], infos
