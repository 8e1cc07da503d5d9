"""A running mean and standard deviation, which several samplers can pool."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from envpull import _checks, _native


class MeanStdFilter:
    """Normalises each element of an observation by the mean and deviation seen so far.

    Results lie within `clip` of zero. A filter pickles, and may be used while its sampler runs.

    To pool the filters of several samplers, counting each observation once:

    ```python
    for own in filters:
        pooled.merge(own.take_changes())
    for own in filters:
        own.sync(pooled)
    ```
    """

    def __init__(self, clip: float = 10.0) -> None:
        self._native = _native.Filter(_checks.real("clip", clip))

    @property
    def count(self) -> int:
        """How many observations the statistics cover."""
        return int(self._native.count())

    @property
    def mean(self) -> NDArray[np.float64]:
        """The mean of each element, in flat order."""
        return np.asarray(self._native.mean())

    @property
    def std(self) -> NDArray[np.float64]:
        """The sample standard deviation of each element; 1 before the second observation."""
        return np.asarray(self._native.std())

    def __call__(self, observations: ArrayLike) -> NDArray[np.float32]:
        """Normalises one observation or many, and learns nothing from them."""
        numbers = _checks.array("observations", observations, np.float32)
        return np.asarray(self._native.normalize(numbers))

    def freeze(self, frozen: bool = True) -> None:
        """Stops or resumes learning from what samplers observe."""
        self._native.freeze(bool(frozen))

    def take_changes(self) -> MeanStdFilter:
        """A filter of what this one has observed since the last call."""
        changes = MeanStdFilter()
        changes._native = self._native.take_changes()
        return changes

    def merge(self, other: MeanStdFilter) -> None:
        """Adds the statistics of `other`."""
        self._native.merge(_native_of(other))

    def sync(self, other: MeanStdFilter) -> None:
        """Takes over the statistics of `other`, and keeps own changes that were not yet taken."""
        self._native.sync(_native_of(other))

    def __getstate__(self) -> Any:
        return self._native.save()

    def __setstate__(self, saved: Any) -> None:
        self._native = _native.Filter.load(saved)


def _native_of(other: object) -> _native.Filter:
    return _checks.instance("other", other, MeanStdFilter, "a MeanStdFilter")._native
