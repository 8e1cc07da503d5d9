"""Finds a package's ids."""

import contextlib
import importlib
from typing import Any, Dict, List

from . import adapters, registrations

Json = Dict[str, Any]


def discover(settings: Json) -> List[Json]:
    """The package's registrations. Adds to `settings` the modules that had to be imported."""
    registrations.prepare(settings)
    library = "gym" if settings["gym"] else "gymnasium"
    with contextlib.suppress(ModuleNotFoundError):
        importlib.import_module(library)
    before = set(registrations.specs())
    errors: List[BaseException] = []

    def imported(name: str) -> bool:
        try:
            importlib.import_module(name)
        except BaseException as error:
            errors.append(error)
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
        or (id not in before and registrations.entry_name(spec).startswith(library + "."))
    ]
    found += adapters.ids(modules)
    if errors and not (found and modules):
        raise errors[0]
    settings["modules"] = modules
    return found
