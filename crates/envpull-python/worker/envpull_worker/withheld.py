"""Stops a package that misses a variable or file which the caller has and the sandbox withholds.

Left alone, it would play on with its default, as another environment than the caller meant. This
only reports: the kernel does the withholding.
"""

import builtins
import functools
import io
import json
import os
import sys
from types import FrameType
from typing import Any, Callable, Dict, Iterator, Optional

from . import extras
from .failures import REFUSED, UNSET, Failure
from .imports import is_own

# Modules that only pass on what they were asked.
PLUMBING = {"os", "_collections_abc", "collections", "posixpath", "genericpath", "pathlib", "glob"}
# Functions that look at a path in order to create it, or to spell it.
INDIFFERENT = {"makedirs", "mkdir", "resolve", "realpath"}
# Folders that every home has, and whose presence says nothing.
USUAL = {".cache", ".config", ".local", ".local/share"}
# Packages try devices in turn, and expect some to be closed.
DEVICES = ("/dev/", "/proc/", "/sys/", "/run/")

# What the host says is withheld, as `orders.rs` writes it.
WITHHELD: Dict[str, Any] = {}


def quote(text: str) -> str:
    # Few workers come to need it.
    import shlex

    return shlex.quote(text)


def advice(grant: str, *values: str) -> str:
    words = ["envpull sandbox allow", quote(WITHHELD["source"]), grant, *map(quote, values)]
    command = " ".join(words)
    return f"if you trust the package, run `{command}`"


def refuse(what: str, flag: str, value: str) -> None:
    source, hint = quote(WITHHELD["source"]), advice(flag, value)
    if flag == "--env":
        hint += f"; to play without it, unset {value}"
    elif not os.access(value, os.F_OK):
        hint = f"create {value}, and {hint}"
    if os.path.isabs(WITHHELD["source"]) and not WITHHELD["is_own"]:
        hint += f"; if it is yours, `envpull pull --editable {source}` shares your surroundings"
    failure = Failure("environment", f"the package {what}, which the sandbox withholds", hint)
    REFUSED[:] = REFUSED or [failure]
    raise failure from None


def texts_in(frame: FrameType) -> Iterator[str]:
    for value in list(frame.f_locals.values()):
        for item in value[:8] if type(value) is tuple else [value]:
            if isinstance(item, (str, os.PathLike)):
                yield os.fsdecode(item)


def package_asked(is_subject: Callable[[str], bool], unless_in: Any = ()) -> bool:
    """Whether the package asked for it, or named it to the library that did, as in `np.load`."""
    frame: Optional[FrameType] = sys._getframe(1)
    callee, is_direct = None, True
    while frame is not None and frame.f_code.co_name not in unless_in:
        module = str(frame.f_globals.get("__name__"))
        if is_own(module):
            return is_direct or (callee is not None and any(map(is_subject, texts_in(callee))))
        if module.startswith("importlib._bootstrap"):
            break
        is_direct = is_direct and (module == __name__ or module.partition(".")[0] in PLUMBING)
        callee, frame = frame, frame.f_back
    return False


def meant_by(path: str) -> Optional[str]:
    """What a path in the scratch folder would be to the caller."""
    for own, meant in WITHHELD["stand_ins"]:
        inside = os.path.relpath(path, own)
        if inside.partition("/")[0] != ".." and inside not in USUAL:
            return os.path.normpath(os.path.join(meant, inside))
    return None


def within_callers_reach(path: str, is_missing: bool, is_write: bool) -> Optional[str]:
    """What to grant, if the caller itself could have used the path. `access` sees no sandbox."""
    meant = meant_by(path) if is_missing else os.path.realpath(path)
    if meant is None or (meant + "/").startswith((WITHHELD["store"] + "/", *DEVICES)):
        return None
    if is_write and not os.access(meant, os.F_OK):
        # A path such as a container's `/workspace` is no reason to open the whole disk.
        if os.path.dirname(meant) == "/":
            return meant if os.access("/", os.W_OK) else None
        meant = os.path.dirname(meant)
    return meant if os.access(meant, os.W_OK if is_write else os.R_OK) else None


def judge(given: object, is_missing: bool, is_write: bool, unless_in: Any = ()) -> None:
    """Refuses a path that could not be used, if the sandbox is the reason."""
    if not isinstance(given, (str, bytes, os.PathLike)) or not os.fspath(given):
        return
    path = os.path.abspath(os.fsdecode(given))
    if not package_asked(lambda text: os.path.abspath(text) == path, unless_in):
        return
    grant = within_callers_reach(path, is_missing, is_write)
    if grant is not None and is_write:
        refuse(f"writes to {grant}", "--write", grant)
    if grant is not None:
        refuse(f"reads {grant}", "--read", grant)


def wants_to_write(name: str, args: Any, kwargs: Dict[str, Any]) -> bool:
    how = args[1] if len(args) > 1 else kwargs.get("mode", kwargs.get("flags", "r"))
    if name != "open":
        return name == "mkdir"
    return bool(set(how) & set("wax+") if isinstance(how, str) else how & (os.O_WRONLY | os.O_RDWR))


class Watched:
    """One of Python's own functions of a path. Like them, it never becomes a method."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function, self.name = function, function.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.function(*args, **kwargs)
        except (FileNotFoundError, PermissionError) as error:
            is_missing = isinstance(error, FileNotFoundError)
            # `makedirs` goes on to make the folders above, in the scratch folder.
            if kwargs.get("dir_fd") is None and not (is_missing and self.name == "mkdir"):
                is_write = wants_to_write(self.name, args, kwargs)
                unless_in = INDIFFERENT if self.name == "stat" else ()
                judge(error.filename, is_missing, is_write, unless_in)
            raise


class WatchedListing(Watched):
    """An empty scratch folder is no answer to what the caller's folder holds."""

    def __call__(self, path: Any = ".") -> Any:
        if isinstance(path, (str, os.PathLike)):
            listed = os.path.abspath(path)
            if any(listed == own for own, _ in WITHHELD["stand_ins"]) and not LIST(listed):
                judge(listed, is_missing=True, is_write=False)
        return super().__call__(path)


LIST = os.listdir


def watch_files() -> None:
    module: Any = builtins
    module.open = io.open = Watched(open)
    for name in ["open", "stat", "mkdir", "listdir", "scandir"]:
        usual = getattr(os, name)
        watched = (WatchedListing if name in ("listdir", "scandir") else Watched)(usual)
        setattr(os, name, watched)
        for able in [os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks]:
            able.update([watched] if usual in able else [])


def watch_variables() -> None:
    names, kind = set(WITHHELD["variables"]), type(os.environ)
    usual: Any = kind.__getitem__

    def get(environ: Any, key: Any) -> Any:
        try:
            return usual(environ, key)
        except KeyError:
            name = os.fsdecode(key)
            if name in names and package_asked(name.__eq__):
                refuse(f"reads the variable {name}", "--env", name)
            elif name not in UNSET and name != "DISPLAY" and package_asked(name.__eq__):
                UNSET[name] = f"set {name}"
                if not WITHHELD["is_own"]:
                    UNSET[name] += f" and, {advice('--env', name)}"
            raise

    kind.__getitem__ = get  # type: ignore[method-assign]


def install() -> None:
    if "ENVPULL_WITHHELD" in os.environ:
        WITHHELD.update(json.loads(os.environ.pop("ENVPULL_WITHHELD")))
        extras.SOURCE.append(WITHHELD["source"])
        watch_variables()
        watch_files()
