"""Finds a package's ids.

They come from the first of these that gives any: importing its top-level modules, its plugin hooks,
its `register…()` functions, the submodules that call `register()`, and its classes. Those of a
library's adapter count beside them. A manifest with an `entry` turns the search for classes off.
"""

import contextlib
import functools
import importlib
import importlib.util
import pathlib
import re
import sys
import traceback
from typing import Any, Dict, Iterator, List, Set

from . import adapters, classes, failures, imports, registrations, spaces

Json = Dict[str, Any]
SPELT_ID = re.compile(
    rb"""^[ \t]*(?:\w+\.)*register\(\s*(?:id *= *)?["']([\w.-]+/)?([\w.-]+-v\d+)["']""", re.M
)


def discover(settings: Json, declared: List[Json], has_manifest: bool) -> List[Json]:
    """The package's ids beside those that a manifest or the user has `declared`.

    Adds to `settings` the modules that had to be imported. An id with an `obstacle`, which is the
    report of a failure, is listed and not played.
    """
    registrations.prepare(settings)
    library = "gym" if settings["gym"] else "gymnasium"
    with contextlib.suppress(ModuleNotFoundError):
        importlib.import_module(library)
    before = set(registrations.specs())
    errors: Dict[str, BaseException] = {}
    by_package = watch_registrations(library)

    def imported(name: str) -> bool:
        print("importing", name, file=sys.stderr)
        try:
            importlib.import_module(name)
        except BaseException as error:
            errors.setdefault(name, error)
            return False
        return True

    modules = list(filter(imported, settings["modules"]))
    if not registrations.own_specs() and not errors:
        registrations.run_hooks()
    if not registrations.own_specs():
        below = [name for top in modules for name in registrations.registrars(top)]
        modules += filter(imported, below)
    # A package may also register the library's own environments with other settings.
    found = [
        registrations.describe(id, spec)
        for id, spec in registrations.specs().items()
        if registrations.is_own(spec)
        or (id in by_package and registrations.entry_point(spec))
        or (id not in before and registrations.entry_name(spec).startswith(library + "."))
    ]
    found += adapters.ids(modules)
    named = [env["entry"] for env in declared if not has_manifest]
    if not (found or has_manifest or any(map(registers, errors))):
        found = [env for env in classes.find(modules, imported) if env["entry"] not in named]
    if errors and not (found and modules) and not named:
        # What an agent or a plotting tool lacks is not the cause.
        raise errors[min(errors, key=lambda name: not has_environments(name))]
    settings["modules"] = modules
    known = {env["id"].rpartition("/")[2] for env in found}
    lost = [env for name, error in errors.items() for env in unreached(name, error)]
    return found + list(
        {env["id"]: env for env in lost if env["id"].rpartition("/")[2] not in known}.values()
    )


def watch_registrations(library: str) -> Set[str]:
    """The ids that the package itself goes on to register, whoever's entry points they have."""
    ids: Set[str] = set()
    kind: Any = getattr(sys.modules.get(library + ".envs.registration"), "EnvSpec", None)
    if kind is None:
        return ids
    usual = kind.__init__

    @functools.wraps(usual)
    def note(spec: Any, *args: Any, **kwargs: Any) -> None:
        usual(spec, *args, **kwargs)
        callers = (
            frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(sys._getframe())
        )
        others = (name for name in callers if str(name).partition(".")[0] not in spaces.LIBRARIES)
        if imports.is_own(next(others, None)):
            ids.add(spec.id)

    kind.__init__ = note
    return ids


def text_of(module: str) -> bytes:
    with contextlib.suppress(Exception):
        spec: Any = importlib.util.find_spec(module)
        return bytes(spec.loader.get_data(spec.origin))
    return b""


def registers(module: str) -> bool:
    return registrations.REGISTERS.search(text_of(module)) is not None


def has_environments(module: str) -> bool:
    """Whether the source of a module that cannot be imported registers or defines any."""
    texts = [text_of(module)]
    with contextlib.suppress(Exception):
        spec: Any = importlib.util.find_spec(module)
        for folder in map(pathlib.Path, spec.submodule_search_locations):
            texts += [path.read_bytes() for path in folder.rglob("*.py")]
    signs = (registrations.REGISTERS, classes.ENV_CLASS)
    return any(sign.search(text) for sign in signs for text in texts)


def unreached(module: str, error: BaseException) -> Iterator[Json]:
    """The ids that a module spells out, and would register if it could be imported."""
    for match in SPELT_ID.finditer(text_of(module)):
        id = f"{classes.OWNER}/{match.group(2).decode()}"
        # Making it imports the module, which gives the error again.
        yield {
            "id": id,
            "entry": module + ":register",
            "kwargs": {},
            "obstacle": failures.report(error),
        }
