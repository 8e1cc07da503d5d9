"""Lets constructors draw from the caller's `random` and `numpy.random`."""

from __future__ import annotations

import hashlib
import random
from typing import Any

import numpy as np

# A Mersenne Twister never reads these bits of its first word again, once it has given that word.
_SPENT_BITS = 2**31 - 1


class Draws:
    """The caller's generators as they stand for one `make`.

    Each `make` counts itself in the spent bits. So two instances differ though the caller drew
    nothing between them, seeding again repeats both, and no draw of the caller's changes.
    """

    def __init__(self, is_python: bool) -> None:
        self.states = {"numpy": _count_in_numpy()}
        if is_python:
            self.states["random"] = _count_in_random()

    def seed(self) -> int:
        """For native code, which has neither generator."""
        _, words, place, *_ = self.states["numpy"]
        digest = hashlib.blake2b(words.tobytes() + place.to_bytes(2, "little"), digest_size=7)
        return int.from_bytes(digest.digest(), "little")

    def move_on(self, drawn: dict[str, Any]) -> None:
        """Leaves the generators where the first constructor has, unless another thread drew."""
        if "random" in drawn and random.getstate() == self.states["random"]:
            random.setstate(drawn["random"])
        if "numpy" in drawn:
            now: Any = np.random.get_state(legacy=False)["state"]
            _, words, place, *_ = self.states["numpy"]
            if now.get("pos") == place and np.array_equal(now["key"], words):
                np.random.set_state(drawn["numpy"])


def _counted(word: int) -> int:
    return word & ~_SPENT_BITS | (word + 1) & _SPENT_BITS


def _count_in_numpy() -> Any:
    whole: Any = np.random.get_state(legacy=False)
    if whole["bit_generator"] != "MT19937" or whole["state"]["pos"] == 0:
        return np.random.RandomState(np.random.randint(2**32, size=4, dtype=np.uint32)).get_state()
    words = whole["state"]["key"]
    words[0] = _counted(int(words[0]))
    state = "MT19937", words, whole["state"]["pos"], whole["has_gauss"], whole["gauss"]
    np.random.set_state(state)
    return state


def _count_in_random() -> Any:
    version, words, gauss = random.getstate()
    if words[-1] == 0:
        return random.Random(random.getrandbits(128)).getstate()
    state = version, (_counted(words[0]), *words[1:]), gauss
    random.setstate(state)
    return state
