"""Reads an exception beside the source that raised it, for what the caller could do about it."""

import dis
import inspect
import linecache
import os
import re
import sys
from types import FrameType, TracebackType
from typing import Any, Dict, Iterator, List, Optional, Tuple

from .imports import is_own

ABOUT_A_MOVE = re.compile(r"action|move|legal|\bact\b", re.I)
DEFAULTED = re.compile(r"if (\w+) is None:")
ILLEGAL_MOVE = re.compile(r"(illegal|invalid)[ _]?(action|move)", re.I)


def entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry is not None:
        yield entry
        entry = entry.tb_next


def is_packages(frame: FrameType) -> bool:
    return is_own(frame.f_globals.get("__name__"))


def own_entries(error: BaseException) -> List[TracebackType]:
    return [entry for entry in entries(error) if is_packages(entry.tb_frame)]


def line_of(entry: TracebackType) -> str:
    return linecache.getline(entry.tb_frame.f_code.co_filename, entry.tb_lineno)


def conditions(entry: TracebackType) -> str:
    """A `raise` or an `assert`, with the lines of the `if` or `try` that it stands under."""
    lines = linecache.getlines(entry.tb_frame.f_code.co_filename)[: entry.tb_lineno]
    found = lines[-1:]
    if not found or found[0].lstrip().startswith("assert"):
        return "".join(found)
    for line in reversed(lines[:-1]):
        is_outer = indent(line) < indent(found[0]) and indent(line) <= indent(found[-1])
        if line.strip() and is_outer:
            if line.lstrip().startswith(("def ", "class ")):
                break
            found.append(line)
            if not line.lstrip().startswith(("el", "except", ")", "#")):
                break
    return "".join(found)


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def raising(error: BaseException) -> Optional[TracebackType]:
    """Where the package itself chose to raise this, if it did."""
    if not isinstance(error, Exception) or isinstance(error, (ImportError, NotImplementedError)):
        return None
    for last in list(entries(error))[-1:]:
        # A frame of Cython's has no instructions.
        instruction = last.tb_frame.f_code.co_code[last.tb_lasti :][:1]
        if is_packages(last.tb_frame) and instruction == bytes([dis.opmap["RAISE_VARARGS"]]):
            return last
    return None


def is_lasting(error: BaseException) -> bool:
    """Whether it would be raised with any versions of the package's dependencies."""
    frames = [entry.tb_frame for entry in entries(error)]
    frames = [frame for frame in frames if frame.f_code.co_filename[:1] != "<"]
    is_own_line = any(map(is_packages, frames[-1:]))
    if isinstance(error, OSError):
        # Another version may have a file that a dependency lacks among its own.
        inside = str(error.filename).partition("/site-packages/")[2].partition("/")[0]
        is_of_system = error.errno is not None or type(error) is not OSError
        return is_of_system and (not inside or is_own(inside))
    if isinstance(error, NameError) and is_own_line:
        # Another version may have the name among all that it gives, or never call `_seed`.
        source = "".join(linecache.getlines(frames[-1].f_code.co_filename))
        return "import *" not in source and frames[-1].f_code.co_name != "_seed"
    if is_own_line and miscalls_itself(error):
        return True
    if isinstance(error, (ModuleNotFoundError, ZeroDivisionError, SystemExit)):
        is_part = "." in (getattr(error, "name", None) or "")
        return is_own_line and not is_part
    place, cause = raising(error), error.__cause__ or error.__context__
    if cause is not None:
        return is_own_line and is_lasting(cause)
    # What an assertion holds true is often a library's, such as that a space contains a value.
    is_chosen = place is not None and not isinstance(error, AssertionError)
    return is_chosen and not any("version" in conditions(it).lower() for it in entries(error))


def miscalls_itself(error: BaseException) -> bool:
    """Whether Python refused the arguments of a method that the package itself has written."""
    said = re.match(r"(\w+)\.(\w+)\(\) (missing|takes|got) ", str(error))
    if not isinstance(error, TypeError) or said is None:
        return False
    modules = (module for name, module in list(sys.modules.items()) if is_own(name))
    scopes = [getattr(module, "__dict__", {}) for module in modules]
    # A module whose import fails is among those no more.
    scopes += [entry.tb_frame.f_globals for entry in own_entries(error)]
    kinds = (scope.get(said.group(1)) for scope in scopes)
    methods = (vars(kind).get(said.group(2)) for kind in kinds if isinstance(kind, type))
    return any(is_own(getattr(method, "__module__", None)) for method in methods)


def is_refusal(error: BaseException) -> bool:
    """Whether a step turned its action down, as against failing at it."""
    place, codes = raising(error), (entry.tb_frame.f_code for entry in own_entries(error))
    names = [code.co_varnames[1] for code in codes if is_step(code)]
    if place is None or not names:
        return bool(names and ILLEGAL_MOVE.search(type(error).__name__))
    evidence = f"{type(error).__name__} {error} {conditions(place)}"
    return bool(ABOUT_A_MOVE.search(evidence)) or any(mentions(conditions(place), n) for n in names)


