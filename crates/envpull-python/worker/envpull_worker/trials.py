"""Plays ids side by side, each in a process of its own, for as long as the probe has time."""

import collections
import json
import os
import select
import signal
import subprocess
import sys
import time
from typing import Any, Callable, Dict, Iterator, List, Set, Tuple

from . import failures, forking
from .failures import Failure

Json = Dict[str, Any]
# Plays a request, and gives its outcome to the function that it is given.
Play = Callable[[Json, Callable[[Json], None]], None]
# How many ids of one entry point are tried before it counts as broken.
MAX_CHOICES = 3
# How many more are played to find those that fail through their kwargs, and for how many seconds.
MAX_FURTHER, FURTHER_SECONDS = 24, 3.0
CLOSING_SECONDS = 1
# In a probe that was started for one trial: the descriptor for its answer, a space, and the id.
ONLY_TRIAL = "ENVPULL_TRIAL"


def entry_of(env: Json) -> str:
    return str(env["entry"]).partition("#")[0]


def play_and_exit(env: Json, play: Play, sink: int) -> None:
    try:
        # Unwinding closes the environment, and with it any engine.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        with os.fdopen(sink, "w") as pipe:
            play(env, lambda outcome: print(json.dumps(outcome), file=pipe, flush=True))
    finally:
        os._exit(0)


def start_again(sink: int, id: str) -> "subprocess.Popen[bytes]":
    """Starts this probe anew for one id. On macOS, NumPy's import alone can make a fork unsafe."""
    variables = {**sys.modules["__main__"].VARIABLES, ONLY_TRIAL: f"{sink} {id}"}
    boot = "import os; exec(os.environ.pop('ENVPULL_BOOT'))"
    command = [sys.executable, "-s", "-u", "-c", boot, "probe"]
    return subprocess.Popen(command, env=variables, pass_fds=[sink])


class Trial:
    """One id, played in a process of its own, so that a crash or a hang costs only that id."""

    def __init__(self, env: Json, play: Play, forks: bool) -> None:
        self.id, self.entry = env["id"], entry_of(env)
        self.began = time.monotonic()
        source, sink = os.pipe()
        self.process = None if forks else start_again(sink, self.id)
        self.pid = self.process.pid if self.process else os.fork()
        if self.pid == 0:
            play_and_exit(env, play, sink)
        os.close(sink)
        self.pipe = os.fdopen(source)

    def fileno(self) -> int:
        return self.pipe.fileno()

    def end(self, is_closing: bool = False) -> int:
        """Ends the process if it has not ended, and gives its status."""
        if not is_closing:
            os.kill(self.pid, signal.SIGTERM)
        select.select([self], [], [], CLOSING_SECONDS)
        os.kill(self.pid, signal.SIGKILL)
        self.pipe.close()
        return os.waitpid(self.pid, 0)[1]

    def outcome(self, is_ready: bool) -> Json:
        line = self.pipe.readline() if is_ready else ""
        status = self.end(is_closing=is_ready)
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


class Schedule:
    """First one id of each entry point. Then others, the most unlike those first."""

    def __init__(self, envs: List[Json], request: Json, play: Play) -> None:
        sink, _, only = os.environ.pop(ONLY_TRIAL, "").partition(" ")
        if only:
            os.set_inheritable(int(sink), False)
            play_and_exit(next(env for env in envs if env["id"] == only), play, int(sink))
        self.request, self.play = request, play
        self.forks = not request["fresh"] or forking.is_plain()
        self.untried: Dict[str, List[Json]] = collections.OrderedDict()
        for env in envs:
            self.untried.setdefault(entry_of(env), []).append(env)
        self.tried: Dict[str, List[Json]] = {entry: [] for entry in self.untried}
        # The entry points that are sound: they have played, or only need something of the caller's.
        self.sound: Set[str] = set()
        self.has_played = False
        self.began = time.monotonic()

    def outcomes(self) -> Iterator[Json]:
        waiting = list(self.untried)
        for outcome in self.run(waiting, lambda entry: self.untried[entry][0], self.limit):
            yield outcome
            entry, failure = outcome["entry"], outcome.get("failure") or {}
            self.has_played = self.has_played or "traits" in outcome
            if "traits" in outcome or failure.get("needs"):
                self.sound.add(entry)
            is_hopeless = failure.get("kind", "").startswith("missing-")
            has_choices = self.untried[entry] and len(self.tried[entry]) < MAX_CHOICES
            if "traits" not in outcome and has_choices and not is_hopeless:
                waiting.append(entry)
        limit = min(self.limit(), time.monotonic() + FURTHER_SECONDS)
        turns = [(turn, entry) for entry in self.sound for turn in range(len(self.untried[entry]))]
        waiting = [entry for _, entry in sorted(turns)[:MAX_FURTHER]]
        yield from self.run(waiting, self.most_unlike, lambda: limit)

    def limit(self) -> float:
        return self.began + float(self.request["budget" if self.has_played else "patience"])

    def most_unlike(self, entry: str) -> Json:
        seen = {feature for env in self.tried[entry] for feature in features(env)}
        return max(self.untried[entry], key=lambda env: len(set(features(env)) - seen))

    def run(
        self, waiting: List[str], choose: Callable[[str], Json], limit: Callable[[], float]
    ) -> Iterator[Json]:
        """Plays an id of each entry point that is or comes to be `waiting`, until time is up."""
        running: List[Trial] = []
        while (waiting or running) and (time.monotonic() < limit() or running):
            while waiting and len(running) < self.request["processes"]:
                entry = waiting.pop(0)
                env = choose(entry)
                self.untried[entry].remove(env)
                self.tried[entry].append(env)
                print("playing", env["id"].replace("*/", ""), file=sys.stderr)
                running.append(Trial(env, self.play, self.forks))
            ready = select.select(running, [], [], max(limit() - time.monotonic(), 0))[0]
            is_late = time.monotonic() >= limit()
            for trial in list(running if is_late else ready):
                running.remove(trial)
                if trial in ready or not self.sound:
                    yield {"id": trial.id, "entry": trial.entry, **trial.outcome(trial in ready)}
                else:
                    trial.end()


def features(env: Json) -> Iterator[Tuple[str, ...]]:
    """What sets an id apart. A kwarg that none has had counts for more than a new value."""
    for name, value in env["kwargs"].items():
        yield (name,)
        yield name, type(value).__name__
        yield name, "=", repr(value)
    for wrapper in env.get("wrappers", ()):
        yield "", wrapper["entry"]
