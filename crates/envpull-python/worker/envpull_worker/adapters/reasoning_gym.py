"""reasoning-gym's generators, as environments of one step: a question, an answer and its score."""

import dataclasses
import importlib
import inspect
import numbers
import random
import sys
from typing import Any, Dict, List, Optional, Tuple

from .. import imports, registrations
from ..failures import Failure
from .bridge import Bridged, Step, Text, refuse_options, text_of

PLAYER = Bridged
# A generator seeds item `i` with `seed + i`. This keeps that within the 32 bits of NumPy's seeds.
SEED_BITS = 30


def datasets() -> Dict[str, Any]:
    return getattr(sys.modules.get("reasoning_gym.factory"), "DATASETS", {})


def ids(modules: List[str]) -> List[Dict[str, Any]]:
    return [
        {
            "id": f"*/{name}-v0",
            "entry": f"{kind.__module__}:{kind.__qualname__}#reasoning_gym:{name}",
            "kwargs": {},
            "group": kind.__module__.rpartition(".")[0].rpartition(".")[2] or None,
            "summary": (kind.__doc__ or "").strip().partition("\n")[0] or None,
        }
        for name, (kind, _) in datasets().items()
        if imports.is_own(kind.__module__)
    ]


def find(name: str, request: Dict[str, Any]) -> registrations.Found:
    for module in request["settings"]["modules"]:
        importlib.import_module(module)
    kind, configuration = datasets()[name]

    def create(**kwargs: Any) -> Questions:
        return Questions(kind, configuration(**kwargs))

    create.__signature__ = inspect.signature(configuration)  # type: ignore[attr-defined]
    return create, None, request["kwargs"]


class Questions:
    """With a `seed` in its configuration it goes round that dataset, and otherwise has no end.

    Then a reset's seed gives one question, and whole datasets of random seeds follow. Going on
    in the first would ask what the next seed asks, and some generators have no item past `size`.
    """

    def __init__(self, kind: Any, config: Any) -> None:
        self.observation_space, self.action_space = Text(), Text()
        self.kind, self.config = kind, config
        self.is_finite = config.seed is not None
        # With no seed of its own, a dataset would take one from the system.
        self.choose(config.seed if self.is_finite else random.getrandbits(SEED_BITS))
        self.index = -1
        self.entry: Optional[Dict[str, Any]] = None

    def seeded(self, seed: int) -> Any:
        return self.kind(config=dataclasses.replace(self.config, seed=seed))

    def choose(self, seed: int) -> None:
        self.dataset = self.chosen = self.seeded(seed)
        self.seeds = random.Random(seed)

    def reset(self, seed: Optional[int], options: Dict[str, Any]) -> Tuple[str, Dict[str, Any]]:
        refuse_options(options, "index")
        if seed is not None and not self.is_finite:
            self.choose(seed)
        if "index" in options:
            self.dataset, self.index = self.chosen, self.checked(options["index"])
        elif self.is_finite:
            self.index = (self.index + 1 if seed is None else seed) % len(self.dataset)
        elif seed is not None:
            self.index = 0
        elif self.dataset is self.chosen or self.index + 1 == len(self.dataset):
            self.dataset, self.index = self.seeded(self.seeds.getrandbits(SEED_BITS)), 0
        else:
            self.index += 1
        self.entry = entry = self.dataset[self.index]
        return entry["question"], {"seed": self.dataset.seed, "index": self.index}

    def checked(self, index: Any) -> int:
        size = len(self.chosen)
        if not (isinstance(index, numbers.Integral) and 0 <= int(index) < size):
            problem = f"`index` must be a whole number from 0 to {size - 1}, not {index!r:.80}"
            raise Failure("argument", problem, "the kwarg `size` sets how many items there are")
        return int(index)

    def step(self, action: Any) -> Step:
        answer = text_of(action)
        entry, self.entry = self.entry, None
        if entry is None:
            raise Failure("needs-reset", "its question has been answered")
        info = {key: value for key, value in entry.items() if key != "question"}
        return "", self.dataset.score_answer(answer, entry), True, False, info
