"""Tells which of ten years' interfaces an environment has, and gives them all one."""

import contextlib
import inspect
import sys
from typing import Any, Dict, Iterator, List, Optional, Tuple

import numpy as np

from .. import causes, imports, randomness, spaces
from ..failures import Failure, lacking

MODES = ["rgb_array", "ansi"]
RESET_ARGUMENTS = ("seed", "options")


def parameters(function: Any) -> List[str]:
    """The names of a callable's parameters, with `**` if it takes any keyword."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return ["**" if each.kind is each.VAR_KEYWORD else each.name for each in found]


def layers(env: Any) -> Iterator[Any]:
    """An environment's wrappers from the outside in, and then itself."""
    for _ in range(256):
        yield env
        stored = getattr(env, "__dict__", {})
        # PettingZoo's conversion to its parallel API has its own name for what it wraps.
        inner = stored.get("env", stored.get("aec_env"))
        if not hasattr(inner, "step") or getattr(env, "unwrapped", env) is env:
            return
        env = inner


def is_from(thing: object, library: str) -> bool:
    kind = thing if isinstance(thing, type) else type(thing)
    return any(base.__module__.partition(".")[0] == library for base in kind.__mro__)


def resets_with_seed(env: Any) -> bool:
    """Whether `reset(seed=...)` reaches the environment, as it does since gym 0.22."""
    *wrappers, inner = layers(env)
    names = parameters(inner.reset)
    is_new = is_from(inner, "gymnasium") or is_from(inner, "pettingzoo")
    return ("seed" in names or ("**" in names and is_new)) and all(
        {"seed", "**"} & set(parameters(wrapper.reset)) for wrapper in wrappers
    )


def own_classes(base: Any = None) -> Iterator[Any]:
    """The package's subclasses of `gym.Env`, as far as it has been imported."""
    for child in (base or sys.modules["gym"].Env).__subclasses__():
        if imports.is_own(child.__module__):
            yield child
        yield from own_classes(child)


def package_is_old() -> bool:
    """Whether the package predates gym 0.22: none of its environments has `reset(seed=...)`."""
    resets = {kind.reset for kind in own_classes()}
    own = (reset for reset in resets if not reset.__module__.startswith("gym."))
    return not any("seed" in parameters(reset) for reset in own)


def form_of(request: Dict[str, Any]) -> Optional[str]:
    """`aec` or `vector`, if a Python caller wants the package's own API of that name."""
    form: Optional[str] = (request.get("caller") or {}).get("form")
    return form


