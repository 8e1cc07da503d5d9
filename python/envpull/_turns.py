"""Runs functions that wait in mid-call, so that all of their requests can be served at once.

Each has a thread, only for its stack: one runs at a time, always in the same order. So they need
no locks, and draw from shared generators alike in every run.
"""

from __future__ import annotations

import contextvars
import functools
import os
import threading
import weakref
from queue import SimpleQueue
from typing import Any, Callable

_ASKS, _RETURNS, _RAISES = range(3)
_Message = tuple[int, Any]


class _Abandoned(BaseException):
    """Unwinds a function whose request will never be served."""


class _PerThread(threading.local):
    """On one of these threads: its inbox, the outbox, and the identity of its `Turns`."""

    line: tuple[SimpleQueue[_Message], SimpleQueue[_Message], int] | None = None


_OWN = _PerThread()


class Turns:
    def __init__(self) -> None:
        self._inboxes: dict[int, SimpleQueue[_Message]] = {}
        self._outbox: SimpleQueue[_Message] = SimpleQueue()
        self._process = os.getpid()
        weakref.finalize(self, _end, self._inboxes).atexit = False

    def __reduce__(self) -> Any:
        return Turns, ()

    def close(self) -> None:
        _end(self._inboxes)
        self._outbox, self._process = SimpleQueue(), os.getpid()

    def is_running_here(self) -> bool:
        return _OWN.line is not None and _OWN.line[2] == id(self)

    def ask(self, request: Any) -> Any:
        """For one of the functions: waits until `request` is served."""
        assert _OWN.line is not None
        inbox, outbox, _ = _OWN.line
        outbox.put((_ASKS, request))
        kind, answer = inbox.get()
        if kind == _RAISES:
            if answer is _Abandoned:
                inbox.put((kind, answer))
            raise answer
        return answer

    def run(
        self, jobs: dict[int, Callable[[], Any]], serve: Callable[[dict[int, Any]], dict[int, Any]]
    ) -> dict[int, Any]:
        """Each job's result. `serve` gets the requests of all that wait, and answers them."""
        if self._process != os.getpid():
            self.close()
        results: dict[int, Any] = {}
        failures = []
        due: dict[int, _Message] = {
            key: (_RETURNS, functools.partial(contextvars.copy_context().run, job))
            for key, job in jobs.items()
        }
        while due:
            requests: dict[int, Any] = {}
            for key, message in due.items():
                kind, value = self._resume(key, message)
                if kind == _RAISES:
                    failures.append(value)
                else:
                    (requests if kind == _ASKS else results)[key] = value
            try:
                answers = serve(requests) if requests else {}
                due = {key: (_RETURNS, answers[key]) for key in requests}
            except BaseException as error:
                due = dict.fromkeys(requests, (_RAISES, error))
        if failures:
            raise failures[0]
        return results

    def _resume(self, key: int, message: _Message) -> _Message:
        try:
            if key not in self._inboxes:
                self._inboxes[key] = SimpleQueue()
                line = self._inboxes[key], self._outbox, id(self)
                threading.Thread(
                    target=_work, args=[line], name="envpull-member", daemon=True
                ).start()
            self._inboxes[key].put(message)
            return self._outbox.get()
        except BaseException:
            # After a Ctrl-C, a late message must not pass for an answer to the next call.
            self.close()
            raise


def _work(line: tuple[SimpleQueue[_Message], SimpleQueue[_Message], int]) -> None:
    _OWN.line = inbox, outbox, _ = line
    while _do_one(inbox, outbox):
        pass


def _do_one(inbox: SimpleQueue[_Message], outbox: SimpleQueue[_Message]) -> bool:
    """In a function of its own, so that an idle thread holds on to no environment."""
    kind, job = inbox.get()
    if kind == _RAISES:
        return False
    try:
        outbox.put((_RETURNS, job()))
    except BaseException as error:
        outbox.put((_RAISES, error))
    return True


def _end(inboxes: dict[int, SimpleQueue[_Message]]) -> None:
    while inboxes:
        inboxes.popitem()[1].put((_RAISES, _Abandoned))
