"""What a pickle holds of an engine. Only the library and workers read the bytes in it."""

from __future__ import annotations

from typing import Any

from envpull._inside import Inside
from envpull.errors import Error, _error

Saved = dict[str, Any]


def save(inside: Inside, start: dict[str, Any]) -> Saved:
    """`start` is what its constructors drew from."""
    tether, engine = inside.tether, inside.engine
    state, doubt = engine.checkpoint()
    if doubt and tether.was_written_inside:
        raise _loses_writes(inside, doubt)
    return {
        "state": state,
        "doubt": doubt,
        "start": start,
        "workers": engine.threads,
        "functions": tether.objects.functions,
        "shared": inside.shared(),
        "writes": (tether.was_written, tether.was_written_inside),
    }


def restore(inside: Inside, saved: Saved) -> None:
    """Comes before anything else is asked of a new engine."""
    tether, reason = inside.tether, inside.engine.restore(saved["state"])
    tether.objects.perform()
    tether.was_written, tether.was_written_inside = saved["writes"]
    if reason and tether.was_written_inside:
        raise _loses_writes(inside, reason)
    if not (reason and inside.engine.is_python):
        inside.adopt(saved["shared"])


def _loses_writes(inside: Inside, reason: str) -> Error:
    message = "a checkpoint would lose what you wrote into its attributes"
    hint = "assign whole attributes, or give the values as kwargs"
    return _error("no-copy", f"{inside.engine.spec().id}: {message}: {reason}", hint)
