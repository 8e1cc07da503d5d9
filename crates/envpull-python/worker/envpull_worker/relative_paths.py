"""Serves a package that reads its own files as if it were run from its folder.

A worker stands in a scratch folder, which gets a link to each of them. The probe learns which.
"""

import contextlib
import os
import re
import sys
import traceback
from types import FrameType
from typing import Any, Iterable, Iterator, List

from . import causes, imports, own_folder

PATH = re.compile(r"""[^\s'"`(),:]*[/.][^\s'"`(),:]*\w""")
# What to link for the files that the package has tried to open in vain.
MISSED: List[str] = []


def wanted_by(error: BaseException) -> List[str]:
    """What to link, within the virtual environment, if the package has a file that it missed."""
    frames = [entry.tb_frame for entry in causes.own_entries(error)[-1:]]
    return [*MISSED, *(name for frame in frames for name in to_link(suspects(error), frame))]


def watch() -> None:
    """Notes the files that the package goes on without, as `configparser` lets it."""

    def audit(event: str, arguments: Any) -> None:
        path = arguments[0] if event == "open" else None
        is_read = isinstance(path, str) and not arguments[2] & own_folder.WRITES
        if is_read and not os.path.isabs(str(path)):
            for frame, _ in traceback.walk_stack(sys._getframe()):
                if causes.is_packages(frame):
                    return MISSED.extend(set(to_link([str(path)], frame)) - set(MISSED))

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)


def to_link(named: Iterable[str], frame: FrameType) -> List[str]:
    paths = [os.path.relpath(path) for path in named if path and "\0" not in path]
    missing = [path for path in paths if not (path.startswith("..") or os.path.lexists(path))]
    for folder in folders_of(frame):
        for path in missing:
            if os.path.exists(os.path.join(sys.prefix, folder, path)):
                names = [path.partition(os.sep)[0]]
                if not folder.endswith("site-packages"):
                    # Its other files are read in the same way.
                    beside = os.listdir(os.path.join(sys.prefix, folder))
                    names += [name for name in beside if not re.match(r"[._]|.*\.py$", name)]
                return sorted({os.path.join(folder, name) for name in names})
    return []


def suspects(error: BaseException) -> Iterator[str]:
    """The paths that the error names, and those at hand where it arose: an engine may name none."""
    named = getattr(error, "filename", None)
    yield named if isinstance(named, str) else ""
    yield from PATH.findall(str(error))
    for entry in causes.own_entries(error)[-1:]:
        frame, line = entry.tb_frame, causes.line_of(entry)
        scopes = [frame.f_globals, getattr(frame.f_locals.get("self"), "__dict__", {})]
        used = (scope.get(name) for scope in scopes for name in re.findall(r"\w+", line))
        for value in [*frame.f_code.co_consts, *frame.f_locals.values(), *used]:
            if isinstance(value, str) and len(value) < 4096 and PATH.fullmatch(value):
                yield value


def folders_of(frame: FrameType) -> Iterator[str]:
    """The folder of its module, and those above it."""
    folder = os.path.dirname(own_folder.installed_name(frame.f_code.co_filename))
    while folder:
        yield folder
        folder = "" if folder.endswith("site-packages") else os.path.dirname(folder)


def own(path: str) -> List[str]:
    """What the virtual environment calls the package's file at this path from its top, if any."""
    path = os.path.normpath(path)
    first = path.partition(os.sep)[0]
    tops = (top for top in sys.path if top.startswith(sys.prefix + os.sep))
    tops = (top for top in tops if imports.is_own(first) or not top.endswith("site-packages"))
    places = (os.path.join(top, path) for top in [*tops, os.path.join(sys.prefix, "package")])
    found = [] if first in ("", "..") else list(filter(os.path.exists, places))
    return [os.path.relpath(place, sys.prefix) for place in found[:1]]


def root() -> str:
    return own_folder.COPIES[0].root if own_folder.COPIES else sys.prefix


def install(linked: List[str]) -> None:
    for path in linked:
        with contextlib.suppress(FileExistsError):
            os.symlink(os.path.join(root(), path), os.path.basename(path))
