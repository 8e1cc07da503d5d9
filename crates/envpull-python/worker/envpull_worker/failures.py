"""Turns whatever went wrong into one of the host's named errors."""

import os
import re
import sys
import traceback
from typing import Any, Callable, Dict, List, Optional, Set

from . import causes, extras
from .crossing.values import NotPlain

MAX_TEXT = 16_000
DISPLAY_HINT = "give it a display, for example by running the command under `xvfb-run -a`"
NO_DISPLAY = re.compile(
    r"NoSuchDisplay|DISPLAY|(?i:(connect to|open) (the )?(X server|(X )?display)|no display name)"
    r"|'headless' is currently running"
)
FLOAT_INDEX = re.compile(
    r"^TypeError: (slice indices must be integers|.*indices must.*, not float)"
)
NO_LIBRARY = re.compile(r'cannot open shared object|Library "\w+" not found|to be missing MuJoCo')

# Warnings that the host has not been sent yet, and all that were ever given.
WARNINGS: List[str] = []
WARNED: Set[str] = set()


class Failure(Exception):
    """An error whose kind, one of the host's names, is known."""

    def __init__(
        self,
        kind: str,
        message: str,
        hint: Optional[str] = None,
        raised: Optional[str] = None,
        needs: Any = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.hint = hint
        self.raised = raised
        # What the caller must supply, as the store spells it, if that is all that is wrong.
        self.needs = needs


def lacking(what: str, names: List[str], evidence: str = "") -> Failure:
    """The error of an environment that needs these `kwargs`, or these `options` for its reset."""
    listed = ", ".join(f"`{name}`" for name in names)
    needs = (
        f"needs the {what if len(names) > 1 else what[:-1]} {listed}" if names else "needs options"
    )
    flags = " ".join(f"--{what[:-1]} {name}=VALUE" for name in names or ["NAME"])
    if what == "kwargs":
        problem, hint = f"it {needs}", f"pass that to `make`, or give `run` or `derive` `{flags}`"
    else:
        problem, hint = f"its reset {needs}", f"pass `options` to `reset`, or give `run` `{flags}`"
    return Failure("argument", problem + evidence, hint, needs={what: names})


def summary(error: BaseException) -> str:
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])[:200]


# The first thing that the sandbox withheld during this request, even if the package caught that.
REFUSED: List[Failure] = []
# The variables that the package has looked for and the caller has not set, with the remedy of each.
UNSET: Dict[str, str] = {}


# The rules' functions that know the true cause of some errors.
EXPLAINERS: List[Callable[[BaseException], Optional[Failure]]] = []


def raise_refusal() -> None:
    if REFUSED:
        raise REFUSED[0]


def warn(text: str) -> None:
    """Tells the user something, once."""
    if text not in WARNED:
        WARNED.add(text)
        WARNINGS.append(text)


def has_display() -> bool:
    return sys.platform == "darwin" or any(map(os.environ.get, ["DISPLAY", "WAYLAND_DISPLAY"]))


def report(error: BaseException, row: Optional[int] = None) -> Dict[str, Any]:
    """The value of a `failed` reply. `module` names the missing module, if that is the cause."""
    if REFUSED:
        error = REFUSED.pop()
    if not isinstance(error, Failure):
        error = next(filter(None, (explain(error) for explain in EXPLAINERS)), error)
    if isinstance(error, Failure):
        is_lasting = error.kind in ("timeout", "missing-tool", "manifest")
        known = {"kind": error.kind, "message": str(error), "row": row, "hint": error.hint}
        return {**known, "raised": error.raised, "needs": error.needs, "lasting": is_lasting}
    if isinstance(error, NotPlain):
        return report(Failure("environment", f"a value cannot leave the worker: {error}"), row)
    name = type(error).__name__
    headline = f"{name}: {str(error).lstrip()}"[: MAX_TEXT // 2]
    unset = next((each for each in UNSET if causes.is_for_want_of(each, error)), None)
    kind, hint, module = "environment", None, missing_module(error)
    if module in ("tkinter", "_tkinter"):
        kind, hint, module = "missing-tool", "install Tk for this Python, and pull again", None
        headline = f"it needs tkinter, which {sys.base_prefix} was built without"
    elif module is not None:
        kind = "missing-module"
        headline = f"the package imports `{module}`, which is not installed"
        hint = extras.remedy(module)
    elif unset is not None:
        kind, hint = "missing-tool", UNSET[unset]
        headline = f"it needs the variable {unset}, which is not set: {headline}"
    elif name == "DependencyNotInstalled" and "pip install" in headline:
        kind = "missing-module"
        hint = (
            "pip cannot reach its build: pull it again with that extra, or add that with `--with`"
        )
    elif name == "DependencyNotInstalled" or NO_LIBRARY.search(headline):
        kind, hint = "missing-tool", "install the program or library that it names"
    elif isinstance(error, FileNotFoundError) and raised_in(error, "subprocess.py"):
        kind, hint = "missing-tool", "install that program, and put it on the PATH"
    elif NO_DISPLAY.search(headline) and not has_display():
        kind, hint = "missing-tool", DISPLAY_HINT
        headline = "it needs a display, and there is none: " + headline
    elif FLOAT_INDEX.search(headline):
        hint = (
            "it may have been written for Python 2, whose `/` gave integers; if so, pull a copy "
            "whose setup.py has the classifier `Programming Language :: Python :: 2`"
        )
    elif causes.wanted_options(error):
        hint = lacking("options", causes.wanted_options(error) or []).hint
    text = headline + "\n" + package_traceback(error)[-MAX_TEXT // 2 :]
    message = text.rstrip().encode("utf-8", "backslashreplace").decode()
    known = {"kind": kind, "message": message, "row": row, "hint": hint, "module": module}
    return {**known, "raised": common_class(error), "lasting": causes.is_lasting(error)}


def common_class(error: BaseException) -> str:
    """The nearest class of the exception's that a caller has too, and so can catch."""
    shared = ("builtins", "gymnasium.error", "gym.error")
    return next(base.__name__ for base in type(error).__mro__ if base.__module__ in shared)


def missing_module(error: Optional[BaseException]) -> Optional[str]:
    """The top-level module whose absence caused this, even if the package raised its own error."""
    for _ in range(8):
        if error is None:
            break
        if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
            return error.name
        error = error.__cause__ or error.__context__
    return None


def raised_in(error: BaseException, file: str) -> bool:
    frames = traceback.extract_tb(error.__traceback__)
    return bool(frames) and os.path.basename(frames[-1].filename) == file


def package_traceback(error: BaseException) -> str:
    """The traceback, without the worker's frames or the path of the build."""
    frames = traceback.extract_tb(error.__traceback__)
    shown = [frame for frame in frames if not re.search("^<|/importlib/", frame.filename)]
    lines = traceback.format_list(shown)
    text = re.sub(r'File "[^"\n]*/(site-packages|venv/package)/', 'File "', "".join(lines))
    return "Traceback (most recent call last):\n" + text if lines else ""
