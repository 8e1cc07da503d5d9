"""Runs one module of `envpull_worker`, whose sources the host put in the environment.

No file is involved, so a worker starts from a store that is read-only.
"""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Optional

PACKAGE = "envpull_worker"
PREFIX = "ENVPULL_SOURCE_"
SOURCES = {
    PACKAGE + "." + key[len(PREFIX) :]: os.environ.pop(key)
    for key in list(os.environ)
    if key.startswith(PREFIX)
}


class Embedded:
    """The finder and loader of those modules."""

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[ModuleSpec]:
        if name != PACKAGE and name not in SOURCES:
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name == PACKAGE)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        exec(compile(SOURCES.get(name, ""), f"<{name}>", "exec"), vars(module))


# Packages parse the command line and import from the working folder when they can.
MAIN = sys.argv.pop()
sys.path.remove("")
sys.meta_path.insert(0, Embedded())
importlib.import_module(PACKAGE + ".imports").keep_bytecode(write=MAIN == "probe")
importlib.import_module(PACKAGE + "." + MAIN).main()
