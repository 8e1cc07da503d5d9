"""Moves discrete spaces to start at zero, for tools that know no other start."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import Space, spaces


class Shift:
    """A space from zero, and the way between its values, or batches, and the original's."""

    def __init__(self, original: Space[Any], *, keep_discrete: bool = False) -> None:
        self.space = original
        self._start: Any = None
        self._parts: dict[Any, Shift] = {}
        if isinstance(original, spaces.Discrete) and original.start != 0 and not keep_discrete:
            self.space, self._start = spaces.Discrete(int(original.n)), int(original.start)
        elif isinstance(original, spaces.MultiDiscrete) and original.start.any():
            dtype: Any = original.dtype
            self.space, self._start = spaces.MultiDiscrete(original.nvec, dtype), original.start
        elif isinstance(original, (spaces.Dict, spaces.Tuple)):
            is_dict = isinstance(original, spaces.Dict)
            inner: Any = original.spaces
            keyed = inner.items() if is_dict else enumerate(inner)
            parts = {key: Shift(part, keep_discrete=keep_discrete) for key, part in keyed}
            if any(part._moves for part in parts.values()):
                self._parts = parts
                pairs: Any = [(key, part.space) for key, part in parts.items()]
                self.space = spaces.Dict(pairs) if is_dict else spaces.Tuple(dict(pairs).values())

    @property
    def _moves(self) -> bool:
        return self._start is not None or bool(self._parts)

    def to_zero(self, value: Any) -> Any:
        """A value of the original space as one of `space`."""
        return self._moved(value, back=False)

    def from_zero(self, value: Any) -> Any:
        """A value of `space` as one of the original space."""
        return self._moved(value, back=True)

    def _moved(self, value: Any, *, back: bool) -> Any:
        if self._start is not None:
            numbers = np.asarray(value) if isinstance(value, (list, tuple)) else value
            return numbers + self._start if back else numbers - self._start
        if not self._parts:
            return value
        if isinstance(value, dict):
            return {
                key: self._parts[key]._moved(item, back=back) if key in self._parts else item
                for key, item in value.items()
            }
        return tuple(self._parts[at]._moved(item, back=back) for at, item in enumerate(value))
