"""A PettingZoo package's ids: its `NAME_vN` modules, and what it gave `pettingzoo.register`."""

import ast
import contextlib
import importlib
import sys
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

from .. import imports, registrations
from .gym import Player, form_of

# A game that has both forms is stored in the first, which plays a whole round in a step.
MAKERS = ["parallel_env", "env", "raw_env"]


def ids(modules: List[str]) -> List[Dict[str, Any]]:
    entries = dict(versioned_modules(modules))
    known = {id.rpartition("/")[2] for id in entries}
    for id, spec in registered("parallel").items():
        entry = registrations.entry_name(spec)
        if imports.is_own(entry.partition(":")[0]) and id.rpartition("/")[2] not in known:
            entries[id] = f"{entry}#pettingzoo:{id}"
    return [{"id": "*/" + id, "entry": entry, "kwargs": {}} for id, entry in entries.items()]


def versioned_modules(modules: List[str]) -> Iterator[Tuple[str, str]]:
    """The id and the entry of each game. Its folder is its namespace."""
    for top in sorted({name.partition(".")[0] for name in modules}):
        for module, path in registrations.files_of(top):
            *folders, last = module.split(".")
            name, _, version = last.rpartition("_v")
            maker = maker_in(module, path) if name and version.isdigit() else None
            if maker:
                namespace = "-".join(folders[1:] or folders or [top])
                yield f"{namespace}/{name}-v{int(version)}", f"{module}:{maker}"


def maker_in(module: str, path: str) -> Optional[str]:
    """Read from the source, so that a game whose extra is missing is listed all the same."""
    names: Set[str] = set()
    with open(path, "rb") as file, contextlib.suppress(SyntaxError, ValueError):
        for node in ast.parse(file.read()).body:
            if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
                names.add(node.name)
            elif isinstance(node, ast.ImportFrom):
                names.update(alias.asname or alias.name for alias in node.names)
            elif isinstance(node, ast.Assign):
                assigned = {getattr(target, "id", "") for target in node.targets}
                # A script's `env = make(...)` is no game.
                names.update(assigned - {"env"} if isinstance(node.value, ast.Call) else assigned)
    if "*" in names:
        with contextlib.suppress(Exception):
            names.update(vars(importlib.import_module(module)))
    return next((maker for maker in MAKERS if maker in names), None)


def registered(preferred: str) -> Dict[str, Any]:
    library = sys.modules.get("pettingzoo")
    forms = sorted(["aec", "parallel"], key=preferred.__eq__)
    return {
        id: spec for form in forms for id, spec in getattr(library, form + "_registry", {}).items()
    }


def find(id: str, request: Dict[str, Any]) -> registrations.Found:
    for name in request["settings"]["modules"]:
        importlib.import_module(name)
    spec = registered(form_of(request) or "parallel")[id]
    point = spec.entry_point
    limit = {} if spec.max_cycles is None else {"max_cycles": spec.max_cycles}
    creator = imports.load(point) if isinstance(point, str) else point
    return creator, None, {**limit, **spec.kwargs, **request["kwargs"]}


PLAYER = Player
