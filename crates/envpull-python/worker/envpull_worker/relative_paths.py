"""Serves a package that reads its own files as if it were run from its folder.

A worker stands in a scratch folder, which gets a link to each of them. The probe learns which.
"""

import contextlib
import os
import re
import sys
from typing import Iterator, List

from . import causes, own_folder

PATH = re.compile(r"""[^\s'"`(),:]*[/.][^\s'"`(),:]*\w""")


def wanted_by(error: BaseException) -> List[str]:
    """What to link, within the virtual environment, if the package has a file that it missed."""
    paths = [os.path.relpath(path) for path in suspects(error) if path and "\0" not in path]
    missing = [path for path in paths if not (path.startswith("..") or os.path.lexists(path))]
    for folder in folders_of(error):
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


def folders_of(error: BaseException) -> Iterator[str]:
    """The folder of the module that raised, and those above it."""
    for entry in causes.own_entries(error)[-1:]:
        folder = os.path.dirname(own_folder.installed_name(entry.tb_frame.f_code.co_filename))
        while folder:
            yield folder
            folder = "" if folder.endswith("site-packages") else os.path.dirname(folder)


def install(linked: List[str]) -> None:
    root = own_folder.COPIES[0].root if own_folder.COPIES else sys.prefix
    for path in linked:
        with contextlib.suppress(FileExistsError):
            os.symlink(os.path.join(root, path), os.path.basename(path))
