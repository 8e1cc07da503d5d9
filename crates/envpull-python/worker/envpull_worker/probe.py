"""Finds a package's ids, and plays enough of them to tell whether the build is sound.

The request is in the file that ENVPULL_PROBE names. The answers are lines of JSON on stdout.
"""

import contextlib
import faulthandler
import json
import os
import sys
import time
from typing import Any, Callable, Dict, Iterator, List, Optional

from . import (
    causes,
    failures,
    forking,
    imports,
    imports_ahead,
    making,
    own_folder,
    randomness,
    registrations,
    relative_paths,
    rules,
    spaces,
    watchdog,
    wire,
)
from .adapters.gym import MODES, Player
from .discovery import discover
from .failures import Failure
from .random_play import LOOK_STEPS, NoActions, RandomPlay, space_of
from .trials import Schedule, entry_of

Json = Dict[str, Any]
# An id is played for this many steps, unless they take more seconds than this.
STEPS, SECONDS = 64, 0.25
# How many episodes may fail at their first step before the step counts as broken.
MAX_OPENINGS = 8


def report(error: BaseException) -> Json:
    paths = {"writes": own_folder.wanted_by(error), "reads": relative_paths.wanted_by(error)}
    ahead = imports_ahead.missing(error) if isinstance(error, ModuleNotFoundError) else []
    return {**failures.report(error), **paths, "ahead": ahead}


def play(player: Player, request: Json) -> Json:
    """Plays the start of an episode, and gives its traits beside any later failure."""
    declared = space_of(player, "observation")
    wire.message(0, [declared.describe(), space_of(player, "action").describe()])
    # A reset seeds them the same way, so any difference afterwards is a draw.
    randomness.seed_globals(0)
    untouched = randomness.fingerprint()
    seen: List[Any] = []
    failure = walk(player, seen)
    dtypes = {} if request["wrappers"] else spaces.seen_dtypes(declared, seen[: LOOK_STEPS + 1])
    traits = {"global-randomness": randomness.fingerprint() != untouched, "dtypes": dtypes}
    return {"traits": traits, "failure": failure, "reads": relative_paths.MISSED}


def walk(player: Player, seen: List[Any]) -> Optional[Json]:
    """Adds observations to `seen`. Raises if no step works, and gives any other failure."""
    game = RandomPlay(player)
    errors: List[Exception] = []
    while len(errors) < MAX_OPENINGS:
        seen[:] = [game.reset()]
        deadline = time.monotonic() + SECONDS
        try:
            while not game.is_over and len(seen) <= STEPS:
                if len(seen) > LOOK_STEPS and time.monotonic() > deadline:
                    break
                seen.append(game.step())
            return None
        except NoActions as error:
            return report(error)
        except Exception as error:
            if len(seen) > 1:
                return None if causes.may_be_illegal_move(error) else report(error)
            # That a space does not contain its own samples is down to the library's version.
            if causes.is_refusal(error) and not causes.is_about_bounds(error):
                return report(NoActions(f"it refuses random actions ({failures.summary(error)})"))
            errors.append(error)
            if not causes.may_be_illegal_move(error):
                break
    if not is_about_action(errors[0]):
        raise errors[0]
    # Either its space is not what its step takes, or other dependencies would mend that.
    problem = f"its step takes no sample of its action_space ({failures.summary(errors[0])})"
    return {**report(NoActions(problem)), "raised": failures.common_class(errors[0])}


def is_about_action(error: Exception) -> bool:
    """Whether the package's step, or what it passed its action on to, failed at handling that."""
    own = causes.own_entries(error)
    steps = [at for at, entry in enumerate(own) if causes.is_step(entry.tb_frame.f_code)]
    if not steps or not isinstance(error, (TypeError, ValueError, LookupError, AssertionError)):
        return False
    step, *helpers = own[steps[-1] :]
    name = step.tb_frame.f_code.co_varnames[1]
    action = step.tb_frame.f_locals.get(name)
    return causes.mentions(causes.line_of(step), name) and all(
        any(
            value is action and causes.mentions(causes.line_of(entry), key)
            for key, value in entry.tb_frame.f_locals.items()
        )
        for entry in helpers
    )


