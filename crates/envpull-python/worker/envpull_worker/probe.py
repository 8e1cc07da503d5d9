"""Finds a package's ids, and plays one for each entry point.

The request is in the file that ENVPULL_PROBE names. The answers are lines of JSON on stdout.
"""

import contextlib
import faulthandler
import json
import os
import select
import signal
import sys
import time
from typing import Any, Dict, Iterator, List

from . import failures, imports, making, randomness, registrations, spaces, watchdog, wire
from .discovery import discover
from .failures import Failure
from .random_play import look, space_of

Json = Dict[str, Any]
# How many ids of one entry point are tried before it counts as broken.
MAX_CHOICES = 3


def play(request: Json) -> Json:
    """Plays the start of an episode, and gives the entry point's traits."""
    with contextlib.closing(making.make(request)) as player:
        declared = space_of(player, "observation")
        wire.message(0, [declared.describe(), space_of(player, "action").describe()])
        # `look` seeds them the same way, so any difference afterwards is a draw.
        randomness.seed_globals(0)
        untouched = randomness.fingerprint()
        seen = look(player)
        draws = randomness.fingerprint() != untouched
    dtypes = {} if request["wrappers"] else spaces.seen_dtypes(declared, seen)
    return {"global-randomness": draws, "dtypes": dtypes}


class Trial:
    """One id, played in a process of its own, so that a crash or a hang costs only that id."""

    def __init__(self, request: Json) -> None:
        self.id, self.entry = request["id"], request["entry"].partition("#")[0]
        self.began = time.monotonic()
        source, sink = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                self.play(request, sink)
            finally:
                os._exit(0)
        os.close(sink)
        self.pipe = os.fdopen(source)

    def play(self, request: Json, sink: int) -> None:
        def answer(value: Json) -> None:
            with os.fdopen(sink, "w") as pipe:
                pipe.write(json.dumps(value) + "\n")

        # Unwinding closes the environment, and with it any engine.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            watchdog.install(lambda failure: answer({"failure": failures.report(failure)}))
            traits = play(request)
            failures.raise_refusal()
            answer({"traits": traits})
        except BaseException as error:
            answer({"failure": failures.report(error)})

    def fileno(self) -> int:
        return self.pipe.fileno()

    def end(self) -> int:
        """Ends the process if it has not ended, and gives its status."""
        os.kill(self.pid, signal.SIGTERM)
        select.select([self], [], [], 1)
        os.kill(self.pid, signal.SIGKILL)
        self.pipe.close()
        return os.waitpid(self.pid, 0)[1]

    def outcome(self, is_ready: bool) -> Json:
        line = self.pipe.readline() if is_ready else ""
        status = self.end()
        if line:
            outcome: Json = json.loads(line)
            return outcome
        if is_ready:
            how = f"signal {status & 127}" if status & 127 else f"exit status {status >> 8}"
            failure = Failure("worker-crashed", f"its process ended with {how}")
        else:
            hint = "if it opens a window, " + failures.DISPLAY_HINT
            problem = f"it had not played after {time.monotonic() - self.began:.0f} seconds"
            failure = Failure("timeout", problem, None if failures.has_display() else hint)
        return {"failure": failures.report(failure)}


def play_all(envs: List[Json], request: Json) -> Iterator[Json]:
    """Plays until every entry point has played or failed, or time is up."""
    choices: Dict[str, List[Json]] = {}
    for env in envs:
        choices.setdefault(env["entry"].partition("#")[0], []).append(env)
    choices = {entry: ids[:MAX_CHOICES] for entry, ids in choices.items()}
    waiting = list(choices)
    running: List[Trial] = []
    began, has_played = time.monotonic(), False
    while waiting or running:
        while waiting and len(running) < request["processes"]:
            entry = waiting.pop(0)
            preload(entry, request["patience"])
            common = {"wrappers": [], "render_mode": None, "settings": request["settings"]}
            running.append(Trial({**common, **choices[entry].pop(0)}))
        limit = began + request["budget" if has_played else "patience"]
        ready = select.select(running, [], [], max(limit - time.monotonic(), 0))[0]
        is_late = time.monotonic() >= limit
        for trial in list(running if is_late else ready):
            running.remove(trial)
            if trial not in ready and has_played:
                trial.end()
                continue
            outcome = trial.outcome(trial in ready)
            yield {"id": trial.id, "entry": trial.entry, **outcome}
            if "traits" in outcome:
                has_played = True
            elif choices[trial.entry] and not outcome["failure"]["kind"].startswith("missing-"):
                waiting.append(trial.entry)
        if is_late:
            return


def preload(entry: str, patience: float) -> None:
    """Imports an entry point here, once, rather than in every child. The child reports a fault."""
    with contextlib.suppress(BaseException), deadline(patience):
        imports.load(entry)
    failures.REFUSED.clear()


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Ends the process, saying where it stood, if the block takes longer."""
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    with open(os.environ.pop("ENVPULL_PROBE"), "rb") as question:
        request = wire.decode(question.read(), 5)[0]
    answers = os.fdopen(os.dup(1), "w", 1)
    os.dup2(2, 1)

    def tell(**answer: Any) -> None:
        answers.write(json.dumps(answer) + "\n")

    try:
        with deadline(request["patience"]):
            found = discover(request["settings"])
        failures.raise_refusal()
    except BaseException as error:
        tell(broken=failures.report(error))
        os._exit(0)
    stored = [{**env, "kwargs": registrations.without_none(env["kwargs"])} for env in found]
    tell(found={"registered": stored, "modules": request["settings"]["modules"]})
    for played in play_all(request["declared"] + found if request["play"] else [], request):
        tell(played=played)
    os._exit(0)
