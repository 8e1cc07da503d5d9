"""Games in which few moves are legal."""

import gymnasium
import numpy as np
from gymnasium import spaces

FIVE = spaces.Discrete(5)
MASK = np.array([0, 1, 0, 1, 0], np.int8)
GRID = spaces.MultiDiscrete([2, 3])
# For each form: the action space, where the rule lies, its name, and the rule.
FORMS = {
    "observation": (FIVE, "observation", "action_mask", MASK),
    "info": (FIVE, "info", "action_mask", MASK.tolist()),
    "method": (FIVE, "method", "action_masks", MASK.astype(bool)),
    "logits": (FIVE, "info", "action_mask", np.where(MASK, 0, -np.inf)),
    "unnamed mask": (FIVE, "method", "getValidMoves", MASK),
    "list": (FIVE, "attribute", "legal_actions", [3, 1]),
    "set": (FIVE, "method", "get_legal_moves", {1, 3}),
    "start": (spaces.Discrete(5, start=-2), "info", "valid_actions", [-2, 1]),
    "both of two": (spaces.Discrete(2), "attribute", "legal_actions", [0, 1]),
    "engine's codes": (spaces.Discrete(3), "attribute", "available_actions", [0, 2, 7]),
    "nothing legal": (spaces.Discrete(2), "info", "action_mask", [0, 0]),
    "end to end": (GRID, "method", "action_masks", [0, 1, 1, 0, 1]),
    "by dimension": (GRID, "info", "action_mask", (np.int8([0, 1]), np.int8([1, 0, 1]))),
    "combinations": (GRID, "info", "action_mask", np.array([[1, 0, 0], [0, 0, 1]])),
    "pairs": (GRID, "attribute", "legal_moves", [(0, 1), (1, 0)]),
    "bits": (spaces.MultiBinary(3), "info", "action_mask", np.int8([1, 2, 0])),
    "parts": (
        spaces.Dict(a=FIVE, b=spaces.Discrete(2)),
        "info",
        "action_mask",
        {"a": np.int8([0, 0, 0, 0, 1])},
    ),
    "new space": (FIVE, "attribute", "action_space", spaces.Discrete(2, start=7)),
    "wrapped": (FIVE, "attribute", "legal_actions", [0]),
}


class Told(gymnasium.Env):
    """Tells its legal moves in one of the usual forms, and notes the moves that it gets."""

    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(5))

    def __init__(self, form="observation"):
        self.action_space, self.place, self.name, self.rule = FORMS[form]
        self.moves = set()

    def look(self):
        observation = {self.name: self.rule} if self.place == "observation" else {}
        return observation, {self.name: self.rule} if self.place == "info" else {}

    def reset(self, *, seed=None, options=None):
        if self.place in ("attribute", "method"):
            setattr(self, self.name, self.rule if self.place == "attribute" else lambda: self.rule)
        return self.look()

    def step(self, action):
        parts = list(action.values()) if isinstance(action, dict) else action
        self.moves.add(",".join(map(str, np.ravel(parts))))
        observation, info = self.look()
        return observation, 0.0, False, False, info

    def seen(self):
        return " ".join(sorted(self.moves))


class Pair(gymnasium.ActionWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = spaces.Discrete(2)

    def action(self, action):
        return action


class FreeSeats(spaces.Discrete):
    def sample(self, mask=None):
        return self.free[np.random.randint(len(self.free))]


class Seats(gymnasium.Env):
    """Its space knows the free seats. It pays a number from the generator that the space uses."""

    observation_space = spaces.Discrete(21)

    def __init__(self):
        self.action_space = FreeSeats(20)

    def reset(self, *, seed=None, options=None):
        self.action_space.free = list(range(20))
        return 20, {}

    def step(self, action):
        free = self.action_space.free
        free.remove(action)
        return len(free), np.random.random(), not free, False, {}


class Piece:
    def __init__(self, worth):
        self.worth = worth


class Pieces(gymnasium.Env):
    """Its moves are objects of its own."""

    observation_space = spaces.Discrete(4)
    action_space = spaces.Space()

    def reset(self, *, seed=None, options=None):
        self.legal_moves = [Piece(1), Piece(2), Piece(4)]
        return 3, {}

    def step(self, piece):
        self.legal_moves.remove(piece)
        return len(self.legal_moves), piece.worth, not self.legal_moves, False, {}


class Picky(gymnasium.Env):
    """Takes its gates in order, and does not tell."""

    observation_space = action_space = spaces.Discrete(10)

    def reset(self, *, seed=None, options=None):
        self.turn = 0
        return 0, {}

    def step(self, gate):
        if gate != self.turn:
            raise ValueError("that gate is shut")
        self.turn += 1
        return self.turn, 1.0, self.turn == 5, False, {}


class Locked(Picky):
    action_space = spaces.Discrete(2**40)


class Column(Picky):
    """Declares a move for each player, and takes that of one."""

    action_space = spaces.Tuple([spaces.Discrete(7)] * 2)

    def step(self, column):
        return 0, float(column + 1), True, False, {}


class Herd(Picky):
    def step(self, action):
        return 0, self.drive(action), True, False, {}

    def drive(self, orders):
        return sum(orders)


class NextGate(spaces.Discrete):
    def sample(self, state):
        return state


class Guided(Picky):
    action_space = NextGate(2**40)
