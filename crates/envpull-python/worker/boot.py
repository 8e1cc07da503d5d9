"""Runs one module of `envpull_worker`, whose sources the host put in the environment.

No file is involved, so a worker starts from a store that is read-only.
"""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Dict, Optional, Set, Tuple

PACKAGE = "envpull_worker"


def take_sources() -> Tuple[Dict[str, bytes], Set[str]]:
    """Each module's source, and which are packages. A variable holds a path, then a file's text."""
    sources = {}
    packages: Set[str] = set()
    for variable in [name for name in os.environb if name.startswith(b"ENVPULL_SOURCE_")]:
        path, _, text = os.environb.pop(variable).partition(b"\n")
        *folders, stem = [PACKAGE, *path.decode()[: -len(".py")].split("/")]
        packages.update(".".join(folders[: depth + 1]) for depth in range(len(folders)))
        sources[".".join(folders if stem == "__init__" else [*folders, stem])] = text
    return sources, packages


SOURCES, PACKAGES = take_sources()


class Embedded:
    """The finder and loader of those modules."""

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[ModuleSpec]:
        if name not in PACKAGES and name not in SOURCES:
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name in PACKAGES)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        exec(compile(SOURCES.get(name, b""), f"<{name}>", "exec"), vars(module))


# Packages parse the command line and import from the working folder when they can.
MAIN = sys.argv.pop()
sys.path.remove("")
sys.meta_path.insert(0, Embedded())
importlib.import_module(PACKAGE + ".imports").keep_bytecode(write=MAIN == "probe")
importlib.import_module(PACKAGE + ".terminal").install()
importlib.import_module(PACKAGE + ".reread").install()
importlib.import_module(PACKAGE + ".withheld").install()
importlib.import_module(PACKAGE + ".network").install()
importlib.import_module(PACKAGE + "." + MAIN).main()
