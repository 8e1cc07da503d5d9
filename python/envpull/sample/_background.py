"""The sampler on a thread of its own."""

from __future__ import annotations

import functools
import math
import threading
import weakref
from typing import Any

from envpull import _checks, _native
from envpull.errors import UsageError
from envpull.sample._sampler import Sampler, Source


class AsyncSampler(Sampler):
    """A `Sampler` that plays ahead on a background thread, while its queue has room.

    Policies and callbacks run on that thread, so a batch can be up to `queue_size` batches older
    than your weights. An error is raised after the batches that came before it. With `discard`,
    batches are thrown away, for the sake of metrics and callbacks alone.

    A `with` block, garbage collection and the end of the program each close it. One that its own
    policy or callbacks refer to is never collected, so close it yourself.
    """

    def __init__(
        self, *args: Any, queue_size: int = 5, discard: bool = False, **kwargs: Any
    ) -> None:
        if not _checks.count("queue_size", queue_size):
            raise UsageError("`queue_size` must be at least 1")
        super().__init__(*args, **kwargs)
        self._queue, self._discards = _native.Prefetcher(queue_size, bool(discard)), discard
        shared = self._queue, self._source
        thread = threading.Thread(target=_run, args=shared, name="envpull-sampler", daemon=True)
        self._close.detach()
        self._close = weakref.finalize(self, functools.partial(_stop, *shared, thread))
        thread.start()

    def sample(self, timeout: float | None = None) -> Any:
        """Waits for the next batch, or raises the error that ended the thread.

        It gives `None` once `timeout` seconds have passed.
        """
        seconds = math.inf if timeout is None else _checks.real("timeout", timeout)
        self._source.check_process()
        return self._queue.take(seconds, True)

    def metrics(self) -> dict[str, Any]:
        """As `Sampler.metrics`. With `discard`, it raises the error that ended the thread."""
        self._raise_unseen()
        return super().metrics()

    def close(self) -> None:
        """Stops the thread after the step that is under way, and closes the environments."""
        super().close()
        self._raise_unseen()

    def _raise_unseen(self) -> None:
        if self._discards and not self._source.is_forked():
            self._queue.take(0, False)


def _run(queue: Any, source: Source) -> None:
    try:
        queue.run(source.sample)
    finally:
        source.close()


def _stop(queue: Any, source: Source, thread: threading.Thread) -> None:
    if not source.is_forked():
        queue.close()
        source.native.close()
        if threading.current_thread() is not thread:
            thread.join()
