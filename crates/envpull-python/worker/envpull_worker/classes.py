"""Finds the environment classes of a package that registers none."""

import collections
import inspect
import re
import sys
from typing import Any, Callable, Dict, Iterator, List, Tuple

from . import imports, registrations

ENV_CLASS = re.compile(rb"^class +(\w+) *\([^)]*Env\b", re.M)
STEP_METHOD = re.compile(rb"^[ \t]+def +_?step *\( *self *,", re.M)
LIBRARIES = ("gym", "gymnasium", "pettingzoo", __name__.partition(".")[0])
BASES = {"Env", "GoalEnv", "AECEnv", "ParallelEnv"}
# Stands for the source's owner, which the host knows.
OWNER = "*"


def find(modules: List[str], imported: Callable[[str], bool]) -> List[Dict[str, Any]]:
    """An id for each class, as `describe` gives one. `imported` imports a module, if it can."""
    entries: List[Tuple[str, str]] = []
    for module, path in (each for top in modules for each in registrations.files_of(top)):
        with open(path, "rb") as file:
            source = b"" if module.endswith(".__main__") else file.read()
        names = ENV_CLASS.findall(source)
        if (names or STEP_METHOD.search(source)) and not imported(module):
            # Playing them tells what the module lacks.
            entries += [(module, name.decode()) for name in names if is_public(name.decode())]
    kinds = [kind for kind in own_classes() if is_public(kind.__name__) and is_playable(kind)]
    kinds = [kind for kind in kinds if has_base(kind)] or list(filter(has_spaces, kinds))
    entries += [(kind.__module__, kind.__name__) for kind in kinds if not is_template(kind, kinds)]
    count = collections.Counter(name.lower() for _, name in entries)
    return [
        {
            "id": id_of(module, name, count[name.lower()] > 1),
            "entry": f"{module}:{name}",
            "kwargs": {},
        }
        for module, name in sorted(set(entries))
    ]


def id_of(module: str, name: str, is_ambiguous: bool) -> str:
    prefix = module.partition(".")[2] or module
    prefix = re.sub(r"\W", "-", prefix)
    return f"{OWNER}/{prefix}-{name}-v0" if is_ambiguous else f"{OWNER}/{name}-v0"


def own_classes() -> Iterator[type]:
    for module in filter(imports.is_own, list(sys.modules)):
        for name, thing in list(getattr(sys.modules[module], "__dict__", {}).items()):
            if isinstance(thing, type) and (thing.__module__, thing.__name__) == (module, name):
                yield thing


def is_public(name: str) -> bool:
    return not name.startswith("_")


def library_bases(kind: type) -> List[str]:
    return [
        base.__name__ for base in kind.__mro__ if base.__module__.partition(".")[0] in LIBRARIES
    ]


def has_base(kind: type) -> bool:
    return not BASES.isdisjoint(library_bases(kind))


def is_playable(kind: type) -> bool:
    """Whether it has a step and a reset beyond the library's stubs, and wraps no other."""
    if inspect.isabstract(kind) or re.search("Wrapper|Vec(tor)?Env", str(library_bases(kind))):
        return False
    written = [base for base in kind.__mro__ if not (base.__name__ in BASES and is_stub(base))]
    return all(any(name in vars(base) for base in written) for name in ("step", "reset"))


def is_stub(base: type) -> bool:
    return base.__module__.partition(".")[0] in LIBRARIES


def names_in(kind: type) -> Iterator[Tuple[str, ...]]:
    """The names that each of its methods uses, or the method's own for any other member."""
    for name in dir(kind):
        member = inspect.getattr_static(kind, name, None)
        is_own = inspect.isfunction(member) and imports.is_own(member.__module__)
        yield member.__code__.co_names if is_own else (name,)


def has_spaces(kind: type) -> bool:
    """Whether a class with no library's base is written to the same interface."""
    used = {name for names in names_in(kind) for name in names}
    return {"action_space", "observation_space"} <= used


def is_template(kind: type, kinds: List[type]) -> bool:
    """Whether it is there only for its subclasses to complete."""
    has_heirs = any(other is not kind and issubclass(other, kind) for other in kinds)
    has_gaps = ("NotImplementedError",) in names_in(kind)
    return has_heirs and (has_gaps or bool(re.search("Base|Abstract", kind.__name__)))
