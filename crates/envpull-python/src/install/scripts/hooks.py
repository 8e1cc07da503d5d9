"""Calls one hook of the PEP 517 backend of the current folder, and prints its answer as JSON."""

import configparser
import importlib
import json
import os
import sys
from typing import Any, Dict, Optional


def call(request: Dict[str, Any], out: str) -> Any:
    sys.path[:1] = [os.path.abspath(folder) for folder in request["backend-path"]]
    module, _, attributes = request["backend"].partition(":")
    backend: Any = importlib.import_module(module.strip())
    for name in filter(None, attributes.strip().split(".")):
        backend = getattr(backend, name)
    if request["hook"] == "requirements":
        return list(getattr(backend, "get_requires_for_build_wheel", list)())
    if request["hook"] == "metadata" and hasattr(backend, "prepare_metadata_for_build_wheel"):
        return [backend.prepare_metadata_for_build_wheel(out)]
    return [backend.build_wheel(out)]


def is_failed_discovery(error: Optional[BaseException]) -> bool:
    while error is not None and type(error).__name__ != "PackageDiscoveryError":
        error = error.__context__
    return error is not None


def list_no_modules() -> bool:
    """Adds an empty list of modules to setup.cfg, unless it has a list."""
    settings = configparser.ConfigParser(interpolation=None)
    settings.optionxform = str  # type: ignore[assignment, method-assign]
    settings.read("setup.cfg", encoding="utf-8")
    if settings.has_option("options", "py_modules"):
        return False
    settings.read_dict({"options": {"py_modules": ""}})
    with open("setup.cfg", "w", encoding="utf-8") as file:
        settings.write(file)
    return True


def main() -> None:
    arguments = sys.argv[:]
    request = json.loads(arguments[1])
    del sys.argv[1:]
    answers = os.dup(1)
    os.dup2(2, 1)
    try:
        answer = call(request, arguments[2])
    except BaseException as error:
        # The setup.py that gym's guide showed lists no packages, and relied on `pip install -e`.
        # With an empty list it gives its metadata, and the modules come from the tree.
        if not (request["may-be-empty"] and is_failed_discovery(error) and list_no_modules()):
            raise
        sys.stdout.flush()
        os.dup2(answers, 1)
        os.execv(sys.executable, [sys.executable, *arguments])
    with os.fdopen(answers, "w") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    main()
