"""Imports a package, and reads what it registered."""

import contextlib
import functools
import importlib
import inspect
import math
import os
import re
import sys
import tempfile
from typing import Any, Dict, Iterator, List, Optional, Tuple

from . import imports, own_folder, relative_paths, rules

LIBRARIES = ["gymnasium", "gym"]
REGISTERS = re.compile(rb"^\s*([\w.]+[._])?register\(", re.M)
# What makes an environment, its registration if it has one, and its kwargs.
Found = Tuple[Any, Any, Dict[str, Any]]


def prepare(settings: Dict[str, Any]) -> None:
    """Sets up what the package expects to find, before any of it is imported."""
    imports.OWN.update(name.partition(".")[0] for name in settings["modules"])
    own_folder.install(settings["writable"])
    relative_paths.install(settings["linked"])
    rules.install(settings)


def specs() -> Dict[str, Any]:
    """All registrations, from whichever of gym and Gymnasium have been imported."""
    found: Dict[str, Any] = {}
    for library in reversed(LIBRARIES):
        registry = getattr(sys.modules.get(library + ".envs.registration"), "registry", {})
        found.update(registry if isinstance(registry, dict) else registry.env_specs)
    return found


def specs_of(entry: str) -> List[Any]:
    return [spec for spec in specs().values() if entry_point(spec) == entry]


def entry_point(spec: Any) -> Any:
    return getattr(spec, "entry_point", None) or getattr(spec, "_entry_point", None)


def kwargs_of(spec: Any) -> Dict[str, Any]:
    return dict(getattr(spec, "kwargs", None) or getattr(spec, "_kwargs", None) or {})


def entry_name(spec: Any) -> str:
    point = entry_point(spec) or getattr(spec, "vector_entry_point", None)
    if isinstance(point, str):
        return point
    maker: Any = getattr(point, "func", point)
    name = getattr(maker, "__qualname__", "")
    # Ids of one entry point stand for each other, and the lambdas of a function share a name.
    if name.endswith("<lambda>"):
        name += f"@{maker.__code__.co_firstlineno}"
    return "{}:{}".format(getattr(maker, "__module__", ""), name)


def run_hooks() -> None:
    """Registers the ids of a package that does not do so when it is imported."""
    run_plugin_hooks()
    for module in sorted(imports.OWN) if not own_specs() else []:
        for name, function in list(vars(sys.modules.get(module, sys)).items()):
            is_ours = inspect.isfunction(function) and imports.is_own(function.__module__)
            if is_ours and name.startswith("register"):
                # A function that needs arguments is for the user to call.
                with contextlib.suppress(TypeError):
                    function()


@functools.lru_cache(maxsize=None)
def set_up(top: str) -> None:
    """Runs the hooks as the probe did, since they may set more than the registry."""
    # Loading the entry tells of any fault.
    with contextlib.suppress(Exception):
        importlib.import_module(top)
        if not own_specs():
            run_hooks()


def run_plugin_hooks() -> None:
    """Calls the hooks that the package declares. Gymnasium stopped doing so in 1.0."""
    import configparser
    import glob

    for folder in sys.path:
        for path in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "entry_points.txt")):
            declared = configparser.ConfigParser(delimiters="=", strict=False, interpolation=None)
            declared.optionxform = str  # type: ignore[assignment, method-assign]
            declared.read(path, "utf-8")
            for library in LIBRARIES:
                group = library + ".envs"
                for owner, hook in declared.items(group) if group in declared else []:
                    if imports.is_own(hook.partition(":")[0]):
                        run_hook(library, owner, hook.partition("[")[0].strip())


def run_hook(library: str, owner: str, hook: str) -> None:
    registration = importlib.import_module(library + ".envs.registration")
    function = imports.load(hook) if ":" in hook else lambda: importlib.import_module(hook)
    if owner.startswith("__"):
        function()
    else:
        with registration.namespace(owner):
            function()


def own_specs() -> Dict[str, Any]:
    return {id: spec for id, spec in specs().items() if is_own(spec)}