def is_about_bounds(error: BaseException) -> bool:
    place = raising(error)
    return (
        place is not None
        and re.search(r"contains\(|in self\.action_space", conditions(place)) is not None
    )


def may_be_illegal_move(error: BaseException) -> bool:
    """Whether a game that does not check its moves would fail so at an illegal one."""
    is_lookup = isinstance(error, LookupError) or "not in list" in str(error)
    is_own_line = any(is_packages(last.tb_frame) for last in list(entries(error))[-1:])
    return is_refusal(error) or raising(error) is not None or (is_lookup and is_own_line)


def is_step(code: Any) -> bool:
    return code.co_name in ("step", "_step") and code.co_argcount > 1


def mentions(text: str, name: str) -> bool:
    return re.search(rf"(?<![A-Za-z0-9_])_?{re.escape(name)}\b", text) is not None


def signature(function: Any) -> List[inspect.Parameter]:
    """The named parameters, also those of base classes where `**kwargs` lead there."""
    found: Dict[str, inspect.Parameter] = {}
    for each in getattr(function, "__mro__", [function]):
        try:
            own = list(inspect.signature(each).parameters.values())
        except (TypeError, ValueError):
            break
        for parameter in own:
            if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                found.setdefault(parameter.name, parameter)
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in own):
            break
    return list(found.values())


def required(function: Any) -> List[str]:
    """The parameters of the function itself that have no default."""
    try:
        own = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    named = (each for each in own if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL))
    return [each.name for each in named if each.default is each.empty]


def is_for_want_of(variable: str, error: BaseException) -> bool:
    """Whether the error, or the line or condition that raised it, names an environment variable."""
    place = raising(error)
    source = conditions(place) if place else "".join(map(line_of, own_entries(error)[-1:]))
    return mentions(f"{error} {source}", variable)


def missing_arguments(error: BaseException, function: Any) -> List[str]:
    """The parameters of `function` that Python itself says were not given."""
    said = re.search(r"missing \d+ required \S+ arguments?: (.*)", str(error))
    if not isinstance(error, TypeError) or said is None:
        return []
    # Below a constructor that passes `**kwargs` on, it is the caller's fault only if they are its.
    passes_on = all("**" in line_of(entry) for entry in own_entries(error))
    names = [each.name for each in signature(function) if f"'{each.name}'" in said.group(1)]
    return names if passes_on else []


def left_out(error: BaseException, function: Any, given: Dict[str, Any]) -> List[str]:
    """The optional parameters of `function` for want of which this was raised, by all signs."""
    place, lines = raising(error), "".join(map(line_of, own_entries(error)))
    key = error.args[0] if isinstance(error, KeyError) and error.args else None
    if isinstance(key, str) and key not in given and is_read_from_keywords(error):
        return [key]
    if place is not None:
        # A helper's message may mean something else by a word, and a kwarg's default may fail.
        own = re.sub(r"""(["']).*?\1""", "", conditions(place))
        holder = place.tb_frame.f_locals.get("self")
        is_near = holder is own_entries(error)[0].tb_frame.f_locals.get("self")
        above = "".join(map(conditions, own_entries(error)[:-1]))
        evidence = " ".join([conditions(place) if is_near else own, *DEFAULTED.findall(above)])
    else:
        evidence = lines if "None" in str(error) or isinstance(error, KeyError) else ""
    names = []
    for name, value in values(function, given):
        is_empty = value is None or (type(value) in (str, dict, list, tuple) and not value)
        is_used = name not in ("seed", "render_mode") and mentions(evidence, name)
        if (is_empty and is_used) or is_elsewhere(value, error):
            names.append(name)
    return names


def is_elsewhere(value: Any, error: BaseException) -> bool:
    """Whether a kwarg is the path that was not found, such as one on its author's machine."""
    is_path = isinstance(value, str) and "/" in value and not os.path.lexists(value)
    return is_path and isinstance(error, FileNotFoundError) and value in str(error)


def values(function: Any, given: Dict[str, Any]) -> Iterator[Tuple[str, Any]]:
    for parameter in signature(function):
        yield parameter.name, given.get(parameter.name, parameter.default)


def is_read_from_keywords(error: BaseException) -> bool:
    for entry in own_entries(error)[-1:]:
        keywords = inspect.getargs(entry.tb_frame.f_code).varkw
        is_constructor = entry.tb_frame.f_code.co_name != "reset"
        return is_constructor and keywords is not None and mentions(line_of(entry), keywords)
    return False


def wanted_options(error: BaseException) -> Optional[List[str]]:
    """The keys that a reset reads from its `options`, if it failed for want of them."""
    for entry in own_entries(error):
        code = entry.tb_frame.f_code
        if code.co_name == "reset" and "options" in left_out(error, lambda options=None: None, {}):
            last = max(number or 0 for _, number in dis.findlinestarts(code))
            source = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last])
            return list(
                dict.fromkeys(re.findall(r"""options\[["'](\w+)["']\](?! *=[^=])""", source))
            )
    return None
