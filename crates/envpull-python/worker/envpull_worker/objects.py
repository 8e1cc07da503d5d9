"""Makes the caller's own objects again, as `envpull/_objects.py` spells them."""

import contextlib
import functools
import importlib
import pickle
import sys
from typing import Any, Dict, Optional, Tuple

from . import extras
from .failures import Failure

PYTHON = "{}.{}".format(*sys.version_info)


def imported(module: str, name: str) -> Any:
    """What the build has under the caller's name for it, or None."""
    if module == "__main__":
        return None
    try:
        found: Any = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        return None
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def revive_class(spelt: Dict[str, Any]) -> Any:
    module, name = spelt["module"], spelt["name"]
    found = imported(module, name)
    if found is not None:
        return found
    if spelt["constants"] is not None:
        kind = record(module, name, spelt["fields"])
        for key, value in spelt["constants"].items():
            setattr(kind, key, value)
        return kind
    reason = "its build does not have that module"
    hint = extras.remedy(module)
    if spelt["is_own"]:
        reason = f"its code cannot go from Python {spelt['python']} to the build's {PYTHON}"
        hint = (
            f"pull the package with `--python {spelt['python']}`, or pass the object's data, "
            "and its methods as functions"
        )
    if spelt["is_own"] and spelt["python"] == PYTHON:
        reason, hint = "its code does not pickle", "pass its data, and its methods as functions"
        if spelt["code"] is not None:
            try:
                return pickle.loads(spelt["code"])
            except Exception as error:
                reason = f"its code does not load in the build: {error!r:.200}"
    raise Failure("argument", f"`{module}.{name}` cannot go to the environment: {reason}", hint)


@functools.lru_cache(1024)
def record(module: str, name: str, fields: Optional[Tuple[str, ...]]) -> Any:
    """Stands in for a class that has only data. A dataclass has `fields`."""
    kind: Any = type(name.rpartition(".")[2], (), {})
    # Python 3.6 has no dataclasses.
    with contextlib.suppress(ImportError):
        if fields is not None:
            kind = importlib.import_module("dataclasses").make_dataclass(kind.__name__, fields)
    kind.__module__, kind.__qualname__ = module, name
    return kind


def revive_instance(spelt: Any) -> Any:
    """From the parts of `__reduce__`. With no maker, the first argument is the class."""
    maker, args, state, items, pairs = spelt
    try:
        thing = args[0].__new__(*args) if maker is None else maker(*args)
        if state is not None and hasattr(type(thing), "__setstate__"):
            thing.__setstate__(state)
        elif state is not None:
            for fields in state if type(state) is tuple else [state]:
                for name, value in (fields or {}).items():
                    object.__setattr__(thing, name, value)
        for item in items:
            thing.append(item)
        for key, value in pairs:
            thing[key] = value
    except Exception as error:
        name = (maker or args[0]).__name__
        problem = f"`{name}` cannot be made again with the build's libraries: {error!r:.200}"
        raise Failure("argument", problem, "pass its data as lists, dicts and arrays") from None
    return thing
