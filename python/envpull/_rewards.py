"""Batches rewards that are not one number."""

from __future__ import annotations

from typing import Any

import numpy as np

from envpull.errors import _error


class Rewards:
    """Vector rewards make a row each, and dict rewards a dict of columns."""

    def __init__(self, shape: tuple[int, ...] | None) -> None:
        # A step in which every member is reset must still give zeros of the usual form.
        self._zero: Any = np.zeros(shape) if shape and np.prod(shape) > 1 else None

    @property
    def are_numbers(self) -> bool:
        return self._zero is None

    def batch(self, numbers: Any, others: list[tuple[int, Any]]) -> Any:
        """`others` has each reward that is no number, with its row."""
        if not others and self._zero is None:
            return numbers
        rewards = dict(others)
        for row in np.flatnonzero(numbers).tolist():
            rewards.setdefault(row, numbers[row])
        try:
            if others:
                self._zero = _zero_like([reward for _, reward in others])
            return _stack(self._zero, rewards, len(numbers))
        except (AttributeError, TypeError, ValueError):
            message = f"these rewards have no common form of numbers: {rewards!r:.200}"
            raise _error("environment", message, "make the environments one at a time") from None


def _zero_like(rewards: list[Any]) -> Any:
    if not isinstance(rewards[0], dict):
        return np.zeros(np.shape(rewards[0]))
    keys = dict.fromkeys(key for reward in rewards for key in reward.keys())  # noqa: SIM118
    return {key: _zero_like([own[key] for own in rewards if key in own]) for key in keys}


def _stack(zero: Any, rewards: dict[int, Any], count: int) -> Any:
    if isinstance(zero, dict):
        return {
            key: _stack(part, {row: own[key] for row, own in rewards.items() if key in own}, count)
            for key, part in zero.items()
        }
    batch = np.zeros((count, *zero.shape))
    for row, reward in rewards.items():
        if np.shape(reward) != zero.shape:
            raise ValueError
        np.copyto(batch[row, ...], reward)
    return batch
