"""Finds the other modules that an import would miss, once it has failed for want of one.

Each would otherwise cost an installation and a probe of its own. Only imports at the top level of
a file count, since those are sure to be reached.
"""

import ast
import contextlib
import importlib.util
import os
from typing import Iterator, List, Set, Tuple

from . import causes, imports


def missing(error: BaseException) -> List[str]:
    frames = (entry.tb_frame for entry in causes.own_entries(error))
    waiting = [
        (frame.f_code.co_filename, frame.f_globals.get("__package__") or "")
        for frame in frames
        if frame.f_code.co_name == "<module>"
    ]
    seen: Set[Tuple[str, str]] = set()
    found: Set[str] = set()
    while waiting:
        path, package = waiting.pop()
        if (path, package) in seen:
            continue
        seen.add((path, package))
        folders = [os.path.dirname(path)]
        for _ in filter(None, package.split(".")):
            folders.append(os.path.dirname(folders[-1]))
        for name in imported(path, package):
            top = name.partition(".")[0]
            if imports.is_own(top):
                waiting.extend(files(folders[-1], name))
            elif not any(is_in(folder, top) for folder in folders) and is_absent(top):
                found.add(top)
    return sorted(found)


def imported(path: str, package: str) -> Iterator[str]:
    """The full name of whatever may be a module that this file imports."""
    with contextlib.suppress(OSError, SyntaxError, ValueError, ImportError):
        with open(path, "rb") as file:
            body = ast.parse(file.read()).body
        for node in body:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def files(root: str, name: str) -> Iterator[Tuple[str, str]]:
    """The files that importing `name` from `root` runs, each with its package."""
    parts = name.split(".")
    for depth in range(1, len(parts) + 1):
        place = os.path.join(root, *parts[:depth])
        yield os.path.join(place, "__init__.py"), ".".join(parts[:depth])
        yield place + ".py", ".".join(parts[: depth - 1])


def is_in(folder: str, name: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name + ending)) for ending in ("", ".py"))


def is_absent(name: str) -> bool:
    with contextlib.suppress(ImportError, ValueError):
        return importlib.util.find_spec(name) is None
    return False
