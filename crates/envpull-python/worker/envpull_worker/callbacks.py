"""Functions that stay in the caller. The package can call them, and do nothing else with them."""

import builtins
import threading
import weakref
from typing import Any, Callable, List

from .failures import Failure

# The kinds of the worker's message, and of the host's answer.
CALLBACK, RETURN = 3, 17
# While a caller is there: what sends it a call, and gives its answer.
CALLER: List[Callable[[int, Any, Any], Any]] = []
# The functions whose answers the worker is waiting for, by number.
UNDER_WAY: List[int] = []
ALIVE: "weakref.WeakValueDictionary[int, Callback]" = weakref.WeakValueDictionary()


class Callback:
    def __init__(self, number: int, name: str) -> None:
        self.number, self.__name__, self.__qualname__ = number, name, name

    def __call__(*args: Any, **kwargs: Any) -> Any:
        self = args[0]
        if not CALLER or threading.current_thread() is not threading.main_thread():
            problem = f"`{self.__name__}` stays in the caller, and is called from a thread"
            raise Failure("environment", problem, "pass a function of the package's own")
        return CALLER[0](self.number, args[1:], tuple(kwargs.items()))

    def __getattr__(self, name: str) -> Any:
        own = vars(self).get("__name__")
        raise AttributeError(
            f"`{own}` stays in the caller, so it can be called but has no `{name}`"
        )

    def __reduce__(self) -> Any:
        return revive, (self.number, self.__name__)

    def __repr__(self) -> str:
        return f"<function {self.__name__} of the caller>"


def revive(number: int, name: str) -> Callback:
    return ALIVE.setdefault(number, Callback(number, name))


def exception(class_name: str, message: str) -> BaseException:
    """What the function raised, as the nearest of Python's classes, for the package to catch."""
    kind = getattr(builtins, class_name, RuntimeError)
    try:
        error: BaseException = kind(message)
    except TypeError:
        return RuntimeError(message)
    return error
