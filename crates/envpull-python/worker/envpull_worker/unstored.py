"""Prints a hash of each registration, since the store cannot hold all of some.

The settings are a message in the environment, in hex. The answer is a JSON object on stdout.
"""

import contextlib
import functools
import hashlib
import inspect
import json
import os
import re
from typing import Any

from . import registrations, wire


def spelt(value: Any, room: int = 16) -> Any:
    """Data that is the same in two processes for equal values, and tells others apart."""
    if room and isinstance(value, dict):
        return [[spelt(key, 0), spelt(item, room - 1)] for key, item in value.items()]
    if room and isinstance(value, (list, tuple)):
        return [type(value).__name__, *(spelt(item, room - 1) for item in value)]
    if inspect.isclass(value) or inspect.ismodule(value):
        return getattr(value, "__qualname__", value.__name__)
    parts = getattr(value, "__dict__", None)
    if isinstance(value, functools.partial):
        parts = [value.func, value.args, value.keywords]
    elif inspect.isfunction(value):
        parts = [value.__defaults__, [cell.cell_contents for cell in value.__closure__ or ()]]
    elif hasattr(value, "tolist"):
        parts = value.tolist()
    name = re.sub(" at 0x[0-9a-f]+", "", repr(value))
    return [name, spelt(parts, room // 2)] if parts and room else name


def main() -> None:
    settings = wire.decode(bytes.fromhex(os.environ.pop("ENVPULL_SETTINGS")), 5)[0]
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    registrations.prepare(settings)
    with contextlib.suppress(KeyError):
        registrations.find(settings["id"], settings["modules"])
    hashes = {}
    for id, spec in registrations.specs().items():
        wrappers = getattr(spec, "additional_wrappers", ())
        parts = spelt([registrations.entry_point(spec), registrations.kwargs_of(spec), wrappers])
        hashes[id] = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
    with answer:
        json.dump(hashes, answer)
    os._exit(0)
