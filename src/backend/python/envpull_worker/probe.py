"""Finds a package's ids, and plays one for each entry point.

The request is a message in the environment, in hex. The answers are lines of JSON on the original stdout.
"""

import contextlib
import faulthandler
import importlib
import inspect
import json
import os
import random
import re
import select
import signal
import sys
import time
from typing import Any, Dict, List, Optional

import numpy as np

from . import eras, failures, imports, making, registrations, spaces, watchdog, wire
from .batch import look, space_of
from .failures import Failure

Json = Dict[str, Any]
GLOBAL_DRAW = re.compile(
    r"(?<![\w.])((np|numpy)\.)?random\.(?!Random|Generator|default_rng|Seed|PCG|Bit)\w+\("
    r"|from (numpy\.)?random import (?!Random|Generator|default_rng)"
)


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
        registrations.run_plugin_hooks()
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
    if errors and not (found and modules):
        raise errors[0]
    settings["modules"] = modules
    return found


def global_state() -> Any:
    state: Any = np.random.get_state()
    return random.getstate(), state[1].tobytes(), state[2:]


def mentions_global_draws(env: Any) -> bool:
    """Whether the source has such a draw, which a few steps might not reach."""
    for base in type(env).__mro__:
        if imports.is_own(base.__module__):
            with contextlib.suppress(OSError, TypeError):
                if GLOBAL_DRAW.search(inspect.getsource(sys.modules[base.__module__])):
                    return True
    return False


def play(request: Json) -> Json:
    """Plays the start of an episode, and gives the entry point's traits."""
    with contextlib.closing(making.make(request)) as player:
        declared = space_of(player, "observation")
        wire.message(0, [declared.describe(), space_of(player, "action").describe()])
        # `look` seeds them the same way, so any difference afterwards is a draw.
        eras.seed_globals(0)
        untouched = global_state()
        fitted = spaces.fitted(declared, look(player))
        draws = global_state() != untouched or mentions_global_draws(player.inner)
    was = {spaces.label(path, leaf): leaf for path, leaf in declared.leaves()}
    now = {spaces.label(path, leaf): leaf for path, leaf in fitted.leaves()}
    return {
        "global-randomness": draws,
        "misdeclared": [(k, n.kind) for k, n in was.items()]
        != [(k, n.kind) for k, n in now.items()],
        "dtypes": {
            label: str(now[label].dtype)
            for label, leaf in was.items()
            if leaf.lacks_dtype() and label in now and not request["wrappers"]
        },
    }


def play_in_child(request: Json, seconds: float) -> Json:
    """Plays in a process of its own, so that a crash or a hang costs only this entry point."""
    source, sink = os.pipe()
    child = os.fork()
    if child == 0:

        def answer(value: Json) -> None:
            with os.fdopen(sink, "w") as pipe:
                pipe.write(json.dumps(value) + "\n")

        try:
            watchdog.install(lambda failure: answer({"failure": failures.report(failure)}))
            answer({"traits": play(request)})
        except BaseException as error:
            answer({"failure": failures.report(error)})
        finally:
            os._exit(0)
    os.close(sink)
    with os.fdopen(source) as pipe:
        is_ready = bool(select.select([pipe], [], [], seconds)[0])
        line = pipe.readline() if is_ready else ""
    os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    if line:
        outcome: Json = json.loads(line)
        return outcome
    if is_ready:
        how = f"signal {status & 127}" if status & 127 else f"exit status {status >> 8}"
        failure = Failure("worker-crashed", f"its process ended with {how}")
    else:
        hint = None if failures.has_display() else "if it opens a window, " + failures.DISPLAY_HINT
        failure = Failure("timeout", f"it had not played after {seconds:.0f} seconds", hint)
    return {"failure": failures.report(failure)}


def main() -> None:
    request = wire.decode(bytes.fromhex(os.environ.pop("ENVPULL_PROBE")), 5)[0]
    answers = os.fdopen(os.dup(1), "w", 1)
    os.dup2(2, 1)
    settings, patience = request["settings"], request["patience"]

    def tell(**answer: Any) -> None:
        answers.write(json.dumps(answer) + "\n")

    try:
        faulthandler.dump_traceback_later(patience, exit=True)
        found = discover(settings)
        faulthandler.cancel_dump_traceback_later()
    except BaseException as error:
        tell(broken=failures.report(error))
        os._exit(0)
    stored = [{**env, "kwargs": registrations.without_none(env["kwargs"])} for env in found]
    tell(found={"registered": stored, "modules": settings["modules"]})

    by_entry: Dict[str, List[Json]] = {}
    for env in [*request["declared"], *found] if request["play"] else []:
        by_entry.setdefault(env["entry"].partition("#")[0], []).append(env)
    began, has_played = time.monotonic(), False
    # Each entry point's first id comes before any second choice.
    for choice in range(3):
        for entry, envs in list(by_entry.items()):
            if time.monotonic() - began > (request["budget"] if has_played else patience):
                break
            if choice < len(envs):
                preload(entry, patience)
                create = {"wrappers": [], **envs[choice], "render_mode": None, "settings": settings}
                outcome = play_in_child(create, patience)
                tell(played={"id": create["id"], "entry": entry, **outcome})
                has_played = has_played or "traits" in outcome
                if "traits" in outcome or outcome["failure"]["kind"].startswith("missing-"):
                    del by_entry[entry]
    os._exit(0)


def preload(entry: str, patience: float) -> Optional[Any]:
    """Imports an entry point here, once, rather than in every child. The child reports a fault."""
    faulthandler.dump_traceback_later(patience, exit=True)
    try:
        return imports.load(entry)
    except BaseException:
        return None
    finally:
        faulthandler.cancel_dump_traceback_later()