def explain(error: BaseException, creator: Any, kwargs: Json) -> Json:
    """The report of a failure, which says so if the id only lacks something of the caller's."""
    is_withheld, plain = bool(failures.REFUSED), report(error)
    if (
        isinstance(error, Failure)
        or is_withheld
        or plain["kind"] != "environment"
        or plain["writes"]
        or plain["reads"]
    ):
        return plain
    without = f" (without: {failures.summary(error)})"
    options, names = causes.wanted_options(error), causes.left_out(error, creator, kwargs)
    if options is not None:
        return failures.report(failures.lacking("options", options, without))
    return failures.report(failures.lacking("kwargs", names, without)) if names else plain


def trial(request: Json, answer: Callable[[Json], None]) -> None:
    """Answers before the environment is closed, since some end their process there."""
    watchdog.install(lambda failure: answer({"failure": failures.report(failure)}))
    try:
        if request["fresh"]:
            registrations.prepare(request["settings"])
        creator, _, kwargs = making.find(request)
    except BaseException as error:
        return answer({"failure": report(error)})
    # Some work only as they draw, and others draw in a window unless they are told otherwise.
    modes = [mode for mode in MODES if making.offers(creator, mode)]
    drawing = [{"render_mode": mode} for mode in modes[:1] if kwargs.get("render_mode") != mode]
    first = None
    with contextlib.ExitStack() as players:
        for added in [{}, *drawing]:
            try:
                player = making.make({**request, "kwargs": {**request["kwargs"], **added}})
                players.callback(player.close)
                outcome = play(player, request)
                failures.raise_refusal()
                return answer({**outcome, **added})
            except BaseException as error:
                first = first or explain(error, creator, kwargs)
                if first.get("writes") or isinstance(error, SystemExit):
                    break
        answer({"failure": first})


def preload(envs: List[Json], request: Json) -> None:
    """Imports the entry points here, once, rather than in each child, which reports any fault."""
    limit = time.monotonic() + request["budget"]
    for entry in dict.fromkeys(map(entry_of, envs)):
        if time.monotonic() > limit or not forking.is_plain():
            break
        with contextlib.suppress(BaseException), deadline(request["patience"]):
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


def find_ids(request: Json, tell: Callable[..., None]) -> List[Json]:
    """Tells what the package has, and gives the ids that may play."""
    with deadline(request["patience"]):
        found = discover(request["settings"], request["declared"], request["has_manifest"])
    failures.raise_refusal()
    declared = {env["id"] for env in request["declared"]}
    found = [env for env in found if env["id"] not in declared]
    obstacles = [(env, env.pop("obstacle", None)) for env in found]
    stored = [{**env, "kwargs": registrations.without_none(env["kwargs"])} for env in found]
    modules, repairs = request["settings"]["modules"], rules.names(request["settings"])
    tell(found={"registered": stored, "modules": modules, "repairs": repairs})
    for env, obstacle in obstacles:
        if obstacle:
            tell(barred={"id": env["id"], "failure": obstacle})
    return [*request["declared"], *(env for env, obstacle in obstacles if not obstacle)]


def main() -> None:
    with open(os.environ.pop("ENVPULL_PROBE"), "rb") as question:
        request = wire.decode(question.read(), 5)[0]
    answers = os.fdopen(os.dup(1), "w", 1)
    os.dup2(2, 1)
    forking.claim(0, 2, answers.fileno())
    own_folder.guard()
    relative_paths.watch()
    envs, settings, is_fresh = request["declared"], request["settings"], request["fresh"]

    def tell(**answer: Any) -> None:
        answers.write(json.dumps(answer) + "\n")
        # For the log, since the user hears only of the plan that is kept.
        failure = answer.get("broken") or answer.get("played", {}).get("failure")
        if failure:
            print("failed:", failure["message"], file=sys.stderr)

    def play_one(env: Json, answer: Callable[[Json], None]) -> None:
        common = {"wrappers": [], "render_mode": None, "settings": settings, "fresh": is_fresh}
        trial({**common, **env}, answer)

    try:
        envs = envs if is_fresh else find_ids(request, tell)
    except BaseException as error:
        tell(broken=report(error))
        os._exit(0)
    # Forks would share one copy of a package that writes to itself, as workers do not.
    may_fork = not settings["writable"]
    if request["play"] and may_fork and not is_fresh:
        preload(envs, request)
    if request["play"] and not (is_fresh or (may_fork and forking.is_plain())):
        tell(unforkable=None)
    elif request["play"]:
        for outcome in Schedule(envs, request, play_one).outcomes():
            tell(played=outcome)
    os._exit(0)
