"""Constructs an environment from its entry point, with its wrappers."""

import contextlib
import copy
import difflib
import importlib
import inspect
import re
from typing import Any, Dict, Optional, Sequence, Set

from . import adapters, causes, imports, randomness, recipes, registrations, rewards
from .adapters import aec
from .adapters.gym import Player, form_of, layers, parameters
from .failures import Failure, lacking


def find(request: Dict[str, Any]) -> registrations.Found:
    """What makes the environment of a `create` request, its registration, and its kwargs."""
    (api, id), entry = adapters.api_of(request), request["entry"]
    if api:
        found: registrations.Found = api.find(id, request)
        return found
    if not id:
        registrations.set_up(re.split("[.:]", entry)[0])
        creator = named(entry, "manifest")
        if form_of(request) == "aec":
            creator = named(aec.turn_based_entry(entry), "manifest")
        return creator, registration_of(entry, request["kwargs"]), request["kwargs"]
    spec = registrations.find(id, request["settings"]["modules"])
    point = registrations.entry_point(spec)
    creator = imports.load(point) if isinstance(point, str) else point
    return creator, spec, {**registrations.kwargs_of(spec), **request["kwargs"]}


def own_parameters(request: Dict[str, Any]) -> Set[str]:
    """The kwargs that the environment names, also where `**kwargs` lead to a base class."""
    creator, _, kwargs = find(request)
    names = set(kwargs)
    for each in getattr(creator, "__mro__", [creator]):
        taken = parameters(each)
        names.update(taken)
        if "**" not in taken:
            break
    return names - {"**"}


def make(request: Dict[str, Any], start: Optional[randomness.Start] = None) -> Player:
    """One environment of a `create` request. Without a `start`, its constructor has seed 0."""
    entry, _, id = request["entry"].partition("#")
    mode, start = request["render_mode"], start or randomness.Start(0, None, 0)
    api, form = adapters.api_of(request)[0], form_of(request)
    # Some packages draw as they are imported.
    start.begin()
    creator, spec, kwargs = find(request)
    kwargs = copy.deepcopy(kwargs)
    if offers(creator, mode) or kwargs.get("render_mode") == "human":
        kwargs["render_mode"] = mode
    elif "render_mode" in causes.required(creator):
        kwargs.setdefault("render_mode", None)
    if spec is not None:
        spec = copy.copy(spec)
        with contextlib.suppress(AttributeError):
            spec.kwargs = copy.deepcopy(kwargs)

    start.begin()
    kwargs = recipes.followed(kwargs, lambda name: named(name, "argument"), {})
    env = construct(creator, kwargs, entry)
    if form == "aec":
        env = aec.in_turns(env)
    if not (hasattr(env, "step") and hasattr(env, "reset")):
        raise Failure("manifest", f"{entry} gave a {type(env).__name__}, not an environment")
    inner = list(layers(env))[-1]
    with contextlib.suppress(AttributeError):
        if spec is not None:
            inner.spec = spec
        if mode is not None and getattr(inner, "render_mode", None) is None:
            inner.render_mode = mode

    for registered in getattr(spec, "additional_wrappers", ()) if id else ():
        env = imports.load(registered.entry_point)(env, **registered.kwargs or {})
    for wrapper in request["wrappers"]:
        env = wrap(env, **copy.deepcopy(wrapper))
    start.end()
    player: Player = (api.PLAYER if api else Player)(env, mode)
    player.form = form
    if request.get("count") != 1:
        player.share_process()
    if form == "vector" and not player.is_vector:
        player.close()
        hint = "leave `vectorization_mode` out, and envpull makes the vector"
        raise Failure("argument", "the package has no vector of its own for it", hint)
    if mode is not None and mode not in player.render_modes():
        offer = ", ".join(player.render_modes()) or "none"
        player.close()
        raise Failure("argument", f"it has no render mode `{mode}`; its modes are: {offer}")
    return player


def named(entry: str, kind: str) -> Any:
    """What `module:Name` means. If there is no such thing, the error is of this `kind`."""
    module, _, name = entry.partition(":")
    if not module or not name:
        raise Failure(kind, f"`{entry}` is not of the form `module:Name`")
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not (module + ".").startswith(f"{error.name}."):
            raise
        raise Failure(kind, f"`{entry}` names a module that the package does not have") from None
    try:
        return imports.load(entry)
    except AttributeError:
        close = difflib.get_close_matches(name, dir(found), 1)
        hint = f"did you mean `{module}:{close[0]}`?" if close else None
        raise Failure(kind, f"the module `{module}` has no `{name}`", hint) from None


def registration_of(entry: str, kwargs: Dict[str, Any]) -> Any:
    """The registration that is most like this request, for environments that read `self.spec`."""
    specs = registrations.specs_of(entry)
    same = [spec for spec in specs if repr(registrations.kwargs_of(spec)) == repr(kwargs)]
    return next(iter(same + specs), None)


def offers(creator: Any, mode: Optional[str]) -> bool:
    """Whether to give the constructor this render mode. One that it lacks is refused later."""
    metadata, names = getattr(creator, "metadata", None), parameters(creator)
    declared = metadata.get("render_modes") if isinstance(metadata, dict) else None
    if mode is None or (declared and mode not in declared):
        return False
    draws_by_mode = "mode" in parameters(getattr(creator, "render", None))
    return "render_mode" in names or ("**" in names and not draws_by_mode)


def wrap(env: Any, entry: str, args: Sequence[Any], kwargs: Dict[str, Any]) -> Any:
    """Applies a wrapper class, a function of an environment, or a factory of either."""
    weighted = rewards.WeightedTurns if aec.takes_turns(env) else rewards.Weighted
    wrapper = weighted if entry == rewards.ENTRY else named(entry, "argument")
    first: Optional[str] = next(iter(parameters(wrapper)), None)
    if inspect.isclass(wrapper) or first in ("env", "environment"):
        wrapped = call(wrapper, [env, *args], kwargs, entry)
    else:
        wrapped = call(call(wrapper, args, kwargs, entry), [env], {}, entry)
    if not hasattr(wrapped, "step"):
        raise Failure("argument", f"{entry} gave a {type(wrapped).__name__}, not an environment")
    return wrapped


def construct(creator: Any, kwargs: Dict[str, Any], name: str) -> Any:
    try:
        return call(creator, [], kwargs, name)
    except (Failure, TypeError) as error:
        cause = error.__context__ if isinstance(error, Failure) else error
        missing = causes.missing_arguments(cause or error, creator)
        if missing:
            raise lacking("kwargs", missing) from None
        raise


def call(function: Any, args: Sequence[Any], kwargs: Dict[str, Any], name: str) -> Any:
    """Calls a package's function, and tells arguments that do not fit from a fault inside it."""
    try:
        return function(*args, **kwargs)
    except TypeError as error:
        trace = error.__traceback__
        was_entered = trace is not None and trace.tb_next is not None
        if was_entered and not any(f"keyword argument '{key}'" in str(error) for key in kwargs):
            raise
        names = [each for each in parameters(function) if each != "**"]
        hint = "its parameters are: " + ", ".join(names) if names else None
        raise Failure("argument", f"{name} does not take these arguments: {error}", hint) from None
