import numpy as np

from .results import Plain

KINDS = {
    "numbers": lambda n: {
        "f": n / 3,
        "i": n,
        "b": n > 50,
        "h": np.float32(n / 7),
        "u": np.uint8(n),
    },
    "huge": lambda n: {"i": np.uint64(2**63 + n), "n": n},
    "arrays": lambda n: {"n": n, "a": np.full((2, 3), n, np.int16), "none": np.zeros(0)},
    "irregular": lambda n: {
        "s": str(n),
        "n": n,
        "flag": np.bool_(n % 2),
        "d": {"n": n},
        "z": n / 2,
    },
    "changing": lambda n: {"n": n if n % 2 else n / 4, "m": n},
    "sparse": lambda n: {f"k{n % 3}": n, "all": n} if n % 5 else {},
    "ordered": lambda n: {"a": n, "b": -n} if n % 2 else {"b": -n, "a": n},
    "masks": lambda n: {"n": n, "_m": n},
}


class Reports(Plain):
    """Infos that differ from member to member, in one dict that every step refills."""

    def __init__(self, kind):
        super().__init__()
        self.report, self.info = KINDS[kind], {}

    def refilled(self):
        self.info.clear()
        self.info.update(self.report(int(self.np_random.integers(100))))
        return self.info

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], self.refilled()

    def step(self, action):
        return (
            self.observe(),
            np.float32(0.1),
            self.np_random.random() < 0.2,
            False,
            self.refilled(),
        )
