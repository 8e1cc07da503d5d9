"""reasoning-gym's generators, as environments of one step: a question, an answer and its score."""

import dataclasses
import importlib
import inspect
import random
import sys
from typing import Any, Dict, List, Optional, Tuple

from .. import imports, registrations
from ..failures import Failure
from .bridge import Bridged, Step, Text, refuse_options, text_of

PLAYER = Bridged
# A generator seeds item `i` with `seed + i`, so members that counted up would ask each other's
# questions. This keeps that sum within the 32 bits that NumPy's seeds have.
MAX_INDEX = 1 << 30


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
    """With a `seed` in its configuration it goes through that dataset, and otherwise has no end."""

    def __init__(self, kind: Any, config: Any) -> None:
        self.observation_space, self.action_space = Text(), Text()
        self.kind, self.config = kind, config
        self.is_finite = config.seed is not None
        # With no seed of its own, a dataset would take one from the system.
        self.dataset = self.seeded(config.seed if self.is_finite else random.getrandbits(30))
        self.index, self.indices = -1, random.Random(self.dataset.seed)
        self.entry: Optional[Dict[str, Any]] = None

    def seeded(self, seed: int) -> Any:
        return self.kind(config=dataclasses.replace(self.config, seed=seed))

    def reset(self, seed: Optional[int], options: Dict[str, Any]) -> Tuple[str, Dict[str, Any]]:
        refuse_options(options, "index")
        if self.is_finite:
            index = (self.index + 1 if seed is None else seed) % len(self.dataset)
        elif seed is None:
            index = self.indices.randrange(MAX_INDEX)
        else:
            self.dataset, self.indices, index = self.seeded(seed), random.Random(seed), 0
        self.index = options.get("index", index)
        self.entry = entry = self.dataset[self.index]
        return entry["question"], {"seed": self.dataset.seed, "index": self.index}

    def step(self, action: Any) -> Step:
        answer = text_of(action)
        entry, self.entry = self.entry, None
        if entry is None:
            raise Failure("needs-reset", "its question has been answered")
        info = {key: value for key, value in entry.items() if key != "question"}
        return "", self.dataset.score_answer(answer, entry), True, False, info
