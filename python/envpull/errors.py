"""Every error derives from `Error`. Its `kind` is the name that the command prints."""

from __future__ import annotations

import builtins
import contextlib
import functools
from typing import Any, ClassVar

import gymnasium

_CLASSES: dict[str, type[Error]] = {}


class Error(Exception):
    """Something that envpull could not do."""

    kind: str = "error"
    """Which error this is, such as `unknown-name`."""
    hint: str | None = None
    """What mends it, where that is known."""
    env_index: int | None = None
    """The member of a vector environment that failed, where that is known."""

    raised: str | None = None
    """The class of Python's or Gymnasium's own that the environment raised. This is one too."""

    _kinds: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        kinds = vars(cls).get("_kinds", "").split()
        _CLASSES.update(dict.fromkeys(kinds, cls))
        if kinds:
            cls.kind = kinds[0]

    def __str__(self) -> str:
        message = Exception.__str__(self)
        return f"{message}\nhint: {self.hint}" if self.hint else message

    def __reduce__(self) -> Any:
        if self.raised is None:
            return super().__reduce__()
        return _error, (self.kind, self.args[0], self.hint, self.env_index, self.raised)


class UnknownIdError(Error, LookupError):
    """No installed environment has this id."""

    _kinds = "invalid-id"


class UnknownOwnerError(UnknownIdError):
    """No installed environment has this owner."""

    _kinds = "unknown-owner"


class UnknownNameError(UnknownIdError):
    """The owner has no environment of this name."""

    _kinds = "unknown-name"


class UnknownVersionError(UnknownIdError):
    """The environment has no such `-vN`."""

    _kinds = "unknown-version"


class FetchError(Error):
    """A source could not be read, found or downloaded."""

    _kinds = """network invalid-source repository-not-found ref-not-found authentication offline
        lfs-pointer checksum moved-tag"""


class PackageError(Error):
    """A package could not be built, installed, changed or published."""

    _kinds = """build not-installed wrong-owner id-taken unsafe-path manifest lock index publish
        resolution cycle in-use no-library bad-library newer-interface probe behaviour-changed
        nonconforming"""


class StoreError(Error):
    """A stored file is damaged, or was written by a later envpull."""

    _kinds = "damaged-store newer-format"


class MissingDependencyError(Error):
    """A program, a display or a Python module is missing."""

    _kinds = "missing-module missing-tool"


class OtherBuildError(Error):
    """An environment was pickled from another build than the one that is installed."""

    _kinds = "other-build"


class CopyError(Error, TypeError):
    """An environment has no exact copy, or a checkpoint would lose what was written to it."""

    _kinds = "no-copy"


class ArgumentError(Error, TypeError):
    """A kwarg, wrapper, reset option, attribute or render mode is not supported."""

    _kinds = "argument"


class UsageError(Error, ValueError):
    """Options are missing, unfit or contradict each other."""

    _kinds = "usage"


class LimitError(Error, ValueError):
    """A stated limit on size, count or nesting was passed."""

    _kinds = "limit"


class ActionError(Error, ValueError):
    """An action has the wrong shape or type, or is out of range. Nothing was stepped."""

    _kinds = "action"


class NeedsResetError(Error, gymnasium.error.ResetNeeded):
    """An environment was stepped or drawn when it needed a reset."""

    _kinds = "needs-reset"


class ClosedError(Error):
    """An environment was used after it was closed or had failed, or across a fork."""

    _kinds = "closed"


class BusyError(Error):
    """An environment was used while another call on it was under way."""

    _kinds = "busy"


class EnvError(Error):
    """An environment's own code raised an exception or panicked."""

    _kinds = "environment panic"


class WorkerError(Error):
    """A worker process crashed, hung or answered with something that cannot be."""

    _kinds = "worker-crashed timeout protocol"


class PolicyError(Error):
    """A policy, mapping function or callback failed, or returned something unfit."""

    _kinds = "policy"


class RecordError(Error):
    """A record, video or log could not be written or read."""

    _kinds = "record"


class FileError(Error, OSError):
    """A file or a system call failed, or a file would be overwritten."""

    _kinds = "io already-exists"


def _error(
    kind: str,
    message: str,
    hint: str | None = None,
    env_index: int | None = None,
    raised: str | None = None,
) -> Error:
    """The exception for one of the library's kinds of error. The native module calls this."""
    error = _class_of(kind, raised)(message)
    error.kind, error.hint, error.env_index, error.raised = kind, hint, env_index, raised
    return error


@functools.lru_cache(1024)
def _class_of(kind: str, raised: str | None) -> type[Error]:
    """The class of a kind, which is also caught where the environment's own exception is."""
    ours = _CLASSES.get(kind, Error)
    theirs = getattr(builtins, raised or "", None) or getattr(gymnasium.error, raised or "", None)
    if isinstance(theirs, type) and issubclass(theirs, Exception):
        for base in theirs.__mro__[: theirs.__mro__.index(Exception)]:
            # Some classes cannot be combined, or made from a message alone.
            with contextlib.suppress(TypeError):
                both = type(ours.__name__, (ours, base), {"__module__": __name__})
                both("")
                return both
    return ours