def is_own(spec: Any) -> bool:
    return imports.is_own(entry_name(spec).partition(":")[0])


def find(id: str, modules: List[str]) -> Any:
    """The registration of `id`, made again as it was when the package was pulled."""
    for name in modules:
        importlib.import_module(name)
    if id not in specs():
        run_hooks()
    return specs()[id]


def files_of(module: str) -> Iterator[Tuple[str, str]]:
    """The name and path of each source file of an imported module, but for tests and examples."""
    top = sys.modules.get(module)
    if not hasattr(top, "__path__") and str(getattr(top, "__file__", "")).endswith(".py"):
        yield module, getattr(top, "__file__", "")
    for root in getattr(top, "__path__", []):
        for folder, folders, files in os.walk(root):
            folders[:] = sorted(
                name for name in folders if not re.match("tests?$|examples?$", name)
            )
            for name in sorted(name for name in files if name.endswith(".py")):
                path = os.path.relpath(os.path.join(folder, name[:-3]), root)
                dotted = ".".join([module, *path.split(os.sep)]).replace(".__init__", "")
                yield dotted, os.path.join(folder, name)


def registrars(module: str) -> Iterator[str]:
    """The modules below a top-level one that call register() themselves."""
    for name, path in files_of(module):
        with open(path, "rb") as file:
            if name != module and REGISTERS.search(file.read()):
                yield name


def survives_json(value: Any, room: int = 16) -> bool:
    """Whether the store, and the lock's TOML, would give this very value back."""
    if type(value) is list:
        return room > 0 and len(value) <= 256 and all(survives_json(v, room - 1) for v in value)
    if type(value) is dict:
        keys = all(type(key) is str and key[:1] != "$" for key in value)
        return keys and survives_json(list(value.values()), room)
    if type(value) is float:
        return math.isfinite(value)
    if type(value) is str:
        # The build moves once it is probed, and each worker has scratch folders of its own.
        passing = [sys.prefix, os.getcwd(), tempfile.gettempdir(), os.path.expanduser("~")]
        return not any(folder in value for folder in passing if folder != os.sep)
    return value is None or type(value) is bool or (type(value) is int and abs(value) < 2**63)


def without_none(value: Any) -> Any:
    """The store's spelling of plain data, since TOML has no null."""
    if isinstance(value, dict):
        return {key: without_none(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_none(item) for item in value]
    return {"$none": True} if value is None else value


def describe(id: str, spec: Any) -> Dict[str, Any]:
    """A registration as the store keeps it.

    What cannot be stored stays in the package: the entry then ends in `#id`, and the worker reads
    the rest from the registration.
    """
    kwargs = kwargs_of(spec)
    stored = {key: value for key, value in kwargs.items() if survives_json(value)}
    is_whole = (
        isinstance(entry_point(spec), str)
        and len(stored) == len(kwargs)
        and not getattr(spec, "additional_wrappers", None)
    )
    key = id if entry_point(spec) else "vector:" + id
    steps = getattr(spec, "max_episode_steps", None) or getattr(spec, "timestep_limit", None)
    scoreboard = sys.modules.get("gym.scoreboard.registration")
    board: Any = getattr(scoreboard, "registry", None)
    task = board.envs.get(id, {}) if board else {}
    group = board.groups.get(task.get("group"), {}) if board else {}
    return {
        "id": id,
        "entry": entry_name(spec) + ("" if is_whole else "#" + key),
        "kwargs": stored,
        "max_episode_steps": int(steps) if steps and 1 <= steps < 2**32 else None,
        "reward_threshold": number(getattr(spec, "reward_threshold", None)),
        "nondeterministic": bool(getattr(spec, "nondeterministic", False)),
        "group": text(group.get("name") or task.get("group")),
        "summary": text(task.get("summary")),
        "description": text(task.get("description")),
    }


def number(value: Any) -> Optional[float]:
    return float(value) if hasattr(value, "__float__") and math.isfinite(value) else None


def text(value: object) -> Optional[str]:
    return value.strip() or None if isinstance(value, str) else None
