"""How modules are loaded: bytecode that outlives a move, and mends to a package's own source."""

import _imp
import contextlib
import importlib
import marshal
import os
import re
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, Optional, Set

# The top-level modules of the package that is being run.
OWN: Set[str] = set()
# Those of them that are of gym's time, and so may be Python 2 without showing it in every file.
MAY_BE_PYTHON_2: Set[str] = set()


def is_own(module: object) -> bool:
    """Whether the module of this name belongs to the package."""
    return isinstance(module, str) and module.partition(".")[0] in OWN


def keep_bytecode(write: bool) -> None:
    """Keeps the virtual environment's bytecode beside it. Only the probe writes there.

    Python's own cache would not do: package code must not write among files that builds share, and
    it trusts file times, which a copy of the store loses.
    """
    sys.dont_write_bytecode = True
    venv = os.path.join(sys.prefix, "")
    folder = os.path.join(os.path.dirname(sys.prefix), "bytecode")
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Optional[CodeType]:
        path = str(loader.path)
        if not path.startswith(venv):
            if not is_own(name):
                return usual(loader, name)
            return compile_own(name, loader.get_data(path), path)
        # Builds keep what `rules/python_2` compiles, so a change there needs a new ending.
        ending = "c2" if name.partition(".")[0] in MAY_BE_PYTHON_2 else "c"
        kept = os.path.join(folder, path[len(venv) :] + ending)
        with contextlib.suppress(OSError, EOFError, ValueError), open(kept, "rb") as file:
            code: CodeType = marshal.loads(file.read())
            _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
            return code
        source = loader.get_data(path)
        if is_own(name):
            code = compile_own(name, source, path)
        else:
            code = compile(source, path, "exec", dont_inherit=True)
        if write and not (is_own(name) and b"/tmp" in source):
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(kept), exist_ok=True)
                with open(kept, "wb") as out:
                    marshal.dump(code, out)
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


def compile_own(name: str, source: bytes, path: str) -> CodeType:
    """Compiles one of the package's files, with Python 2's syntax if it needs that."""
    # The sandbox closes /tmp, and programs that the package starts must see the same path.
    scratch = os.fsencode(tempfile.gettempdir())
    if re.fullmatch(rb"[\w /.+@-]+", scratch):
        source = re.sub(rb"""(?<=["'])/tmp(?=["'/])""", lambda _: scratch, source)
    top = name.partition(".")[0]
    try:
        code = compile(source, path, "exec", dont_inherit=True)
        uses_xrange = re.search(rb"\bin xrange\(", source)
        if top not in MAY_BE_PYTHON_2 and not uses_xrange:
            return code
        is_python_2 = top in MAY_BE_PYTHON_2 and python_2().is_proven(top)
    except SyntaxError:
        if sys.version_info >= (3, 13):
            raise
        is_python_2 = True
    if is_python_2:
        mended: CodeType = python_2().compiled(python_2().translated(source, path), path)
        return mended
    if not uses_xrange:
        return code
    return compile(python_2().translated(source, path), path, "exec", dont_inherit=True)


def python_2() -> Any:
    """Few packages need it, so it loads late."""
    return importlib.import_module(".rules.python_2.source", __package__)


def provide(name: str, **members: object) -> ModuleType:
    """Makes `import name` give a module with these members."""
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __path__=[])
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def load(entry: str) -> Any:
    """The object that `module:Name` means."""
    module, _, name = entry.partition(":")
    found: Any = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return found
