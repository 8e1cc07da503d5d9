"""The sampler on a thread of its own."""

from __future__ import annotations

import math
import threading
import weakref
from collections import deque
from typing import Any

from envpull import _checks
from envpull.errors import ClosedError, UsageError
from envpull.sample._sampler import Sampler, Source


class AsyncSampler(Sampler):
    """A `Sampler` that plays ahead on a background thread, while its queue has room.

    Policies and callbacks run on that thread. With `discard`, batches are thrown away, for the
    sake of metrics and callbacks alone.
    """

    def __init__(
        self, *args: Any, queue_size: int = 5, discard: bool = False, **kwargs: Any
    ) -> None:
        if not _checks.count("queue_size", queue_size):
            raise UsageError("`queue_size` must be at least 1")
        super().__init__(*args, **kwargs)
        self._thread = _Thread(self._source, queue_size, discard)
        self._close.detach()
        self._close = weakref.finalize(self, self._thread.stop)
        self._thread.start()

    def sample(self, timeout: float | None = None) -> Any:
        """Waits for the next batch, or raises the error that ended the thread.

        It gives `None` once `timeout` seconds have passed.
        """
        seconds = math.inf if timeout is None else _checks.real("timeout", timeout)
        return self._thread.take(seconds if seconds < threading.TIMEOUT_MAX else None)

    def metrics(self) -> dict[str, Any]:
        """As `Sampler.metrics`. With `discard`, it raises the error that ended the thread."""
        if self._thread.discards and self._thread.error:
            self._thread.take(0)
        return super().metrics()

    def close(self) -> None:
        """Stops the thread after the step that is under way, and closes the environments."""
        super().close()
        if self._thread.discards and self._thread.error:
            self._thread.take(0)


class _Thread(threading.Thread):
    def __init__(self, source: Source, size: int, discards: bool) -> None:
        super().__init__(name="envpull-sampler", daemon=True)
        self._source, self._size, self.discards = source, size, discards
        self._batches: deque[Any] = deque()
        self._changed = threading.Condition()
        self._is_over = False
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            while self._wait_for_room():
                batch = self._source.sample()
                with self._changed:
                    if not (self.discards or self._is_over):
                        self._batches.append(batch)
                        self._changed.notify_all()
        except BaseException as error:
            with self._changed:
                self.error = None if self._is_over else error
                self._is_over = True
                self._changed.notify_all()
        finally:
            self._source.close()

    def _wait_for_room(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._is_over or len(self._batches) < self._size)
            return not self._is_over

    def take(self, timeout: float | None) -> Any:
        self._source.check_process()
        with self._changed:
            if not self._changed.wait_for(lambda: self._batches or self._is_over, timeout):
                return None
            if self._batches:
                self._changed.notify_all()
                return self._batches.popleft()
            error, self.error = self.error, None
            raise error or ClosedError("the sampler is closed")

    def stop(self) -> None:
        if not self.is_alive():
            self._batches.clear()
            return
        with self._changed:
            self._is_over = True
            self._batches.clear()
            self._changed.notify_all()
        self._source.native.close()
        if threading.current_thread() is not self:
            self.join()
