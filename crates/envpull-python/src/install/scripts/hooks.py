"""Calls one hook of the PEP 517 backend of the current folder, and prints its answer as JSON."""

import configparser
import importlib
import json
import os
import socket
import subprocess
import sys
import traceback
import urllib.error
from typing import Any, Dict, List, Optional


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


def chain(error: Optional[BaseException]) -> List[BaseException]:
    """The exception, and those that led to it."""
    errors: List[BaseException] = []
    while error is not None and error not in errors:
        errors.append(error)
        error = error.__cause__ or error.__context__
    return errors


def is_failed_discovery(error: BaseException) -> bool:
    return any(type(each).__name__ == "PackageDiscoveryError" for each in chain(error))


def missing_program(error: BaseException) -> Optional[str]:
    if isinstance(error, subprocess.CalledProcessError) and isinstance(error.cmd, str):
        # A shell's status for a command that it did not find.
        return error.cmd.split()[0] if error.returncode == 127 else None
    frames = traceback.extract_tb(error.__traceback__)
    is_start = bool(frames) and frames[-1].name == "_execute_child"
    return str(error.filename) if isinstance(error, FileNotFoundError) and is_start else None


def describe(error: BaseException) -> Dict[str, Any]:
    errors = chain(error)
    modules = [each.name for each in errors if isinstance(each, ModuleNotFoundError)]
    remote = (socket.gaierror, ConnectionError, urllib.error.URLError)
    kind = "" if isinstance(error, SystemExit) else type(error).__name__ + ": "
    return {
        "cause": " ".join(f"{kind}{error}".split())[:400],
        "module": next((name for name in modules if name and "." not in name), None),
        "program": next(filter(None, map(missing_program, errors)), None),
        "may-download": any(isinstance(each, remote) for each in errors),
    }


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
        answer = {"made": call(request, arguments[2])}
    except BaseException as error:
        # The setup.py that gym's guide showed lists no packages, and relied on `pip install -e`.
        # With an empty list it gives its metadata, and the modules come from the tree.
        if request["may-be-empty"] and is_failed_discovery(error) and list_no_modules():
            sys.stdout.flush()
            os.dup2(answers, 1)
            os.execv(sys.executable, [sys.executable, *arguments])
        if not isinstance(error, SystemExit):
            traceback.print_exc()
        answer = {"failed": describe(error)}
    with os.fdopen(answers, "w") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    main()