class Player:
    """One environment, with the reset and the rendering of today. Stepping is the batch's job."""

    form: Optional[str] = None
    is_vector = False
    has_own_random = False
    # The modules of its API's library, which are known to keep members apart.
    library: Tuple[str, ...] = ()

    def __init__(self, env: Any, render_mode: Optional[str]) -> None:
        self.env = env
        self.inner = list(layers(env))[-1]
        self.render_mode = render_mode
        # The latest observation and info, or a team's latest turn, which tell the legal moves.
        self.last: Any = None
        self.takes_seed = resets_with_seed(env)
        self.reset_parameters = parameters(self.inner.reset)
        self.takes_return_info = "return_info" in self.reset_parameters and all(
            {"return_info", "**"} & set(parameters(layer.reset)) for layer in layers(env)
        )
        self.draws_by_mode = "mode" in parameters(self.inner.render if self.can_draw() else None)

    def team(self) -> Any:
        """The `Team` of its agents, where its adapter knows that it has several."""
        return None

    def share_process(self) -> None:
        """Told that other members may be beside it. It may then keep its own state of `random`."""

    def can_draw(self) -> bool:
        return hasattr(self.inner, "render")

    def reset(self, seed: Optional[int], options: Optional[Dict[str, Any]]) -> Tuple[Any, Any]:
        """The first observation and the info."""
        arguments = self.reset_arguments(options) if options else {}
        if self.takes_return_info:
            arguments["return_info"] = True
        if seed is not None:
            self.seed(seed)
            if self.takes_seed:
                arguments["seed"] = seed
        result = self.reset_with(arguments)
        return result if self.has_info(result) else (result, None)

    def reset_with(self, arguments: Dict[str, Any]) -> Any:
        """Mends only a call that has failed, since a wrapper may supply what is lacking."""
        try:
            return self.env.reset(**arguments)
        except (AttributeError, TypeError) as error:
            missing = causes.missing_arguments(error, self.inner.reset)
            if set(missing) - set(RESET_ARGUMENTS):
                names = [name for name in missing if name not in RESET_ARGUMENTS]
                raise lacking("options", names) from None
            mended: Dict[str, Any] = dict.fromkeys(set(missing) - set(arguments))
            # The caller's `{}` arrives as no options, which some take for a dict all the same.
            if arguments.get("options") is None and causes.wanted_options(error) == []:
                mended["options"] = {}
            if not mended:
                raise
        return self.reset_with({**arguments, **mended})

    def reset_arguments(self, options: Dict[str, Any]) -> Dict[str, Any]:
        names = self.reset_parameters
        if "options" in names or ("**" in names and self.takes_seed):
            named = (
                name for name in causes.required(self.inner.reset) if name not in RESET_ARGUMENTS
            )
            return {
                "options": options,
                **{name: options[name] for name in named if name in options},
            }
        taken = {key: value for key, value in options.items() if key in names or "**" in names}
        for key in options.keys() - taken.keys():
            raise Failure("argument", f"its reset() takes no option `{key}`", "leave it out")
        return taken

    def seed(self, seed: int) -> None:
        randomness.seed_globals(seed)
        for name in ("action_space", "observation_space"):
            with contextlib.suppress(Exception):
                randomness.seed_space(getattr(self.inner, name), seed)
        if self.takes_seed:
            return
        if "gym.spaces.prng" in sys.modules:
            sys.modules["gym.spaces.prng"].seed(seed % 2**32)
        if is_from(self.inner, "gymnasium"):
            self.inner.np_random = np.random.default_rng(seed)
        for layer in layers(self.env):
            if callable(getattr(type(layer), "seed", None)):
                with contextlib.suppress(NotImplementedError):
                    # The class's method, because some packages keep their seed under that name.
                    method = type(layer).seed
                    method(layer, *[seed % 2**32][: len(parameters(method)) - 1])
                return

    def has_info(self, result: Any) -> bool:
        """Whether reset() gave a pair of observation and info, rather than an observation."""
        if not is_pair(result):
            return False
        space = getattr(self.env, "observation_space", None)
        parts = list(getattr(space, "spaces", space)) if spaces.kind_of(space) == "tuple" else []  # type: ignore[arg-type]
        if len(parts) == 2 and spaces.kind_of(parts[1]) == "dict":
            return isinstance(result[0], (tuple, list)) and is_pair(tuple(result[0]))
        return True

    def metadata(self, *keys: str) -> Any:
        for layer in layers(self.env):
            for key in keys:
                found = getattr(layer, "metadata", None)
                if isinstance(found, dict) and found.get(key):
                    return found[key]
        return None

    def render_modes(self) -> List[str]:
        declared = self.metadata("render_modes", "render.modes") or []
        declared = [declared] if isinstance(declared, str) else list(map(str, declared))
        if self.draws_by_mode:
            # Old gym never checked the list, so packages left it as their template had it.
            code = getattr(inspect.unwrap(self.inner.render), "__code__", None)
            texts = [each for each in getattr(code, "co_consts", ()) if isinstance(each, str)]
            declared += [mode for mode in MODES if mode in texts and mode not in declared]
        return declared

    def render_fps(self) -> float:
        fps = self.metadata("render_fps", "video.frames_per_second")
        return float(fps) if isinstance(fps, (int, float, np.number)) and 0 < fps < 1e9 else 30.0

    def render(self) -> Any:
        """The frame as the package gives it, but text for the StringIO of old gym."""
        frame = self.env.render(mode=self.render_mode) if self.draws_by_mode else self.env.render()
        return frame.getvalue() if hasattr(frame, "getvalue") else frame

    def picture(self) -> Any:
        """The frame for a screen or a video: text, uint8 pixels, or None."""
        return self.as_picture(self.render())

    def as_picture(self, frame: Any) -> Any:
        if frame is None or isinstance(frame, str):
            return frame
        pixels = np.asarray(frame)
        if pixels.dtype.kind not in "biuf":
            raise Failure("environment", f"render() gave a {type(frame).__name__}, not a frame")
        if pixels.dtype != np.uint8:
            is_fraction = pixels.dtype.kind in "bf" and pixels.size > 0 and pixels.max() <= 1
            pixels = np.clip(np.rint(pixels * (255.0 if is_fraction else 1.0)), 0, 255)
        return pixels.astype(np.uint8, copy=False)

    def holder(self, name: str) -> Any:
        """The outermost layer that has this attribute of its own, not by forwarding; or None."""
        for layer in layers(self.env):
            if name in getattr(layer, "__dict__", ()) or hasattr(type(layer), name):
                return layer
        return self.inner if hasattr(self.inner, name) else None

    def close(self) -> None:
        # Some call `quit()` there.
        with contextlib.suppress(Exception, SystemExit):
            self.env.close()


def is_pair(result: Any) -> bool:
    return isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)


def five_results(result: Any) -> Tuple[Any, Any, Any, Any, Any]:
    """What step() gave, in today's form. Endings may be one flag or one for each agent."""
    if not isinstance(result, (tuple, list)) or len(result) not in (4, 5):
        raise Failure("environment", f"step() must give 4 or 5 values, not {result!r:.80}")
    if len(result) == 5:
        return result[0], result[1], result[2], result[3], result[4]
    observation, reward, done, info = result
    if isinstance(info, dict) and "TimeLimit.truncated" in info:
        info = dict(info)
        if info.pop("TimeLimit.truncated"):
            return observation, reward, False, done, info
    return observation, reward, done, False, info
