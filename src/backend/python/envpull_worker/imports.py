"""How modules are loaded: bytecode that outlives a move, and mends to a package's own source."""

import _imp
import contextlib
import importlib
import marshal
import os
import re
import sys
import tempfile
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, FrameType, ModuleType
from typing import Any, Optional, Set

# The top-level modules of the package that is being run.
OWN: Set[str] = set()
PYTHON_2_FIXES = ["print", "except", "raise", "exec", "ne", "numliterals", "has_key", "xrange"]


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
            return compile_own(loader.get_data(path), path) if is_own(name) else usual(loader, name)
        kept = os.path.join(folder, path[len(venv) :] + "c")
        with contextlib.suppress(OSError, EOFError, ValueError), open(kept, "rb") as file:
            code: CodeType = marshal.loads(file.read())
            _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
            return code
        source = loader.get_data(path)
        if is_own(name):
            code = compile_own(source, path)
        else:
            code = compile(source, path, "exec", dont_inherit=True)
        if write and not (is_own(name) and b"/tmp" in source):
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(kept), exist_ok=True)
                with open(kept, "wb") as out:
                    marshal.dump(code, out)
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


def compile_own(source: bytes, path: str) -> CodeType:
    """Compiles one of the package's files, with Python 2's syntax if it needs that."""
    # The sandbox closes /tmp, and programs that the package starts must see the same path.
    scratch = os.fsencode(tempfile.gettempdir())
    if re.fullmatch(rb"[\w /.+@-]+", scratch):
        source = re.sub(rb"""(?<=["'])/tmp(?=["'/])""", lambda _: scratch, source)
    try:
        code = compile(source, path, "exec", dont_inherit=True)
        if not re.search(rb"\bin xrange\(", source):
            return code
    except SyntaxError:
        if sys.version_info >= (3, 13):
            raise
    return compile(from_python_2(source, path), path, "exec", dont_inherit=True)


def from_python_2(source: bytes, path: str) -> bytes:
    """The source in Python 3's syntax, or unchanged if it is not Python 2 either."""
    try:
        refactor = importlib.import_module("lib2to3.refactor")
        tool = refactor.RefactoringTool(["lib2to3.fixes.fix_" + name for name in PYTHON_2_FIXES])
        text = source.decode("latin-1").replace("\r\n", "\n").expandtabs(8) + "\n"
        return str(tool.refactor_string(text, path)).encode("latin-1")
    except Exception:
        return source


class Siblings:
    """Finds `import name` beside the importing module, as Python 2 did, if nothing else has it."""

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[ModuleSpec]:
        frame: Optional[FrameType] = sys._getframe(1)
        while frame is not None and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        package = frame.f_globals.get("__package__") if frame else None
        if path is not None or frame is None or not is_own(package):
            return None
        beside = os.path.join(os.path.dirname(frame.f_code.co_filename), name)
        if not (os.path.isfile(beside + ".py") or os.path.isdir(beside)):
            return None
        loader: Any = self
        return ModuleSpec(name, loader, origin=f"{package}.{name}")

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = importlib.import_module(str(module.__spec__.origin))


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
